"""The localised width w(r) = E sup {<g, t> : t in T - T, t'At <= r^2}.

For each draw g, the maximiser of s <g, t> - t'At / 2 over T - T is a point of that draw's curve, and gives its slope
there too. Solving a ladder of s, for all draws at once, therefore gives every r from the same draws.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from robustreg.core.numerics import TINY, Array, deviations, dots, root
from robustreg.core.operators import LowRank, SinglePrecision
from robustreg.core.progress import tracked
from robustreg.sets import ConvexSet, Minimiser, nearest
from robustreg.sets.descent import descend

RUNG = 2.5  # the ratio of s between rungs; cubic interpolation across one errs by about 0.1%
MOST_RUNGS = 40  # either side of the first
LARGE = 500  # columns, beyond which a wide table's matrix is not factorised
SETTLED = 0.04  # a step there, against the length of the point
STRAIGHT, FLAT = 0.998, 0.002  # slopes of log w against log r at which the curve has reached its two asymptotes


class WidthCurve:
    """The width for the vectors in `pulls`, one row a draw. `radius` is where the curve will be needed first.

    In a `wide` table, factorising a large matrix would cost more than the fit. There the set binds at the radii that
    matter, so products with the matrix soon find the maximisers.
    """

    def __init__(
        self, region: ConvexSet, matrix: Array, pulls: Array, radius: float, rank: int, wide: bool = False
    ) -> None:
        self.region, self.pulls, self.wide = region.differences(), pulls, wide
        self.matrix: Any = SinglePrecision(matrix) if wide and isinstance(matrix, np.ndarray) else matrix
        self.points: dict[int, Array] = {}  # each rung's maximisers, where they start the next
        self.rank, self.first = rank, radius / math.sqrt(max(rank, 1))
        self.rungs: dict[int, Array] = {}  # rows: log r, log w, and the slope between them

    def __call__(self, r: float) -> float:
        return float(self.draws(r).mean())

    def error(self, r: float) -> float:
        """The Monte Carlo standard error of w(r)."""
        return float(self.draws(r).std(ddof=1) / math.sqrt(len(self.pulls)))

    def draws(self, r: float) -> Array:
        if r <= 0:
            return np.zeros(len(self.pulls))
        x = math.log(r)
        self._reach(x)
        xs, ys, slopes = np.array([self.rungs[k] for k in sorted(self.rungs)]).transpose(1, 0, 2)
        above, draw = (xs <= x).sum(0), np.arange(len(self.pulls))
        low, high = (np.maximum(above - 1, 0), draw), (np.minimum(above, len(xs) - 1), draw)
        tangents = np.minimum(ys[low] + slopes[low] * (x - xs[low]), ys[high] + slopes[high] * (x - xs[high]))
        span = xs[high] - xs[low]
        u = np.clip((x - xs[low]) / np.maximum(span, 1e-12), 0.0, 1.0)
        rise = ys[high] - ys[low]
        cubic = (
            ys[low]
            + u * rise
            + u * (1 - u) * ((1 - u) * (slopes[low] * span - rise) - u * (slopes[high] * span - rise))
        )
        highest = np.maximum(tangents, ys[low] + u * rise)
        between = np.minimum(cubic, highest)
        return np.exp(np.where(span > 1e-9, between, tangents))

    def is_straight_below(self, r: float) -> bool:
        self._reach(math.log(r))
        lowest = self.rungs[min(self.rungs)]
        return bool(lowest[2].min() > STRAIGHT and lowest[0].min() >= math.log(r))

    def _reach(self, x: float) -> None:
        """Adds rungs until every draw's curve passes x or has met its asymptote."""
        for _ in tracked(range(2 * MOST_RUNGS + 1), "Measuring widths"):
            if not self.rungs:
                self._solve(0)
            low, high = min(self.rungs), max(self.rungs)
            if low > -MOST_RUNGS and ((self.rungs[low][0] > x) & (self.rungs[low][2] < STRAIGHT)).any():
                self._solve(low - 1)
            elif high < MOST_RUNGS and ((self.rungs[high][0] < x) & (self.rungs[high][2] > FLAT)).any():
                self._solve(high + 1)
            else:
                return

    def _solve(self, rung: int) -> None:
        s = self.first * RUNG**rung
        points = self._descended(rung, s) if self.wide else self._minimise(s * self.pulls)
        squares = np.maximum(dots(points @ self.matrix, points), TINY)
        values = np.maximum(dots(points, self.pulls), TINY)
        slopes = np.where(values > TINY, np.minimum(squares / s / values, 1.0), 0.0)
        self.rungs[rung] = np.array([np.log(squares) / 2, np.log(values), slopes])

    @cached_property
    def _minimise(self) -> Minimiser:
        return self.region.minimiser(np.asarray(self.matrix), rough=True)

    def _descended(self, rung: int, s: float) -> Array:
        """From the next rung's maximisers, scaled as they would be if the set did not bind."""
        near, diagonal = rung - int(np.sign(rung)), deviations(self.matrix.diagonal()) ** 2
        start = nearest(self.region, diagonal)(self.points.get(near, 0 * self.pulls) * RUNG ** (rung - near))

        def enough(points: Array, slopes: Array) -> Array:
            return SETTLED**2 * np.minimum(np.square(points) @ diagonal, dots(points, s * self.pulls - slopes))

        self.points[rung] = descend(self.region, self.matrix, start, s * self.pulls - start @ self.matrix, enough)
        return self.points[rung]


def gaussian_width(
    region: ConvexSet, matrix: Array, radius: float, seed: int, draws: int | None = None, wide: bool = False
) -> WidthCurve:
    """g ~ N(0, A). The supremum is proportional to the length of the whitened draw, so each gets the mean length."""
    wide = wide and len(matrix) > LARGE and not region.costly
    count, generator = draws or default_draws(region, len(matrix), wide), np.random.default_rng(seed)

    def normals(size: int) -> Array:
        found = generator.standard_normal((count, size))
        return found * (mean_length(size) / (np.linalg.norm(found, axis=1) + TINY))[:, None]

    if wide and isinstance(matrix, LowRank):
        pulls, rank = matrix.draws(normals(len(matrix.factor) + len(matrix))), int(np.count_nonzero(matrix.extra))
    else:
        factor = root(np.asarray(matrix))
        pulls, rank = normals(len(factor)) @ factor, len(factor)
    return WidthCurve(region, matrix, pulls, radius, rank, wide)


def default_draws(region: ConvexSet, d: int, wide: bool) -> int:
    """Suprema concentrate as d grows, so fewer draws give the same error: about 1 or 2%."""
    if wide:
        return max(8_000 // d, 4)
    return 24 if region.costly else int(np.clip(500 / math.sqrt(d), 16, 200))


def mean_length(d: int) -> float:
    """E |g| for a standard Gaussian in d dimensions."""
    return math.sqrt(2) * math.exp(math.lgamma((d + 1) / 2) - math.lgamma(d / 2)) if d else 0.0


def least_radius(holds: Callable[[float], bool], guess: float) -> float:
    """The least r for a condition that holds for all larger r, searched for from `guess`; 0 if it always holds."""
    low = high = guess
    while not holds(high):
        low, high = high, 2 * high
        if high > 1e30 * guess:
            return math.inf
    while holds(low):
        low, high = low / 2, low
        if low < 1e-15 * guess:
            return 0.0
    for _ in range(14):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
