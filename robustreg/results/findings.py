"""Every number that a fit reports. Diagnostics are computed on first use."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from robustreg.complexity.fixed_points import FixedPoints, Geometry
from robustreg.core.errors import Notice
from robustreg.core.numerics import Array, deviations
from robustreg.core.rows.local import threads_for
from robustreg.design.dataset import Dataset
from robustreg.inference.assumptions import Assumptions, check_assumptions
from robustreg.procedure import Request, Solution, solve
from robustreg.results.notices import notices_about, set_aside_notice
from robustreg.results.residuals import Residuals, residuals_of
from robustreg.results.study import Study
from robustreg.tournament.matches import Outcome


class Findings:
    """`coef` and `intercept` are the fit; `set_aside` holds positions in the input, counted from 0."""

    def __init__(self, data: Dataset, request: Request, solution: Solution) -> None:
        fit, settings, design = solution.fit, request.settings, solution.fit.problem.design
        self.names, self.target, self.references = list(data.spec.names), data.spec.target, data.spec.references
        self.method, self.delta, self.has_intercept = settings.method, settings.delta, settings.intercept
        self.tournament: Outcome = fit.outcome
        self.coef: Array = fit.outcome.point[1:].copy()
        self.intercept = design.origin.intercept_of(fit.outcome.point)
        self.sigma, self.eta, self.eta_source = fit.outcome.sigma, fit.problem.oracle.eta, fit.problem.oracle.eta_source
        self.cov_source = fit.problem.oracle.source
        self.rows_read, self.rows, self.set_aside = data.rows.size, design.n, solution.set_aside
        self._data, self._request, self._solution, self._fit, self._design = data, request, solution, fit, design

    @property
    def intervals(self) -> Array:
        """d x 2: each holds its coefficient with probability 1 - delta. NaN where `intervals_reason` says why not."""
        return self._ends[1:]

    @property
    def intercept_interval(self) -> Array:
        return self._ends[0]

    @cached_property
    def intervals_reason(self) -> str | None:
        """Why some or all of the intervals are missing."""
        with threads_for(len(self.coef)):
            return self._fit.inference.reason

    @cached_property
    def error_radius(self) -> float:
        """With probability 1 - delta, the root mean square gap to the best predictor is at most this."""
        with threads_for(len(self.coef)):
            return self._fit.inference.error_radius(self.delta)

    @cached_property
    def set(self) -> dict[str, Any]:
        """The set's kind and size, as given or as chosen."""
        state = {"standardize": self._request.standardized, "chosen": self._request.constraint.unsized}
        return {"radius": None, **self._fit.region.describe(), **state, "binds": self.binds}

    @cached_property
    def binds(self) -> bool:
        """Whether the set stops the fit from going where the rows pull it."""
        return self._fit.binds

    @cached_property
    def pilots(self) -> dict[str, float]:
        """Each pilot's share of the fit."""
        return self._fit.pilot_shares

    @cached_property
    def least_squares(self) -> Array:
        """The intercept and coefficients of unconstrained least squares on the rows kept; NaN in a wide table."""
        if (axes := self._design.axes) is None:
            return np.full(len(self.coef) + 1, np.nan)
        point = axes.basis @ axes.least_squares
        return np.append(self._design.origin.intercept_of(point), point[1:])

    @cached_property
    def feature_sd(self) -> Array:
        return deviations(self._design.variances)

    @cached_property
    def geometry(self) -> Geometry:
        """The set, the metric and the noise level, from which widths and fixed points follow."""
        sigma = self.sigma if self.sigma > self._design.rounding else 0.0
        matrix, seed = self._fit.problem.oracle.matrix, self._request.settings.seed
        return Geometry(self._fit.region, matrix, sigma, self._design.effective_n, self.coef, self.eta, seed)

    @cached_property
    def fixed_points(self) -> FixedPoints:
        with threads_for(len(self.coef)):
            return self.geometry.fixed_points(self._request.settings.kappa)

    @cached_property
    def assumptions(self) -> Assumptions:
        return check_assumptions(self._design, self._fit.held_out_residuals)

    @cached_property
    def set_aside_shift(self) -> float:
        """The root mean square change in the predictions if every row were kept."""
        if not len(self.set_aside):
            return 0.0
        every_row = replace(self._request, cov=None, settings=replace(self._request.settings, contamination=0))
        with threads_for(len(self.coef)):
            kept = solve(every_row).fit
        gap = self._design.origin.adopt(kept.outcome.point, kept.problem.design.origin) - self.tournament.point
        return float(np.linalg.norm(self._design.pseudo_X @ gap))

    @cached_property
    def warnings(self) -> list[Notice]:
        aside = [set_aside_notice(self.set_aside, self.set_aside_shift, self.sigma)] if len(self.set_aside) else []
        return [*self._data.notices, *self._request.census.notices, *aside, *notices_about(self._fit, self.names)]

    def residuals(self) -> tuple[Residuals, Residuals]:
        """For plots: a sample of the rows kept that holds every extreme one, and some of the rows set aside."""
        return residuals_of(self._solution)

    def study(self, sigma: float | None = None, n: float | None = None, draws: int | None = None) -> Study:
        """What these rows say about a fit with this noise level and this many rows. Both default to the rows' own."""
        own = self.geometry
        sigma = sigma or max(self.sigma, self._design.rounding)
        seed = self._request.settings.seed
        return Study(self._fit, Geometry(own.region, own.matrix, sigma, n or own.n, self.coef, self.eta, seed, draws))

    @cached_property
    def _ends(self) -> Array:
        with threads_for(len(self.coef)):
            return self._fit.inference.intervals(self.delta)
