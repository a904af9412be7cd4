"""What Python users have: arrays, and frames of any library that narwhals knows, such as pandas, polars and Dask."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.errors import InputError
from robustreg.core.matrices import Numbered
from robustreg.core.numerics import Array
from robustreg.core.rows import Rows, in_memory
from robustreg.core.text import listing
from robustreg.design.dataset import Dataset
from robustreg.design.spec import ModelSpec
from robustreg.io.arrays import as_table, as_vector, is_lazy
from robustreg.io.choice import ColumnChoice, Layout, distinct_names
from robustreg.io.vectors import Vectors, check_order_is_fixed, check_pairing


def dataset_of(X: Any, vectors: Vectors, choice: ColumnChoice) -> Dataset:
    X = _dask_series_as_frame(X)
    frame = _frame(X)
    if not is_lazy(X):
        vectors = replace(
            vectors, values={name: each.compute() if is_lazy(each) else each for name, each in vectors.values.items()}
        )
    elif frame is None:
        check_order_is_fixed([X, *vectors.values.values()])
    check_pairing({"X": X, **vectors.values})
    target = _name_of(vectors.values[vectors.target]) if vectors.target in vectors.values else vectors.target
    by_name = vectors.name_columns or choice.names_columns
    if frame is not None:
        X, names = X if is_lazy(X) else frame.to_native(), _names(frame)
        if is_lazy(X) or by_name or not _holds_numbers(frame) or set(names) & set(choice.known_levels):
            from robustreg.io.typed import frame_dataset

            # A frame of numbers and truth values is its own features, as it is to scikit-learn.
            data = frame_dataset(X, names, vectors, replace(choice, all_numbers=_holds_numbers(frame)))
            return replace(data, spec=replace(data.spec, target=target))
    elif by_name:
        raise InputError("Choosing columns or levels by name needs a frame. Give X as a pandas or polars frame.")
    rows = _array_rows(X, vectors)
    spec = ModelSpec.of_numbers(Numbered.upto(rows.width) if frame is None else names, target)
    return Dataset(rows, spec, vectors.roles)


def map_features(function: Callable[[Array], Array], X: Any, spec: ModelSpec, width: int) -> Array:
    """`function` of X's features, a block of rows at a time. It returns `width` columns. Dask's input stays lazy."""
    X = _dask_series_as_frame(X)
    frame = _frame(X)
    if frame is None and is_lazy(X):
        _check_width(X.shape[1], len(spec.names))
        return X.rechunk({1: -1}).map_blocks(function, chunks=(X.chunks[0], (width,)), dtype=float)
    if frame is None:
        table = as_table(X)
        _check_width(table.shape[1], len(spec.names))
        return function(table)
    wanted, names = [column.name for column in spec.columns], _names(frame)
    if not spec.named:
        _check_width(len(names), len(wanted))
        names = wanted
    if lacking := set(wanted) - set(names):
        raise InputError(f"X lacks the column {listing(sorted(lacking))}. It has {listing(names, most=20)}.")
    if is_lazy(X):
        import dask
        import dask.array

        task = dask.delayed(partial(map_features, function, spec=spec, width=width))
        return dask.array.concatenate(
            [dask.array.from_delayed(task(p), (np.nan, width), float) for p in X.to_delayed()]
        )
    frame = frame[:, [names.index(name) for name in wanted]] if names != wanted else frame
    if _holds_numbers(frame) and all(column.levels is None for column in spec.columns):
        return function(spec.features(as_table(frame.to_native()), {}))
    from robustreg.io.coding import code
    from robustreg.io.typed import batch_of

    values, tally = code(batch_of(frame.to_native(), wanted, wanted), Layout.to_predict(spec))
    return np.vstack([function(block) for block in spec.feature_blocks(values, spec.positions(tally.spellings))])


def _dask_series_as_frame(X: Any) -> Any:
    return X.to_frame() if is_lazy(X) and hasattr(X, "to_frame") else X


def _frame(X: Any) -> Any:
    """X as narwhals has it, or None if it is no frame. A Dask frame gives its columns, and no rows."""
    if isinstance(X, np.ndarray | list):
        return None
    import narwhals as nw

    if is_lazy(X) and hasattr(X, "columns"):
        from dask.dataframe.utils import make_meta

        X = make_meta(X)
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("X has more than one column of the same name. Give each its own name.") from error
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def _names(frame: Any) -> Sequence[str]:
    return distinct_names(map(str, frame.collect_schema()), "X")


def _name_of(y: Any) -> str:
    """A Dask array's name is only a key in its graph."""
    return "y" if hasattr(y, "chunks") else "y" if getattr(y, "name", None) in (None, "") else str(y.name)


def holds_text(X: Any) -> bool:
    """Whether X is a frame with a column that is neither numbers nor truth values."""
    return (frame := _frame(X)) is not None and not _holds_numbers(frame)


def _holds_numbers(frame: Any) -> bool:
    import narwhals as nw

    return all(kind.is_numeric() or kind == nw.Boolean for kind in frame.collect_schema().values())


def _array_rows(X: Any, vectors: Vectors) -> Rows:
    y: Any
    w: Any
    counts: Any
    roles, values = vectors.roles, vectors.values
    table = X if is_lazy(X) else as_table(X)
    keys = [_keys(values[name], name, len(table), name == roles.time) for name in roles.keys]
    names = vectors.target, roles.weights, roles.frequency
    if is_lazy(X):
        from robustreg.core.rows.distributed import from_dask_array

        y, w, counts = (values.get(name or "") for name in names)
        return from_dask_array(X, y, w, counts, keys)
    y, w, counts = (name and as_vector(values[name], len(table), name) for name in names)
    return in_memory(table, y, w, counts, np.array(keys).T if keys else None)


def _keys(vector: Any, name: str, size: int, is_time: bool) -> Array:
    """Times or clusters as numbers."""
    array = np.asarray(vector)
    if array.dtype.kind == "f" or (array.dtype.kind in "iub" and np.abs(array).max(initial=0) < 2**53):
        return as_vector(vector, size, name)
    from robustreg.io.typed import keys_of

    return keys_of(vector, name, size, is_time)


def _check_width(given: int, wanted: int) -> None:
    if given != wanted:
        raise InputError(f"X has {given} columns, but the fit has {wanted}. Give a row for each observation.")
