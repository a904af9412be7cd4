"""Backward elimination, for a set that stands for a belief that few columns matter."""

import math
from collections.abc import Iterator

import numpy as np

from robustreg.core.numerics import Array
from robustreg.design.survey import Design
from robustreg.estimators.adaptive.estimate import Estimate
from robustreg.estimators.adaptive.shrinkage import steadied


def eliminations(coef: Array, covariance: Array, droppable: Array) -> Iterator[tuple[float, int, Array]]:
    """Backward elimination: the squared t-statistic of the weakest column, that column, and the refit without it."""
    left = droppable.copy()
    while left.any():
        variances = np.maximum(np.diag(covariance), 1e-150)
        j = int(np.where(left, coef**2 / variances, np.inf).argmin())
        evidence, link, left[j] = coef[j] ** 2 / variances[j], covariance[:, j] / variances[j], False
        coef = np.where(droppable & ~left, 0.0, coef - link * coef[j])
        covariance = covariance - np.outer(link, covariance[j])
        yield evidence, j, coef


def pruned(design: Design, found: Estimate) -> Array | None:
    """The blend after backward elimination, if that has less estimated risk than the shrunk blend.

    Keeping k of p columns is charged 2 k (1 + log(p / k)) variances, which adapts to how sparse the truth is.
    """
    axes, slopes, noise = found.fits.axes, found.fits.axes.slopes, found.blend.vcov
    p, total, basis = len(noise), float(np.trace(noise)), axes.basis[1:, slopes]
    if total <= 0 or p < np.count_nonzero(design.variances):
        return None
    blended, covariance = found.stages["blend"][slopes], basis @ steadied(noise) @ basis.T
    misfit, least_cost, best = 0.0, 2 * p - np.sum((found.best[slopes] - blended) ** 2) * p / total, None
    for k, (evidence, _, coef) in zip(
        range(p - 1, -1, -1), eliminations(basis @ blended, covariance, design.variances > 0)
    ):
        if (misfit := misfit + evidence) > least_cost:
            break
        if (cost := misfit + 2 * k * (1 + math.log(p / max(k, 1)))) < least_cost:
            least_cost, best = cost, np.append(axes.basis[0] @ found.best, coef)
    return best
