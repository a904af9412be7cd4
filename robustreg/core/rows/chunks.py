"""The one definition of a pass, which memory, spooled files and Dask all run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from robustreg.core.numerics import Array

CHUNK_CELLS = 160_000  # a chunk and its copies stay in cache
LEAST_CHUNK_ROWS = 2_000  # wide chunks still need enough rows to pay for a d x d sum


@dataclass(frozen=True)
class Chunk:
    X: Array
    y: Array
    w: Array
    ids: Array  # positions in the input, from 0
    clusters: Array  # a whole number for each row's cluster

    @classmethod
    def of(cls, X: Array, y: Array, w: Array | None = None, clusters: Array | None = None, first: int = 0) -> "Chunk":
        ids = np.arange(first, first + len(y))
        return cls(X, y, np.ones(len(y)) if w is None else w, ids, ids if clusters is None else clusters)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: Any) -> "Chunk":
        return Chunk(self.X[which], self.y[which], self.w[which], self.ids[which], self.clusters[which])

    def columns(self) -> tuple[Array, ...]:
        return self.X, self.y, self.w, self.ids, self.clusters

    def pieces(self) -> Iterator["Chunk"]:
        step = chunk_rows(self.X.shape[1])
        for start in range(0, max(len(self), 1), step):
            piece = self[start : start + step]
            yield Chunk(piece.X.astype(float, copy=False), *piece.columns()[1:])


class Picked:
    """Arrays of chosen rows. Adding two joins them, so picks merge as sums do."""

    def __init__(self, *arrays: Array) -> None:
        self.pieces = [arrays]

    def __add__(self, other: "Picked") -> "Picked":
        both = Picked()
        both.pieces = self.pieces + other.pieces
        return both

    def arrays(self) -> list[Array]:
        return [np.concatenate(column) if len(column) > 1 else column[0] for column in zip(*self.pieces)]


Task = Callable[[Chunk], tuple[Any, ...]]


class Rows(ABC):
    """Rows that can be read again and again, a chunk at a time. `size` bounds their number."""

    size: int
    width: int

    @abstractmethod
    def fold(self, task: Task, label: str) -> tuple[Any, ...]:
        """The sum of task(chunk) over all chunks, entry by entry. `label` names the pass in a progress bar."""

    def where(self, keep: Callable[[Chunk], Array]) -> "Rows":
        return _Filtered(self, keep)


def chunk_rows(width: int) -> int:
    return max(CHUNK_CELLS // (width + 4), LEAST_CHUNK_ROWS)


def merge(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(left, right))


def fold_part(task: Task, part: Chunk) -> tuple[Any, ...]:
    return reduce(merge, map(task, part.pieces()))


def gather(rows: Rows) -> Chunk:
    """All the rows at once, for tables known to be small."""
    return Chunk(*rows.fold(_everything, "Collecting rows")[0].arrays())


def _everything(chunk: Chunk) -> tuple[Any, ...]:
    return (Picked(*chunk.columns()),)


def lots(ids: Array, seed: int) -> Array:
    """A uniform draw from [0, 1) for each id: the same however the rows are cut into chunks."""
    bits = (ids.astype(np.uint64) + np.uint64((seed * 0x2545F4914F6CDD1D + 1) % 2**64)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0xD6E8FEB86659FD93)
    return (bits >> np.uint64(11)).view(np.int64) * 2.0**-53


class _Filtered(Rows):
    def __init__(self, rows: Rows, keep: Callable[[Chunk], Array]) -> None:
        self.rows, self.keep, self.size, self.width = rows, keep, rows.size, rows.width

    def fold(self, task: Task, label: str) -> tuple[Any, ...]:
        return self.rows.fold(partial(_on_kept, task, self.keep), label)


def _on_kept(task: Task, keep: Callable[[Chunk], Array], chunk: Chunk) -> tuple[Any, ...]:
    kept = keep(chunk)
    return task(chunk if kept.all() else chunk[kept])
