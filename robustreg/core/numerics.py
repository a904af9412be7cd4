"""Small array routines that several stages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustreg.core.sparse import Sparse

type Array = NDArray[Any]  # where it holds rows of features, it may be a `Sparse`

TINY = 1e-300  # a divisor that turns 0 / 0 into 0
ROUNDING = 1e-13  # relative size of the rounding error that a long sum of products leaves


def dots(left: Array, right: Array) -> Array:
    """The inner product of each row of `left` with the same row of `right`."""
    if isinstance(left, Sparse) and isinstance(right, Sparse):
        return left.dots(right)
    return np.einsum("ij,ij->i", left, right)


def gram(X: Array, weights: Array) -> Array:
    """X' diag(weights) X, for weights that are not negative."""
    if isinstance(X, Sparse):
        return X.gram(weights)
    if len(weights) and weights[0] == weights[-1] and weights.min() == weights.max():
        return weights[0] * inner(X.T, X)
    scaled = X * np.sqrt(weights)[:, None]
    return inner(scaled.T, scaled)


def inner(left: Array, right: Array) -> Array:
    """left @ right, where the result is small. There `@` keeps the interpreter's lock, and so stops threads."""
    return left @ right if isinstance(right, Sparse) else np.dot(left, right)


def mapped(rows: Array, matrix: Array) -> Array:
    """rows @ matrix, stored a column at a time: numpy's loops are slow along a short row."""
    return (matrix.T @ rows.T).T


def quantiles(values: Array, weights: Array, shares: Any) -> Array:
    """Weighted quantiles, interpolated between the midpoints of the weights."""
    order = values.argsort()
    weights = weights[order]
    reached = weights.cumsum()
    return np.interp(np.asarray(shares) * reached[-1], reached - weights / 2, values[order])


def ranked(values: Array, share: float) -> float:
    """The value with that share of the others below it."""
    ordered, rank = values.copy(), int(share * len(values))
    ordered.partition(rank)
    return float(ordered[rank])


def by_column(X: Array, shares: Any) -> Array:
    """Quantiles of each column. numpy's own select among ties several times more slowly than it sorts them."""
    ordered = X.T.copy()
    ordered.sort()
    places = np.asarray(shares) * (len(X) - 1)
    below, above = (ordered[:, np.asarray(rounded(places), int)] for rounded in (np.floor, np.ceil))
    return (below + places % 1 * (above - below)).T


def medians(X: Array) -> Array:
    """The upper middle value of each column."""
    which, filled = crowded(X)
    columns, found = filled.T.copy(), np.zeros(X.shape[1])
    columns.partition(len(X) // 2)
    found[which] = columns[:, len(X) // 2]
    return found


def crowded(X: Array) -> tuple[Any, Array]:
    """Which columns, and their values. The others are known to be mostly 0."""
    return (X.crowded, np.asarray(X[:, X.crowded])) if isinstance(X, Sparse) else (slice(None), X)


def deviations(variances: Array) -> Array:
    """Square roots to divide by: 1 stands in for 0."""
    return np.sqrt(np.where(variances > 0, variances, 1.0))


def spectrum(matrix: Array) -> tuple[Array, Array, Array]:
    """(s, e, U) with matrix = (s U) diag(e) (s U)', without the directions lost in rounding.

    The matrix is scaled to a unit diagonal first, so the columns' units do not decide its rank.
    """
    scales = deviations(np.diag(matrix))
    values, vectors = np.linalg.eigh(matrix / np.outer(scales, scales))
    kept = values > ROUNDING * values.max(initial=0.0)
    return scales, values[kept], vectors[:, kept] * (np.diag(matrix) > 0)[:, None]


def root(matrix: Array) -> Array:
    """R with R'R = matrix, and as many rows as the matrix has rank."""
    if (factor := _cholesky(matrix)) is not None:
        return factor
    scales, values, vectors = spectrum(matrix)
    return (vectors * np.sqrt(values)).T * scales


def whitener(matrix: Array) -> Array:
    """W with W' matrix W = I."""
    if (factor := _cholesky(matrix)) is not None:
        return _upper_inverse(factor)
    scales, values, vectors = spectrum(matrix)
    return vectors / np.sqrt(values) / scales[:, None]


def _cholesky(matrix: Array) -> Array | None:
    """The upper factor, where the rank is plainly full. It is many times faster than the spectrum."""
    try:
        factor = np.linalg.cholesky(matrix).T
    except np.linalg.LinAlgError:
        return None
    return factor if (factor.diagonal() ** 2 > 1e-8 * matrix.diagonal()).all() else None


def _upper_inverse(factor: Array) -> Array:
    """By halves. numpy's own inverse takes no notice of the zeros, and does eight times the work."""
    if (half := len(factor) // 2) < 32:
        return np.linalg.inv(factor)
    inverse = np.zeros(factor.shape)
    inverse[:half, :half], inverse[half:, half:] = map(_upper_inverse, (factor[:half, :half], factor[half:, half:]))
    inverse[:half, half:] = -inverse[:half, :half] @ factor[:half, half:] @ inverse[half:, half:]
    return inverse


def positive_part(matrix: Array) -> Array:
    """A symmetric matrix with its negative eigenvalues raised to 0."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 0.0)) @ vectors.T


def nonnegative_minimum(curvature: Array, pull: Array) -> Array:
    """argmin over c >= 0 of c'Hc / 2 - <pull, c>, for a handful of unknowns, by Lawson and Hanson's active set."""
    point, diagonal, slack = np.zeros(len(pull)), curvature.diagonal(), ROUNDING * np.abs(pull).max()
    first = (pull / np.sqrt(diagonal)).argmax()
    point[first], settled = max(pull[first] / diagonal[first], 0.0), True
    for _ in range(6 * len(pull)):
        free = point > 0
        if settled:
            gain = np.where(free, 0.0, pull - curvature @ point)
            if gain[best := gain.argmax()] <= slack:
                break
            free[best] = True
        goal = np.zeros(len(pull))
        goal[free] = np.linalg.solve(curvature[free][:, free], pull[free])
        if not (settled := bool(goal.min() >= 0)):
            reach = np.where(goal < 0, point / np.maximum(point - goal, TINY), np.inf)
            goal = (point + reach.min() * (goal - point)) * (reach > reach.min())
        point = goal
    return point
