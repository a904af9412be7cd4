"""Batches as numbers. Each batch numbers its own levels, so batches can be read apart and reconciled later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from robustreg.errors import InputError, listing
from robustreg.io import cells
from robustreg.io.spelling import MISSING, TRUTH, is_number, level_key, tidy
from robustreg.io.tables import Batch
from robustreg.numerics import Array
from robustreg.rows import Chunk
from robustreg.schema import MOST_LEVELS, Column


@dataclass(frozen=True)
class Layout:
    """The columns to read, and what each is for."""

    features: tuple[str, ...]
    text: frozenset[str]  # the features that hold levels
    target: str | None = None
    weights: str | None = None
    cluster: str | None = None
    na: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.features, *filter(None, [self.target, self.weights, self.cluster])]))

    @property
    def labels(self) -> list[str]:
        return [
            name for name in self.names if name in self.text or (name == self.cluster and name not in self.features)
        ]


@dataclass(frozen=True)
class Tally:
    """All that must be known of a batch to reconcile it with the others."""

    size: int
    spellings: dict[int, list[str]]  # by position among the values; the clusters' are at -1
    used: dict[int, Array]  # the spellings that complete rows have
    targets: tuple[float, float, int]  # their sum, the sum of their sizes, and how many are not 0
    last_target: float


def code(batch: Batch, layout: Layout) -> tuple[Array, Tally]:
    """A row of values for each row: the features, then the target, the weight and the cluster, where there are any."""
    batch = cells.truth_values(batch, layout.target) if layout.target else batch
    names = [*layout.features, *filter(None, [layout.target, layout.weights])]
    values, spellings = np.empty((len(names) + bool(layout.cluster), len(batch.frame))), {}
    for j, name in enumerate(names):
        if j < len(layout.features) and name in layout.text:
            values[j], spellings[j] = cells.levels(batch, name, layout.na)
        else:
            values[j] = cells.numbers(batch, name, layout.na)
    if layout.cluster:
        values[-1], spellings[-1] = cells.levels(batch, layout.cluster, layout.na)
        for row in np.flatnonzero(np.isnan(values[-1]))[:1]:
            raise InputError(f"{batch.locate(int(row))}: the cluster {layout.cluster} is blank. Give each row a group.")
    complete = ~np.isnan(values).any(0) if spellings else slice(None)
    used = {j: np.unique(values[j, complete]).astype(int) for j in spellings}
    y = np.nan_to_num(values[len(layout.features)]) if layout.target else np.zeros(1)
    return values.T, Tally(
        len(batch.frame), spellings, used, (y.sum(), np.abs(y).sum(), int(np.count_nonzero(y))), y[-1]
    )


def check_levels(name: str, count: int) -> None:
    if count > MOST_LEVELS:
        raise InputError(
            f"Column {name} has over {MOST_LEVELS:,} levels, which is the limit. Merge its rare levels, or leave it "
            f"out with --drop {name}."
        )


def reconcile(
    layout: Layout, tallies: Sequence[Tally], known: Mapping[str, Sequence[str]], references: Mapping[str, str] | None
) -> list[Column]:
    """The features' columns. `known` adds levels that the rows may lack. With no `references`, every level is kept."""
    columns = []
    for j, name in enumerate(layout.features):
        if name not in layout.text:
            columns.append(Column(name))
            continue
        seen = _levels([tally.spellings[j][k] for tally in tallies for k in tally.used[j]])
        levels = _levels([*known.get(name, ()), *seen.values()])
        check_levels(name, len(levels))
        wanted = None if references is None else references.get(name, next(iter(seen), None))
        if wanted is not None and level_key(tidy(wanted)) not in levels:
            raise InputError(f"--reference {name}={wanted} names no level. Choose from {listing(levels.values())}.")
        columns.append(Column(name, tuple(levels.values()), wanted and levels[level_key(tidy(wanted))]))
    return columns


def lookups(columns: Sequence[Column], tally: Tally) -> dict[int, Array]:
    """For each text column, the position among its levels of each of the batch's spellings; -1 for none."""
    found = {}
    for j, column in enumerate(columns):
        if column.levels is not None:
            places = {level_key(level): k for k, level in enumerate(column.levels)}
            found[j] = np.array([*(places.get(level_key(spelling), -1) for spelling in tally.spellings[j]), -1])
    return found


def features(values: Array, columns: Sequence[Column], places: Mapping[int, Array]) -> Array:
    """Numbers and indicators. A blank or unknown level gives NaN."""
    if not places:
        return values[:, : len(columns)]
    blocks = []
    for j, column in enumerate(columns):
        if column.levels is None:
            blocks.append(values[:, j, None])
            continue
        level = places[j][np.nan_to_num(values[:, j], nan=-1).astype(int), None]
        kept = np.flatnonzero([each != column.reference for each in column.levels])
        blocks.append(np.where(level < 0, np.nan, level == kept))
    return np.hstack(blocks)


def chunk_of(
    values: Array, layout: Layout, columns: Sequence[Column], places: Mapping[int, Array], first: int
) -> Chunk:
    d = len(columns)
    y = values[:, d] if layout.target else np.zeros(len(values))
    w = values[:, d + bool(layout.target)] if layout.weights else None
    groups = places[-1][values[:, -1].astype(int)] if layout.cluster else None
    return Chunk.of(features(values, columns, {j: p for j, p in places.items() if j >= 0}), y, w, groups, first)


def _levels(spellings: Sequence[str]) -> dict[str, str]:
    """Levels by key, sorted. Among codes or truth values, NA is a gap; among words it may be Namibia."""
    levels = {level_key(spelling): spelling for spelling in reversed(spellings)}
    proper = [key for key in levels if key.lower() not in MISSING - {"none"}]
    if proper and all(key in TRUTH for key in proper):
        return {key: levels[key] for key in sorted(proper)}
    if proper and all(map(is_number, proper)):
        return {key: key for key in sorted(proper, key=lambda key: (len(key.split(".")[0]), key))}
    return dict(sorted(levels.items()))
