"""The paper's own net: a lattice over all of T that can hold the minimiser."""

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array, whitener
from robustreg.design.oracle import DistanceOracle
from robustreg.design.survey import Design
from robustreg.sets import ConvexSet
from robustreg.sets.lattice import lattice, lattice_size
from robustreg.tournament.net import Net

MESH = 0.5  # in units of r
LEVEL_RANGE = 1.5  # in units of r, either side of the first half's level
MOST_POINTS = 3_000_000
SOLVER_COST = 2_000  # a point that cvxpy must project counts as this many


def cover_net(first: Design, oracle: DistanceOracle, region: ConvexSet, centre: Array, sigma: float, r: float) -> Net:
    """The minimiser lies within eta sqrt(risk) of any point of T, such as `centre`, so that ball is enough."""
    radius = oracle.eta * sigma
    levels = np.arange(-LEVEL_RANGE, LEVEL_RANGE + MESH / 2, MESH) * r if first.origin.intercept else np.zeros(1)
    size = lattice_size(whitener(oracle.matrix).shape[1], radius, MESH * r)
    refuse_large(size * (SOLVER_COST if region.costly else len(levels)))
    coef = lattice(region, oracle.matrix, centre[1:], radius, MESH * r)
    points = np.column_stack([np.repeat(centre[0] + levels, len(coef)), np.tile(coef, (len(levels), 1))])
    return Net(points, [], region, len(centre))


def refuse_large(points: float) -> None:
    if points > MOST_POINTS:
        raise InputError(
            f"A cover of this set needs at least {points:.2g} points, and the budget is {MOST_POINTS:,}. Use "
            f"{keyword('method', 'adaptive')}, or fewer features, or a larger {keyword('r')}."
        )
