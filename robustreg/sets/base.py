"""What a convex set must offer."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from robustreg.errors import InputError, listing
from robustreg.numerics import Array, deviations

Minimiser = Callable[[Array], Array]

TIE_BREAK = 1e-10  # curvature added along each column, so that a singular metric has one nearest point


@runtime_checkable
class ConvexSet(Protocol):
    def over(self, names: Sequence[str]) -> Self:
        """The set for these features, checked. The other methods need this form."""

    def rescaled(self, factors: Array) -> Self:
        """{factors * t : t in T}."""

    def minimiser(self, curvature: Array, rough: bool = False) -> Minimiser:
        """A function from rows g to rows argmin over T of t'Ht / 2 - <g, t>.

        H is `curvature`, or its diagonal if that is a vector. `rough` settles for two or three digits.
        """

    def differences(self) -> "ConvexSet":
        """T - T."""

    def describe(self) -> dict[str, Any]:
        """The kind and its parameters, for output."""


@runtime_checkable
class Ball(ConvexSet, Protocol):
    """The multiples of a unit ball, whose size the data may choose."""

    @property
    def radius(self) -> float | None: ...

    @property
    def unsized(self) -> bool: ...

    def sized(self, radius: float) -> Self: ...

    def gauge(self, coef: Array) -> float:
        """The least radius that holds `coef`."""


@dataclass(frozen=True, eq=False)
class WithRadius:
    """What the l1 ball and the ellipsoid share."""

    radius: float | None = None

    def __post_init__(self) -> None:
        checked_radius(self.radius)

    @property
    def unsized(self) -> bool:
        return self.radius is None

    def sized(self, radius: float) -> Self:
        return replace(self, radius=radius)

    def differences(self) -> Self:
        return self.sized(2 * (self.radius or 0.0))


def nearest(region: ConvexSet, metric: Array, rough: bool = False) -> Minimiser:
    """A function from rows t to their nearest points of the set in `metric`, a matrix or its diagonal."""
    diagonal = deviations(metric if metric.ndim == 1 else np.diag(metric)) ** 2
    by_column = region.minimiser(diagonal)
    if metric.ndim == 1:
        return lambda points: by_column(points * diagonal)
    curvature = metric + np.diag(TIE_BREAK * diagonal)
    solver = cache(partial(region.minimiser, curvature, rough))  # it factorises, so only once a point is outside

    def project(points: Array) -> Array:
        found = by_column(points * diagonal)
        outside = (found - points) ** 2 @ diagonal > 1e-28 * (points**2 @ diagonal)
        if outside.any():
            found[outside] = solver()(points[outside] @ curvature)
        return found

    return project


def checked_radius(radius: float | None) -> None:
    if radius is not None and not 0 <= radius < math.inf:
        raise InputError(
            f"--radius is {radius:g}, but a radius is finite and not negative. Give a positive one, or leave it out "
            "to choose it from the data."
        )


def bounds_over(lower: Any, upper: Any, names: Sequence[str], default_lower: float) -> tuple[Array, Array]:
    """Bounds as vectors. Each is None, a number, a vector, or a mapping from names (None for "all others")."""
    low, high = _bound(lower, names, default_lower, "--lower"), _bound(upper, names, math.inf, "--upper")
    for j in np.flatnonzero(~(low <= high) | (low == math.inf) | (high == -math.inf))[:1]:
        raise InputError(
            f"The set is empty: {names[j]} must be at least {low[j]:g} and at most {high[j]:g}. "
            "Make --lower no larger than --upper."
        )
    return low, high


def described_bound(bound: Array) -> float | list[float | None] | None:
    values = [float(value) if math.isfinite(value) else None for value in bound]
    return values[0] if len(set(values)) == 1 else values


def _bound(bound: Any, names: Sequence[str], default: float, option: str) -> Array:
    if isinstance(bound, Mapping):
        if unknown := set(bound) - {None, *names}:
            raise InputError(f"{option} names {listing(sorted(unknown))}, but the features are {listing(names)}.")
        bound = [bound.get(name, bound.get(None, default)) for name in names]
    values = np.asarray(default if bound is None else bound, dtype=float)
    if values.shape not in ((), (len(names),)):
        raise InputError(f"{option} has {values.size} values for {len(names)} features. Give one, or one for each.")
    return np.full(len(names), values)
