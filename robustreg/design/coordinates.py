"""Where fits are measured from, and along which axes.

A *point* is (level, t): it predicts y_centre + level + <x - centre, t>. Every later stage works on points, so that
huge offsets cancel once, here.
"""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import Array, dots, inner
from robustreg.core.rows import Chunk
from robustreg.core.sparse import Sparse


@dataclass(frozen=True)
class Origin:
    """Where points are measured from."""

    centre: Array
    y_centre: float
    intercept: bool
    mean_weight: float = 1.0

    def shift(self, chunk: Chunk) -> Chunk:
        """The chunk with features (1, x - centre), and weights that average 1. With no intercept, the 1 is 0."""
        X = self.shifted(chunk.X)
        return Chunk(X, chunk.y - self.y_centre, chunk.w / self.mean_weight, chunk.ids, chunk.keys, chunk.counts)

    def shifted(self, X: Array) -> Array:
        if isinstance(X, Sparse):
            return X.shifted(self.centre, self.intercept)
        columns = np.empty((len(self.centre) + 1, len(X)))
        columns[0] = self.intercept
        np.subtract(X.T, self.centre[:, None], out=columns[1:])
        return columns.T

    def predictions(self, points: Array, X: Array) -> Array:
        """A row for each point, from unshifted features. Passes use this and `sums`, which copy no chunk."""
        values = points[:, 1:] @ X.T
        values += (points[:, 0] * self.intercept - points[:, 1:] @ self.centre)[:, None]
        return values

    def sums(self, values: Array, X: Array) -> Array:
        """Each row of `values` times the shifted features, summed over the unshifted rows X."""
        totals = values.sum(1, keepdims=True)
        return np.hstack([totals * self.intercept, inner(values, X) - totals * self.centre])

    def whiten(self, axes: Axes, X: Array) -> Array:
        """Unshifted rows on the axes."""
        if isinstance(X, Sparse):
            return self.shifted(X) @ axes.basis
        Z = np.empty((len(axes.least_squares), len(X)))
        Z[: axes.slopes.start] = 1.0
        np.matmul(axes.basis[1:, axes.slopes].T, (X - self.centre).T, out=Z[axes.slopes])
        return Z.T

    def leverage(self, axes: Axes, X: Array) -> Array:
        """The squared length on the axes of each unshifted row."""
        return dots(Z := self.whiten(axes, X), Z)

    def adopt(self, points: Array, other: Origin) -> Array:
        """Points measured from `other`, measured from here."""
        moved = points.copy()
        moved[..., 0] += other.y_centre - self.y_centre + points[..., 1:] @ (self.centre - other.centre)
        return moved

    def coefficients_of(self, point: Array) -> Array:
        """The intercept, then the slopes."""
        return np.append(self.intercept_of(point), point[1:])

    def intercept_of(self, point: Array) -> float:
        return float(self.y_centre + point[0] - self.centre @ point[1:]) if self.intercept else 0.0


@dataclass(frozen=True)
class Axes:
    """Coordinates in which the rows' second moment is the identity. With an intercept, the first is the level."""

    basis: Array  # point = basis @ coordinates
    eigenvalues: Array  # of the columns' correlation matrix, one for each slope
    least_squares: Array  # in these coordinates
    unidentified: Array  # marks the columns that others determine
    residual_sd: float = 0.0  # the root mean square residual of least squares

    @property
    def slopes(self) -> slice:
        return slice(len(self.least_squares) - len(self.eigenvalues), None)
