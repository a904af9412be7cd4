"""A fit that a third of the rows cannot break, and each row's distance from it."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import ROUNDING, Array, crowded, deviations, dots, gram, mapped, medians, ranked
from robustreg.core.rows import Chunk
from robustreg.design.coordinates import Origin
from robustreg.screen.gaps import APART

BULK = 0.65  # the share of rows whose residuals set the scale
BULK_QUANTILE = 0.935  # that quantile of |N(0, 1)|
ROUNDS = 6
REMOTE = 6.0  # beyond this remoteness, a row must fit ever more closely to count
ROUNDED = 0.6  # of half a step: rounding an exact fit to the target's steps leaves a median residual of 0.5
ROWS_A_COLUMN = 3  # with fewer, a fit can pass through any rows it likes, and only the target is screened
EXTRAPOLATION = 2.5  # a residual within this many standard errors of its prediction is no evidence


@dataclass(frozen=True)
class Start:
    centre: Array
    coef: Array
    level: float
    scale: float
    tied: bool  # most rows fit exactly, so the others are a population of their own
    typical_weight: float
    uncertainty: Array | None = None  # the covariance of (level, coef), in units of scale^2

    def fitted(self, X: Array) -> Array:
        return X @ self.coef + (self.level - self.centre @ self.coef)

    def sizes(self, chunk: Chunk, beyond: float = APART) -> Array:
        """|residual| / scale; 0 for a target of 0, and for rows past `beyond` where the fit itself is unsure."""
        sizes = np.abs(chunk.y - self.fitted(chunk.X))
        sizes *= np.minimum(chunk.w / self.typical_weight, 1.0) / self.scale
        far = np.flatnonzero(sizes > beyond)
        if self.uncertainty is not None:
            X = Origin(self.centre, 0.0, True).shifted(chunk.X[far])
            sizes[far[sizes[far] ** 2 < EXTRAPOLATION**2 * dots(mapped(X, self.uncertainty), X)]] = 0.0
        sizes[far[chunk.y[far] == 0]] = 0.0
        return sizes


def high_breakdown_start(sample: Chunk) -> Start:
    """Reweighted least squares with weights that redescend, begun from the rows that are central in every column."""
    n, d = sample.X.shape
    ordered, weight = np.sort(sample.y), ranked(sample.w, 0.5)
    level, steps = ordered[n // 2], np.diff(ordered)
    rounding = 1e3 * ROUNDING * _bulk(np.abs(ordered))
    y = sample.y - level
    if np.mean(y == 0) > 0.5:
        unit = float(np.abs(y[y != 0]).min()) if y.any() else abs(level) or 1.0
        return Start(np.zeros(d), np.zeros(d), level, unit / 1e6, True, weight)
    least_scale = max(rounding, steps[steps > 0].min() / 2)  # a discrete target is no finer than its steps
    if n < ROWS_A_COLUMN * (d + 1):
        return Start(np.zeros(d), np.zeros(d), level, max(_bulk(np.abs(y)), least_scale), False, weight)
    centre = medians(sample.X)
    X, (which, filled) = Origin(centre, 0.0, True).shifted(sample.X), crowded(sample.X)
    remoteness = _remoteness(filled - centre[which])
    least_weight, doubt = 1e-8 / (1 + remoteness) ** 2, np.maximum(remoteness / REMOTE, 1.0)
    weights = redescending(remoteness + (y / max(_bulk(np.abs(y)), least_scale)) ** 2 / 2)
    coef, residuals = np.zeros(d + 1), y
    for _ in range(ROUNDS):
        weights = np.maximum(weights, least_weight)  # rows that alone inform a column still determine it
        moments = gram(X, weights)
        scales = deviations(moments.diagonal())
        unit_moments = moments / scales / scales[:, None]
        unit_moments.flat[:: d + 2] += 1e-12
        step = np.linalg.solve(unit_moments, (weights * residuals) @ X / scales) / scales
        coef += step
        before, residuals = residuals, y - X @ coef
        spread = _bulk(np.abs(residuals)) * n / (n - d - 1)
        scale = max(spread, least_scale)
        if (moves := np.abs(residuals - before)).max() < scale and _bulk(moves) < 0.05 * scale:
            break
        weights = redescending((residuals / scale) ** 2 * doubt)
    uncertainty = np.linalg.inv(unit_moments) / np.outer(scales, scales)
    exact = ranked(np.abs(residuals), 0.5) <= ROUNDED * least_scale
    tied = exact and np.sum(np.abs(residuals) > APART * least_scale) > max(2, n / 50)
    return Start(centre, coef[1:], level + coef[0], least_scale if tied else scale, bool(tied), weight, uncertainty)


def _bulk(sizes: Array) -> float:
    return ranked(sizes, BULK) / BULK_QUANTILE


def _remoteness(X: Array) -> Array:
    """How far each row is from the medians: about 1 for a typical row. Indicators and other tied columns are spared."""
    spreads = np.sort(np.abs(X.T), axis=1)[:, [len(X) // 2, int(BULK * len(X))]]
    squares = np.square(X) @ np.where(spreads[:, 0] > 0, deviations(spreads[:, 1]) ** -4, 0.0)
    typical = ranked(squares, 0.5)
    return squares / typical if typical > 0 else np.zeros(len(X))


def redescending(squares: Array) -> Array:
    """Near exp(-u^2 / 8) in the bulk, and u^-8 beyond it."""
    return np.square(np.square(1 / (1 + squares / 32)))
