"""Intervals for the coefficients, and a radius for the error of the predictions."""

import math

import numpy as np

from robustreg.nets.adaptive import projector
from robustreg.nets.estimate import Estimate
from robustreg.nets.wide import Holdout
from robustreg.numerics import TINY, Array, dots, root
from robustreg.procedure import Solution
from robustreg.sets import CvxpySet, Unconstrained
from robustreg.trust.distributions import chi_square_quantile, student_quantile
from robustreg.trust.sandwich import Spread

RADIUS_MARGIN = 1.1  # heavy tails make a sample understate its variance just when its error is largest
SET_MARGIN = 1.25  # also, a truth on the boundary is further from a shrunk fit than projected draws are
WIDE_MARGIN = 1.25  # the folds cannot see a column that none of them found
INTERVAL_MARGIN = 1.03


def intervals_of(solution: Solution, found: Estimate, spread: Spread, delta: float) -> Array:
    """Lower and upper ends: the intercept, then each coefficient. They always hold the estimate, shrunk or not."""
    origin, axes = solution.design.origin, found.axes
    floored = found.floor @ spread.centre
    covariance = spread.covariance + np.outer(floored - spread.centre, floored - spread.centre)
    to_terms = axes.basis.copy()
    to_terms[0] -= origin.centre @ axes.basis[1:]
    errors = np.sqrt(np.maximum(dots(to_terms @ covariance, to_terms), 0.0))
    reach = INTERVAL_MARGIN * student_quantile(1 - delta / 2, spread.freedom) * errors
    centre, estimate = (
        np.append(origin.intercept_of(p), p[1:]) for p in (axes.basis @ floored, solution.outcome.point)
    )
    ends = np.column_stack([np.minimum(centre - reach, estimate), np.maximum(centre + reach, estimate)])
    ends[1:][axes.unidentified] = np.nan
    if not origin.intercept or np.any(axes.unidentified & (origin.centre != 0)):
        ends[0] = np.nan
    return ends


def error_radius(solution: Solution, found: Estimate, spread: Spread, delta: float, seed: int) -> float:
    """Draws plausible truths about the unconstrained fit, takes each to T, and measures how far the winner is."""
    design, oracle, region = solution.design, solution.oracle, solution.region
    draws = 2_000 if isinstance(region, Unconstrained) else 20 if isinstance(region, CvxpySet) else 200
    factor = root(spread.covariance) @ found.floor.T
    errors = (
        np.random.default_rng(seed).standard_normal((min(draws, 100_000 // (1 + len(found.best))) // 2, len(factor)))
        @ factor
    )
    truths = (found.best + np.vstack([errors, -errors])) @ found.axes.basis.T
    gaps = projector(region, design, oracle, rough=True)(truths) - solution.outcome.point
    seen = gaps @ design.factor.T
    squares = np.maximum(dots(seen, seen), (oracle.distances(gaps) / oracle.eta) ** 2)
    mean = float(squares.mean())
    freedom = 2 / float(np.var(squares / mean) + 1e-6) if mean > TINY else 1.0
    few_rows = 1 / chi_square_quantile(0.2, spread.steadiness + 1)  # the variance is itself estimated
    margin = RADIUS_MARGIN if isinstance(region, Unconstrained) else SET_MARGIN
    sampling = mean * few_rows * chi_square_quantile(1 - delta, max(freedom, 1.0))
    return margin * math.sqrt(sampling + _unseen(solution, found) * chi_square_quantile(1 - delta, 1.0))


def _unseen(solution: Solution, found: Estimate) -> float:
    """The squared slope that the floor still extrapolates to rows not seen, which may well not share it."""
    if (comparison := solution.oracle.comparison) is None:
        return 0.0
    slopes, directions = found.axes.slopes, comparison.directions
    floored = np.maximum(1 - dots(directions.T @ found.floor[slopes, slopes], directions.T), 0.0)
    return float(floored * (found.best[slopes] @ directions) ** 2 @ np.maximum(1 / comparison.ratios - 1, 0.0))


def wide_error_radius(holdout: Holdout, delta: float) -> float:
    return WIDE_MARGIN * math.sqrt(holdout.variance * chi_square_quantile(1 - delta, holdout.dimension))
