"""A quadratic's minimum over a set, where the matrix is too large to factorise."""

from collections import deque
from collections.abc import Callable

import numpy as np

from robustreg.core.numerics import TINY, Array, deviations, dots
from robustreg.sets.base import ConvexSet

MOST_STEPS = 200
MEMORY = 10  # steps
SETTLED = 1e-3  # a step, against the whole way so far


def descend(
    region: ConvexSet, matrix: Array, start: Array, pulls: Array, enough: Callable[[Array, Array], Array] | None = None
) -> Array:
    """For each row g of `pulls`, the t in T with the least u'Hu / 2 - <g, u>, where u = t - start.
    The start is one point of T, or one for each row. From the points and their slopes, `enough` gives the squared
    step at which each may stop.

    Projected gradients, with Barzilai and Borwein's step sizes. Those owe their speed to steps that overshoot. So the
    first few are free, and a later one is cut short only if it would undo the last few (Birgin, Martinez and Raydan).
    """
    diagonal = deviations(matrix.diagonal()) ** 2
    project = region.minimiser(diagonal)
    points, slopes, rates = start + np.zeros(pulls.shape), pulls.copy(), np.ones(len(pulls))
    best, moving, behind = points.copy(), np.ones(len(pulls), bool), np.zeros(len(pulls))
    recent = deque([behind + np.inf], MEMORY)  # how far the points were behind the best
    for _ in range(MOST_STEPS):
        moves = project(points * diagonal + rates[:, None] * slopes) - points
        sizes = np.square(moves) @ diagonal
        measure = enough(points, slopes) if enough else np.square(SETTLED * (points - start)) @ diagonal
        moving &= (sizes > np.minimum(rates, 1) ** 2 * measure + TINY) | (behind > 0)
        if not moving.any():
            break
        bends = moves @ matrix
        curvatures, rises = dots(moves, bends) + 1e-150, dots(slopes, moves)
        whole = behind - rises + curvatures / 2 <= np.max(recent, axis=0)
        lengths = moving * np.where(whole, 1.0, (rises / curvatures).clip(0, 1))
        points, slopes = points + lengths[:, None] * moves, slopes - lengths[:, None] * bends
        behind = np.maximum(behind - lengths * (rises - lengths * curvatures / 2), 0.0)
        best[behind == 0] = points[behind == 0]
        recent.append(behind)
        rates = np.clip(sizes / curvatures, 1 / len(matrix), len(matrix))
    return best
