"""The result of `fit`: its findings, and what can be done with them."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from robustreg.api.model import Model
from robustreg.core.numerics import Array
from robustreg.design.span import Span
from robustreg.inference.prediction import noise_bands
from robustreg.report.summary import Summary, summary_of
from robustreg.results.findings import Findings


class FitResult(Findings):
    """`coef` and `intercept` are the fit. Diagnostics are computed on first use."""

    def __repr__(self) -> str:
        coef = np.array2string(self.coef, precision=4, threshold=12)
        return f"FitResult(coef={coef}, intercept={self.intercept:.4g})"

    def summary(self, tests: Sequence[str] | str = (), verbose: bool = False) -> Summary:
        """The command's table, with a Wald test of each hypothesis in `tests`."""
        return summary_of(
            self, [self.wald_test(each) for each in ([tests] if isinstance(tests, str) else tests)], verbose
        )

    def predict(self, X: Any) -> Array:
        """One prediction a row; NaN where a cell is missing, or the fit saw no such row. Frames are matched by name."""
        return self.model.predict(X)

    def predict_interval(self, X: Any, delta: float | None = None) -> Array:
        """A lower and an upper end for each row, which hold its target with probability about 1 - delta."""
        return self.model.predict_interval(X, delta or self.delta)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.model.save(path)

    @cached_property
    def model(self) -> Model:
        """All that is needed to predict, and no rows."""
        noise = noise_bands(self._design, self._fit.held_out_residuals, self._fit.noise_index)
        return Model(self._spec, self.coef, self.intercept, noise, Span.of(self._design))
