"""Huber's loss, at the threshold that is 95% efficient under Gaussian noise."""

import numpy as np

from robustreg.core.numerics import TINY, Array

HUBER = 1.345


def huber_loss(residuals: Array, scale: float) -> Array:
    """r^2 within the threshold c, and c (2 |r| - c) beyond it."""
    clipped = np.minimum(np.abs(residuals), HUBER * scale)
    return clipped * (2 * np.abs(residuals) - clipped)


def huber_weights(residuals: Array, scale: float) -> Array:
    """psi(r) / r."""
    return np.minimum(HUBER * scale / (np.abs(residuals) + TINY), 1.0)


def robust_scale(residuals: Array) -> float:
    """The median size, scaled to a Gaussian's deviation; but above 0 even if most residuals are 0."""
    sizes = np.abs(residuals)
    return max(1.48 * float(np.median(sizes)), 0.25 * float(np.mean(sizes)), 1e-150)
