"""The ellipsoid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.matrices import Matrix
from robustreg.core.numerics import TINY, Array, dots, whitener
from robustreg.sets.base import Minimiser, WithRadius


@dataclass(frozen=True, eq=False)
class Ellipsoid(WithRadius):
    """t'Qt <= radius^2, where Q is `shape` (default: the identity). With no radius, the data choose it."""

    shape: Any = None
    units: Any = field(default=1.0, repr=False, kw_only=True)  # what each coefficient is measured in

    def gauge(self, coef: Array) -> float:
        unit = coef / self.units
        return math.sqrt(unit @ (unit if self.shape is None else self.shape @ unit))

    def over(self, names: Sequence[str]) -> Self:
        shape = None if self.shape is None else Matrix.of(self.shape).over(names, "shape")
        if shape is not None and whitener(shape).shape[1] < len(names):
            raise InputError(
                f"{keyword('shape')} is singular. Give a positive definite matrix; a tiny entry frees a coefficient."
            )
        return replace(self, shape=shape, units=np.full(len(names), self.units))

    def rescaled(self, factors: Array) -> Self:
        return replace(self, units=self.units * factors)

    def minimiser(self, curvature: Array, rough: bool = False) -> Minimiser:
        radius = self.radius or 0.0
        if self.shape is None and curvature.ndim == 1:
            return lambda pulls: _in_ball(pulls * self.units, curvature * self.units**2, radius) * self.units
        basis = self.units[:, None] * (np.eye(len(curvature)) if self.shape is None else whitener(self.shape))
        matrix = np.diag(curvature) if curvature.ndim == 1 else curvature
        # Largest first: LAPACK then keeps the small eigenvalues of columns in very different units.
        basis = basis[:, np.argsort(-dots(basis.T @ matrix, basis.T))]
        values, vectors = np.linalg.eigh(basis.T @ matrix @ basis)
        basis = basis @ vectors
        return lambda pulls: _in_ball(pulls @ basis, np.maximum(values, 1e-30 * values[-1] + 1e-100), radius) @ basis.T

    def describe(self) -> dict[str, Any]:
        return {"kind": "ellipsoid", "radius": self.radius}


def _in_ball(pulls: Array, values: Array, radius: float) -> Array:
    """pulls / (values + nu), with the least nu >= 0 that puts each row in the ball.

    1 / norm is concave in nu, so Newton's method climbs to the root from below.
    """
    if radius == 0:
        return np.zeros_like(pulls)
    pulls = pulls / radius
    nu = np.maximum(np.abs(pulls) - values, 0.0).max(1, keepdims=True)
    for _ in range(100):
        points = pulls / (values + nu)
        norms = np.sqrt(dots(points, points))
        if norms.max() <= 1 + 1e-13:
            break
        nu += (np.maximum(norms - 1, 0.0) * norms**2 / (dots(points, points / (values + nu)) + TINY))[:, None]
    return radius * points / np.maximum(norms, 1.0)[:, None]
