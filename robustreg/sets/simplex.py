"""Coefficients with a given sum, such as the weights of a portfolio."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from robustreg.core.errors import LARGEST, InputError, keyword
from robustreg.core.numerics import Array
from robustreg.sets.base import bounds_over, described_bound
from robustreg.sets.polyhedra import Polyhedron

CELLS_AT_ONCE = 8_000  # up to so many, more cuts at a time cost less than more calls


@dataclass(frozen=True, eq=False)
class Simplex(Polyhedron):
    """sum t_j = total, and lower <= t_j <= upper. By default, t >= 0 with sum 1."""

    total: float = 1.0
    lower: Any = None
    upper: Any = None
    units: Any = field(default=1.0, repr=False, kw_only=True)  # what each coefficient is measured in
    turnover: float = field(default=math.inf, repr=False, kw_only=True)  # in T - T, bounds the positive entries' sum

    def over(self, names: Sequence[str]) -> Self:
        lower, upper = bounds_over(self.lower, self.upper, names, 0.0)
        slack = 1e-12 * abs(self.total)
        if not (abs(self.total) <= LARGEST and lower.sum() - slack <= self.total <= upper.sum() + slack):
            raise InputError(
                f"The simplex is empty: the bounds allow sums from {lower.sum():g} to {upper.sum():g}, not "
                f"{self.total:g}. Change {keyword('total')}, {keyword('lower')} or {keyword('upper')}."
            )
        return replace(self, lower=lower, upper=upper, units=np.full(len(names), self.units))

    def rescaled(self, factors: Array) -> Self:
        return replace(self, units=self.units * factors)

    def project(self, points: Array) -> Array:
        normal, lower, upper = 1 / self.units, self.lower * self.units, self.upper * self.units
        found = shift_to_sum(points, normal, lower, upper, self.total)
        over = np.maximum(found, 0.0) @ normal > self.turnover
        if over.any():
            gains = shift_to_sum(points[over], normal, 0.0, upper, self.turnover)
            found[over] = gains + shift_to_sum(points[over], normal, lower, 0.0, -self.turnover)
        return found

    def face(self, point: Array) -> tuple[Array, Array]:
        return (self.lower * self.units < point) & (point < self.upper * self.units), (1 / self.units)[None]

    def differences(self) -> Self:
        """A difference sums to 0, and can move only as much weight as the bounds leave spare."""
        spare = max(min(self.total - self.lower.sum(), self.upper.sum() - self.total), 0.0)
        reach = np.minimum(self.upper - self.lower, spare)
        return replace(self, total=0.0, lower=-reach, upper=reach, turnover=spare)

    def describe(self) -> dict[str, Any]:
        lower, upper = described_bound(self.lower), described_bound(self.upper)
        return {"kind": "simplex", "sum": self.total, "lower": lower, "upper": upper}


def shift_to_sum(points: Array, normal: Array, lower: Array | float, upper: Array | float, total: float) -> Array:
    """clip(point - s normal, lower, upper) for each row, with the s that makes <normal, result> equal `total`.

    The result is linear in s between the values at which a coordinate meets a bound. A search among those finds the
    piece in at most log2(2d) steps, whatever the columns' units. Its two ends are then mixed, since a coordinate may
    cross its whole range within the last digit of s.
    """
    bounds = [bound for bound in (lower, upper) if np.isfinite(bound).any()]
    kinks = np.hstack([*((points - bound) / normal for bound in bounds), np.zeros((len(points), 2))])
    sizes = np.abs(kinks)
    beyond = 2 * sizes.max(1, where=sizes < np.inf, initial=0.0)
    beyond += (abs(total) + np.abs(points) @ normal) / normal.min() / normal.min()
    kinks[:, -2], kinks[:, -1] = -beyond, beyond
    kinks = kinks.clip(-beyond[:, None], beyond[:, None])
    kinks.sort()

    def at(places: Array) -> tuple[Array, Array]:
        found = points[:, None] - kinks[rows[:, None], places, None] * normal
        np.maximum(found, lower, out=found)
        np.minimum(found, upper, out=found)
        return found, (found.reshape(-1, len(normal)) @ normal).reshape(places.shape) - total

    rows, low, span = np.arange(len(points)), np.zeros((len(points), 1), int), kinks.shape[1] - 1
    while span > 1:
        step = math.ceil(span / max(CELLS_AT_ONCE // max(points.size, 1), 2))
        places = low + np.arange(step, span, step)
        low = np.minimum(low + step * (at(places)[1] > 0).sum(1, keepdims=True), low + span - step)
        span = step
    ends, excesses = at(low + np.arange(2))
    near = np.abs(excesses).argmin(1)
    excess, fall = excesses[rows, near], excesses[rows, near] - excesses[rows, 1 - near]
    share = np.divide(excess, fall, out=np.zeros(len(points)), where=fall != 0)[:, None]
    return (ends[rows, near] + share * (ends[rows, 1 - near] - ends[rows, near])).clip(lower, upper)
