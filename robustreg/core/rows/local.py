"""Rows on this machine, read by a few threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial, reduce
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from robustreg.core.numerics import Array
from robustreg.core.progress import tracked
from robustreg.core.rows.chunks import Chunk, Rows, Task, chunk_rows, fold_part, merge
from robustreg.core.sparse import Sparse, is_thin

MOST_THREADS = 8  # passes are bound by memory long before this
NARROW = 100  # up to this many columns, threads over chunks beat threads inside each matrix product


class LocalRows(Rows):
    """Each of `parts` loads some of the rows. Sums are merged in order, so threads do not change the result."""

    def __init__(self, parts: Sequence[Callable[[], Chunk]], size: int, width: int) -> None:
        self.parts, self.size, self.width = parts, size, width

    def fold(self, task: Task, label: str) -> tuple[Any, ...]:
        def run(load: Callable[[], Chunk]) -> tuple[Any, ...]:
            return fold_part(task, load())

        if len(self.parts) == 1 or self.width > NARROW:
            return reduce(merge, tracked(map(run, self.parts), label, len(self.parts)))
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
        try:
            return reduce(merge, tracked(pool.map(run, self.parts), label, len(self.parts)))
        finally:
            pool.shutdown(cancel_futures=True)


def in_memory(
    X: Array, y: Array, w: Array | None = None, counts: Array | None = None, keys: Array | None = None
) -> Rows:
    step = chunk_rows(X.shape[1], isinstance(X, Sparse))
    parts = [partial(_part, (X, y, w, counts, keys), start, step) for start in range(0, max(len(y), 1), step)]
    rows = LocalRows(parts, *X.shape)
    return rows.dense() if isinstance(X, Sparse) and not is_thin(rows.width, X.entries.nnz / max(len(X), 1)) else rows


def of_chunk(chunk: Chunk, width: int) -> LocalRows:
    width = max(width, chunk.X.shape[1])
    step = chunk_rows(width)
    parts = [partial(chunk.__getitem__, slice(start, start + step)) for start in range(0, max(len(chunk), 1), step)]
    return LocalRows(parts, len(chunk), width)


@contextmanager
def threads_for(width: int) -> Iterator[None]:
    """Keeps the linear algebra of a narrow table on one thread, since its passes bring their own."""
    _keep_freed_memory()
    with _controller().limit(limits=1 if width <= NARROW else None, user_api="blas"):
        yield


@cache
def _keep_freed_memory() -> None:
    """glibc returns a freed block to the system, unless it has seen a larger one of up to 32 MB. After this one, which
    is never touched, a chunk's memory serves the next with no page faults.
    """
    np.empty(31 * 2**20, np.uint8)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def _part(columns: tuple[Any, ...], start: int, step: int) -> Chunk:
    pieces: list[Any] = [each if each is None else each[start : start + step] for each in columns]
    X, y, w, counts, keys = pieces
    return Chunk.of(X, y, w, counts, keys, start)
