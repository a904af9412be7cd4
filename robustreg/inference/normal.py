"""Intervals and an error radius for an estimate that is about normal. The margins are calibrated by simulation."""

import math
from dataclasses import dataclass

import numpy as np

from robustreg.core.distributions import chi_square_quantile, student_quantile
from robustreg.core.numerics import TINY, Array, dots, root
from robustreg.design.coordinates import Axes
from robustreg.design.oracle import DistanceOracle
from robustreg.design.projection import projector
from robustreg.design.survey import Design
from robustreg.sets import ConvexSet

RADIUS_MARGIN = 1.1  # heavy tails make a sample understate its variance just when its error is largest
SET_MARGIN = 1.25  # also, a truth on the boundary is further from a shrunk fit than projected draws are
INTERVAL_MARGIN = 1.03


@dataclass(frozen=True)
class Sampling:
    """How an unconstrained estimate scatters, on the design's axes."""

    estimate: Array
    centre: Array  # of its intervals, before any floor
    vcov: Array
    df: float
    satterthwaite_df: float  # of the total variance
    floor: Array  # the linear map that the eigenvalue floor applied


@dataclass(frozen=True)
class NormalInference:
    design: Design
    axes: Axes
    oracle: DistanceOracle
    region: ConvexSet
    point: Array  # the winner
    sampling: Sampling
    seed: int

    @property
    def reason(self) -> str | None:
        return "A coefficient that the rows do not identify has no interval." if self.axes.unidentified.any() else None

    def intervals(self, delta: float) -> Array:
        """They always hold the estimate, shrunk or not."""
        origin, axes, sampling = self.design.origin, self.axes, self.sampling
        floored = sampling.floor @ sampling.centre
        vcov = sampling.vcov + np.outer(floored - sampling.centre, floored - sampling.centre)
        to_terms = axes.basis.copy()
        to_terms[0] -= origin.centre @ axes.basis[1:]
        errors = np.sqrt(np.maximum(dots(to_terms @ vcov, to_terms), 0.0))
        reach = INTERVAL_MARGIN * student_quantile(1 - delta / 2, sampling.df) * errors
        centre, estimate = (np.append(origin.intercept_of(p), p[1:]) for p in (axes.basis @ floored, self.point))
        ends = np.column_stack([np.minimum(centre - reach, estimate), np.maximum(centre + reach, estimate)])
        ends[1:][axes.unidentified] = np.nan
        if not origin.intercept or np.any(axes.unidentified & (origin.centre != 0)):
            ends[0] = np.nan
        return ends

    def error_radius(self, delta: float) -> float:
        """Draws plausible truths about the unconstrained fit, takes each to T, and measures how far the winner is."""
        design, oracle, region, sampling = self.design, self.oracle, self.region, self.sampling
        draws = 2_000 if region.whole_space else 20 if region.costly else 200
        factor = root(sampling.vcov) @ sampling.floor.T
        pairs = min(draws, 100_000 // (1 + len(sampling.estimate))) // 2
        errors = np.random.default_rng(self.seed).standard_normal((pairs, len(factor))) @ factor
        truths = (sampling.estimate + np.vstack([errors, -errors])) @ self.axes.basis.T
        gaps = projector(region, design, oracle, rough=True)(truths) - self.point
        seen = gaps @ design.pseudo_X.T
        squares = np.maximum(dots(seen, seen), (oracle.distances(gaps) / oracle.eta) ** 2)
        mean = float(squares.mean())
        df = 2 / float(np.var(squares / mean) + 1e-6) if mean > TINY else 1.0
        few_rows = 1 / chi_square_quantile(0.2, sampling.satterthwaite_df + 1)  # the variance is itself estimated
        margin = RADIUS_MARGIN if region.whole_space else SET_MARGIN
        seen_part = mean * few_rows * chi_square_quantile(1 - delta, max(df, 1.0))
        return margin * math.sqrt(seen_part + self._unseen() * chi_square_quantile(1 - delta, 1.0))

    def _unseen(self) -> float:
        """The squared slope that the floor still extrapolates to rows not seen, which may well not share it."""
        if (comparison := self.oracle.comparison) is None:
            return 0.0
        slopes, directions, sampling = self.axes.slopes, comparison.directions, self.sampling
        floored = np.maximum(1 - dots(directions.T @ sampling.floor[slopes, slopes], directions.T), 0.0)
        missing = np.maximum(1 / comparison.ratios - 1, 0.0)
        return float(floored * (sampling.estimate[slopes] @ directions) ** 2 @ missing)
