"""The rows needed for a wanted error and confidence (Corollary 1.17)."""

import math
from dataclasses import dataclass

from robustreg.complexity.fixed_points import Geometry
from robustreg.core.distributions import chi_square_quantile
from robustreg.core.means import confidence
from robustreg.core.numerics import TINY, Array
from robustreg.design.survey import Design

MARGIN = 1.35  # for what normal theory leaves out: the choice among pilots, and heavy tails at a finite N


@dataclass(frozen=True)
class Plan:
    rows: int
    dimension: float  # (w(error) / error)^2: how many directions of T are free at this error
    noise_rows: float  # those that the noise calls for
    design_rows: float  # those needed even without noise


def plan_rows(geometry: Geometry, error: float, delta: float, intercept: bool = True, unevenness: float = 1.0) -> Plan:
    """The corollary's form, with the constants of the Gaussian case.

    There the squared error is sigma^2 / N times a chi-square with D = (w(error) / error)^2 degrees of freedom, whose
    quantile grows like D + log(1 / delta). `unevenness` is the factor by which a noise level that varies with the row
    raises the variance.
    """
    dimension = (geometry.width(error) / error) ** 2 + 0.5 + intercept  # E |g|^2 exceeds (E |g|)^2 by about a half
    chi_square = dimension * chi_square_quantile(1 - delta, dimension)
    noise_rows = MARGIN * unevenness * (geometry.sigma / error) ** 2 * chi_square
    design_rows = 2 * (dimension + confidence(delta))
    return Plan(math.ceil(noise_rows + design_rows), dimension, noise_rows, design_rows)


def pilot_unevenness(design: Design, residuals: Array, sigma: float) -> float:
    """How far a pilot's sandwich variance exceeds sigma^2 a coefficient, raised by its own standard error."""
    leverage = design.leverage
    terms = design.sample.w * design.effective_n / design.n * residuals**2 * leverage / (design.mass @ leverage + TINY)
    mean = float(design.mass @ terms)
    return max(1.0, (mean + math.sqrt(design.mass @ (terms - mean) ** 2 / design.effective_n)) / sigma**2)


def corollary_rows(geometry: Geometry, error: float, kappa: float, delta: float) -> int:
    """Corollary 1.17 with every constant 1: the N at which r* and lambda* are at most `error`, plus the confidence."""
    ratio = geometry.sigma / error
    entropy = min(geometry.log_volume(error), geometry.log_sudakov(error))
    least = max((geometry.width(error) / error / kappa) ** 2, entropy / kappa) * max(1.0, ratio**2)
    return math.ceil(least + (ratio**2 + 1) * confidence(delta))
