"""What is needed to predict, and its saved form: versioned JSON."""

import json
import os
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustreg.core.errors import InputError
from robustreg.core.numerics import Array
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

    @property
    def names(self) -> list[str]:
        return list(self.spec.names)

    @property
    def target(self) -> str:
        return self.spec.target

    def predict(self, X: Any) -> Array:
        """One prediction a row; NaN where a cell is missing or a level is unknown. Frames are matched by name."""
        return map_features(partial(self.evaluate, delta=None), X, self.spec, 1)[:, 0]

    def predict_interval(self, X: Any, delta: float = 0.05) -> Array:
        """A lower and an upper end for each row, which hold its target with probability about 1 - delta."""
        return map_features(partial(self.evaluate, delta=delta), X, self.spec, 3)[:, 1:]

    def evaluate(self, features: Array, delta: float | None) -> Array:
        """For each row of features, its prediction; and with a `delta`, the two ends of its interval."""
        found = features @ self.coef + self.intercept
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
        raise InputError(f"{path} is not a robustreg model, or is damaged. Save the fit again.") from error
    raise InputError(
        f"{path} is a model of version {saved['version']}, and this release reads {VERSION}. Upgrade robustreg."
    )


def _from_saved(saved: dict[str, Any]) -> Model:
    columns = [
        Column(str(each["name"]), each["levels"] and tuple(map(str, each["levels"])), each["reference"])
        for each in saved["columns"]
    ]
    spec = ModelSpec.additive(columns, str(saved["target"]), bool(saved["named"]))
    coef = np.array([saved["coefficients"][name] for name in spec.names], dtype=float)
    noise = NoiseBands(**{key: np.array(values, dtype=float) for key, values in saved["noise_bands"].items()})
    shapes_agree = noise.index.shape == coef.shape and noise.table.shape == (len(noise.edges) + 1, len(noise.shares))
    if not (shapes_agree and np.isfinite([*coef, float(saved["intercept"])]).all()):
        raise ValueError("inconsistent model")
    return Model(spec, coef, float(saved["intercept"]), noise)
