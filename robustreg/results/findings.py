"""Every number that a fit reports. Diagnostics are computed on first use."""

import math
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from robustreg.complexity.fixed_points import FixedPoints, Geometry
from robustreg.core.errors import InputError, Notice
from robustreg.core.numerics import Array, deviations
from robustreg.core.rows.local import threads_for
from robustreg.design.dataset import Dataset
from robustreg.design.survey import survey
from robustreg.estimators.population.estimator import AssistedFit
from robustreg.inference.assumptions import Assumptions, check_assumptions
from robustreg.inference.hypotheses import INTERCEPT, WaldTest, wald_test
from robustreg.inference.normal import Estimates, Normal
from robustreg.procedure import Request, Solution, solve
from robustreg.results.notices import notices_about, set_aside_notice
from robustreg.results.residuals import Residuals, residuals_of
from robustreg.results.study import Study
from robustreg.tournament.matches import Outcome

__all__ = ["INTERCEPT", "Findings", "WaldTest"]
HOLD_ROWS = ("_request", "_solution", "_fit", "_design", "_groups", "geometry")


class Findings:
    """`coef` and `intercept` are the fit; `set_aside` holds positions in the input, counted from 0."""

    def __init__(self, data: Dataset, request: Request, solution: Solution) -> None:
        fit, settings, design = solution.fit, request.settings, solution.fit.problem.design
        self.names, self.target, self.references = list(data.spec.names), data.spec.target, data.spec.references
        self.method, self.delta, self.has_intercept = settings.method, settings.delta, settings.intercept
        self.tournament: Outcome = fit.outcome
        self.coef: Array = fit.outcome.point[1:].copy()
        self.intercept = design.origin.intercept_of(fit.outcome.point)
        self.eta, self.eta_source = fit.problem.oracle.eta, fit.problem.oracle.eta_source
        self.shrink, self.has_frequencies = bool(settings.shrink), bool(data.roles.frequency)
        self.cov_source = fit.problem.oracle.source
        self.rows_read, self.rows, self.set_aside = data.rows.size, design.n, solution.set_aside
        self._spec, self._input_notices = data.spec, [*data.notices, *request.census.notices]
        self._input_notices += request.population.census.notices if request.population else []
        self._groups = data.groups
        self._request, self._solution, self._fit, self._design = request, solution, fit, design

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no rows, so every number that needs them is computed first."""
        for name in dir(type(self)):
            if isinstance(getattr(type(self), name), cached_property) and name != "geometry":
                getattr(self, name)
        state = {name: value for name, value in vars(self).items() if name not in HOLD_ROWS}
        return state | {"_normal": self._normal.detached() if isinstance(self._normal, Normal) else self._normal}

    @property
    def intervals(self) -> Array:
        """d x 2: each holds its coefficient with probability 1 - delta. NaN where `intervals_reason` says why not."""
        return self._estimates.intervals(self.delta)[1:]

    @property
    def standard_errors(self) -> Array:
        return self._estimates.standard_errors[1:]

    @property
    def p_values(self) -> Array:
        """Two-sided, for the hypothesis that the coefficient is 0."""
        return self._estimates.p_values()[1:]

    @property
    def intercept_interval(self) -> Array:
        return self._estimates.intervals(self.delta)[0]

    @property
    def intercept_standard_error(self) -> float:
        return float(self._estimates.standard_errors[0])

    @property
    def intercept_p_value(self) -> float:
        return float(self._estimates.p_values()[0])

    @cached_property
    def vcov(self) -> Array:
        """The covariance of the estimates, with the intercept first if there is one."""
        first, size = int(not self.has_intercept), len(self.coef) + 1
        return (self._normal.vcov if self._normal else np.full((size, size), np.nan))[first:, first:]

    @cached_property
    def intervals_reason(self) -> str | None:
        """Why some or all of the intervals are missing."""
        return self._normal.reason if self._normal else str(self._fit.inference.coefficients)

    @cached_property
    def dependence(self) -> dict[str, Any] | None:
        """What the standard errors allow for: their `kind`, and the number of `clusters`, or of `times` and `lags`."""
        return self._normal.sandwich.describe() if self._normal else None

    @cached_property
    def absorbed(self) -> dict[str, Any] | None:
        """About absorbed effects: the `levels` of each way, the `singletons` left out, the ways that are `nested` in
        the clusters, what the rows are `clustered_by`, and the features that the effects leave `determined`.
        """
        if (found := self._solution.absorbed) is None:
            return None
        panel, ways = found.panel, self._spec.ways
        return {
            "levels": dict(zip(ways, panel.within.sizes)),
            "singletons": len(panel.rows) - len(panel.inner),
            "nested": list(compress(ways, found.nested)),
            "clustered_by": list(found.roles.clusters),
            "determined": list(compress(self.names, panel.involved)),
        }

    @cached_property
    def population(self) -> dict[str, Any] | None:
        """Its usable `rows`, whether it `matches` the sample and `holds_sample`, and the share of the noise's variance
        that its curve `explains`.
        """
        population, match, fit = self._request.population, self._solution.match, self._fit
        if population is None or match is None:
            return None
        explained = 1 - (fit.inner.residual_sd / fit.residual_sd) ** 2 if isinstance(fit, AssistedFit) else 0.0
        found = {"matches": match.holds, "holds_sample": match.holds_sample, "explains": max(explained, 0.0)}
        return {"rows": population.census.count, **found}

    def wald_test(self, hypothesis: str) -> WaldTest:
        """Tests that all of a column's coefficients are 0, or equations such as "a = 2*b, c = 0"."""
        if self._normal is None:
            raise InputError(f"This fit has no tests. {self.intervals_reason}")
        return wald_test(hypothesis, self._spec, self._normal, self.delta)

    @cached_property
    def error_radius(self) -> float:
        """With probability 1 - delta, the root mean square gap to the best predictor is at most this."""
        with threads_for(len(self.coef)):
            return self._fit.inference.error_radius(self.delta)

    @cached_property
    def sigma(self) -> float:
        """The noise level: an estimate of the root of the least risk."""
        return self._fit.noise_sd

    @cached_property
    def r_squared(self) -> float:
        """On the rows kept. With no intercept it is taken about 0, and with absorbed effects about them."""
        residuals, spread = self._design.pseudo_residuals(self.tournament.point), self._design.target_sd
        return 1 - float(residuals @ residuals) / spread**2 if spread > self._design.rounding else math.nan

    @cached_property
    def total_ratio(self) -> float:
        """The fitted total over the actual one, on the rows kept. NaN where gains and losses cancel much of it."""
        design = self._design
        size = design.mass @ np.abs(design.sample.y + design.origin.y_centre)
        if abs(design.target_mean) <= size / 2:
            return math.nan
        return float(self.intercept + design.mean @ self.coef) / design.target_mean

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
        """The intercept and coefficients of unconstrained least squares on every row; NaN in a wide table."""
        design, census, settings = self._design, self._request.every_row, self._request.settings
        if design.axes is None:
            return np.full(len(self.coef) + 1, np.nan)
        if len(self.set_aside):
            with threads_for(len(self.coef)):
                design = survey(census.rows, census.sample, settings.intercept, settings.seed)
        point = design.tall_axes.basis @ design.tall_axes.least_squares
        return design.origin.coefficients_of(point)

    @cached_property
    def feature_sd(self) -> Array:
        return deviations(self._design.variances)

    @cached_property
    def geometry(self) -> Geometry:
        """The set, the metric and the noise level, from which widths and fixed points follow."""
        return self._geometry(self.sigma if self.sigma > self._design.rounding else 0.0)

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
        return [
            *self._input_notices,
            *aside,
            *notices_about(self._solution, self.names, self.total_ratio, self.absorbed),
        ]

    def residuals(self) -> tuple[Residuals, Residuals]:
        """For plots: a sample of the rows kept that holds every extreme one, and some of the rows set aside."""
        return residuals_of(self._solution)

    def study(self, sigma: float | None = None, n: float | None = None, draws: int | None = None) -> Study:
        """What these rows say about a fit with this noise level and this many rows. Both default to the rows' own."""
        return Study(self._fit, self._geometry(sigma or max(self.sigma, self._design.rounding), n, draws))

    def _geometry(self, sigma: float, n: float | None = None, draws: int | None = None) -> Geometry:
        matrix, seed = self._fit.problem.oracle.matrix, self._request.settings.seed
        n = n or self._design.effective_n
        return Geometry(self._fit.region, matrix, sigma, n, self.coef, self.eta, seed, draws, self._design.axes is None)

    @cached_property
    def _normal(self) -> Normal | None:
        if isinstance(coefficients := self._fit.inference.coefficients, str):
            return None
        with threads_for(len(self.coef)):
            normal = coefficients()
            _ = normal.estimates  # so that the pass over the rows runs under this limit on threads
        return normal

    @property
    def _estimates(self) -> Estimates:
        unknown = np.full(len(self.coef) + 1, np.nan)
        return (
            self._normal.estimates
            if self._normal
            else Estimates(np.append(self.intercept, self.coef), unknown, unknown)
        )
