"""The strongest visitor in all of T, if risk(f) - risk(h) is taken as d(f, h)^2 - 2 <pull, f - h>.

That is convex in f. So its minimum over T, and its minimum at a given distance, lie on the path of projections of
longer and longer steps along the pull.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustreg.core.numerics import Array
from robustreg.design.oracle import DistanceOracle
from robustreg.design.projection import keeping_levels
from robustreg.design.survey import Design
from robustreg.sets import ConvexSet, Minimiser, nearest
from robustreg.sets.descent import descend
from robustreg.tournament.matches import Challenge

PATH_POINTS = 8  # tried at once, first a doubling apart and then within one doubling
JUST_BEYOND = 1 + 1e-9


@dataclass(frozen=True)
class Search:
    design: Design
    oracle: DistanceOracle
    region: ConvexSet

    def steps(self, home: Array, pulls: Array) -> Array:
        """For each row of `pulls`, the point of T with the least estimated risk."""
        axes, comparison = self.design.axes, self.oracle.comparison
        if axes is None:
            return np.column_stack([home[0] + pulls[:, 0], self._in_wide(home[1:], pulls[:, 1:])])
        moves = pulls @ axes.basis
        if comparison:
            along = moves[:, axes.slopes] @ comparison.directions
            moves[:, axes.slopes] = along * comparison.ratios @ comparison.directions.T
        aims = home + moves @ axes.basis.T
        return aims if self.region.whole_space else keeping_levels(self._nearest, aims)

    def challenge(self, home: Array, pull: Array, r: float) -> Challenge:
        """By strong convexity, no visitor at eta r does better than the minimum plus the square of the way on."""
        eta, best = self.oracle.eta, self.steps(home, pull[None])
        distance = float(self.oracle.distances(best - home)[0])
        gap = distance**2 - 2 * float(pull @ (best[0] - home))
        assured = gap + min(eta**4 * r**2 / 2, max(eta * r - distance, 0.0) ** 2)
        if assured >= 0:
            return Challenge(best, assured)
        if not 0 < distance < eta * r:
            return Challenge(best)
        return Challenge(np.vstack([best, self._at_distance(home, pull * eta * r / distance, JUST_BEYOND * eta * r)]))

    def _at_distance(self, home: Array, pull: Array, wanted: float) -> Array:
        """The point of the path at that distance; or its last point, if T ends sooner."""
        multiples, inside = 2.0 ** np.arange(PATH_POINTS), home
        for _ in range(2):
            path = self.steps(home, multiples[:, None] * pull)
            beyond = np.flatnonzero(self.oracle.distances(path - home) >= wanted)
            if not len(beyond):
                return path[-1]
            inside, outside = path[beyond[0] - 1] if beyond[0] else inside, path[beyond[0]]
            multiples = multiples[beyond[0]] * np.geomspace(0.5, 1.01, PATH_POINTS)
        near, far, chord = self.oracle.distances(np.array([inside - home, outside - home, outside - inside])) ** 2
        along = (far - near - chord) / 2
        return inside + (outside - inside) * (math.sqrt(along**2 + chord * (wanted**2 - near)) - along) / chord

    def _in_wide(self, home: Array, pulls: Array) -> Array:
        if self.region.costly:
            return self.region.minimiser(np.asarray(self.oracle.matrix), rough=True)(home @ self.oracle.matrix + pulls)
        return descend(self.region, self.oracle.matrix, home, pulls)

    @cached_property
    def _nearest(self) -> Minimiser:
        return nearest(self.region, self.oracle.matrix)
