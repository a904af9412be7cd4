"""No constraint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from robustreg.core.numerics import Array, deviations, whitener
from robustreg.sets.base import ConvexSet, Minimiser


@dataclass(frozen=True)
class Unconstrained(ConvexSet):
    """Every vector of coefficients."""

    whole_space = True

    def over(self, names: Sequence[str]) -> Self:
        return self

    def rescaled(self, factors: Array) -> Self:
        return self

    def minimiser(self, curvature: Array, rough: bool = False) -> Minimiser:
        if curvature.ndim == 1:
            diagonal = deviations(curvature) ** 2
            return lambda pulls: pulls / diagonal
        basis = whitener(curvature)
        return lambda pulls: pulls @ basis @ basis.T

    def differences(self) -> Self:
        return self

    def describe(self) -> dict[str, Any]:
        return {"kind": "none"}
