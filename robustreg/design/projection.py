"""Brings points into T."""

import math
from functools import partial

import numpy as np

from robustreg.core.numerics import Array
from robustreg.design.oracle import DistanceOracle
from robustreg.design.survey import Design
from robustreg.sets import ConvexSet, Minimiser, nearest


def projector(region: ConvexSet, design: Design, oracle: DistanceOracle | None, rough: bool = False) -> Minimiser:
    """Takes rows of points to those of T with the least risk, were each the truth. The level is free."""
    if region.whole_space:
        return np.asarray
    return partial(keeping_levels, nearest(region, _metric(design, oracle), rough))


def keeping_levels(project: Minimiser, points: Array) -> Array:
    return np.column_stack([points[:, 0], project(points[:, 1:])])


def _metric(design: Design, oracle: DistanceOracle | None) -> Array:
    """The rows' covariance, moved towards A as far as sampling explains the gap between them (James and Stein)."""
    own = design.covariance()
    if oracle is None or oracle.comparison is None:
        return own
    gap = float(np.sum((1 / oracle.comparison.ratios - 1) ** 2))
    trust = min(1.0, oracle.comparison.noise / gap) if gap > 0 and math.isclose(oracle.eta, 1) else 0.0
    return own + trust * (oracle.matrix - own)
