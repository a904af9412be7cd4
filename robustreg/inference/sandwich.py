"""The covariance of an estimate, from each row's influence on it. It assumes neither a linear mean nor even noise.

The *textbook* forms are those of least squares in every package. The others add corrections for small samples.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustreg.core.numerics import TINY, Array, dots, gram, mapped
from robustreg.core.rows import Chunk
from robustreg.core.rows.chunks import blocks
from robustreg.design.coordinates import Axes, Origin
from robustreg.design.survey import Design
from robustreg.design.whitened import ALONE, Whitened

SKEW_COST = 0.89  # Edgeworth's term in skew^2 / N for a two-sided t at 5%, as a change in 1 / df
LEAST_DF_FROM_SKEW = 8  # the expansion fails beyond this, where one row carries the variance and the interval is wide

# A row of terms for each row: it moves the estimate by w / N times them. If the flag is set, each is the move that
# leaving the row out would undo.
type Influence = Callable[[Whitened, bool], Array]


def least_squares_influence(rows: Whitened, left_out: bool) -> Array:
    """z r, or z r / (1 - h)."""
    return rows.Z * (rows.left_out if left_out else rows.y)[:, None]


@dataclass(frozen=True)
class Sandwich(ABC):
    """Contrasts are rows of coefficients on the design's axes."""

    design: Design
    sample: Whitened
    influence: Influence
    textbook: bool
    absorbed: int = field(default=0, kw_only=True)  # effects that cost a degree of freedom each

    @property
    @abstractmethod
    def vcov(self) -> Array: ...

    @abstractmethod
    def df(self, contrasts: Array) -> Array:
        """The degrees of freedom of each contrast's variance."""

    @abstractmethod
    def joint_df(self, contrasts: Array) -> float:
        """Those of the covariance of several contrasts, which are scaled so that it is the identity."""

    @property
    @abstractmethod
    def total_df(self) -> float:
        """Those of the sum of the variances."""

    @abstractmethod
    def describe(self) -> dict[str, Any]: ...

    @abstractmethod
    def unmeasured(self, contrasts: Array) -> Array:
        """Marks the contrasts whose variance the residuals cannot show."""

    @property
    def unseen(self) -> float:
        """The squared error that a row more extreme than any seen may add."""
        return 0.0

    @property
    def residual_df(self) -> float:
        return max(self.design.n - self.sample.Z.shape[1] - self.absorbed, 1)

    @property
    def undone(self) -> float:
        """The factor that gives the residuals back the variance that the effects took."""
        return 1 + self.absorbed / self.residual_df

    def summed(self, task: Callable[[Whitened, Array], tuple[Any, ...]]) -> tuple[Any, ...]:
        """task(rows, their keys), summed over all the rows."""
        design = self.design
        if design.complete:
            return task(self.sample, design.sample.keys)
        return design.rows.fold(partial(_whitened, task, design.origin, design.tall_axes, design.n), "Summing errors")


class Independent(Sandwich):
    """HC3: the sum of z z' (r / (1 - h))^2.

    A row of leverage 1 has no residual, and borrows the pooled variance. Outside the textbook form, one row's worth of
    the pooled variance also raises a small residual, in proportion to h: a level of m rows has h = 1 / m.
    """

    @cached_property
    def vcov(self) -> Array:
        rows, design = self.sample, self.design
        if design.complete and self._plain:
            return gram(rows.Z, rows.variance_weights * (np.square(rows.left_out) * self.undone + self._borrowed))
        if design.complete:
            own = gram(self._terms, rows.variance_weights)
        elif self._plain and design.hc3 is not None:
            own = design.hc3
        else:
            (own,) = self.summed(partial(_squares, self.influence))
        return own * self.undone + gram(rows.Z, rows.variance_weights * self._borrowed)

    def unmeasured(self, contrasts: Array) -> Array:
        """Those whose variance is mostly borrowed for rows that fit exactly, such as the one row of a level."""
        rows, sd = self.sample, self.design.tall_axes.residual_sd
        exact = (rows.spare == 0) | (np.abs(rows.y) < ALONE * sd)
        if not exact.any():
            return np.zeros(len(contrasts), bool)
        borrowed = (rows.variance_weights * self._borrowed)[exact] @ np.square(rows.Z[exact] @ contrasts.T)
        return (borrowed > dots(contrasts @ self.vcov, contrasts) / 2) & (sd > self.design.rounding)

    def df(self, contrasts: Array) -> Array:
        """Satterthwaite's, from the leverages or the squared terms if that is less, and 1 for the pooled row.

        The 3 is a Gaussian's fourth moment, with which the two agree under Gaussian noise. Skewed terms lower it
        further, since a sample that lacks their tail has both a low estimate and a low variance.
        """
        if self.textbook:
            return np.full(len(contrasts), self.residual_df)
        unit = contrasts / (np.abs(contrasts).max(1, keepdims=True, initial=0.0) + TINY)
        along, terms = mapped(self.sample.Z, unit.T), None if self._plain else mapped(self._terms, unit.T)
        sums = sum(self._powers(along, terms, block) for block in blocks(*along.shape))
        by_design, by_terms, squares, cubes, design_squares, term_squares = np.asarray(sums)
        df = np.minimum(by_design**2 / (design_squares + TINY), 3 * by_terms**2 / (term_squares + TINY)) + 1
        skew = cubes**2 / (squares**3 + TINY)
        lowered: Array = np.maximum(1 / (1 / df + SKEW_COST * skew), LEAST_DF_FROM_SKEW)
        return lowered.clip(max=df).clip(max=self.residual_df)

    def joint_df(self, contrasts: Array) -> float:
        """q (q + 1) / the sum of |term|^4, which matches a Wishart's spread (Pustejovsky and Tipton)."""
        by_design, by_terms, q = self.sample.Z @ contrasts.T, self._terms @ contrasts.T, len(contrasts)
        sizes = dots(by_terms, by_terms) + dots(by_design, by_design) * self._borrowed
        return min(float(self._effective(sizes[:, None])[0]) * (q + 1) / q + 1, self.residual_df)

    @cached_property
    def total_df(self) -> float:
        sizes = self._lengths + self.sample.leverage * self._borrowed
        return min(2 * float(self._effective(sizes[:, None])[0]) + 1, self.residual_df)

    @property
    def unseen(self) -> float:
        """As Good and Turing have it, what is not yet seen weighs about as much as what was seen once: the largest."""
        return float(np.max(self._lengths * np.square(self.sample.w / self.sample.n)))

    def describe(self) -> dict[str, Any]:
        return {"kind": "independent"}

    @property
    def _plain(self) -> bool:
        """Whether each row's terms are a multiple of its features."""
        return self.influence is least_squares_influence

    def _powers(self, along: Array, terms: Array | None, block: slice) -> Array:
        """For each contrast, the sums over a few rows that `df` needs. Those rows are overwritten."""
        rows, unit = self.sample, self.design.tall_axes.residual_sd + self.design.rounding
        along, w = np.asarray(along[block]), rows.w[block]
        if terms is None:
            terms = along * (rows.left_out[block, None] / unit)
        else:
            terms = np.asarray(terms[block])
            terms = terms / unit
        by_design, squares = np.square(along, out=along), np.square(terms)
        by_terms = by_design * (self._borrowed[block, None] / unit**2)
        by_terms += squares
        terms *= squares
        second = rows.counts[block] * w * w
        sums = [*(second @ each for each in (by_design, by_terms, squares)), second * w @ terms]
        return np.array([*sums, *(second * w * w @ np.square(each, out=each) for each in (by_design, by_terms))])

    @cached_property
    def _lengths(self) -> Array:
        """Of each row's terms, squared."""
        rows = self.sample
        return rows.leverage * np.square(rows.left_out) if self._plain else dots(self._terms, self._terms)

    @cached_property
    def _terms(self) -> Array:
        return self.influence(self.sample, True)

    @cached_property
    def _borrowed(self) -> Array:
        """What each row of the sample adds to its squared residual."""
        rows = self.sample
        pooled = self.design.tall_axes.residual_sd**2 * rows.n / self.residual_df * np.maximum(1, 1 / rows.w)
        if self.textbook:
            return pooled * (rows.spare == 0)
        return (1 - rows.spare) * np.maximum(pooled - rows.left_out**2, 0.0)

    def _effective(self, squares: Array) -> Array:
        return effective_number(squares * (self.sample.w**2)[:, None], self.sample.counts)


def effective_number(squares: Array, counts: Array) -> Array:
    """(sum of terms)^2 / sum of terms^2, for each column: how many equal terms would be as steady."""
    shares = squares / (counts @ squares + TINY)
    return 1 / (counts @ np.square(shares) + 1e-30)


def _whitened(
    task: Callable[..., tuple[Any, ...]], origin: Origin, axes: Axes, n: int, chunk: Chunk
) -> tuple[Any, ...]:
    return task(Whitened.of_chunk(chunk, origin, axes, n), chunk.keys)


def _squares(influence: Influence, rows: Whitened, keys: Array) -> tuple[Any, ...]:
    return (gram(influence(rows, True), rows.variance_weights),)
