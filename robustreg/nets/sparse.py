"""The sparse pilot of the l1 ball: choose a few columns, and refit them without the ball's shrinkage."""

import math

import numpy as np

from robustreg.design import Design
from robustreg.nets.estimate import Estimate
from robustreg.numerics import TINY, Array

HUBER = 1.345
MOST_MOVES = 40
SPARSITY = 0.8  # times log N, as in the extended BIC


def pruned(design: Design, found: Estimate) -> Array:
    """The blend after backward elimination, averaged with the dense fit by their estimated risks.

    Keeping k of d columns is charged 2 k (1 + log(d / k)) variances, which adapts to how sparse the truth is.
    """
    axes, dense = found.axes, found.axes.basis @ found.best
    noise, basis = found.blend.covariance, axes.basis[1:, axes.slopes]
    p, total = len(noise), float(np.trace(noise))
    if total <= 0 or p < np.count_nonzero(design.variances):
        return dense
    covariance = basis @ ((noise + np.eye(p) * total / p) / 2) @ basis.T
    coef, kept = basis @ found.stages["blend"][axes.slopes], design.variances > 0
    shrinkage = found.best[axes.slopes] - found.stages["blend"][axes.slopes]
    dense_cost = 2 * p - shrinkage @ shrinkage * p / total
    misfit, best_cost, best = 0.0, math.inf, coef
    for k in range(p - 1, -1, -1):
        evidence = np.where(kept, coef**2 / np.maximum(np.diag(covariance), 1e-150), np.inf)
        j = evidence.argmin()
        misfit += evidence[j]
        if misfit > min(best_cost, dense_cost + 40):
            break
        link = covariance[:, j] / max(covariance[j, j], 1e-150)
        kept[j] = False
        coef, covariance = (coef - link * coef[j]) * kept, covariance - np.outer(link, covariance[j])
        if (cost := misfit + 2 * k * (1 + math.log(p / max(k, 1)))) < best_cost:
            best_cost, best = cost, coef
    return np.append(dense[0], best) if best_cost < dense_cost else dense


def stepwise(X: Array, y: Array, weights: Array, start: Array, intercept: bool) -> tuple[Array, Array]:
    """(columns, their coefficients and the level): Huber fits, adding or dropping one column at a time.

    It begins from the large entries of `start`. A column must beat the largest of d null statistics,
    2 log d, with room to spare.
    """
    n, d = np.count_nonzero(weights), X.shape[1]
    most, threshold = max(int(n) // 4, 1), 2 * math.log(d) + SPARSITY * math.log(n)
    support = [j for j in np.argsort(-np.abs(start))[: max(n // 8, 1)] if start[j] != 0]
    residuals, seen, squares = y - X @ start, set(), X * X
    for _ in range(MOST_MOVES):
        B = np.column_stack([X[:, support], np.full(len(y), float(intercept))])
        coef, inverse, residuals, working, variance = _huber(B, y, weights, residuals)
        if frozenset(support) in seen:
            break
        seen.add(frozenset(support))
        if len(smaller := _without_weak(support, coef, inverse, threshold * variance)) < len(support):
            support = smaller
            continue
        overlap = (B * working[:, None]).T @ X
        spread = working @ squares
        unexplained = np.maximum(spread - np.einsum("ij,ij->j", overlap, inverse @ overlap), 1e-6 * spread + TINY)
        gains = ((working * residuals) @ X) ** 2 / unexplained
        gains[support] = 0.0
        if len(support) >= most or gains.max() < 0.5 * threshold * variance:
            break
        support = [*support, gains.argmax()]  # on trial: it may show that an earlier column was a stand-in
    else:
        support = support[: len(coef) - 1]
    return np.array(support, int), coef


def averaged_over_neighbours(X: Array, weights: Array, columns: Array, coef: Array, scores: Array) -> Array:
    """The posterior mean over models that drop, swap or add one column, as a change to the coefficients.

    `scores` are the fit's efficient residuals. A doubtful column is shrunk, and shares its effect with its rivals.
    """
    k, d = len(columns), X.shape[1]
    variance = np.sum((weights * scores) ** 2) / weights.sum() * len(scores) / max(len(scores) - 2 * k - 1, 1)
    overlap = (X[:, columns].T * weights) @ X
    inverse = np.linalg.pinv(overlap[:, columns], hermitian=True)
    explained, spread = inverse @ overlap, weights @ (X * X)
    own = np.maximum(np.diag(inverse), TINY)
    # Row j describes each column's gain once column j is dropped; the last row, with none dropped.
    unexplained = (
        spread - np.einsum("ij,ij->j", overlap, explained) + np.vstack([explained**2 / own[:, None], np.zeros(d)])
    )
    pulls = (weights * scores) @ X
    pulls = pulls - pulls[columns] @ explained + np.vstack([explained * (coef / own)[:, None], np.zeros(d)])
    usable = unexplained > 1e-6 * spread + TINY
    unexplained = np.where(usable, unexplained, 1.0)
    typical = max(float(np.mean(coef**2)), TINY) * unexplained / (variance + 1e-150)
    evidence = pulls**2 / unexplained / (variance + 1e-150) * typical / (1 + typical) - np.log1p(typical)
    log_odds = np.where(usable, evidence / 2 + math.log(k / d), -np.inf)
    top = np.maximum(log_odds.max(1, keepdims=True), 0.0)
    odds = np.exp(log_odds - top)
    added = odds / (odds.sum(1, keepdims=True) + np.exp(-top)) * pulls / unexplained
    dropped = (coef - np.einsum("ij,ij->i", added[:k], explained)) / own
    change = added.sum(0)
    change[columns] -= explained @ change + inverse @ dropped
    return change


def huber_weights(residuals: Array, scales: Array | float) -> Array:
    return np.minimum(HUBER * scales / (np.abs(residuals) + TINY), 1.0)


def robust_scale(residuals: Array) -> float:
    sizes = np.abs(residuals)
    return max(1.48 * float(np.median(sizes)), 0.25 * float(np.mean(sizes)), 1e-150)


def _huber(B: Array, y: Array, weights: Array, residuals: Array) -> tuple[Array, Array, Array, Array, float]:
    """A few reweighted steps. The last value scales `inverse` to the coefficients' covariance."""
    used, k = weights > 0, B.shape[1]
    inflation = used.sum() / max(used.sum() - k, 1)
    for _ in range(3):
        shares = huber_weights(residuals, inflation * robust_scale(residuals[used]))
        working = weights * shares
        moments = (B.T * working) @ B
        inverse = np.linalg.inv(moments + 1e-10 * (np.trace(moments) / k + 1e-150) * np.eye(k))
        coef = inverse @ ((working * y) @ B)
        residuals = y - B @ coef
    slope = max(weights @ (shares == 1), 0.3 * weights.sum())
    return coef, inverse, residuals, working, inflation * np.sum((working * residuals) ** 2) / slope


def _without_weak(support: list[int], coef: Array, inverse: Array, least_gain: float) -> list[int]:
    kept = np.ones(len(coef), bool)
    for _ in support:
        gains = np.where(kept, coef**2 / np.maximum(np.diag(inverse), 1e-150), np.inf)[:-1]
        j = gains.argmin()
        if gains[j] >= least_gain:
            break
        link = inverse[:, j] / inverse[j, j]
        coef, inverse, kept[j] = coef - link * coef[j], inverse - np.outer(link, inverse[j]), False
    return [column for column, keep in zip(support, kept) if keep]
