"""Rows as diagnostic plots show them."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import Array, dots
from robustreg.core.rows import Chunk
from robustreg.procedure import Solution


@dataclass(frozen=True)
class Residuals:
    fitted: Array
    values: Array
    standardised: Array  # over the noise level
    leverage: Array  # against that of the average row
    mass: Array  # the share of the rows kept that each stands for


def residuals_of(solution: Solution) -> tuple[Residuals, Residuals]:
    """Of the design's sample, and of the sample of rows set aside."""
    design, outcome = solution.fit.problem.design, solution.fit.outcome

    def of(shifted: Chunk, mass: Array) -> Residuals:
        Z, fitted = design.whiten(shifted.X), shifted.X @ outcome.point
        values, leverage = shifted.y - fitted, dots(Z, Z) / max(Z.shape[1], 1)
        unit = max(solution.fit.noise_sd, design.rounding)
        return Residuals(design.origin.y_centre + fitted, values, values / unit, leverage, mass)

    aside = design.origin.shift(solution.aside_sample)
    return of(design.sample, design.mass), of(aside, np.zeros(len(aside)))
