"""Bounds on each coefficient."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from robustreg.core.numerics import Array
from robustreg.sets.base import Ball, bounds_over, checked_radius, described_bound
from robustreg.sets.polyhedra import Polyhedron


@dataclass(frozen=True, eq=False)
class Box(Polyhedron):
    """lower <= t_j <= upper, and |t_j| <= radius. With none of the three, the data choose the radius.

    A bound is a number, a vector, or a mapping from feature names.
    """

    lower: Any = None
    upper: Any = None
    radius: float | None = None
    units: Any = field(default=1.0, repr=False, kw_only=True)  # what each coefficient is measured in

    def __post_init__(self) -> None:
        checked_radius(self.radius)

    @property
    def unsized(self) -> bool:
        return self.lower is None and self.upper is None and self.radius is None

    def as_ball(self) -> Ball | None:
        return self if self.unsized or self.radius is not None else None

    def sized(self, radius: float) -> Self:
        edge = np.full(len(self.units), radius)
        return replace(self, lower=-edge, upper=edge, radius=radius)

    def gauge(self, coef: Array) -> float:
        return float(np.abs(coef / self.units).max())

    def over(self, names: Sequence[str]) -> Self:
        box = replace(self, units=np.full(len(names), self.units))
        if self.unsized:
            return box
        lower, upper = bounds_over(self.lower, self.upper, names, -np.inf)
        if self.radius is not None:
            lower, upper = bounds_over(np.maximum(lower, -self.radius), np.minimum(upper, self.radius), names, 0.0)
        is_ball = self.lower is None and self.upper is None
        return replace(box, lower=lower, upper=upper, radius=self.radius if is_ball else None)

    def rescaled(self, factors: Array) -> Self:
        return replace(self, units=self.units * factors)

    def project(self, points: Array) -> Array:
        return np.clip(points, self.lower * self.units, self.upper * self.units)

    def face(self, point: Array) -> tuple[Array, Array]:
        return (self.lower * self.units < point) & (point < self.upper * self.units), np.zeros((0, len(point)))

    def differences(self) -> Self:
        return replace(self, lower=self.lower - self.upper, upper=self.upper - self.lower, radius=None)

    def describe(self) -> dict[str, Any]:
        lower, upper = described_bound(self.lower), described_bound(self.upper)
        return {"kind": "box", "radius": self.radius, "lower": lower, "upper": upper}
