"""Coded batches, kept here or on workers, and the rows that a specification makes of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import polars as pl

from robustreg.core.errors import Notice
from robustreg.core.numerics import Array
from robustreg.core.progress import tracked
from robustreg.core.rows import Chunk, LocalRows, Rows
from robustreg.core.rows.chunks import chunk_rows
from robustreg.core.rows.spool import Spool
from robustreg.design.spec import ModelSpec, as_indexes
from robustreg.io.coding import Tally, check_levels, code
from robustreg.io.layout import Layout
from robustreg.io.tables import Batch

CACHED_CELLS = 10_000_000  # up to so many, features are built once for all passes and targets

type Reader = Callable[[slice], Array]
type Coded = tuple[list[Reader], Tally]  # the readers are of the shared columns, and then of each target
type Numbers = Sequence[Sequence[Array]]  # for each way and each batch, the number of each of its groups
type Cache = dict[int, tuple[ModelSpec, Array]]  # by first row


@dataclass(frozen=True)
class Placement:
    """How to turn one batch's values into chunks."""

    layout: Layout
    spec: ModelSpec
    positions: dict[int, Array]
    groups: list[Array]
    target: int
    first: int
    size: int

    def loaders(self, readers: list[Reader], cache: Cache | None = None) -> list[Callable[[], Chunk]]:
        step = chunk_rows(len(self.spec.names), self.spec.is_sparse)
        return [partial(self._load, readers, cache, slice(start, start + step)) for start in range(0, self.size, step)]

    def _load(self, readers: list[Reader], cache: Cache | None, rows: slice) -> Chunk:
        values, roles, first = readers[0](rows), self.layout.roles, self.first + rows.start
        y = readers[1 + self.target](rows)[:, 0] if self.layout.targets else np.zeros(len(values))
        others = iter(values.T[len(self.spec.columns) :])
        w, counts = (next(others) if name else None for name in (roles.weights, roles.frequency))
        keys = [next(others)] if roles.time else []
        keys += [numbers[as_indexes(codes)] for numbers, codes in zip(self.groups, others)]
        cache = {} if cache is None else cache
        if first not in cache or cache[first][0] is not self.spec:
            cache[first] = self.spec, self.spec.features(values, self.positions)
        return Chunk.of(cache[first][1], y, w, counts, np.array(keys).reshape(-1, len(values)).T, first)


@dataclass(frozen=True)
class Held:
    layout: Layout
    tallies: list[Tally]
    make_rows: Callable[[list[Placement], int, int], Rows]  # from their placements, and the size and width in all
    notices: list[Notice] = field(default_factory=list)

    @classmethod
    def here(cls, layout: Layout, batches: Sequence[Coded]) -> Held:
        shared: Cache = {}

        def make_rows(placements: list[Placement], size: int, width: int) -> Rows:
            spec = placements[0].spec
            cells = size * ((2 * spec.entries_a_row if spec.is_sparse else width) + len(layout.coded))
            cache = shared if cells <= CACHED_CELLS else None
            loaders = [load for each, (readers, _) in zip(placements, batches) for load in each.loaders(readers, cache)]
            return LocalRows(loaders, size, width)

        return cls(layout, [tally for _, tally in batches], make_rows)

    def keys(self, way: int) -> list[pl.Series]:
        return [tally.keys[way] for tally in self.tallies]

    def rows(
        self, spec: ModelSpec, positions: Callable[[Tally], dict[int, Array]], numbers: Numbers, target: int
    ) -> Rows:
        placements, size = [], 0
        for tally, *groups in zip(self.tallies, *numbers):
            placements.append(Placement(self.layout, spec, positions(tally), groups, target, size, tally.size))
            size += tally.size
        return self.make_rows(placements, size, len(spec.names))


def coded(batches: Iterable[Batch], layout: Layout, spool: Spool | None) -> list[Coded]:
    """Each target is kept apart, so that a pass reads only its own. With no spool, all stays in memory."""
    held, shared = [], len(layout.coded) - len(layout.targets)
    for batch in tracked(batches, "Reading"):
        values, tally = code(batch, layout)
        for target in tally.targets[: layout.is_new]:
            for j, used in target.used.items():
                check_levels(layout.features[j], len(used))
        pieces = np.split(values, range(shared, len(layout.coded)), axis=1)
        held.append(([spool.put(each) if spool else each.__getitem__ for each in pieces], tally))
    return held
