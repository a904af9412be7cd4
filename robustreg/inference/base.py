"""What an estimator says about its own error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from robustreg.core.numerics import Array


class Inference(Protocol):
    @property
    def reason(self) -> str | None:
        """Why some or all of the intervals are missing."""

    def intervals(self, delta: float) -> Array:
        """Lower and upper ends: the intercept's, then each coefficient's. NaN where there is no interval."""

    def error_radius(self, delta: float) -> float:
        """With probability 1 - delta, the root mean square gap to the best predictor in T is at most this."""


@dataclass(frozen=True)
class RadiusOnly:
    """The inference of a fit whose coefficients have no intervals."""

    reason: str
    features: int
    radius: Callable[[float], float]

    def intervals(self, delta: float) -> Array:
        return np.full((self.features + 1, 2), np.nan)

    def error_radius(self, delta: float) -> float:
        return self.radius(delta)
