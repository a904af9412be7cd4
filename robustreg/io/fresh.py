"""New rows, read as those of a fit were."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array
from robustreg.core.rows.chunks import chunk_rows
from robustreg.core.sparse import joined
from robustreg.core.text import listing
from robustreg.design.dataset import Observed
from robustreg.design.spec import Column, ModelSpec, as_indexes
from robustreg.io.arrays import as_table, is_lazy
from robustreg.io.frames import array_rows, as_frame, column_names, holds_numbers, paired
from robustreg.io.layout import Layout
from robustreg.io.vectors import Vectors, check_pairing

if TYPE_CHECKING:
    from robustreg.io.coding import Tally
    from robustreg.io.held import Held


@dataclass(frozen=True)
class Reading:
    """Its *tables* hold each row's features, and then the position among the `labels` of each absorbed group."""

    spec: ModelSpec
    labels: Sequence[list[str]]

    def mapped(self, function: Callable[[Array], Array], width: int, X: Any, absorb: Any = None) -> Array:
        """`function` of X's table, a block of rows at a time. It returns `width` columns. Dask's input stays lazy."""
        X, frame = as_frame(X)
        if frame is None:
            return self._mapped_array(
                function, width, X if is_lazy(X) else as_table(X), Vectors.of(None, absorb=absorb)
            )
        if is_lazy(X):
            import dask
            import dask.array

            if absorb is not None and not Vectors.of(None, absorb=absorb).name_columns:
                raise InputError(f"With a Dask frame, {keyword('absorb')} must name its columns.")
            self._names(frame, self._layout(Vectors.of(None, absorb=absorb)), {})
            task = dask.delayed(partial(self.mapped, function, width, absorb=absorb))
            return dask.array.concatenate(
                [dask.array.from_delayed(task(p), (np.nan, width), float) for p in X.to_delayed()]
            )
        vectors = Vectors.of(None, absorb=absorb)
        check_pairing({"X": X, **vectors.values})
        layout = self._layout(vectors)
        names = self._names(frame, layout, vectors.values)
        if not (layout.text or layout.derived or layout.roles.names):
            frame = frame[:, [names.index(name) for name in layout.names]] if names != layout.names else frame
            if holds_numbers(frame):
                return function(self.spec.features(as_table(frame.to_native()), {}))
            names = layout.names
        from robustreg.io.coding import code
        from robustreg.io.typed import batch_of

        values, tally = code(batch_of(frame.to_native(), names, layout.names, vectors.values), layout)
        return np.vstack([function(block) for block in self.tables(values, tally)])

    def tables(self, values: Array, tally: Tally) -> Iterator[Array]:
        """From a coded batch, a few rows at a time, since indicators can take far more room than their codes."""
        positions, groups = self.spec.positions(tally.spellings), self.groups(values, tally)
        step = chunk_rows(len(self.spec.names), self.spec.is_sparse)
        for rows in (slice(start, start + step) for start in range(0, max(len(values), 1), step)):
            features = self.spec.features(values[rows], positions)
            yield joined([features, groups[rows]], 1) if self.labels else features

    def groups(self, values: Array, tally: Tally) -> Array:
        ways = zip(tally.keys, values.T[len(self.spec.columns) :])
        found = [self._numbers(k, [keys])[0][as_indexes(codes)] for k, (keys, codes) in enumerate(ways)]
        return np.array(found).reshape(len(found), len(values)).T

    def observed(self, X: Any, y: Any, weights: Any, by: Any, absorb: Any) -> Observed:
        """Rows from Python, with their targets."""
        from robustreg.io.typed import held_frame, labelled

        X, frame = as_frame(X)
        vectors = paired(X, frame, Vectors.of(y, weights, cluster=None if by is None else [by], absorb=absorb))
        if len(vectors.targets) > 1:
            raise InputError("A model has one target, so y must be one vector or one name.")
        if frame is not None:
            layout = self._layout(vectors, list(map(Column, vectors.targets)) or [self.spec.target_column])
            return self.of_held(held_frame(X, self._names(frame, layout, vectors.values), vectors, layout), 0)
        if y is None or vectors.name_columns:
            raise InputError("X is an array, so give y and the others as vectors.")
        X = X if is_lazy(X) else as_table(X)
        keys = self._beside(X, vectors)
        groups = [labelled(vectors.values[name], name, len(X)) for name in vectors.roles.clusters]
        (rows,) = array_rows(X, vectors, [*(numbers for numbers, _ in groups), *keys])
        return Observed(
            rows, self.spec.target, self._sources(vectors.roles.weights), *(own.to_list() for _, own in groups)
        )

    def of_held(self, held: Held, target: int) -> Observed:
        """The held rows' clusters, if they have any, are the groups to score by."""
        from robustreg.io.groups import numbered

        by = [numbered(held.keys(0), True)] if held.layout.roles.clusters else []
        known = [self._numbers(k, held.keys(len(by) + k)) for k in range(len(self.labels))]
        numbers = [*(own for _, own in by), *known]
        rows = held.rows(self.spec, lambda tally: self.spec.positions(tally.spellings), numbers, target)
        sources = self._sources(held.layout.roles.weights)
        return Observed(rows, self.spec.target, sources, *(labels.to_list() for labels, _ in by))

    def _sources(self, weights: str | None) -> list[str]:
        return [*self.spec.sources, self.spec.target, weights or ""]

    def _mapped_array(self, function: Callable[[Array], Array], width: int, X: Any, vectors: Vectors) -> Array:
        if self.labels and is_lazy(X):
            X = X.compute_chunk_sizes()
        if groups := self._beside(X, vectors):
            X = joined([X, np.array(groups).T], 1)
        if not is_lazy(X):
            return function(X)
        return X.rechunk({1: -1}).map_blocks(function, chunks=(X.chunks[0], (width,)), dtype=float)

    def _beside(self, X: Any, vectors: Vectors) -> list[Array]:
        """The positions of an array's groups."""
        if not self.spec.is_plain:
            raise InputError("The model's formula computes its terms from named columns. Give X as a frame.")
        _check_width(X.shape[1], len(self.spec.names))
        ways = self._layout(vectors).roles.absorbed
        if not ways:
            return []
        if not set(ways) <= set(vectors.values):
            raise InputError(
                f"The model has absorbed effects. Give the rows' groups as vectors, with {keyword('absorb')}."
            )
        from robustreg.io.typed import labelled

        return [labelled(vectors.values[name], name, len(X), own)[0] for name, own in zip(ways, self._series)]

    def _layout(self, vectors: Vectors, targets: Sequence[Column] = ()) -> Layout:
        if vectors.roles.absorbed and len(vectors.roles.absorbed) != len(self.labels):
            raise InputError(
                f"{keyword('absorb')} has {len(vectors.roles.absorbed)} ways, and the model {len(self.labels)}."
            )
        return Layout.under(self.spec, (), targets, vectors.roles)

    def _names(self, frame: Any, layout: Layout, beside: dict[str, Any]) -> list[str]:
        """The frame's columns, under the model's names."""
        names = column_names(frame)
        if not self.spec.named:
            _check_width(len(names), len(self.spec.columns))
            names = list(layout.features)
        if lacking := set(layout.names) - {*names, *beside}:
            hint = f" Or give the groups with {keyword('absorb')}." if lacking & set(self.spec.ways) else ""
            raise InputError(f"X lacks the column {listing(sorted(lacking))}. It has {listing(names, most=20)}.{hint}")
        return names

    def _numbers(self, way: int, keys: Sequence[Any]) -> list[Array]:
        from robustreg.io.groups import numbers

        return numbers(keys, self._series[way])

    @cached_property
    def _series(self) -> list[Any]:
        import polars as pl

        return [pl.Series(labels, dtype=pl.String) for labels in self.labels]


def _check_width(given: int, wanted: int) -> None:
    if given != wanted:
        raise InputError(f"X has {given} columns, but the fit has {wanted}. Give a row for each observation.")
