"""What two passes learn about the rows: exact second moments, and a sample that holds every influential row."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustreg.core.numerics import (
    ROUNDING,
    TINY,
    Array,
    deviations,
    dots,
    inner,
    mapped,
)
from robustreg.core.rows import Chunk, Picked, Rows
from robustreg.core.rows.census import ALL_ROWS
from robustreg.core.rows.chunks import gather
from robustreg.design.coordinates import Axes, Origin
from robustreg.design.moments import ILL_CONDITIONED, second_moments, spectrum_of
from robustreg.design.whitened import Whitened

UNREFINED = 1e-20  # of the risk: residuals that refinement changes by less serve as they are
SAMPLE_ROWS = 3_000
SAMPLE_ROWS_A_COLUMN = 30  # the sample's curvature is then within about 20% of the truth


@dataclass(frozen=True)
class Design:
    rows: Rows
    origin: Origin
    n: int
    effective_n: float  # (sum w)^2 / sum w^2
    mean: Array
    target_mean: float
    sample: Chunk  # shifted to the origin
    counts: Array  # how many rows each row of the sample stands for
    pseudo_X: Array  # a few rows over which any product of residuals or predictions sums to its mean over all rows
    pseudo_y: Array
    axes: Axes | None  # None where there are too few rows to whiten
    hc3: Array | None = None  # least squares' covariance on the axes, if the pass that drew the sample could sum it
    source: Design | None = None  # if the target here is another's less a function of the features, that one

    @property
    def d(self) -> int:
        return len(self.mean)

    @property
    def tall_axes(self) -> Axes:
        """For the steps that only a table with enough rows reaches."""
        assert self.axes is not None
        return self.axes

    @property
    def complete(self) -> bool:
        return len(self.sample) == self.n

    @cached_property
    def mass(self) -> Array:
        """Weights that turn a sum over the sample into a mean over the rows."""
        return self.sample.w * self.counts / self.n

    @cached_property
    def whitened(self) -> Array:
        """The sample's features on the axes. In a wide table they are only standardised."""
        return self.whiten(self.sample.X)

    @cached_property
    def plain(self) -> Whitened:
        """The sample, as estimators see it."""
        Z = self.whitened
        return Whitened(Z, self.sample.y - Z @ self.tall_axes.least_squares, self.sample.w, self.counts, self.n)

    @cached_property
    def leverage(self) -> Array:
        return self.plain.leverage if self.axes else dots(self.whitened, self.whitened)

    def whiten(self, shifted: Array) -> Array:
        return mapped(shifted, self.axes.basis) if self.axes else shifted / np.append(1.0, deviations(self.variances))

    @cached_property
    def variances(self) -> Array:
        return np.einsum("ij,ij->j", self.pseudo_X, self.pseudo_X)[1:]

    @cached_property
    def target_sd(self) -> float:
        """The root mean square of the target, about the origin."""
        return float(np.linalg.norm(self.pseudo_y))

    @cached_property
    def rounding(self) -> float:
        """Residuals of this size are rounding error."""
        return ROUNDING * math.hypot(self.origin.y_centre, self.target_sd) + 1e-150

    @cached_property
    def informative(self) -> float:
        """The number of rows outside the largest tie of the target. Clipping must leave most of them alone."""
        if self.source:
            return self.source.informative
        ordered = self.sample.y[order := self.sample.y.argsort()]
        ties = np.bincount(np.append(0, ordered[1:] != ordered[:-1]).cumsum(), self.counts[order])
        return float(self.n * (1 - ties.max() / ties.sum())) + 1

    def covariance(self) -> Array:
        """Of the features, about the origin."""
        return self.pseudo_X[:, 1:].T @ self.pseudo_X[:, 1:]

    def residuals(self, points: Array) -> Array:
        return self.sample.y - points @ self.sample.X.T

    def pseudo_residuals(self, points: Array) -> Array:
        """The residuals on the pseudo-rows."""
        return self.pseudo_y - points @ self.pseudo_X.T


def survey(rows: Rows, uniform: Chunk, intercept: bool, seed: int) -> Design:
    """The design of a table with more rows than columns."""
    first = second_moments(rows, uniform, intercept)
    origin, n, moments = first.origin, first.n, first.products
    axes, factor = _whiten(*spectrum_of(rows, first), moments[:-1, -1], intercept)
    if axes.eigenvalues.min(initial=1.0) < ILL_CONDITIONED:  # the products of sparse rows would square that
        rows, uniform = rows.dense(), uniform.dense()
    wanted, hc3 = max(SAMPLE_ROWS, SAMPLE_ROWS_A_COLUMN * rows.width), None
    if n <= max(ALL_ROWS, 1.5 * wanted):
        sample, counts = origin.shift(uniform if len(uniform) == n <= ALL_ROWS else gather(rows)), np.ones(n)
        residuals = sample.y - sample.X @ (axes.basis @ axes.least_squares)
        pull, risk = (sample.w * residuals) @ sample.X @ axes.basis, (sample.w * residuals) @ residuals
    else:
        rough = max(moments[-1, -1] - axes.least_squares @ axes.least_squares, ROUNDING * moments[-1, -1], TINY)
        pull, risk, sums, picked = rows.fold(partial(_pick, origin, axes, n, rough, wanted / n, seed), "Sampling rows")
        *columns, counts = picked.arrays()
        sample = origin.shift(Chunk(*columns))
        hc3 = sums if np.size(sums) and pull @ pull <= UNREFINED * n * risk else None
    step = pull / n  # one round of refinement recovers the digits that squaring the columns lost
    residual_sd = math.sqrt(max(risk / n - step @ step, 0.0))
    axes = replace(axes, least_squares=axes.least_squares + step, residual_sd=residual_sd)
    factor = np.vstack([factor, np.zeros(rows.width + 1)])
    pseudo_y = np.append(axes.least_squares, residual_sd)
    return Design(
        rows,
        origin,
        n,
        first.effective_n,
        first.mean,
        first.target_mean,
        sample,
        counts,
        factor,
        pseudo_y,
        axes,
        hc3,
    )


def survey_wide(rows: Rows, intercept: bool) -> Design:
    """The design of a table with about as many columns as rows, or more. The rows are their own summary."""
    chunk = gather(rows).dense()
    n, mass = len(chunk), chunk.w / chunk.w.sum()
    mean = chunk.X[0] + mass @ (chunk.X - chunk.X[0])  # exact for a constant column
    origin = Origin(mean * intercept, float(mass @ chunk.y) * intercept, intercept, float(chunk.w.mean()))
    sample, roots = origin.shift(chunk), np.sqrt(mass)
    factor = sample.X * roots[:, None]
    return Design(
        rows,
        origin,
        n,
        1 / (mass @ mass),
        mean,
        float(mass @ chunk.y),
        sample,
        np.ones(n),
        factor,
        sample.y * roots,
        None,
    )


def _whiten(scales: Array, values: Array, vectors: Array, cross: Array, intercept: bool) -> tuple[Axes, Array]:
    first = int(intercept)
    basis, factor = (np.zeros((len(scales) + 1, first + len(values))) for _ in range(2))
    basis[0, :first] = factor[0, :first] = 1.0
    basis[1:, first:] = vectors / np.sqrt(values) / scales[:, None]
    factor[1:, first:] = vectors * np.sqrt(values) * scales[:, None]
    return Axes(basis, values, cross @ basis[1:], dots(vectors, vectors) < 1 - 1e-6), factor.T


def _pick(origin: Origin, axes: Axes, n: int, risk: float, share: float, seed: int, chunk: Chunk) -> tuple[Any, ...]:
    """Takes each row with a chance that grows with its leverage and its pull, so extreme rows are always taken.

    While the rows are whitened, HC3 costs little more. Rows with keys have no use for it.
    """
    rows = Whitened.of_chunk(chunk, origin, axes, n)
    pulls, evenly = rows.w * rows.y, share / 3
    chance = np.minimum(evenly + evenly / max(rows.Z.shape[1], 1) * rows.leverage * (rows.w + pulls**2 / risk), 1.0)
    taken, pulls = chunk.drawn(chance, seed + 1), pulls * chunk.counts
    hc3 = np.zeros(0) if chunk.keys.shape[1] else rows.hc3()
    return inner(pulls, rows.Z), pulls @ rows.y, hc3, Picked(*chunk.single(taken).columns(), 1 / chance[taken])
