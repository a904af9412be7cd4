"""The first pass: which rows are usable, and a uniform sample of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.errors import LARGEST, InputError, Notice, keyword
from robustreg.core.numerics import Array
from robustreg.core.rows.chunks import Chunk, Picked, Rows, fold_part
from robustreg.core.rows.local import of_chunk
from robustreg.core.text import listing

ALL_ROWS = 5_000  # up to this many rows, nothing is sampled
SAMPLE_ROWS = 1_500
SAMPLE_ROWS_A_COLUMN = 6
MOST_COPIES = 1e12  # of one row: totals must stay exact
LISTED_ROWS = 8
DIFFERENT_TARGET = 3.0  # standard errors between the mean targets of dropped and kept rows


@dataclass(frozen=True)
class Census:
    rows: Rows  # those that are complete and have weight
    count: int  # of the rows that they stand for
    sample: Chunk
    notices: list[Notice]

    def dense(self) -> Census:
        return Census(self.rows.dense(), self.count, self.sample.dense(), self.notices)


def take_census(rows: Rows, sources: Sequence[str], missing: str | None, seed: int, counted: bool = False) -> Census:
    """`sources` names the input column behind each feature, then the target, the weights, the counts and the keys.

    If rows are `counted`, one may stand for very many, so no sample is drawn before their total is known.
    """
    wanted = _wanted(rows.width)
    (usable, count), gaps, dropped, wild, targets, picked = _count(
        rows, wanted, math.inf if counted else rows.size, seed
    )
    _refuse_wild(wild, sources, rows.width)
    notices = _about_gaps(gaps, dropped, targets, sources, rows.size, missing) if gaps.any() else []
    if counted or count < rows.size / 2 or count <= ALL_ROWS < rows.size:
        picked = _count(rows, wanted, count, seed)[-1]
    return Census(rows if usable == rows.size else rows.where(_usable), int(count), Chunk(*picked.arrays()), notices)


def census_of(chunk: Chunk, seed: int, width: int = 0) -> Census:
    """Of rows in memory that are known to be usable. They may be meant to gain features, up to a `width`."""
    rows, count = of_chunk(chunk, width), int(chunk.counts.sum())
    return Census(rows, count, chunk.single(chunk.drawn(_share(_wanted(rows.width), count), seed)), [])


def refuse_wild(rows: Rows, sources: Sequence[str]) -> None:
    """Only the check of the values, for rows that may have gaps."""
    _refuse_wild(_count(rows, 0, math.inf, 0)[3], sources, rows.width)


def _wanted(width: int) -> int:
    return max(SAMPLE_ROWS, SAMPLE_ROWS_A_COLUMN * width)


def _share(wanted: int, among: float) -> float:
    return 1.0 if among <= ALL_ROWS else min(wanted / among, 1.0)


def _count(rows: Rows, wanted: int, among: float, seed: int) -> tuple[Any, ...]:
    return rows.fold(partial(_tally, _share(wanted, among), seed), "Counting rows")


def _usable(chunk: Chunk) -> Array:
    return ~np.isnan(chunk.X @ np.ones(chunk.X.shape[1]) + chunk.y + chunk.keys.sum(1)) & (chunk.w * chunk.counts > 0)


def _tally(share: float, seed: int, chunk: Chunk) -> tuple[Any, ...]:
    with np.errstate(all="ignore"):
        # One product finds any gap or wild value. Its uneven factors keep two from cancelling.
        mixed = chunk.X @ np.log(np.arange(chunk.X.shape[1]) + 3.0) + chunk.y + 1.01 * chunk.w
        mixed += sum(0 * key for key in chunk.keys.T)
        sound = (np.abs(mixed) <= LARGEST) & (chunk.w > 0) & _countable(chunk.counts)
    (suspects,) = (~sound).nonzero()
    gaps, lost, wild = np.zeros(chunk.X.shape[1] + 3 + chunk.keys.shape[1], int), suspects, np.zeros((0, 2), int)
    if len(suspects):
        gaps, found = fold_part(_examined, chunk[suspects], dense=True)
        sound[suspects], gapped, faults = found.arrays()
        lost, wild = suspects[gapped], np.array([chunk.ids[suspects], faults]).T[faults >= 0][:1]
    first_lost, lost_targets = Picked(chunk.ids[lost[:LISTED_ROWS]]), chunk.y[lost]
    chunk = chunk[sound] if len(suspects) else chunk
    targets = np.array([[len(y), y.sum(), y @ y] for y in (chunk.y, lost_targets[~np.isnan(lost_targets)])])
    picked = chunk.single(chunk.drawn(share, seed))
    sizes = np.array([len(chunk), chunk.counts.sum()])
    return sizes, np.append(gaps, len(lost)), first_lost, Picked(wild), targets, Picked(*picked.columns())


def _countable(counts: Array) -> Array:
    return (counts == np.floor(counts)) & (counts > 0) & (counts <= MOST_COPIES)


def _examined(chunk: Chunk) -> tuple[Any, ...]:
    """The gaps in each column; and for each row, whether it is usable, whether it is lost to a gap, and the column of
    its first wild value, or -1.
    """
    cells = np.concatenate([chunk.X, np.array([chunk.y, chunk.w, chunk.counts]).T, chunk.keys], axis=1)
    bad, empty = np.abs(cells) > LARGEST, np.isnan(cells)
    bad[:, chunk.X.shape[1] + 1] |= chunk.w < 0
    bad[:, chunk.X.shape[1] + 2] |= (np.abs(chunk.counts) > 0) & ~_countable(chunk.counts)
    wild, gapped = bad.any(1), empty.any(1)
    usable = ~(wild | gapped) & (chunk.w > 0) & (chunk.counts > 0)
    return empty.sum(0), Picked(usable, gapped & ~wild, np.where(wild, bad.argmax(1), -1))


def _refuse_wild(wild: Picked, sources: Sequence[str], width: int) -> None:
    faults = {width + 1: "negative or infinite", width + 2: f"not a whole number from 0 to {MOST_COPIES:g}"}
    for row, column in wild.arrays()[0][:1]:
        fault = faults.get(column, f"infinite or beyond {LARGEST:g}")
        raise InputError(f"Row {row + 1:,}, column {sources[column]}: the value is {fault}. Correct it or blank it.")


def _about_gaps(
    gaps: Array, dropped: Picked, targets: Array, sources: Sequence[str], size: int, missing: str | None
) -> list[Notice]:
    count = int(gaps[-1])
    columns = listing(f"{name} ({n:,})" for name, n in dict(zip(sources, gaps)).items() if n)
    where = (
        f"{count:,} of {size:,} rows have a missing cell, in {columns}: row {listing(dropped.arrays()[0] + 1, count)}"
    )
    if missing == "error":
        raise InputError(f"{where}. Fill them in, or pass {keyword('missing', 'drop')}.")
    if missing is None and count > size / 2:
        raise InputError(
            f"{where}. Leave out the emptiest columns with {keyword('drop')}, or pass {keyword('missing', 'drop')}."
        )
    notices = [Notice("rows-dropped", f"{where}. They were dropped.")]
    if targets[:, 0].min() >= 2:
        n, means = targets[:, 0], targets[:, 1] / targets[:, 0]
        variance = targets[:, 2].sum() / n.sum() - (targets[:, 1].sum() / n.sum()) ** 2
        if variance > 0 and abs(means[1] - means[0]) > DIFFERENT_TARGET * math.sqrt(variance * (1 / n).sum()):
            message = (
                f"The dropped rows have a mean target of {means[1]:.4g}, against {means[0]:.4g} in the rest, "
                f"so the fit may not hold for them. Fill in the gaps, or {keyword('drop')} the columns that have them."
            )
            notices.append(Notice("dropped-rows-differ", message))
    return notices
