"""The one definition of a pass, which memory, spooled files and Dask all run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from robustreg.core.numerics import Array
from robustreg.core.sparse import Sparse, joined

CHUNK_CELLS = 640_000  # with fewer, threads spend their time handing over the interpreter's lock
BLOCK_CELLS = 100_000
LEAST_CHUNK_ROWS = 2_000  # wide chunks still need enough rows to pay for a d x d sum
SPARSE_ROWS_A_COLUMN = 200  # and sparse ones for a product of two such matrices


@dataclass(frozen=True)
class Chunk:
    X: Array
    y: Array
    w: Array
    ids: Array  # positions in the input, from 0
    keys: Array  # a column for each way in which rows depend on each other: a cluster's number, or a time
    counts: Array  # how many identical rows each one stands for

    @classmethod
    def of(
        cls,
        X: Array,
        y: Array,
        w: Array | None = None,
        counts: Array | None = None,
        keys: Array | None = None,
        first: int = 0,
    ) -> Chunk:
        n = len(y)
        w, counts = (np.ones(n) if each is None else each for each in (w, counts))
        return cls(X, y, w, np.arange(first, first + n), np.empty((n, 0)) if keys is None else keys, counts)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: Any) -> Chunk:
        return Chunk(*[column[which] for column in self.columns()])

    def columns(self) -> tuple[Array, ...]:
        return self.X, self.y, self.w, self.ids, self.keys, self.counts

    def drawn(self, chance: Array | float, seed: int) -> Array:
        """Positions of a sample that takes each of the rows stood for with this chance. A position may repeat."""
        if isinstance(chance, float) and chance == 1:
            return np.arange(len(self)).repeat(self.counts.astype(int))
        expected, drawn = self.counts * chance, lots(self.ids, seed)
        (taken,) = (expected > drawn).nonzero()
        return taken.repeat(np.ceil(expected[taken] - drawn[taken]).astype(int))

    def single(self, positions: Array) -> Chunk:
        """These rows, each standing for itself alone."""
        X, y, w, ids, keys = (_taken(column, positions) for column in self.columns()[:-1])
        return Chunk(X, y, w, ids, keys, np.ones(len(y)))

    def dense(self) -> Chunk:
        return Chunk(np.asarray(self.X, float), *self.columns()[1:])

    def pieces(self, dense: bool = False) -> Iterator[Chunk]:
        sparse = isinstance(self.X, Sparse) and not dense
        step = chunk_rows(self.X.shape[1], sparse)
        for start in range(0, max(len(self), 1), step):
            piece = self if len(self) <= step else self[start : start + step]
            yield piece if sparse else piece.dense()


class Picked:
    """Arrays of chosen rows. Adding two joins them, so picks merge as sums do."""

    def __init__(self, *arrays: Array) -> None:
        self.pieces = [arrays]

    def __add__(self, other: Picked) -> Picked:
        both = Picked()
        both.pieces = self.pieces + other.pieces
        return both

    def arrays(self) -> list[Array]:
        return [joined(column) if len(column) > 1 else column[0] for column in zip(*self.pieces)]


class Totals:
    """Rows of values, summed by key. Adding two joins them, so they merge as sums do."""

    def __init__(self, keys: Array, values: Array) -> None:
        distinct, places = np.unique(keys, return_inverse=True)
        self.picked = Picked(distinct, _summed(values, places, len(distinct)))

    def __add__(self, other: Totals) -> Totals:
        both = copy(self)
        both.picked = self.picked + other.picked
        sizes = [len(keys) for keys, _ in both.picked.pieces]
        return Totals(*both.picked.arrays()) if sum(sizes) > 3 * max(sizes) else both  # so memory follows the keys

    def arrays(self) -> list[Array]:
        """The keys in order, and the sum for each."""
        return (Totals(*self.picked.arrays()) if len(self.picked.pieces) > 1 else self).picked.arrays()


def _summed(values: Array, places: Array, count: int) -> Array:
    if isinstance(values, Sparse):
        return values.summed(places, count)
    if len(values) > values.shape[1]:
        return np.array([np.bincount(places, column) for column in values.T]).reshape(values.shape[1], count).T
    return (places == np.arange(count)[:, None]) @ values


type Task = Callable[[Chunk], tuple[Any, ...]]


class Rows(ABC):
    """Rows that can be read again and again, a chunk at a time. `size` bounds their number."""

    size: int
    width: int

    @abstractmethod
    def fold(self, task: Task, label: str) -> tuple[Any, ...]:
        """The sum of task(chunk) over all chunks, entry by entry. `label` names the pass in a progress bar."""

    def where(self, keep: Callable[[Chunk], Array]) -> Rows:
        return self.through(partial(_kept, keep))

    def through(self, change: Callable[[Chunk], Chunk], width: int | None = None) -> Rows:
        return _Changed(self, partial(_on_changed, change), width or self.width)

    def dense(self) -> Rows:
        """For work that needs every cell. Sparse rows then come a few at a time."""
        return _Changed(self, partial(fold_part, dense=True), self.width)


def chunk_rows(width: int, sparse: bool = False) -> int:
    return max(CHUNK_CELLS // (width + 4), LEAST_CHUNK_ROWS, sparse * SPARSE_ROWS_A_COLUMN * width)


def blocks(size: int, width: int) -> Iterator[slice]:
    """Runs of rows that stay in cache, for work with many steps and small sums."""
    step = max(BLOCK_CELLS // (width + 4), 1)
    return (slice(start, start + step) for start in range(0, size, step))


def merge(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(left, right))


def fold_part(task: Task, part: Chunk, dense: bool = False) -> tuple[Any, ...]:
    return reduce(merge, map(task, part.pieces(dense)))


def gather(rows: Rows) -> Chunk:
    """All the rows at once, for tables known to be small."""
    return Chunk(*rows.fold(_everything, "Collecting rows")[0].arrays())


def _everything(chunk: Chunk) -> tuple[Any, ...]:
    return (Picked(*chunk.single(chunk.drawn(1.0, 0)).columns()),)


def lots(ids: Array, seed: int) -> Array:
    """A uniform draw from [0, 1) for each id: the same however the rows are cut into chunks."""
    bits = ids.astype(np.uint64)
    bits += np.uint64((seed * 0x2545F4914F6CDD1D + 1) % 2**64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0xD6E8FEB86659FD93)
    return (bits >> np.uint64(11)).view(np.int64) * 2.0**-53


class _Changed(Rows):
    def __init__(self, rows: Rows, run: Callable[[Task, Chunk], tuple[Any, ...]], width: int) -> None:
        self.rows, self.run, self.size, self.width = rows, run, rows.size, width

    def fold(self, task: Task, label: str) -> tuple[Any, ...]:
        return self.rows.fold(partial(self.run, task), label)


def _on_changed(change: Callable[[Chunk], Chunk], task: Task, chunk: Chunk) -> tuple[Any, ...]:
    return task(change(chunk))


def _taken(column: Array, positions: Array) -> Array:
    """`take` is three times as fast as an index, but would first copy an array that is stored another way."""
    return (
        column.take(positions, 0) if isinstance(column, np.ndarray) and column.flags.c_contiguous else column[positions]
    )


def _kept(keep: Callable[[Chunk], Array], chunk: Chunk) -> Chunk:
    (kept,) = keep(chunk).nonzero()
    return chunk if len(kept) == len(chunk) else Chunk(*[_taken(column, kept) for column in chunk.columns()])
