"""Real rows of high leverage, which are far only from a line that is extrapolated to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from robustreg.core.numerics import Array, by_column
from robustreg.core.rows import Chunk

HEAVY = 8.0  # a column's 99th percentile of distance over its median: an exponential's, and twice a Gaussian's
SLIP = 10.0  # a slip of the decimal mark goes this many times further


@dataclass(frozen=True)
class Giants:
    """Marks rows with an ordinary target, whose features go on with a tail that is heavy among the other rows too."""

    centre: Array
    tails: Array  # for each column, the distance at which its heavy tail begins, if it has one
    ends: Array  # and at which it is too far to believe
    targets: tuple[float, float]
    codes: Array  # values in those tails that stand for something else

    @classmethod
    def of(cls, bulk: Chunk, far: Chunk, coded: Callable[[Array], Array]) -> Giants:
        """An ordinary target is less than twice as far from the middle as any of the bulk's."""
        centre, (low, middle, high) = by_column(bulk.X, 0.5), np.quantile(bulk.y, [0, 0.5, 1])
        usual, tail, last = by_column(np.abs(bulk.X - centre), [0.5, 0.99, 1])
        heavy = (last > 0) & (tail >= HEAVY * usual)
        tails, ends = np.where(heavy, tail, np.inf), last * np.where(heavy, SLIP, 2)
        found = cls(centre, tails, np.where(last > 0, ends, np.inf), (2 * low - middle, 2 * high - middle), np.zeros(0))
        return replace(found, codes=coded(np.unique(far.X[np.abs(far.X - centre) > tails])))

    def __call__(self, chunk: Chunk) -> Array:
        distances, (low, high) = np.abs(chunk.X - self.centre), self.targets
        out = distances > self.tails
        believed = (distances < self.ends) & ~(out & np.isin(chunk.X, self.codes))
        return out.any(1) & believed.all(1) & (low < chunk.y) & (chunk.y < high)
