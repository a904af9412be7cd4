"""Sets aside rows that stand apart in a way that no heavy tail continuing the bulk explains."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.numerics import Array, deviations, gram, medians
from robustreg.core.rows import Chunk, Picked, Rows
from robustreg.core.rows.census import Census
from robustreg.core.rows.chunks import lots
from robustreg.screen.faults import Distances, Evidence, Faults, find_faults
from robustreg.screen.gaps import find_cuts, histogram
from robustreg.screen.start import Start, high_breakdown_start

LEAST_ROWS = 12  # fewer rows have no bulk to stand apart from
FAR_ROWS = 2_000  # examined for what gives them away
VARIED = 50  # distinct rows of features
SHOWN_ROWS = 300  # of those set aside, kept for the report


@dataclass(frozen=True)
class Screened:
    rows: Rows
    count: int
    sample: Chunk
    set_aside: Array  # ids
    aside_sample: Chunk  # some of those rows
    codes: Array = field(default_factory=lambda: np.zeros(0))  # targets that stand for something else, such as 9999


def keep_all(census: Census) -> Screened:
    return Screened(census.rows, census.count, census.sample, np.zeros(0, int), census.sample[:0])


def screen(census: Census, fraction: float, factors: Sequence[slice]) -> Screened:
    """With `fraction` above 0, the user vouches that so many rows may be arbitrary, and less evidence is needed."""
    if census.count < LEAST_ROWS:
        return keep_all(census)
    start = high_breakdown_start(census.sample)
    (counts,) = census.rows.fold(partial(_histogram, start), "Screening rows")
    if not (cuts := find_cuts(counts, start.tied, fraction)):
        return keep_all(census)
    beyond = max(counts[np.argmax(histogram(np.array(cuts[-1:]), np.ones(1))) :].sum(), 1)
    share = min(FAR_ROWS / beyond, 1.0)
    far = Chunk(*census.rows.fold(partial(_far_rows, start, cuts[-1], share), "Screening rows")[0].arrays())
    far = _by_columns(far)
    if share == 1 and len(far) and _varied(census.sample.X):
        # Where features vary, identical rows are one row repeated, and are no more evidence than one.
        first = np.unique(np.column_stack([far.X, far.y]), axis=0, return_index=True)[1]
        counts = counts - histogram(start.sizes(far), 1.0 - np.isin(np.arange(len(far)), first))
        if len(first) < len(far) and not fraction and not (cuts := find_cuts(counts, start.tied, fraction)):
            return keep_all(census)
        far = far[first][start.sizes(far[first], cuts[-1]) > cuts[-1]]
    bulk = _by_columns(census.sample[start.sizes(census.sample, cuts[-1]) <= cuts[-1]])
    evidence = Evidence(far, bulk, 1 / share, census.count / len(census.sample))

    def count_between(distances: Distances, limits: Array) -> Array:
        return census.rows.dense().fold(partial(_between, distances, limits), "Screening rows")[0]

    faults = find_faults(evidence, start, cuts, factors, bool(fraction), count_between)
    count, ids, shown = census.rows.fold(partial(_set_aside, faults, SHOWN_ROWS / beyond), "Setting rows aside")
    if not count:
        return keep_all(census)
    (aside,) = ids.arrays()
    sound = partial(_not_among, np.sort(aside))
    rows, sample = census.rows.where(sound), census.sample[sound(census.sample)]
    return Screened(rows, census.count - count, sample, aside, Chunk(*shown.arrays()), faults.codes)


def _varied(X: Array) -> bool:
    """Rows are told apart by one product, in single precision so that rounding does not part equal ones."""
    shifted, factors = X - medians(X), np.random.default_rng(0).standard_normal(X.shape[1])
    marks = shifted @ (factors / deviations(np.diag(gram(shifted, np.ones(len(X))))))
    return len(np.unique(marks.astype(np.float32))) > VARIED


def _by_columns(chunk: Chunk) -> Chunk:
    """The evidence is read a column at a time."""
    return replace(chunk, X=np.asfortranarray(chunk.X))


def _not_among(ordered: Array, chunk: Chunk) -> Array:
    first, last = ordered.searchsorted([chunk.ids.min(initial=ordered[-1]), chunk.ids.max(initial=0) + 1])
    return np.isin(chunk.ids, ordered[first:last], invert=True)


def _histogram(start: Start, chunk: Chunk) -> tuple[Any, ...]:
    return (histogram(start.sizes(chunk), chunk.counts),)


def _far_rows(start: Start, cut: float, share: float, chunk: Chunk) -> tuple[Any, ...]:
    far = chunk[start.sizes(chunk, cut) > cut]
    return (Picked(*far.single(far.drawn(share, 4)).columns()),)


def _between(distances: Distances, limits: Array, chunk: Chunk) -> tuple[Any, ...]:
    found = distances(chunk.X)
    return (chunk.counts @ ((limits / 2 <= found) & (found < limits)),)


def _set_aside(faults: Faults, share: float, chunk: Chunk) -> tuple[Any, ...]:
    aside = chunk[faults(chunk)]
    return int(aside.counts.sum()), Picked(aside.ids), Picked(*aside[lots(aside.ids, 0) < share].columns())
