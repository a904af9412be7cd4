"""A frame's columns as batches, so that they are coded just as a file's are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals as nw
import polars as pl

from robustreg.core.rows.spool import Spool
from robustreg.design.dataset import Dataset
from robustreg.io.arrays import as_vector, is_lazy
from robustreg.io.assembly import Held, assemble, spooled, survey_table
from robustreg.io.choice import ColumnChoice
from robustreg.io.tables import Batch

TARGET, WEIGHTS, CLUSTER = "(y)", "(sample_weight)", "(cluster)"  # the vectors, as columns beside X's


def frame_dataset(X: Any, names: Sequence[str], y: Any, weights: Any, cluster: Any, choice: ColumnChoice) -> Dataset:
    given = {TARGET: y, WEIGHTS: weights, CLUSTER: cluster}
    vectors = {name: vector for name, vector in given.items() if vector is not None}
    choice = replace(
        choice,
        target=TARGET,
        weights=WEIGHTS if WEIGHTS in vectors else None,
        cluster=CLUSTER if CLUSTER in vectors else None,
    )
    if not is_lazy(X):
        table = _Parts([*names, *vectors], [(X, vectors)], names)
        layout, notices, batches = survey_table(table, choice)
        return assemble(Held.here(spooled(batches, layout, Spool())), layout, choice, notices)
    from robustreg.io.workers import held_by_workers

    own, parts = _partitions(X, names, vectors)
    layout, notices, _ = survey_table(_Parts([*names, *vectors], (part.compute() for part in parts), own), choice)
    return assemble(held_by_workers(parts, partial(_batches, own, layout.names), layout), layout, choice, notices)


def batch_of(X: Any, names: Sequence[str], wanted: Sequence[str], vectors: dict[str, Any] | None = None) -> Batch:
    """The `wanted` columns of a frame whose columns have these `names`, or of the vectors beside it."""
    frame = nw.from_native(X, eager_only=True)
    columns = {name: _to_polars(cells) for name, cells in zip(names, frame.iter_columns()) if name in wanted}
    for name, vector in (vectors or {}).items():
        columns[name] = pl.Series(as_vector(vector, len(frame), name.strip("()"), str if name == CLUSTER else float))
    return Batch(pl.DataFrame(columns), _locate)


@dataclass
class _Parts:
    """A table whose parts are each a frame and the vectors that go beside it."""

    names: list[str]
    parts: Iterable[tuple[Any, dict[str, Any]]]
    own: Sequence[str]  # the frames' columns

    def batches(self, columns: Sequence[str], verbatim: Sequence[str], keep_empty: bool = False) -> Iterator[Batch]:
        return (batch for part in self.parts for batch in _batches(self.own, columns, part))


def _batches(names: Sequence[str], wanted: Sequence[str], part: tuple[Any, dict[str, Any]]) -> list[Batch]:
    X, vectors = part
    return [batch_of(X, names, wanted, vectors)] if len(X) else []


def _partitions(X: Any, names: Sequence[str], vectors: dict[str, Any]) -> tuple[list[str], list[Any]]:
    """Dask's series join the frame before it is computed, so each row keeps its own. Other vectors go by position."""
    import dask

    from robustreg.core.rows.distributed import cut_like

    series = {name: vector for name, vector in vectors.items() if hasattr(vector, "divisions")}
    others = {name: vector for name, vector in vectors.items() if name not in series}
    frames = X.assign(**series).to_delayed()
    lengths = dask.compute(*map(dask.delayed(len), frames)) if others else ()
    pieces = {name: cut_like(vector, lengths) for name, vector in others.items()}
    parts = [dask.delayed((frame, {name: own[k] for name, own in pieces.items()})) for k, frame in enumerate(frames)]
    return [*names, *series], parts


def _to_polars(cells: Any) -> pl.Series:
    """Without pyarrow, which is optional."""
    if cells.implementation.is_polars():
        return cells.to_native()
    if cells.dtype.is_numeric():
        return pl.Series(cells.cast(nw.Float64).to_numpy())
    words = cells.cast(nw.String).to_numpy().astype(object)
    words[cells.is_null().to_numpy()] = None
    text = pl.Series(words.tolist(), dtype=pl.String)
    return text.cast(pl.Categorical) if cells.dtype in (nw.Categorical, nw.Enum, nw.Boolean) else text


def _locate(row: int) -> str:
    return f"X, position {row}"
