"""Stand-ins for a large covariance matrix on the right of a product, which make that product cheaper."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustreg.core.numerics import Array, deviations, dots


@dataclass(frozen=True, eq=False)
class LowRank:
    """factor' factor + diag(extra): a wide table's covariance, held as its few rows."""

    factor: Array
    extra: Array
    __array_ufunc__ = None

    def __len__(self) -> int:
        return len(self.extra)

    def __rmatmul__(self, points: Array) -> Array:
        return points @ self.factor.T @ self.factor + points * self.extra

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self.factor.T @ self.factor + np.diag(self.extra)

    def diagonal(self) -> Array:
        return np.einsum("ij,ij->j", self.factor, self.factor) + self.extra

    def draws(self, normals: Array) -> Array:
        """Rows with this covariance, from standard ones with an entry for each row of the factor and each column."""
        return normals[:, : len(self.factor)] @ self.factor + normals[:, len(self.factor) :] * np.sqrt(self.extra)


class SinglePrecision:
    """A product with a few rows is bound by memory, so it takes half the time. Scaling keeps any units in range."""

    __array_ufunc__ = None

    def __init__(self, matrix: Array) -> None:
        self.variances, self.scales = matrix.diagonal().copy(), deviations(matrix.diagonal())
        self.unit = np.divide(matrix / self.scales, self.scales[:, None], out=np.empty(matrix.shape, np.float32))

    def __len__(self) -> int:
        return len(self.scales)

    def __rmatmul__(self, points: Array) -> Array:
        points = points * self.scales
        sizes = deviations(dots(points, points))[:, None]
        return (points / sizes).astype(np.float32) @ self.unit * sizes * self.scales

    def diagonal(self) -> Array:
        return self.variances
