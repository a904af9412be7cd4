"""The paper's own net: lattices that cover all of T that can hold the minimiser."""

import math

import numpy as np

from robustreg.core.numerics import Array
from robustreg.design.oracle import DistanceOracle
from robustreg.sets import ConvexSet
from robustreg.sets.lattice import lattice

MESH = 0.501  # of a lattice, against its radius; two steps then lie just beyond it
REACH = 4.0  # in sigma: no survivor of the crude oracle is further from the minimiser (Corollary 2.2)


def cover_points(
    oracle: DistanceOracle, region: ConvexSet, centre: Array, intercept: bool, sigma: float, r: float
) -> Array:
    """The centre, a lattice within eta r of it, and lattices of twice the mesh out to twice as far, and so on.

    The fine oracle may err by half the squared distance, so a visitor need only be placed to a share of its distance.
    Since T is convex, a far visitor who wins has one in the first lattice who wins too. Where each projection calls a
    solver, only that one is made.
    """
    count = 1 if region.costly else 1 + max(math.ceil(math.log2(REACH * sigma / r)), 0)
    found = [centre[None]]
    for radius in oracle.eta * r * 2.0 ** np.arange(count):
        coef = lattice(region, np.asarray(oracle.matrix), centre[1:], radius, MESH * radius)
        levels = centre[0] + MESH * radius * np.arange(-2 * intercept, 2 * intercept + 1)
        points = np.column_stack([np.repeat(levels, len(coef)), np.tile(coef, (len(levels), 1))])
        found.append(points[oracle.distances(points - centre) <= (1 + MESH / 2) * radius])
    return np.vstack(found)
