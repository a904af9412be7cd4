"""A dataset from what Python users have: arrays, and frames of pandas, polars or Dask."""

from typing import Any

import numpy as np

from robustreg.dataset import Dataset
from robustreg.errors import InputError
from robustreg.numerics import Array
from robustreg.rows import in_memory
from robustreg.schema import Column


def dataset_of(X: Any, y: Any, weights: Any, cluster: Any, known_levels: dict[str, list[str]]) -> Dataset:
    names, target = column_names(X), str(getattr(y, "name", None) or "y") if not _is_dask(y) else "y"
    if _is_dask(X):
        from robustreg.rows.cluster import on_cluster

        rows: Any = on_cluster(X, y, weights, cluster)
    elif has_text(X):
        return _with_text(X, y, weights, cluster, known_levels, target)
    else:
        table = as_table(X)
        groups = (
            None
            if cluster is None
            else np.unique(_vector(cluster, len(table), "cluster", None), return_inverse=True)[1]
        )
        w = None if weights is None else _vector(weights, len(table), "sample_weight")
        rows = in_memory(table, _vector(y, len(table), "y"), w, groups)
    columns = [Column(name) for name in names or (f"x{j + 1}" for j in range(rows.width))]
    return Dataset(rows, columns, target, "sample_weight", cluster is not None, names is not None)


def column_names(X: Any) -> list[str] | None:
    names = list(getattr(X, "columns", []))
    return [str(name) for name in names] if names and names != list(range(len(names))) else None


def has_text(X: Any) -> bool:
    """Whether a frame has columns that are neither numbers nor true and false."""
    kinds = getattr(X, "dtypes", []) if hasattr(X, "columns") else []
    return any(
        kind.kind not in "biuf" if hasattr(kind, "kind") else not (kind.is_numeric() or str(kind) == "Boolean")
        for kind in kinds
    )


def as_table(X: Any) -> Array:
    """An array of real numbers, not copied where it is one already. A vector is one feature."""
    if hasattr(X, "toarray"):
        raise InputError("X is sparse, and only dense tables are supported. Pass X.toarray().")
    table = _numbers(X, "X")
    if table.ndim not in (1, 2):
        raise InputError(f"X has the shape {table.shape}. Give a table with a row for each observation.")
    return table[:, None] if table.ndim == 1 else table


def as_polars(X: Any) -> Any:
    import polars as pl

    if isinstance(X, pl.DataFrame):
        return X
    columns = {}
    for name, cells in X.items():
        if cells.dtype.kind in "iuf":
            columns[str(name)] = pl.Series(cells.to_numpy(float, na_value=np.nan))
        else:
            text = pl.Series([None if gap else str(cell) for cell, gap in zip(cells, cells.isna())], dtype=pl.String)
            columns[str(name)] = text.cast(pl.Categorical) if cells.dtype.name == "category" else text
    return pl.DataFrame(columns)


def _with_text(X: Any, y: Any, weights: Any, cluster: Any, known: dict[str, list[str]], target: str) -> Dataset:
    from dataclasses import replace

    import polars as pl

    from robustreg.io.loading import ColumnOptions, load_table
    from robustreg.io.tables import FrameTable

    frame, roles = as_polars(X), {"target": y, "weights": weights, "cluster": cluster}
    names: dict[str, Any] = {role: f"({role})" for role, values in roles.items() if values is not None}
    extra = [
        pl.Series(name, _vector(roles[role], len(frame), role, str if role == "cluster" else float))
        for role, name in names.items()
    ]
    data = load_table(FrameTable(frame.hstack(extra).lazy(), "X"), ColumnOptions(known_levels=known, **names))
    return replace(data, target=target, weights="sample_weight")


def _is_dask(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


def _numbers(values: Any, name: str) -> Array:
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        array = values.to_numpy(float, na_value=np.nan) if hasattr(values, "isna") else np.asarray(values)
        if array.dtype.kind not in "cmM":
            return array if array.dtype.kind in "biuf" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers ({error}). Text columns need a pandas or polars frame.") from error
    raise InputError(f"{name} holds {array.dtype}. Convert it to real numbers.")


def _vector(values: Any, size: int, name: str, kind: type | None = float) -> Array:
    vector = _numbers(values, name).astype(float, copy=False) if kind is float else np.asarray(values, kind)
    if vector.shape not in ((size,), (size, 1)):
        raise InputError(f"X has {size:,} rows, but {name} has the shape {vector.shape}. Give one value for each row.")
    return vector.reshape(size)
