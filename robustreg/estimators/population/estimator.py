"""Takes the curve of the mean out of the target, and fits what is left.

Let g be any function of the features, less its best linear predictor over the population. Then y - g has the same best
linear predictor as y, whether or not g is right; and the better g is, the less noise y - g has. This is the control
variate of Chakrabortty and Cai, and of PPI++ (Angelopoulos, Duchi and Zrnic).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustreg.core.distributions import chi_square_quantile
from robustreg.core.numerics import TINY, Array, gram, root, whitener
from robustreg.core.rows import Chunk, Picked
from robustreg.design.oracle import ContradictionError, make_oracle
from robustreg.design.survey import survey
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.blend import fade
from robustreg.estimators.adaptive.pilots import anchor_of
from robustreg.estimators.base import Estimator, Fit, Problem, TallFit
from robustreg.estimators.population.forest import Forest
from robustreg.estimators.population.members import FALSE_ALARM, Match, Population, Whitening
from robustreg.estimators.population.training import Training
from robustreg.inference.base import Inference
from robustreg.inference.normal import Normal

LARGEST_MULTIPLE = 1.5  # an average of trees falls short of the curve, but a larger multiple would be chance


@dataclass(frozen=True)
class Control:
    values: Array  # g, by the rows' ids
    size: float  # the number of rows behind its projection
    agreement: float  # of the sample with the population, in how g goes with the features

    def __call__(self, chunk: Chunk) -> Chunk:
        return replace(chunk, y=chunk.y - self.values[chunk.ids])


@dataclass(frozen=True)
class AssistedFit(TallFit):
    """Its residuals and noise are the target's own. Its estimate and errors are those of the `inner` fit, of y - g."""

    inner: Fit
    control: Control

    @cached_property
    def inference(self) -> Inference:
        coefficients = self.inner.inference.coefficients
        return Inference(
            coefficients if isinstance(coefficients, str) else partial(self._normal, coefficients), self._radius
        )

    @property
    def unconstrained_coef(self) -> Array:
        return self.inner.unconstrained_coef

    @property
    def pilot_shares(self) -> dict[str, float]:
        return self.inner.pilot_shares

    @property
    def noise_index(self) -> Array:
        return self.inner.noise_index

    def _normal(self, inner: Any) -> Normal:
        normal = inner()
        return replace(normal, biases=np.vstack([normal.biases, self._doubts]))

    def _radius(self, delta: float) -> float:
        own = np.sum(self._doubts**2) * chi_square_quantile(1 - delta, self.sample.Z.shape[1])
        return math.sqrt(self.inner.inference.error_radius(delta) ** 2 + own)

    @cached_property
    def _doubts(self) -> Array:
        """The population may itself be a sample, and then the projection of g has an error."""
        terms = self.sample.Z * self.control.values[self.problem.design.sample.ids, None]
        return root(gram(terms, self.sample.mass) / self.control.size)


def fit_with(population: Population, estimator: Estimator, problem: Problem, names: Sequence[str]) -> tuple[Fit, Match]:
    """A population that matches the rows gives A, and the curve of the mean. One that does not is left unused."""
    design, settings = problem.design, problem.settings
    training = Training.of(design, problem.roles, settings.seed)
    match = population.match(training)
    try:
        knowing = replace(problem, oracle=make_oracle(design, population.cov, settings.eta, names))
    except ContradictionError as error:
        return estimator.fit(problem), replace(match, agreement=0.0, worst=error.column)
    curves = match.holds and estimator.screens and design.axes is not None
    if control := _control(knowing, population, training, match) if curves else None:
        match = replace(match, agreement=match.agreement * control.agreement)
        match = match if control.agreement == 1 else replace(match, worst=design.d)
    if not match.holds:
        return estimator.fit(problem), match
    return _assisted(estimator, knowing, control) if control else estimator.fit(knowing), match


def _control(problem: Problem, population: Population, training: Training, match: Match) -> Control | None:
    """None where the trees find nothing."""
    design, rows = problem.design, training.rows
    axes = design.tall_axes
    if axes.residual_sd <= design.rounding or not len(axes.eigenvalues):
        return None
    anchor, own = anchor_of(design, problem.settings), Whitened.of_chunk(rows, design.origin, axes, design.n)
    residuals = anchor.score.values(own.residuals(anchor.coef), own.w)
    unit = math.sqrt(np.mean(residuals**2)) + 1e-150
    slopes = (axes.basis @ (axes.least_squares + anchor.coef))[1:]
    forest = Forest.grown(training, slopes, residuals / unit, problem.settings.seed)
    curve = forest.held_out(forest.values(rows.X), rows)
    multiple = min((rows.w * curve) @ residuals / ((rows.w * curve) @ curve + TINY), LARGEST_MULTIPLE * unit)
    if multiple <= 0:
        return None

    whitening, size, members = population.whitening, population.moments.effective_n, population.census.rows
    products, of_trees, total = members.fold(partial(_projected, forest, whitening), "Reading the population")
    (of_line,) = members.fold(partial(_line_spread, whitening, products.mean(0) / total), "Reading the population")
    task = partial(_less_projection, forest, whitening, products / total)
    picked, pull, of_sample, weight = design.rows.fold(task, "Taking out the curve")
    # Over rows drawn from the population, z g has a mean of 0. If it does not, g would move the fit by as much. Its
    # variance is pooled, so that a giant row counts whether or not the sample has it.
    pooled = ((of_trees + of_line) / total + of_sample / weight) / 2
    scaling = whitener(pooled * (1 / training.overall + (not match.holds_sample) / size))
    statistic, df = float(np.sum(np.square(pull / weight @ scaling))), max(scaling.shape[1], 1)
    agreement = fade(statistic, df * chi_square_quantile(1 - FALSE_ALARM / 10, df), 6)
    # Rows that are not among the population's count with them, which scales g as in PPI++.
    multiple *= match.agreement * agreement * (1.0 if match.holds_sample else size / (size + design.effective_n))
    values, (ids, found) = np.zeros(design.rows.size), picked.arrays()
    values[ids] = multiple * found
    return Control(values, max(size, design.effective_n * match.holds_sample), agreement)


def _assisted(estimator: Estimator, problem: Problem, control: Control) -> AssistedFit:
    design, uniform = problem.design, control(problem.uniform)
    rest = survey(design.rows.through(control), uniform, design.origin.intercept, problem.settings.seed)
    inner = estimator.fit(replace(problem, design=replace(rest, source=design), uniform=uniform))
    outcome = replace(inner.outcome, point=design.origin.adopt(inner.outcome.point, rest.origin))
    axes = design.tall_axes
    return AssistedFit(problem, inner.region, outcome, axes, design.plain, inner, control)


def _projected(forest: Forest, whitening: Whitening, chunk: Chunk) -> tuple[Any, ...]:
    mass, Z, values = chunk.w * chunk.counts, whitening(chunk.X), forest.values(chunk.X)
    return (values * mass) @ Z, gram(Z, mass * values.mean(0) ** 2), mass.sum()


def _line_spread(whitening: Whitening, projection: Array, chunk: Chunk) -> tuple[Any, ...]:
    Z = whitening(chunk.X)
    return (gram(Z, chunk.w * chunk.counts * (Z @ projection) ** 2),)


def _less_projection(forest: Forest, whitening: Whitening, projections: Array, chunk: Chunk) -> tuple[Any, ...]:
    mass, Z = chunk.w * chunk.counts, whitening(chunk.X)
    found = forest.held_out(forest.values(chunk.X) - projections @ Z.T, chunk)
    return Picked(chunk.ids, found), (mass * found) @ Z, gram(Z, mass * found**2), mass.sum()
