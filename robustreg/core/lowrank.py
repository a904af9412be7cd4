"""The covariance of a wide table, held as its few rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustreg.core.numerics import Array


@dataclass(frozen=True, eq=False)
class LowRank:
    """factor' factor + diag(extra). It stands in for that matrix on the right of a product."""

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
