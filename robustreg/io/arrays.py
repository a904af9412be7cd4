"""Arrays from Python, checked."""

from typing import Any, cast

import numpy as np

from robustreg.core.errors import InputError
from robustreg.core.numerics import Array
from robustreg.core.sparse import Sparse, csr


def is_lazy(values: Any) -> bool:
    """Whether it is one of Dask's collections."""
    return hasattr(values, "__dask_graph__")


def as_table(X: Any, name: str = "X") -> Array:
    """An array of real numbers, not copied where it is one already. A vector is one feature.

    scipy's sparse matrices stay sparse.
    """
    if hasattr(X, "tocsr"):
        entries: Any = csr(X.reshape(-1, 1) if X.ndim == 1 else X)
        values = _numbers(entries.data, name).astype(float)
        entries = csr((values, entries.indices.copy(), entries.indptr.copy()), shape=entries.shape)
        entries.sum_duplicates()
        return cast(Array, Sparse(entries))
    table = _numbers(X, name)
    if table.ndim not in (1, 2):
        raise InputError(f"{name} has the shape {table.shape}. Give a table with a row for each observation.")
    return table[:, None] if table.ndim == 1 else table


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


def as_vector(values: Any, size: int, name: str, kind: type | None = float) -> Array:
    name = name.strip("()")
    vector = _numbers(values, name).astype(float, copy=False) if kind is float else np.asarray(values, kind)
    if vector.shape not in ((size,), (size, 1)):
        raise InputError(f"X has {size:,} rows, but {name} has the shape {vector.shape}. Give one value for each row.")
    return vector.reshape(size)
