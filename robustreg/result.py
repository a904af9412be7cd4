"""A finished fit. Diagnostics are computed on first use."""

import os
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from robustreg.complexity.fixed_points import FixedPoints, Geometry
from robustreg.dataset import Dataset
from robustreg.errors import Notice
from robustreg.model import Model, features_of
from robustreg.nets.estimate import Estimate
from robustreg.numerics import Array, deviations
from robustreg.procedure import Problem, Solution, solve
from robustreg.rows.local import threads_for
from robustreg.sets import Ball, Unconstrained, nearest
from robustreg.tournament.matches import Outcome
from robustreg.trust.assumptions import Assumptions, check_assumptions
from robustreg.trust.errors import error_radius, intervals_of, wide_error_radius
from robustreg.trust.notices import notices_about, set_aside_notice
from robustreg.trust.prediction import noise_bands
from robustreg.trust.sandwich import Spread, spread_of


class FitResult:
    """`coef` and `intercept` are the fit; `set_aside` holds positions in the input, counted from 0."""

    def __init__(self, data: Dataset, problem: Problem, solution: Solution) -> None:
        self.solution, self.settings, self.standardized = solution, problem.settings, problem.standardized
        self.names, self.columns, self.target, self._named = data.terms, data.columns, data.target, data.named
        self.tournament: Outcome = solution.outcome
        self.coef: Array = solution.outcome.point[1:].copy()
        self.intercept = solution.design.origin.intercept_of(solution.outcome.point)
        self.sigma, self.eta, self.set_aside = solution.outcome.sigma, solution.oracle.eta, solution.set_aside
        self.rows_read, self.rows = data.rows.size, solution.design.n
        self.size_chosen = isinstance(problem.constraint, Ball) and problem.constraint.unsized
        self._notices, self._clustered = [*data.notices, *problem.census.notices], data.clustered
        self._problem = problem if len(self.set_aside) else None  # to fit again with every row

    def __repr__(self) -> str:
        return (
            f"FitResult(coef={np.array2string(self.coef, precision=4, threshold=12)}, intercept={self.intercept:.4g})"
        )

    def predict(self, X: Any) -> Array:
        """One prediction a row; NaN where a cell is missing or a level is unknown. Frames are matched by name."""
        return features_of(X, self.columns, self._named) @ self.coef + self.intercept

    def predict_interval(self, X: Any, delta: float | None = None) -> Array:
        return self.model.predict_interval(X, delta or self.settings.delta)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.model.save(path)

    @cached_property
    def model(self) -> Model:
        return Model(self.target, self.columns, self.coef, self.intercept, noise_bands(self.solution), self._named)

    @cached_property
    def set(self) -> dict[str, Any]:
        """The set's kind and size, as given or as chosen."""
        return self.solution.region.describe()

    @property
    def pilots(self) -> dict[str, float]:
        """Each pilot's share of the blend."""
        if not isinstance(found := self.solution.evidence, Estimate):
            return {}
        return {pilot.name: float(share) for pilot, share in zip(found.fleet.pilots, found.blend.weights)}

    @cached_property
    def binds(self) -> bool:
        """Whether the set stops the fit from going where the rows pull it."""
        design, region, point = self.solution.design, self.solution.region, self.tournament.point
        if isinstance(region, Unconstrained) or self.size_chosen:
            return self.size_chosen
        variances = deviations(design.variances) ** 2
        if isinstance(found := self.solution.evidence, Estimate):
            wanted = (found.axes.basis @ found.best)[1:]
        else:
            wanted = self.coef + 1e-3 * (design.mean_residuals(point) @ design.factor)[1:] / variances
        cut = nearest(region, variances)(wanted[None])[0] - wanted
        return bool(cut**2 @ variances > (1e-6 * self.sigma + 1e3 * design.rounding) ** 2)

    @cached_property
    def geometry(self) -> Geometry:
        solution = self.solution
        sigma = self.sigma if self.sigma > solution.design.rounding else 0.0
        n, seed = solution.design.effective_n, self.settings.seed
        return Geometry(solution.region, solution.oracle.matrix, sigma, n, self.coef, self.eta, seed)

    @cached_property
    def fixed_points(self) -> FixedPoints:
        with threads_for(len(self.coef)):
            return self.geometry.fixed_points(self.settings.kappa)

    @cached_property
    def error_radius(self) -> float:
        """With probability 1 - delta, the root mean square gap to the best predictor is at most this."""
        found, settings = self.solution.evidence, self.settings
        if not isinstance(found, Estimate):
            return wide_error_radius(found, settings.delta)
        with threads_for(len(self.coef)):
            return error_radius(self.solution, found, self._spread, settings.delta, settings.seed)

    @property
    def intervals(self) -> Array:
        """d x 2: each holds its coefficient with probability 1 - delta. NaN where `intervals_reason` says why not."""
        return self._ends[1:]

    @property
    def intercept_interval(self) -> Array:
        return self._ends[0]

    @property
    def has_intervals(self) -> bool:
        return isinstance(self.solution.evidence, Estimate) and not self.binds

    @property
    def intervals_reason(self) -> str | None:
        """Why some or all of the intervals are missing."""
        if not isinstance(found := self.solution.evidence, Estimate):
            return "There are too few rows for this many columns, so the set, not the rows, decides each coefficient."
        if self.binds:
            return "The set binds, so the coefficients' errors are not Gaussian. Use the error radius."
        return "A coefficient that the rows do not identify has no interval." if found.axes.unidentified.any() else None

    @cached_property
    def assumptions(self) -> Assumptions:
        return check_assumptions(self.solution)

    @cached_property
    def set_aside_shift(self) -> float:
        """The root mean square change in the predictions if every row were kept."""
        if self._problem is None:
            return 0.0
        with threads_for(len(self.coef)):
            kept = solve(replace(self._problem, cov=None, settings=replace(self.settings, contamination=0)))
        design = self.solution.design
        gap = design.origin.adopt(kept.outcome.point, kept.design.origin) - self.tournament.point
        return float(np.linalg.norm(design.factor @ gap))

    @cached_property
    def warnings(self) -> list[Notice]:
        aside = [set_aside_notice(self.solution, self.set_aside_shift)] if len(self.set_aside) else []
        return [*self._notices, *aside, *notices_about(self.solution, self.names)]

    @cached_property
    def _spread(self) -> Spread:
        assert isinstance(self.solution.evidence, Estimate)
        with threads_for(len(self.coef)):
            return spread_of(self.solution.design, self.solution.evidence, self._clustered)

    @cached_property
    def _ends(self) -> Array:
        if not isinstance(found := self.solution.evidence, Estimate) or self.binds:
            return np.full((len(self.coef) + 1, 2), np.nan)
        return intervals_of(self.solution, found, self._spread, self.settings.delta)
