"""Patterns in the rows that a fit's user should hear of."""

import math
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.numerics import TINY, Array, quantiles
from robustreg.core.rows import Chunk
from robustreg.design.coordinates import Origin
from robustreg.design.survey import Design

PLAIN_CORRELATION = 0.2  # less than this widens the interval of a mean by under a quarter
PLAIN_EVIDENCE = 4.0  # standard errors
SORTED = 0.95  # of the steps between targets go one way
FAR_ZERO = 4.0  # deviations of the other targets


def serial_correlation(design: Design, point: Array) -> float:
    """That of each clipped residual with the next, if it is plainly positive; else 0.

    A table sorted by its target has such a correlation whether or not its rows are independent.
    """
    low, middle, high = quantiles(design.residuals(point), design.mass, [0.1, 0.5, 0.9])
    if high - low <= 1e3 * design.rounding:
        return 0.0
    task = partial(_neighbours, design.origin, point, low - middle, middle, high - middle)
    (count, total, squares, products, rises, falls), *_ = design.rows.fold(task, "Checking the order")
    if count < 3 or max(rises, falls) >= SORTED * (rises + falls) - 1:
        return 0.0
    centre = (total / count) ** 2
    rho = float((products / count - centre) / (squares / count - centre + TINY))
    return rho if rho > max(PLAIN_CORRELATION, PLAIN_EVIDENCE / math.sqrt(count)) else 0.0


def zeros_apart(design: Design) -> int:
    """About how many targets are 0, if they are a minority, an octave and several deviations from the others."""
    y = design.sample.y + design.origin.y_centre
    zero = np.abs(y) <= design.rounding
    if not 0 < design.mass @ zero < 0.5:
        return 0
    nearest, lower, middle, upper = quantiles(np.abs(y[~zero]), design.mass[~zero], [0.01, 0.25, 0.5, 0.75])
    apart = upper > lower and nearest > middle / 2 and middle > FAR_ZERO * (upper - lower) / 1.35
    return round(float(design.counts @ zero)) if apart else 0


def _neighbours(origin: Origin, point: Array, low: float, middle: float, high: float, chunk: Chunk) -> tuple[Any, ...]:
    residuals = np.clip(chunk.y - origin.y_centre - origin.predictions(point[None], chunk.X)[0] - middle, low, high)
    before, after, steps = residuals[:-1], residuals[1:], np.diff(chunk.y)
    return (np.array([len(after), after.sum(), after @ after, before @ after, np.sum(steps > 0), np.sum(steps < 0)]),)
