"""Solves a pilot's equation, mean(z psi(y - <z, b>)) + tilt = 0, on the sample."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import TINY, Array, gram
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.scores import Score

SETTLED = 0.03  # a squared step, against the squared statistical error; the next would be a tenth of it or far less
MOST_STEPS = 25
RUNAWAY = 3.0  # no solution lies this many root mean square residuals from its start
HESSIAN_BUDGET = 3e6  # multiplications for one Newton step


@dataclass(frozen=True)
class Root:
    coef: Array
    residuals: Array
    variance: float  # summed over the coefficients
    moves: Array  # times each row's features, its part in the way from the start


def curvatures(rows: Whitened, score: Score, residuals: Array) -> tuple[Array, Array]:
    """psi, and psi' raised towards the secant for rows with the leverage to carry a Newton step too far."""
    values, slopes = score.with_slopes(residuals, rows.w)
    return values, np.maximum(slopes, np.minimum(0.15 + 8 * rows.hat, 1.0) * score.secants(residuals, values))


def solve(rows: Whitened, score: Score, start: Array, residuals: Array, tilt: Array | float, exact: bool) -> Root:
    """Newton's method on the sample's equation plus `tilt`. Unless the tilt makes that `exact` for all the rows, the
    sample's own error is the measure of what is near enough.

    A bounded score cannot balance every tilt. The steps then run away, and the pilot stays where it was.
    """
    coef, furthest, before = start, RUNAWAY**2 * float(rows.mass @ (residuals * residuals + rows.y * rows.y)), residuals
    spread = rows.leverage * (rows.variance_weights if exact else rows.mass**2)
    for _ in range(MOST_STEPS):
        values, slopes = curvatures(rows, score, residuals)
        gradient, weights = (rows.mass * values) @ rows.Z + tilt, rows.mass * slopes
        total = weights.sum() + 1e-150
        variance = float(spread @ (values * values)) / total**2
        step = _newton_step(rows, slopes, weights, total, gradient)
        change = rows.Z @ step
        length = (gradient @ step) / (weights @ (change * change) + TINY)
        coef, residuals = coef + length * step, residuals - length * change
        if (coef - start) @ (coef - start) > furthest:
            return Root(start, before, variance, np.zeros(len(before)))
        if length**2 * (step @ step) <= SETTLED * variance:
            break
    return Root(coef, residuals, variance, weights * (before - residuals) / total)


def _newton_step(rows: Whitened, slopes: Array, weights: Array, total: float, gradient: Array) -> Array:
    """With many columns, only the rows of most leverage get their own curvature; the rest share the average."""
    p = len(gradient)
    if (affordable := int(HESSIAN_BUDGET / p**2)) >= len(weights):
        (bent,) = (slopes != 1).nonzero()
        if 8 * len(bent) < len(slopes) and slopes.max() <= 1:  # as under clipping
            hessian = rows.moments - gram(rows.Z[bent], (rows.mass - weights)[bent])
        else:
            hessian = gram(rows.Z, weights)
        hessian.flat[:: p + 1] += 1e-9 * total
        return np.linalg.solve(hessian, gradient)
    average = total / rows.mass.sum()
    excess = weights - average * rows.mass
    top = np.argpartition(np.abs(excess) * rows.leverage * (rows.counts == 1), -1 - min(p, affordable))
    top = top[-1 - min(p, affordable) :]
    Z = np.asarray(rows.Z[top])
    scaled = Z * (excess[top] * (rows.counts[top] == 1) / (1.001 * average))[:, None]
    return gradient - np.linalg.solve(np.eye(len(top)) + scaled @ Z.T, scaled @ gradient) @ Z  # Woodbury
