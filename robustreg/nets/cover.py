"""The paper's own net: a lattice over all of T that can hold the minimiser."""

import math

import numpy as np

from robustreg.design import Design
from robustreg.errors import InputError
from robustreg.nets.net import Net
from robustreg.numerics import Array, dots, whitener
from robustreg.oracle import DistanceOracle
from robustreg.sets import ConvexSet, CvxpySet, Unconstrained, nearest

MESH = 0.5  # in units of r
LEVEL_RANGE = 1.5  # in units of r, either side of the first half's level
MOST_POINTS = 3_000_000
SOLVER_COST = 2_000  # a point that cvxpy must project counts as this many


def cover_net(first: Design, oracle: DistanceOracle, pilot: Net, sigma: float, r: float) -> Net:
    """The minimiser lies within eta sqrt(risk) of any point of T, here the first half's fit, so that ball is enough."""
    centre, radius = pilot.points[0], oracle.eta * sigma
    levels = np.arange(-LEVEL_RANGE, LEVEL_RANGE + MESH / 2, MESH) * r if first.origin.intercept else np.zeros(1)
    refuse_large(len(levels) * lattice_size(whitener(oracle.matrix).shape[1], radius, MESH * r))
    coef = lattice(pilot.region, oracle.matrix, centre[1:], radius, MESH * r)
    points = np.column_stack([np.repeat(centre[0] + levels, len(coef)), np.tile(coef, (len(levels), 1))])
    return Net(points, [], pilot.region, pilot.dimension)


def lattice_size(dimensions: int, radius: float, mesh: float) -> float:
    """About how many lattice points a ball holds."""
    log_ball = dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2 + 1)
    return math.exp(min(log_ball + dimensions * math.log(radius / mesh + 1), 700))


def refuse_large(points: float) -> None:
    if points > MOST_POINTS:
        raise InputError(
            f"A cover of this set needs at least {points:.2g} points, and the budget is {MOST_POINTS:,}. Use "
            "--method adaptive, or fewer features, or a larger --r."
        )


def lattice(region: ConvexSet, matrix: Array, centre: Array, radius: float, mesh: float) -> Array:
    """Points of T within `radius` of `centre`, `mesh` apart in the metric. Those just outside move to T's boundary.

    Where T binds, a point r inside it has excess risk of order r, not r^2, so the boundary must be in the net.
    """
    basis = whitener(matrix)
    steps = np.zeros((1, 0))
    axis = np.arange(-math.ceil(radius / mesh), math.ceil(radius / mesh) + 1) * mesh
    for _ in range(basis.shape[1]):
        steps = np.column_stack([np.repeat(steps, len(axis), axis=0), np.tile(axis, len(steps))])
        steps = steps[dots(steps, steps) <= (radius + mesh / 2) ** 2]
    points = centre + steps @ basis.T
    if isinstance(region, Unconstrained):
        return points
    refuse_large(len(points) * (SOLVER_COST if isinstance(region, CvxpySet) else 0))
    inside = nearest(region, matrix, rough=True)(points)
    gaps = inside - points
    return inside[dots(gaps @ matrix, gaps) <= mesh**2 * max(basis.shape[1], 1)]
