"""Mean estimators with Gaussian-sized error: |psi - EZ| <= c sd(Z) sqrt(log(2 / delta) / N) (Theorem 3.3).

Each works along the last axis, so a table of values gives one estimate a row.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array

type MeanEstimator = Callable[[Array, float], Array]

LEAST_DELTA = 1e-12  # 1 - delta must keep some of its digits
MOST_TRIMMED = 0.1  # of the values, at each end: a smaller delta than this allows is not attainable


def confidence(delta: float) -> float:
    """log(2 / delta): what a confidence of 1 - delta costs, in dimensions."""
    if not LEAST_DELTA <= delta < 1:
        raise InputError(
            f"{keyword('delta')} is {delta}, but it is the chance of failure. Give one from {LEAST_DELTA:g} up to 1."
        )
    return math.log(2 / delta)


def trim_count(n: float, delta: float) -> int:
    return min(math.ceil(confidence(delta)), int(MOST_TRIMMED * n))


def block_count(n: float, delta: float) -> int:
    """An odd number of blocks, of four values or more."""
    return 2 * min(math.ceil(confidence(delta)), max(int(n) // 4 - 1, 0) // 2) + 1


def winsorised(values: Array, trim: int, counts: Array | None = None) -> Array:
    """The values with the `trim` most extreme at each end moved in to the next. Value i occurs counts[i] times."""
    if counts is None:
        ordered = np.sort(values, axis=-1)
        return np.clip(values, ordered[..., trim, None], ordered[..., -1 - trim, None])
    order = np.argsort(values, axis=-1)
    reached = np.cumsum(counts[order], axis=-1)
    ends = np.stack([(reached > trim).argmax(-1), (reached >= reached[..., -1:] - trim).argmax(-1)], axis=-1)
    bounds = np.take_along_axis(values, np.take_along_axis(order, ends, -1), -1)
    return np.clip(values, bounds[..., :1], bounds[..., 1:])


def trimmed_mean(values: ArrayLike, delta: float = 0.05) -> Array:
    """The mean, after moving the log(2 / delta) most extreme values at each end in to the next."""
    table = _table(values)
    return winsorised(table, trim_count(table.shape[-1], delta)).mean(-1)


def median_of_means(values: ArrayLike, delta: float = 0.05) -> Array:
    """The median of the means of about 2 log(2 / delta) blocks, dealt in a fixed shuffled order."""
    table = _table(values)
    n = table.shape[-1]
    blocks = np.array_split(np.random.default_rng(0).permutation(n), block_count(n, delta))
    return np.median([table[..., block].mean(-1) for block in blocks], axis=0)


ESTIMATORS: dict[str, MeanEstimator] = {"trimmed": trimmed_mean, "mom": median_of_means}


def clipping_level(sizes: Array, counts: Array, budget: float) -> float:
    """The tau with sum of counts * min(sizes, tau)^2 / tau^2 = budget. Fewer than `budget` rows lie beyond it.

    It is near sd sqrt(N / budget), so it grows with N and the bias of clipping there is of the order of the noise.
    """
    squares = sizes * sizes
    masses, square, beyond = counts * squares, math.inf, -1.0
    while beyond < (beyond := counts @ (clipped := squares > square)):  # tau falls, so ever more rows are clipped
        within = masses @ ~clipped
        if within == 0 or beyond >= budget:
            return float(sizes.max())
        square = within / (budget - beyond)
    return math.sqrt(square)


def _table(values: ArrayLike) -> Array:
    table = np.asarray(values, dtype=float)
    if table.ndim == 0 or table.shape[-1] == 0 or not np.isfinite(table).all():
        raise InputError("A mean needs at least one value, and finite values only.")
    return table
