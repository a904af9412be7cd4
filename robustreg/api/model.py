"""What is needed to predict, and its saved form: versioned JSON."""

import json
import math
import os
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustreg.core.errors import InputError
from robustreg.core.numerics import Array
from robustreg.design.span import Span
from robustreg.design.spec import Column, ModelSpec
from robustreg.inference.prediction import NoiseBands
from robustreg.io.files import replacing
from robustreg.io.frames import map_features

FORMAT, VERSION = "robustreg-model", 1


@dataclass(frozen=True)
class Model:
    spec: ModelSpec
    coef: Array
    intercept: float
    noise: NoiseBands
    span: Span | None = None

    @property
    def names(self) -> list[str]:
        return list(self.spec.names)

    @property
    def target(self) -> str:
        return self.spec.target

    def predict(self, X: Any) -> Array:
        """One prediction a row; NaN where a cell is missing, or the fit saw no such row. Frames are matched by name."""
        return map_features(partial(self.evaluate, delta=None), X, self.spec, 1)[:, 0]

    def predict_interval(self, X: Any, delta: float = 0.05) -> Array:
        """A lower and an upper end for each row, which hold its target with probability about 1 - delta."""
        return map_features(partial(self.evaluate, delta=delta), X, self.spec, 3)[:, 1:]

    def evaluate(self, features: Array, delta: float | None) -> Array:
        """For each row of features, its prediction; and with a `delta`, the two ends of its interval."""
        found = features @ self.coef + self.intercept
        if self.span:
            found[self.span.excludes(features)] = np.nan
        return found[:, None] if delta is None else np.column_stack([found, self.noise.around(features, found, delta)])

    def save(self, path: str | os.PathLike[str]) -> None:
        saved = {
            "format": FORMAT,
            "version": VERSION,
            "target": self.target,
            "named": self.spec.named,
            "columns": [asdict(column) for column in self.spec.columns],
            "intercept": self.intercept,
            "coefficients": dict(zip(self.names, self.coef.tolist())),
            "noise_bands": {key: values.tolist() for key, values in asdict(self.noise).items()},
        }
        if self.span:
            saved["span"] = {key: values.tolist() for key, values in asdict(self.span).items()}
        with replacing(path) as file:
            file.write(json.dumps(saved, indent=1, allow_nan=False).encode() + b"\n")


def load_model(path: str | os.PathLike[str]) -> Model:
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["format"] != FORMAT:
            raise KeyError("format")
        if saved["version"] == VERSION:
            return _from_saved(saved)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError, IndexError) as error:
        raise InputError(f"{path} is not a robustreg model, or is damaged. Save the fit again.") from error
    raise InputError(
        f"{path} is a model of version {saved['version']}, and this release reads {VERSION}. Upgrade robustreg."
    )


def _from_saved(saved: dict[str, Any]) -> Model:
    columns = [
        Column(
            str(each["name"]), None if each["levels"] is None else tuple(map(str, each["levels"])), each["reference"]
        )
        for each in saved["columns"]
    ]
    spec = ModelSpec.additive(columns, str(saved["target"]), bool(saved["named"]))
    coef = np.array([saved["coefficients"][name] for name in spec.names], dtype=float)
    noise = NoiseBands(**{key: np.array(values, dtype=float) for key, values in saved["noise_bands"].items()})
    span = (
        Span(**{key: np.array(values, dtype=float) for key, values in saved["span"].items()})
        if "span" in saved
        else None
    )
    model = Model(spec, coef, float(saved["intercept"]), noise, span)
    if not _is_whole(model):
        raise ValueError("inconsistent model")
    return model


def _is_whole(model: Model) -> bool:
    """A file may have been edited."""
    noise, span, columns, d = model.noise, model.span, model.spec.columns, len(model.names)
    shapes = [(model.coef, (d,)), (noise.index, (d,)), (noise.table, (len(noise.edges) + 1, len(noise.shares)))]
    shapes += [(each, (len(each),)) for each in (noise.edges, noise.shares)]
    shapes += [(span.levels, (len(span.levels),)), (span.normals, (len(span.levels), d))] if span else []
    return (
        all(array.shape == shape and np.isfinite(array).all() for array, shape in shapes)
        and math.isfinite(model.intercept)
        and len(noise.shares) > 1
        and all((np.diff(each) >= 0).all() for each in (noise.edges, noise.shares))
        and 0 < d == len(set(model.names))
        and len({column.name for column in columns}) == len(columns)
        and all(column.levels != () and column.reference in (None, *(column.levels or ())) for column in columns)
    )
