"""Rows that stay on Dask workers. A lost worker's parts are rebuilt from their recipe."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import dask
import dask.array
import numpy as np

from robustreg.errors import InputError
from robustreg.numerics import Array
from robustreg.progress import tracked
from robustreg.rows.chunks import Chunk, Rows, Task, fold_part, merge

FAN_IN = 8

Sums = tuple[Any, ...] | None


class ClusterRows(Rows):
    """Each of `parts` is a delayed list of functions that load chunks."""

    def __init__(self, parts: Sequence[Any], size: int, width: int) -> None:
        self.parts, self.size, self.width = parts, size, width

    def fold(self, task: Task, label: str) -> tuple[Any, ...]:
        shared = opaque(task)
        sums = [dask.delayed(_fold)(shared, part) for part in self.parts]
        while len(sums) > 1:
            sums = [dask.delayed(_merge)(*sums[start : start + FAN_IN]) for start in range(0, len(sums), FAN_IN)]
        (total,) = (each.compute(optimize_graph=False) for each in tracked(sums, label))
        return total


def opaque(value: Any) -> Any:
    """A graph node that holds `value` as it is, without Dask looking inside it."""
    return dask.delayed(partial(_identity, value))()


def on_cluster(X: Any, y: Any, w: Any, groups: Any) -> ClusterRows:
    """Rows from Dask arrays or frames. The vectors may also be in memory."""
    X = _array(X)
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError("A Dask X must be a table of numbers. Encode its text columns first, or use the command line.")
    X = X.rechunk({1: -1})
    blocks = [X.to_delayed(optimize_graph=False).ravel()]
    for vector in (y, w, groups):
        array = None if vector is None else _array(vector).reshape(-1)
        if array is not None and len(array) != len(X):
            raise InputError(f"X has {len(X):,} rows, but y, the weights or the clusters have {len(array):,}.")
        blocks.append([None] * X.numblocks[0] if array is None else array.rechunk((X.chunks[0],)).to_delayed(False))
    starts = np.cumsum([0, *X.chunks[0]]).tolist()
    return ClusterRows([dask.delayed(_loaders)(*block) for block in zip(*blocks, starts)], *X.shape)


def _array(values: Any) -> Any:
    array = (
        values.astype(float).to_dask_array(lengths=True)
        if hasattr(values, "to_dask_array")
        else dask.array.asarray(values)
    )
    return array.compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _identity(value: Any) -> Any:
    return value


def _loaders(X: Array, y: Array, w: Array | None, groups: Array | None, first: int) -> list[Callable[[], Chunk]]:
    w, groups = None if w is None else w.astype(float), None if groups is None else groups.astype(int)
    return [partial(Chunk.of, X, y.astype(float), w, groups, first)]


def _fold(task: Task, loaders: list[Callable[[], Chunk]]) -> Sums:
    return _merge(*(fold_part(task, load()) for load in loaders))


def _merge(*sums: Sums) -> Sums:
    present = [each for each in sums if each is not None]
    return reduce(merge, present) if present else None
