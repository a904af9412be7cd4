"""Real packings of a set in one to three dimensions."""

import math
from collections.abc import Callable

import numpy as np

from robustreg.complexity.widths import least_radius
from robustreg.core.chaining import traverse
from robustreg.core.numerics import Array, root
from robustreg.sets import ConvexSet
from robustreg.sets.lattice import lattice

LATTICE_POINTS = 6_000
FINEST = 1.5  # in lattice steps: a packing any finer would measure the lattice


class Packing:
    """Greedy packings of the part of a set within `radius` of `centre`."""

    def __init__(self, region: ConvexSet, matrix: Array, centre: Array, radius: float) -> None:
        factor = root(matrix)
        self.mesh = 2 * radius / LATTICE_POINTS ** (1 / max(len(factor), 2))
        self.points = factor @ (lattice(region, matrix, centre, radius, self.mesh) - centre).T

    def threshold(self, allowed: Callable[[float], float]) -> float | None:
        """The least r with log M(r) <= allowed(r), or None if that is finer than the lattice can show."""
        walk = traverse(lambda j: np.sqrt(np.square(self.points - self.points[:, [j]]).sum(0)))
        for count, (_, gap, _) in enumerate(walk, 1):
            if gap < FINEST * self.mesh:
                return None
            if count > 1 and math.log(count) > allowed(gap):
                earlier = math.log(count - 1)  # the packing number at every distance from this gap up to the last
                return max(gap, least_radius(lambda r: earlier <= allowed(r), gap))  # noqa: B023
        return None
