"""The distance oracle d(u, v)^2 = <A (u - v), u - v> (Example 1.18), and how far A can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import TINY, Array, deviations, dots
from robustreg.core.operators import LowRank
from robustreg.design.coordinates import Axes
from robustreg.design.moments import ILL_CONDITIONED
from robustreg.design.survey import Design

CONTRADICTION = 100.0  # no sampling accident changes a light-tailed column's variance by this factor
STALE = 0.1  # an A from another period may overstate a variance by this ratio, but not by much more
LIGHT_KURTOSIS = 10.0
STARVED_SHARE = 0.25  # this share of directions may lack rare events before A counts as too large
LARGEST_ETA = 1e3
EXAMINED = 20  # directions in which the rows most exceed A


class ContradictionError(InputError):
    """A cannot be the covariance of these rows."""

    def __init__(self, message: str, column: int = 0) -> None:
        super().__init__(message)
        self.column = column


@dataclass(frozen=True)
class Comparison:
    """The rows against A, along the axes that make both diagonal."""

    directions: Array  # columns, in the design's whitened slopes
    ratios: Array  # the rows' variance over A's, ascending
    noise: float  # the sum of (ratio - 1)^2 that sampling alone would give


@dataclass(frozen=True)
class DistanceOracle:
    matrix: Array  # a `LowRank`, if a wide table's own rows give it
    eta: float
    source: str  # "given" or "estimated"
    eta_source: str  # "given" or "measured"
    comparison: Comparison | None = None
    root: Array | None = None  # of the matrix, where the rows give it to more digits than the matrix holds

    def uncompared(self) -> DistanceOracle:
        """The same distances, for a fit that lets A change nothing else."""
        return replace(self, comparison=None)

    def distances(self, gaps: Array) -> Array:
        """The length of each row of `gaps`, a difference of two points."""
        if self.root is not None:
            return np.hypot(gaps[:, 0], np.linalg.norm(gaps[:, 1:] @ self.root.T, axis=1))
        squares = dots(gaps[:, 1:] @ self.matrix, gaps[:, 1:]).clip(0.0)
        return np.sqrt(gaps[:, 0] ** 2 + squares)


def make_oracle(design: Design, cov: Array | None, eta: float | None, names: Sequence[str]) -> DistanceOracle:
    eta_source = "given" if eta else "measured"
    if cov is None:
        ill = design.axes is not None and design.axes.eigenvalues.min(initial=1.0) < ILL_CONDITIONED
        root = design.pseudo_X[:, 1:] if ill else None
        return DistanceOracle(_estimate(design), eta or 1.0, "estimated", eta_source, root=root)
    if not design.origin.intercept:
        cov = cov + np.outer(design.mean, design.mean)
    ratios = design.variances / np.maximum(np.diag(cov), 1e-30 * design.variances + TINY)
    if eta is None:
        _refuse_contradiction(design, cov, ratios, names)
    if design.axes is None or not len(design.axes.eigenvalues):
        varying, n = design.variances > 0, design.effective_n
        kurtosis = _kurtosis(design, design.sample.X[:, 1:] / deviations(design.variances))
        spread = math.log(2 * design.d) * float(np.median(kurtosis)) / (2 * n)
        return DistanceOracle(
            cov, eta or _unexplained(ratios[varying], kurtosis[varying], spread, n), "given", eta_source
        )
    comparison, measured = _compare(design, design.axes, cov)
    return DistanceOracle(cov, eta or measured, "given", eta_source, comparison)


def _estimate(design: Design) -> Array:
    """The rows' covariance; in a wide table, shrunk to its diagonal."""
    if design.axes:
        return design.covariance()
    kept = design.n / (design.n + design.d)
    return cast(Array, LowRank(design.pseudo_X[:, 1:] * math.sqrt(kept), design.variances * (1 - kept)))


def _kurtosis(design: Design, standardised: Array) -> Array:
    return design.mass @ np.square(np.square(standardised))


def _refuse_contradiction(design: Design, cov: Array, ratios: Array, names: Sequence[str]) -> None:
    """A's excess in one column may be staleness, which the others share, times rare rows that the sample lacks."""
    shared = np.clip(np.median(ratios), STALE, 1.0) if design.d > 2 else 1.0
    suspects = np.flatnonzero((design.variances > 0) & ((ratios > CONTRADICTION) | (ratios < shared / CONTRADICTION)))
    kurtosis = _kurtosis(design, design.sample.X[:, 1 + suspects] / np.sqrt(design.variances[suspects]))
    for j in suspects[kurtosis < min(LIGHT_KURTOSIS, design.effective_n / 2)][:1]:
        raise ContradictionError(
            f"{keyword('cov')} contradicts the rows: it gives column {names[j]} a variance of {cov[j, j]:.4g}, but "
            f"the rows show {design.variances[j]:.4g}. Check its units and order, and that it is not a correlation "
            f"matrix; or pass {keyword('eta')} to use it anyway.",
            int(j),
        )


def _compare(design: Design, axes: Axes, cov: Array) -> tuple[Comparison, float]:
    basis = axes.basis[1:, axes.slopes]
    stated, directions = np.linalg.eigh(basis.T @ cov @ basis)
    ratios, directions = 1 / np.maximum(stated[::-1], LARGEST_ETA**-2), directions[:, ::-1]
    noise = float(design.mass @ (design.leverage - design.origin.intercept) ** 2) / design.effective_n
    kurtosis = np.full(len(ratios), np.inf)
    kurtosis[-EXAMINED:] = _kurtosis(design, design.whitened[:, axes.slopes] @ directions[:, -EXAMINED:])
    eta = _unexplained(ratios, kurtosis, noise / len(ratios), design.effective_n)
    return Comparison(directions, ratios, noise), eta


def _unexplained(ratios: Array, kurtosis: Array, spread: float, n: float) -> float:
    """The least eta that explains the ratios, once sampling has explained all it can.

    Sampling spreads them over (1 +- sqrt(spread))^2. One may be high because a few rows carry it, and a few may be
    low because their rare events have not been seen.
    """
    if not len(ratios):
        return 1.0
    width = min(1.25 * math.sqrt(spread), 0.9)
    too_small = np.max(ratios * (1 - 2 * np.sqrt(kurtosis / n))) / (1 + width) ** 2
    too_large = (1 - width) ** 2 / np.sort(ratios)[int(STARVED_SHARE * len(ratios))]
    return min(math.sqrt(max(1.0, too_small, too_large)), LARGEST_ETA)
