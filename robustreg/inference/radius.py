"""The error radius of an estimate that is about normal."""

import math

import numpy as np

from robustreg.core.distributions import chi_square_quantile, f_quantile
from robustreg.core.numerics import TINY, Array, dots, root
from robustreg.design.oracle import DistanceOracle
from robustreg.design.projection import projector
from robustreg.inference.sandwich import Sandwich
from robustreg.sets import ConvexSet


def error_radius(
    sandwich: Sandwich,
    unbiased: Array,
    doubt: float,
    winner: Array,
    region: ConvexSet,
    oracle: DistanceOracle,
    seed: int,
    delta: float,
) -> float:
    """Draws plausible truths about the `unbiased` fit, takes each to T, and measures how far the `winner` is.

    The squared distance is matched to a chi-square. Its scale is estimated, so the quantile is F's. `doubt` is the
    squared size of any bias besides, which counts as one more direction.
    """
    design, factor = sandwich.design, root(sandwich.vcov)
    draws = 2_000 if region.whole_space else 20 if region.costly else 200
    pairs = min(draws, 100_000 // (1 + len(unbiased))) // 2
    errors = np.random.default_rng(seed).standard_normal((pairs, len(factor))) @ factor
    truths = (unbiased + np.vstack([errors, -errors])) @ design.tall_axes.basis.T
    gaps = projector(region, design, oracle, rough=True)(truths) - winner
    seen = gaps @ design.pseudo_X.T
    squares = np.maximum(dots(seen, seen), (oracle.distances(gaps) / oracle.eta) ** 2)
    mean = float(squares.mean())
    df = 2 / float(np.var(squares / mean) + 1e-6) if mean > TINY else 1.0
    sampling = mean * f_quantile(1 - delta, max(df, 1.0), max(sandwich.total_df, 2.0))
    return math.sqrt(sampling + doubt * chi_square_quantile(1 - delta, 1.0))
