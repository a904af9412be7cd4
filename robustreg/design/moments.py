"""The exact second moments of the rows, and their spectrum."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.numerics import (
    ROUNDING,
    Array,
    gram,
    inner,
    medians,
    ranked,
    spectrum,
)
from robustreg.core.rows import Chunk, Rows
from robustreg.core.rows.chunks import blocks
from robustreg.design.coordinates import Origin

ILL_CONDITIONED = 1e-9  # an eigenvalue of the correlations below this has lost over half its digits
WEAK = 1e-3  # and one above this has lost at most three


@dataclass(frozen=True)
class Moments:
    origin: Origin
    n: int
    effective_n: float
    mean: Array
    target_mean: float
    products: Array  # mean products of the features and, last, the target, about the origin


def second_moments(rows: Rows, uniform: Chunk, intercept: bool) -> Moments:
    """One pass, about the medians of `uniform`, a sample of the rows, so that no digits go on a column's offset."""
    near = _near_origin(uniform, intercept)
    n, squared_weights, sums = rows.fold(partial(_moments, near), "Summing products")
    weight, means = sums[0, 0], sums[0, 1:] / sums[0, 0]
    shift = means * intercept
    origin = Origin(near.centre + shift[:-1], near.y_centre + shift[-1], intercept, weight / n)
    products = sums[1:, 1:] / weight - np.outer(shift, shift)
    return Moments(
        origin, n, weight**2 / squared_weights, near.centre + means[:-1], near.y_centre + means[-1], products
    )


def _near_origin(uniform: Chunk, intercept: bool) -> Origin:
    return Origin(medians(uniform.X) * intercept, ranked(uniform.y, 0.5) * intercept, intercept)


def _moments(near: Origin, chunk: Chunk) -> tuple[Any, ...]:
    X, y, mass = chunk.X - near.centre, chunk.y - near.y_centre, chunk.w * chunk.counts
    sums, pulls = np.empty((X.shape[1] + 2,) * 2), mass * y
    sums[1:-1, 1:-1] = gram(X, mass)
    for end, weights in (0, mass), (-1, pulls):
        sums[end] = sums[:, end] = np.concatenate([[weights.sum()], inner(weights, X), [weights @ y]])
    return int(chunk.counts.sum()), mass @ chunk.w, sums


def spectrum_of(rows: Rows, moments: Moments) -> tuple[Array, Array, Array]:
    """That of the features' covariance. Squaring the columns loses half the digits of an ill-conditioned table, so a
    second pass then squares the weak ones again after a rough whitening, which is as accurate as QR.
    """
    covariance, origin = moments.products[:-1, :-1], moments.origin
    scales, values, vectors = spectrum(covariance)
    varies = np.diag(covariance) > 0
    if len(values) == varies.sum() and values.min(initial=1.0) > ILL_CONDITIONED:
        return scales, values, vectors
    rough, axes = np.linalg.eigh((covariance / np.outer(scales, scales))[np.ix_(varies, varies)])
    roots = np.sqrt(np.maximum(rough, ROUNDING))
    whitening = np.zeros((len(scales), len(roots)))
    whitening[varies] = axes / roots / scales[varies, None]
    weak, products = rough < WEAK, np.eye(len(roots))
    (sums,) = rows.fold(partial(_whitened_moments, origin, whitening[:, weak]), "Summing products")
    products[weak] = sums @ whitening / moments.n
    products[:, weak] = products[weak].T
    again, turned = np.linalg.eigh(products)
    _, singular, directions = np.linalg.svd((turned * np.sqrt(np.maximum(again, 0.0))).T * roots @ axes.T)
    noise = ROUNDING * np.abs(directions) @ (1 + np.abs(origin.centre) / scales)[varies]  # of the stored values
    kept = singular > np.minimum(noise, math.sqrt(ROUNDING))
    vectors = np.zeros((len(scales), kept.sum()))
    vectors[varies] = directions[kept].T
    return scales, singular[kept][::-1] ** 2, vectors[:, ::-1]


def _whitened_moments(origin: Origin, whitening: Array, chunk: Chunk) -> tuple[Any, ...]:
    """The products of a few whitened columns with all the plain ones."""
    X, mass = chunk.X - origin.centre, chunk.w * chunk.counts / origin.mean_weight
    columns = (X @ whitening[:, few] for few in blocks(whitening.shape[1], len(X)))
    parts = (np.asarray(each).T * mass @ X for each in columns)
    return (np.vstack([np.zeros((0, X.shape[1])), *parts]),)
