"""Score functions psi. A pilot solves mean(z psi(y - <z, b>)) = 0."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from robustreg.core.means import clipping_level
from robustreg.core.numerics import TINY, Array, nonnegative_minimum, quantiles
from robustreg.design.whitened import Whitened

ROUGHNESS = 50.0  # rows' worth of penalty on a score's wiggles; with none, small samples learn their own noise
SKEWED = 6.0  # a squared t-statistic of asymmetry


class Score(Protocol):
    @property
    def finds_centre(self) -> bool:
        """Whether the pilot's level is an efficient estimate of the noise's centre of symmetry."""

    def values(self, residuals: Array, weights: Array | float = 1.0) -> Array:
        """psi. `weights` are the rows', and only the anchor's score needs them."""

    def with_slopes(self, residuals: Array, weights: Array) -> tuple[Array, Array]:
        """psi and its derivative."""

    def secants(self, residuals: Array, values: Array) -> Array:
        """psi over the distance from its root: a curvature with which a step never overshoots."""


@dataclass(frozen=True)
class Clip:
    """The residual, cut where it passes `level`, as Huber has it; or where residual x weight does.

    Leverage plays no part: a far row that the line misses may be the one row that shows what far rows do.
    """

    level: float
    by_weight: bool = False
    finds_centre = False

    @classmethod
    def tuned(cls, rows: Whitened, residuals: Array, budget: float, by_weight: bool = False) -> Clip:
        if budget <= 1:
            return cls(np.inf)
        if by_weight:
            return cls(clipping_level(np.abs(residuals) * rows.w, rows.counts, budget), True)
        return cls(clipping_level(np.abs(residuals), rows.mass / rows.variance_weights.sum(), budget))

    def values(self, residuals: Array, weights: Array | float = 1.0) -> Array:
        limit = self.level / weights if self.by_weight else self.level
        return np.minimum(np.maximum(residuals, -limit), limit)

    def with_slopes(self, residuals: Array, weights: Array) -> tuple[Array, Array]:
        values = self.values(residuals, weights)
        return values, (values == residuals) * 1.0

    def secants(self, residuals: Array, values: Array) -> Array:
        return (np.abs(values) + TINY) / (np.abs(residuals) + TINY)


@dataclass(frozen=True)
class Learned:
    """The rising mixture of sigmoids nearest to the noise's own score -p'/p, which is the efficient psi.

    Integration by parts turns that distance into E psi^2 - 2 E psi', so no density is estimated.
    """

    centres: Array
    widths: Array
    heights: Array
    offset: float
    middle: float
    scale: float
    finds_centre: bool  # it is odd; otherwise the pilot's level means nothing

    @classmethod
    def tuned(cls, rows: Whitened, residuals: Array, intercept: bool) -> Learned:
        """An odd score if the noise looks symmetric, or if there is no intercept to absorb a shift."""
        mass = rows.mass / rows.mass.sum()
        q = quantiles(residuals, mass, [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
        scale = max((q[4] - q[2]) / 1.35, 0.05 * float(mass @ np.abs(residuals - q[3])), 1e-150)
        odd = not intercept or _looks_symmetric(residuals - q[3], mass, scale)
        if odd:
            shoulder = max(q[6] - q[0], scale) / 2
            centres, ties = (
                np.array([0, 0, 0, 0, -shoulder, shoulder]),
                np.eye(6)[:5] + np.eye(6)[[5]] * np.eye(5)[:, [4]],
            )
            widths = np.array([0.5 * scale, scale, 2 * scale, 8 * scale, shoulder / 3, shoulder / 3])
            residuals = residuals - intercept * (q[2] + q[3] + q[4]) / 3
        else:
            centres, ties = q[[0, 1, 2, 3, 4, 5, 3, 3]], np.eye(8)
            local = [(q[2] - q[0]) / 2, (q[3] - q[0]) / 3, (q[3] - q[1]) / 1.5, scale, (q[5] - q[3]) / 1.5]
            widths = np.maximum([*local, (q[6] - q[3]) / 3, 2 * scale, 8 * scale], 0.1 * scale)
        values, flatness = _sigmoids(residuals, centres, widths)
        (means, spread), (mean_slopes, wiggles) = (
            _moments(values, mass, ties),
            _moments(flatness * flatness * flatness, mass, ties * (scale / widths)),
        )
        means *= not odd
        cost = spread - means * means[:, None]
        cost += ROUGHNESS * (mass @ mass) * (wiggles - mean_slopes * mean_slopes[:, None])
        shares = nonnegative_minimum(cost + 1e-9 * np.eye(len(cost)), mean_slopes)
        shares *= scale / (shares @ mean_slopes)  # so that psi' averages 1
        heights = shares @ ties
        used = heights > 0
        return cls(centres[used], widths[used], heights[used], shares @ means, 0.0 if odd else q[3], scale, odd)

    def values(self, residuals: Array, weights: Array | float = 1.0) -> Array:
        return self.heights @ _sigmoids(residuals, self.centres, self.widths)[0] - self.offset

    def with_slopes(self, residuals: Array, weights: Array) -> tuple[Array, Array]:
        values, flatness = _sigmoids(residuals, self.centres, self.widths)
        return self.heights @ values - self.offset, (self.heights / self.widths) @ (flatness * flatness * flatness)

    def secants(self, residuals: Array, values: Array) -> Array:
        return np.abs(values) / (np.abs(residuals - self.middle) + 0.2 * self.scale)


def _moments(values: Array, mass: Array, mixes: Array) -> tuple[Array, Array]:
    """The means, and the mean products, of mixes of the rows of values."""
    return mixes @ (values @ mass), mixes @ ((values * mass) @ values.T) @ mixes.T


def _looks_symmetric(residuals: Array, mass: Array, scale: float) -> bool:
    """Under symmetry, a narrow and a wide sigmoid find the same centre."""
    widths = scale * np.array([1.0, 4.0])
    values, flatness = _sigmoids(residuals, np.zeros(2), widths)
    narrow, wide = values / ((flatness * flatness * flatness) @ mass / widths)[:, None]
    gap = wide - narrow
    return bool((mass @ gap) ** 2 <= SKEWED * (mass**2 @ (gap - mass @ gap) ** 2))


def _sigmoids(residuals: Array, centres: Array, widths: Array) -> tuple[Array, Array]:
    """u / sqrt(1 + u^2) and 1 / sqrt(1 + u^2), a row for each sigmoid."""
    u = residuals - centres[:, None]
    u *= (1 / widths)[:, None]
    flatness = u * u
    flatness += 1
    np.divide(1.0, np.sqrt(flatness, out=flatness), out=flatness)
    u *= flatness
    return u, flatness
