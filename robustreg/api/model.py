"""What is needed to predict."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustreg.api import saved
from robustreg.api.several import ByTarget
from robustreg.core.numerics import Array
from robustreg.design.span import Span
from robustreg.design.spec import ModelSpec
from robustreg.effects.table import Effects
from robustreg.inference.prediction import NoiseBands
from robustreg.io.fresh import Reading
from robustreg.results.scores import Score, score_of


@dataclass(frozen=True)
class Model:
    spec: ModelSpec
    coef: Array
    intercept: float
    noise: NoiseBands
    span: Span | None = None
    absorbed: Effects | None = None

    @property
    def names(self) -> list[str]:
        return list(self.spec.names)

    @property
    def target(self) -> str:
        return self.spec.target

    @property
    def effects(self) -> dict[str, dict[str, float]]:
        """For each absorbed way, each group's effect. The first way holds the level, and the others average 0."""
        ways = zip(self.spec.ways, self.absorbed.labels, self.absorbed.values) if self.absorbed else ()
        return {name: dict(zip(labels, values.tolist())) for name, labels, values in ways}

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.spec, self.absorbed.labels if self.absorbed else [])

    def predict(self, X: Any, *, absorb: Any = None) -> Array:
        """One prediction a row; NaN where a cell is missing, or the fit saw no such row. Frames are matched by name.

        `absorb` gives the rows' groups, if they are not columns of X.
        """
        return self.reading.mapped(partial(self.evaluate, delta=None), 1, X, absorb)[:, 0]

    def predict_interval(self, X: Any, delta: float = 0.05, *, absorb: Any = None) -> Array:
        """A lower and an upper end for each row, which hold its target with probability about 1 - delta."""
        return self.reading.mapped(partial(self.evaluate, delta=delta), 3, X, absorb)[:, 1:]

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        by: Any = None,
        absorb: Any = None,
        delta: float = 0.05,
    ) -> Score:
        """How well the model predicts these rows. y, `sample_weight` and `by` are each a vector or a column's name.

        By default, y is the column that the model was fitted to.
        """
        return score_of(self.reading.observed(X, y, sample_weight, by, absorb), self.evaluate, delta)

    def evaluate(self, table: Array, delta: float | None) -> Array:
        """For each row, its prediction; and with a `delta`, the two ends of its interval.

        A row holds the features, and then the position of each of its absorbed groups.
        """
        features, groups = table[:, : len(self.coef)], np.asarray(table[:, len(self.coef) :])
        found = features @ self.coef + (self.absorbed.at(features, groups) if self.absorbed else self.intercept)
        if self.span:
            found[self.span.excludes(features)] = np.nan
        return found[:, None] if delta is None else np.column_stack([found, self.noise.around(features, found, delta)])

    def save(self, path: str | os.PathLike[str]) -> None:
        _save([self], path)


class Models(ByTarget[Model]):
    """A model for each target. Arrays gain an axis for the targets, after that of the rows."""

    def predict(self, X: Any, *, absorb: Any = None) -> Array:
        return np.stack([each.predict(X, absorb=absorb) for each in self], axis=1)

    def predict_interval(self, X: Any, delta: float = 0.05, *, absorb: Any = None) -> Array:
        return np.stack([each.predict_interval(X, delta, absorb=absorb) for each in self], axis=1)

    def score(self, X: Any, **options: Any) -> ByTarget[Score]:
        """X holds the targets too."""
        return ByTarget([each.score(X, **options) for each in self])

    def save(self, path: str | os.PathLike[str]) -> None:
        _save(self, path)


def load_model(path: str | os.PathLike[str]) -> Any:
    """A `Model`; or `Models`, if the fit had several targets."""
    models = load_models(path)
    return models if len(models) > 1 else models[0]


def load_models(path: str | os.PathLike[str]) -> Models:
    return Models([Model(**record) for record in saved.read(path)])


def _save(models: Sequence[Model], path: str | os.PathLike[str]) -> None:
    saved.write([{field.name: getattr(model, field.name) for field in fields(model)} for model in models], path)
