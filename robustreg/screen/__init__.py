"""Sets aside rows that stand apart in a way that no heavy tail continuing the bulk explains."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.numerics import Array
from robustreg.core.rows import Chunk, Picked, Rows
from robustreg.core.rows.census import Census
from robustreg.core.rows.chunks import lots
from robustreg.screen.gaps import find_cut, histogram
from robustreg.screen.start import Start, high_breakdown_start

LEAST_ROWS = 12  # fewer rows have no bulk to stand apart from
SHOWN_ROWS = 300  # of those set aside, kept for the report


@dataclass(frozen=True)
class Screened:
    rows: Rows
    sample: Chunk
    set_aside: Array  # ids
    aside_sample: Chunk  # some of those rows


def keep_all(census: Census) -> Screened:
    return Screened(census.rows, census.sample, np.zeros(0, int), census.sample[:0])


def screen(census: Census, fraction: float) -> Screened:
    """With `fraction` above 0, the user vouches that so many rows may be arbitrary, and less evidence is needed."""
    if census.count < LEAST_ROWS:
        return keep_all(census)
    start = high_breakdown_start(census.sample)
    (counts,) = census.rows.fold(partial(_histogram, start), "Screening rows")
    cut = find_cut(counts, start.tied, fraction)
    if cut is None:
        return keep_all(census)
    keep = _Keep(start, cut, *_volatile_levels(census.sample, start.sizes(census.sample) > cut))
    share = SHOWN_ROWS / max(counts[np.argmax(histogram(np.array([cut]))) :].sum(), 1)
    ids, shown = census.rows.fold(partial(_set_aside, keep, share), "Setting rows aside")
    return Screened(
        census.rows.where(keep), census.sample[keep(census.sample)], ids.arrays()[0], Chunk(*shown.arrays())
    )


@dataclass(frozen=True)
class _Keep:
    start: Start
    cut: float
    columns: Array
    levels: Array

    def __call__(self, chunk: Chunk) -> Array:
        return (self.start.sizes(chunk, self.cut) <= self.cut) | (chunk.X[:, self.columns] == self.levels).any(1)


def _volatile_levels(sample: Chunk, far: Array) -> tuple[Array, Array]:
    """Indicator levels with most of their rows far out. Such a group has a spread of its own: it is population."""
    columns = np.flatnonzero(((sample.X == 0) | (sample.X == 1)).all(0))
    members = np.hstack([sample.X[:, columns] == 0, sample.X[:, columns] == 1])
    beyond, size = members[far].sum(0), members.sum(0)
    volatile = beyond - size / 2 > np.sqrt(size)
    return np.tile(columns, 2)[volatile], np.repeat([0, 1], len(columns))[volatile]


def _histogram(start: Start, chunk: Chunk) -> tuple[Any, ...]:
    return (histogram(start.sizes(chunk)),)


def _set_aside(keep: _Keep, share: float, chunk: Chunk) -> tuple[Any, ...]:
    aside = np.flatnonzero(~keep(chunk))
    return Picked(chunk.ids[aside]), Picked(*chunk[aside[lots(chunk.ids[aside], 0) < share]].columns())
