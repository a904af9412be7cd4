"""The adaptive net of a table with enough rows: the pilots and their blends, brought into T."""

import math
from functools import partial

import numpy as np

from robustreg.design import Axes, Design
from robustreg.nets.estimate import Estimate
from robustreg.nets.net import Challengers, Net
from robustreg.nets.sparse import pruned
from robustreg.numerics import Array
from robustreg.oracle import DistanceOracle
from robustreg.sets import Ball, ConvexSet, L1Ball, Minimiser, Unconstrained, nearest
from robustreg.settings import Settings


def adaptive_net(design: Design, oracle: DistanceOracle, region: ConvexSet, found: Estimate, settings: Settings) -> Net:
    axes = found.axes
    names, points = list(found.stages), np.array(list(found.stages.values())) @ axes.basis.T
    if isinstance(region, L1Ball) and settings.uses("sparse") and (sparse := pruned(design, found)) is not None:
        names, points = ["pruned blend", *names], np.vstack([sparse, points])
    if isinstance(region, Ball) and region.unsized:
        region = region.sized(region.gauge(points[0, 1:]))
    project = projector(region, design, oracle if settings.method != "erm" else None)
    p, n = len(axes.least_squares), design.effective_n
    lengths = np.sqrt(found.fleet.frames[0].leverage)
    challengers = Challengers(design, oracle, lengths, partial(_newton_move, axes), project)
    return Net(project(points), names, region, p, 0.0, found.blend.anchor_variance * n / max(n - p, 1), challengers)


def projector(region: ConvexSet, design: Design, oracle: DistanceOracle | None, rough: bool = False) -> Minimiser:
    """Takes rows of points to those of T with the least risk, were each the truth. The level is free."""
    if isinstance(region, Unconstrained):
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


def _newton_move(axes: Axes, gradient: Array) -> Array:
    return axes.basis @ (gradient @ axes.basis)
