"""The fixed points r_Q, r_M and r* (1.10), lambda* (1.11), and the bounds of Appendix A."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustreg.complexity.packing import Packing
from robustreg.complexity.widths import WidthCurve, gaussian_width, least_radius, mean_length
from robustreg.core.numerics import Array
from robustreg.core.text import rounded
from robustreg.sets import ConvexSet, nearest


@dataclass(frozen=True)
class FixedPoints:
    kappa: float
    r_q: float  # below this, N rows cannot even tell the distances within T
    r_m: float  # below this, the noise hides differences of risk
    r_star: float
    lambda_star: float
    lambda_source: str  # "packing", "volume bound" or "bound A.1"
    r_q_error: float  # Monte Carlo standard errors
    r_m_error: float

    @property
    def limited_by(self) -> str:
        return "rows" if self.r_q > self.r_m else "noise"

    @property
    def meaning(self) -> str:
        if self.r_q == math.inf:
            return "The number of rows is the limit: the set is unbounded in more directions than there are rows."
        if self.limited_by == "rows":
            return f"The number of rows is the limit: even with no noise, fits within {rounded(self.r_q)} look alike."
        rows = "r_Q is 0: without noise, these rows would pin the fit down. " if self.r_q == 0 else ""
        return f"{rows}Noise is the limit: expect predictions to be off by the order of {rounded(self.r_m)}."


def quadratic_point(width: WidthCurve, n: float, kappa: float, guess: float) -> float:
    """inf {r : w(r) <= kappa sqrt(N) r}. w(r) / r rises as r falls, but only until the curve is straight."""
    bound = kappa * math.sqrt(n)

    def holds(r: float) -> bool:
        return width(r) <= bound * r

    while holds(guess):
        if width.is_straight_below(guess) or width(guess) < 1e-100:
            return 0.0
        guess /= 4
    return least_radius(holds, guess)


def multiplier_point(width: WidthCurve, n: float, kappa: float, sigma: float, guess: float) -> float:
    """inf {r : w(r) <= kappa sqrt(N) r^2 / sigma}."""
    return least_radius(lambda r: sigma * width(r) <= kappa * math.sqrt(n) * r * r, guess) if sigma > 0 else 0.0


def point_error(width: WidthCurve, r: float, power: int) -> float:
    """The Monte Carlo error of the r at which w meets a multiple of r^power."""
    if not 0 < r < math.inf:
        return 0.0
    slope = math.log(width(1.05 * r) / width(r)) / math.log(1.05)
    return r * width.error(r) / width(r) / max(power - slope, 0.01)


class Geometry:
    """A set, a metric and a noise level: all that the Gaussian complexities depend on, besides N."""

    def __init__(
        self,
        region: ConvexSet,
        matrix: Array,
        sigma: float,
        n: float,
        centre: Array | None = None,
        eta: float = 1.0,
        seed: int = 0,
        draws: int | None = None,
        wide: bool = False,
    ) -> None:
        self.region, self.matrix, self.sigma, self.n, self.eta, self.centre = region, matrix, sigma, n, eta, centre
        self.guess = (sigma or 1.0) * math.sqrt(len(matrix) / n)
        self.width = gaussian_width(region, matrix, self.guess, seed, draws, wide)

    @cached_property
    def diameter(self) -> float:
        """Of the part of T that can hold the minimiser: within eta sigma of the fit. A diameter is at most 1.26 w."""
        across = 2 * self.eta * self.sigma
        return min(across, math.sqrt(math.pi / 2) * self.width(across))

    @cached_property
    def packing(self) -> Packing:
        zero = np.zeros((1, len(self.matrix)))
        centre = nearest(self.region, self.matrix.diagonal())(zero)[0] if self.centre is None else self.centre
        return Packing(self.region, np.asarray(self.matrix), centre, self.eta * self.sigma)

    def r_q(self, kappa: float) -> float:
        if mean_length(self.width.rank) <= kappa * math.sqrt(self.n):
            return 0.0
        return quadratic_point(self.width, self.n, kappa, self.guess)

    def r_m(self, kappa: float) -> float:
        return multiplier_point(self.width, self.n, kappa, self.sigma, self.guess)

    def fixed_points(self, kappa: float) -> FixedPoints:
        r_q, r_m = self.r_q(kappa), self.r_m(kappa)
        errors = point_error(self.width, r_q, 1), point_error(self.width, r_m, 2)
        return FixedPoints(kappa, r_q, r_m, max(r_q, r_m), *self.lambda_star(kappa), *errors)

    def lambda_star(self, kappa: float) -> tuple[float, str]:
        """inf {r : log M(T, r) <= kappa N min(1, r^2 / sigma^2)}, and where the packing number M came from."""
        if self.diameter < 1e-100:
            return 0.0, "packing"

        def allowed(r: float) -> float:
            return kappa * self.n * min(1.0, r / self.sigma) ** 2

        fits = self.width.rank <= 3 and not self.region.costly  # a solver is too slow for a lattice
        if fits and (packed := self.packing.threshold(allowed)) is not None:
            return packed, "packing"
        volume = least_radius(lambda r: self.log_volume(r) <= allowed(r), self.diameter)
        if self.log_sudakov(volume * 0.99) > allowed(volume * 0.99):
            return volume, "volume bound"
        return least_radius(lambda r: self.log_sudakov(r) <= allowed(r), volume), "bound A.1"

    def log_volume(self, r: float) -> float:
        """Disjoint balls of radius r / 2 must fit in the set's own ball, enlarged by r / 2."""
        return (
            0.0
            if r > self.diameter
            else self.width.rank * math.log1p(2 * min(self.eta * self.sigma, self.diameter) / r)
        )

    def log_sudakov(self, r: float) -> float:
        """(A.1), with its unspecified constant set to 1."""
        return max(math.log(2 * self.diameter / r), 0.0) * (self.width(4 * r) / r) ** 2

    def appendix_bounds(self, kappa: float) -> dict[str, float | None]:
        """Lemma A.1's two bounds on lambda*, with c = 1. The second is None where its condition fails."""

        def holds(r: float) -> bool:
            theta = 1 / math.sqrt(max(1.0, math.log(2 * self.diameter / r + 1e-300)))
            return self.width(r) <= kappa * math.sqrt(self.n) * theta * r * min(1.0, r / self.sigma)

        r_star = max(self.r_q(kappa), self.r_m(kappa))
        logarithmic = (
            r_star * math.sqrt(math.log(4 * self.diameter / r_star)) if 0 < r_star <= 2 * self.diameter else None
        )
        usable = logarithmic if logarithmic is not None and logarithmic <= self.sigma else None
        return {"r_tilde": least_radius(holds, self.guess), "logarithmic": usable}
