"""The population's rows, and whether the sample could have been drawn from them."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustreg.core.numerics import Array, deviations, dots, whitener
from robustreg.core.rows import Chunk
from robustreg.core.rows.census import Census
from robustreg.design.moments import Moments, second_moments
from robustreg.estimators.adaptive.blend import fade
from robustreg.estimators.population.training import Training
from robustreg.screen.gaps import excess

SHARES = (0, 0.1, 0.5, 0.9)  # each column is compared at these quantiles
FALSE_ALARM = 0.01  # by Chernoff's bound and Bonferroni's, which together are over ten times too large
SINGLE_PRECISION = 1e-6  # two files may store one value this differently


@dataclass(frozen=True)
class Whitening:
    """Coordinates whose second moment over the population is the identity."""

    centre: Array
    basis: Array
    intercept: bool

    def __call__(self, X: Array) -> Array:
        return np.hstack([np.ones((len(X), self.intercept * 1)), (X - self.centre) @ self.basis])

    def leverage(self, X: Array) -> Array:
        return dots(Z := self(X), Z)


@dataclass(frozen=True)
class Match:
    agreement: float  # 1 while the two look alike, then falling to 0
    holds_sample: bool  # the sample's rows are among the population's
    worst: int  # the feature that differs most; or one past the last, for their joint spread

    @property
    def holds(self) -> bool:
        return self.agreement > 0.5


@dataclass(frozen=True)
class Population:
    census: Census
    intercept: bool

    @cached_property
    def moments(self) -> Moments:
        return second_moments(self.census.rows, self.census.sample, True)

    @property
    def cov(self) -> Array:
        return self.moments.products[:-1, :-1]

    @cached_property
    def whitening(self) -> Whitening:
        centre = self.moments.mean * self.intercept
        offset = self.moments.mean - centre
        return Whitening(centre, whitener(self.cov + np.outer(offset, offset)), self.intercept)

    def match(self, training: Training) -> Match:
        """Compares the shares of rows above a few cuts: in each column, and in leverage, which sees correlations."""
        rows, size = training.rows, self.moments.effective_n
        whitening = self.whitening if min(len(rows), size) > rows.X.shape[1] else None
        columns = _compared(whitening, self.census.sample.X)
        cuts = np.quantile(columns, SHARES, axis=0)
        cuts += SINGLE_PRECISION * (np.abs(cuts) + deviations(columns.var(0)))
        marks = _marks(rows.X)
        above, total, found = self.census.rows.fold(partial(_counted, whitening, cuts, marks), "Comparing rows")
        own, weight, _ = _counted(whitening, cuts, marks[:0], rows)
        holds = bool(np.mean(found > 0) > 0.5)
        trials = training.independent if holds else 1 / (1 / training.independent + 1 / size)
        shares, chances = own / weight, np.clip(above / total, 0.5 / size, 1 - 0.5 / size)
        evidence = sum(
            excess(trials * share, np.array(trials), chance)
            for share, chance in ((shares, chances), (1 - shares, 1 - chances))
        )
        agreement = fade(float(np.max(evidence)), math.log(2 * cuts.size / FALSE_ALARM), 6)
        return Match(agreement, holds, int(np.max(evidence, axis=0).argmax()))


def _compared(whitening: Whitening | None, X: Array) -> Array:
    return np.column_stack([X, whitening.leverage(X)]) if whitening else X


def _marks(X: Array) -> Array:
    """A number for each row, which equal rows share."""
    with np.errstate(over="ignore"):
        bits = (X.astype(np.float32) + 0).view(np.uint32)
    return bits @ np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64)


def _counted(whitening: Whitening | None, cuts: Array, marks: Array, chunk: Chunk) -> tuple[Any, ...]:
    mass, columns = chunk.w * chunk.counts, _compared(whitening, chunk.X)
    return np.array([mass @ (columns > cut) for cut in cuts]), mass.sum(), np.isin(marks, _marks(chunk.X)) * 1
