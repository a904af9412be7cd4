"""What is needed to predict, and its saved form: versioned JSON."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robustreg.errors import InputError, listing
from robustreg.inputs import as_polars, as_table, column_names
from robustreg.io.files import replacing
from robustreg.numerics import Array
from robustreg.schema import Column, terms_of
from robustreg.trust.prediction import NoiseBands

FORMAT, VERSION = "robustreg-model", 1


@dataclass(frozen=True)
class Model:
    target: str
    columns: list[Column]
    coef: Array
    intercept: float
    noise: NoiseBands
    named: bool = True  # if not, the columns of a frame are taken in order

    def predict(self, X: Any) -> Array:
        """One prediction a row; NaN where a cell is missing or a level is unknown. Frames are matched by name."""
        return features_of(X, self.columns, self.named) @ self.coef + self.intercept

    def predict_interval(self, X: Any, delta: float = 0.05) -> Array:
        """A lower and an upper end for each row, which hold its target with probability about 1 - delta."""
        features = features_of(X, self.columns, self.named)
        return self.noise.around(features, features @ self.coef + self.intercept, delta)

    def save(self, path: str | os.PathLike[str]) -> None:
        saved = {
            "format": FORMAT,
            "version": VERSION,
            "target": self.target,
            "named": self.named,
            "columns": [asdict(column) for column in self.columns],
            "intercept": self.intercept,
            "coefficients": dict(zip(terms_of(self.columns), self.coef.tolist())),
            "noise_bands": {key: values.tolist() for key, values in asdict(self.noise).items()},
        }
        with replacing(path) as file:
            file.write(json.dumps(saved, indent=1, allow_nan=False).encode() + b"\n")


def load_model(path: str | os.PathLike[str]) -> Model:
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["format"] != FORMAT:
            raise KeyError("format")
        if saved["version"] == VERSION:
            return _from_saved(saved)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is not a robustreg model, or is damaged. Write one with robustreg fit --save."
        ) from error
    raise InputError(
        f"{path} is a model of version {saved['version']}, and this release reads {VERSION}. Upgrade robustreg."
    )


def features_of(X: Any, columns: list[Column], named: bool) -> Array:
    wanted, names = [column.name for column in columns], column_names(X) if named else None
    if names is not None and (lacking := set(wanted) - set(names)):
        raise InputError(f"X lacks the column {listing(sorted(lacking))}. It has {listing(names, most=20)}.")
    if names is not None:
        X = X[[list(X.columns)[names.index(name)] for name in wanted]] if names != wanted else X
        if text := frozenset(column.name for column in columns if column.levels is not None):
            from robustreg.io.coding import Layout, code, features, lookups
            from robustreg.io.tables import Batch

            values, tally = code(Batch(as_polars(X), "X, position {}".format), Layout(tuple(wanted), text))
            return features(values, columns, lookups(columns, tally))
    table, width = X if hasattr(X, "map_blocks") else as_table(X), len(terms_of(columns))
    if table.shape[1] != width:
        raise InputError(
            f"X has {table.shape[1]} columns, but the fit has {width} features. Give a row an observation."
        )
    return table


def _from_saved(saved: dict[str, Any]) -> Model:
    columns = [
        Column(str(each["name"]), each["levels"] and tuple(map(str, each["levels"])), each["reference"])
        for each in saved["columns"]
    ]
    coef = np.array([saved["coefficients"][term] for term in terms_of(columns)], dtype=float)
    noise = NoiseBands(**{key: np.array(values, dtype=float) for key, values in saved["noise_bands"].items()})
    shapes_agree = noise.index.shape == coef.shape and noise.table.shape == (len(noise.edges) + 1, len(noise.shares))
    if not (shapes_agree and np.isfinite([*coef, float(saved["intercept"])]).all()):
        raise ValueError("inconsistent model")
    return Model(str(saved["target"]), columns, coef, float(saved["intercept"]), noise, bool(saved["named"]))
