"""The l1 ball."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from robustreg.core.numerics import Array
from robustreg.sets.base import WithRadius
from robustreg.sets.polyhedra import Polyhedron


@dataclass(frozen=True, eq=False)
class L1Ball(WithRadius, Polyhedron):
    """sum |t_j| <= radius. With no radius, the data choose it."""

    weights: Any = field(default=1.0, repr=False, kw_only=True)

    def gauge(self, coef: Array) -> float:
        return float(np.abs(coef) @ self.weights)

    def over(self, names: Sequence[str]) -> Self:
        return replace(self, weights=np.full(len(names), self.weights))

    def rescaled(self, factors: Array) -> Self:
        return replace(self, weights=self.weights / factors)

    def as_sparse(self) -> Self:
        return self

    def restricted(self, columns: Array) -> Self:
        return replace(self, weights=self.weights[columns])

    def project(self, points: Array) -> Array:
        if not self.radius:
            return np.zeros_like(points)
        sizes = np.abs(points)
        outside = sizes @ self.weights > self.radius
        if outside.any():
            shrunk = _thresholded(sizes[outside], self.weights, self.radius)
            sizes[outside] = shrunk * (self.radius / np.maximum(shrunk @ self.weights, self.radius))[:, None]
        return np.copysign(sizes, points) + 0.0

    def face(self, point: Array) -> tuple[Array, Array]:
        if self.gauge(point) < (self.radius or 0.0) * (1 - 1e-9):
            return np.ones(len(point), bool), np.zeros((0, len(point)))
        return point != 0, (np.sign(point) * self.weights)[None]

    def describe(self) -> dict[str, Any]:
        return {"kind": "l1", "radius": self.radius}


def _thresholded(sizes: Array, weights: Array, radius: float) -> Array:
    """max(sizes - s weights, 0) on the ball's surface. s rises as it is solved for ever fewer columns (Michelot)."""
    ratios, masses, squares = sizes / weights, sizes * weights, weights * weights
    shift, highest, count = np.zeros((len(sizes), 1)), ratios.max(1), -1
    while count != (count := int(np.count_nonzero(kept := ratios >= shift))):
        kept = kept.astype(float)
        shift[:, 0] = ((np.vecdot(kept, masses) - radius) / (kept @ squares)).clip(shift[:, 0], highest)
    return np.maximum(sizes - shift * weights, 0.0)
