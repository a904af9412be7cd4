"""The covariance of an estimate, from each row's influence on it. It assumes neither a linear mean nor even noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import TINY, Array, dots, gram
from robustreg.core.rows import Chunk
from robustreg.design.coordinates import Axes, Origin
from robustreg.design.survey import Design
from robustreg.design.whitened import Whitened

BUCKETS = 1_024  # clusters are dealt into this many; a union of independent clusters is still a cluster
LEAST_CLUSTERS = 5

Influence = Callable[[Whitened], Array]  # estimates x rows x axes


@dataclass(frozen=True)
class Sandwich:
    """The influence of independent units, rows or clusters, on one estimate or several."""

    influence: Array  # estimates x units x axes
    weights: Array
    counts: Array  # how many units each stands for
    df: float

    @classmethod
    def of(cls, influence: Influence, design: Design, axes: Axes, sample: Whitened, clustered: bool) -> "Sandwich":
        df = max(design.effective_n - len(axes.least_squares), 1.0)
        if not clustered:
            return cls(influence(sample), sample.variance_weights, design.counts, df)
        task = partial(_by_cluster, influence, design.origin, axes, design.n)
        sums, sizes = design.rows.fold(task, "Summing clusters")
        clusters = np.count_nonzero(sizes)
        if clusters < LEAST_CLUSTERS:
            raise InputError(
                f"{keyword('cluster')} finds only {clusters} groups, and intervals need at least {LEAST_CLUSTERS}. "
                "Use the column as a feature instead."
            )
        weights = np.full(BUCKETS, clusters / (clusters - 1) / design.n**2)
        return cls(sums, weights, np.ones(BUCKETS), min(df, max(sizes.sum() ** 2 / (sizes @ sizes) - 1, 1.0)))

    def vcov(self, influence: Array) -> Array:
        return gram(influence, self.weights)

    def total_variance(self, influence: Array) -> float:
        return float(self.weights @ dots(influence, influence))

    def satterthwaite_df(self, influence: Array) -> float:
        """2 (sum of terms)^2 / sum of terms^2, for the total variance: few, where a few units carry it."""
        terms = self.weights * dots(influence, influence)
        shares = terms / (terms.sum() + TINY)
        return min(self.df, 2 / (shares**2 @ (1 / self.counts) + TINY))


def _by_cluster(influence: Influence, origin: Origin, axes: Axes, n: int, chunk: Chunk) -> tuple[Any, ...]:
    rows, buckets = Whitened.of_chunk(chunk, origin, axes, n), chunk.clusters % BUCKETS
    terms = influence(rows) * rows.w[:, None]
    sums = np.zeros((len(terms), BUCKETS, terms.shape[2]))
    for total, own in zip(sums, terms):
        np.add.at(total, buckets, own)
    return sums, np.bincount(buckets, rows.w, BUCKETS)
