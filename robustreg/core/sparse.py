"""Rows that are mostly zeros, and linear maps of them, held as a product that is never multiplied out.

A `Sparse` stands in for an array, so each step of a fit is written once. Products, scaled rows and shifts cost in
proportion to the entries that are not zero. Any other use of it gives the right answer from a dense copy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

LEAST_WIDTH = 100  # columns; with fewer, or with more than this share of them filled, dense products are faster
MOST_FILLED = 1 / 15
FEW_COLUMNS = 32  # a product with no more is multiplied out
BLOCK_PAIRS = 1_000_000


def is_thin(width: int, entries_a_row: float) -> bool:
    return width >= LEAST_WIDTH and entries_a_row <= MOST_FILLED * width


def csr(*parts: Any, **options: Any) -> Any:
    """scipy is loaded only for a table that needs it."""
    from scipy.sparse import csr_array

    return csr_array(*parts, **options)


@dataclass(frozen=True, eq=False)
class Sparse(NDArrayOperatorsMixin):
    """entries @ basis. With no basis, the entries themselves."""

    entries: Any  # a csr_array
    basis: Any = None  # an array, or a csr_array
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), (self.entries if self.basis is None else self.basis).shape[1]

    @property
    def T(self) -> _Transposed:
        return _Transposed(self)

    def __len__(self) -> int:
        return self.entries.shape[0]

    def __getitem__(self, which: Any) -> Any:
        rows, columns = which if isinstance(which, tuple) else (which, None)
        if np.isscalar(rows):
            return np.asarray(self[[rows]])[0][... if columns is None else columns]
        entries = self.entries if isinstance(rows, slice) and rows == slice(None) else self.entries[rows]
        if columns is None:
            return Sparse(entries, self.basis)
        if np.isscalar(columns):
            return np.asarray(Sparse(entries, self.basis)[:, [columns]])[:, 0]
        return Sparse(entries[:, columns]) if self.basis is None else Sparse(entries, self.basis[:, columns])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return _dense(self.entries if self.basis is None else self.entries @ self.basis)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        """`x *= y` rebinds a `Sparse` x, and does not change it."""
        match ufunc, inputs:
            case np.matmul, (Sparse(), np.ndarray() as right):
                basis = right if self.basis is None else self.basis @ right
                return self.entries @ basis if right[0:1].size <= FEW_COLUMNS else Sparse(self.entries, basis)
            case np.matmul, (np.ndarray() as left, Sparse()):
                return left @ self.entries if self.basis is None else left @ self.entries @ self.basis
            case np.multiply, (Sparse(), np.ndarray() as factors) if factors.shape == (len(self), 1):
                return self._scaled(factors[:, 0])
            case np.multiply, (Sparse(), factors) if np.ndim(factors) < 2:
                return Sparse(self.entries, self.matrix * factors)
            case np.absolute, (Sparse(basis=None),):
                return Sparse(abs(self.entries))
            case np.subtract, (Sparse(basis=None), np.ndarray(ndim=1) as centre):
                return self.shifted(centre, False)[:, 1:]
            case np.add, (Sparse() as left, Sparse() as right):
                bases = np.vstack([_dense(left.matrix), _dense(right.matrix)])
                return Sparse(_stacked([left.entries, right.entries], 1), bases)
        if isinstance(options.get("out", [None])[0], Sparse):
            del options["out"]
        return getattr(ufunc, method)(*map(np.asarray, inputs), **options)

    def shifted(self, centre: Any, intercept: bool) -> Sparse:
        """(intercept, x - centre). A column that is seldom 0 may have a huge offset, so that is taken off at once."""
        crowded, ones = self.crowded * centre, csr(np.ones((len(self), 1)))
        entries = self.entries - ones @ csr(crowded[None]) if crowded.any() else self.entries
        size = len(centre) + 1
        places = np.append(np.arange(size), np.arange(1, size))
        values = np.concatenate([[intercept], crowded - centre, np.ones(size - 1)])
        return Sparse(_stacked([ones, entries], 1), csr((values, places, np.append(0, size + np.arange(size)))))

    @cached_property
    def crowded(self) -> Any:
        """Marks the columns of the entries in which 0 need not be the median."""
        return 2 * np.bincount(self.entries.indices, minlength=self.entries.shape[1]) >= len(self)

    def gram(self, weights: Any) -> Any:
        products = self.entries.T @ self._scaled(weights).entries
        if self.basis is None:
            return products.toarray()
        if products.nnz > MOST_FILLED * np.prod(products.shape):
            products = products.toarray()
        return _dense(self.basis.T @ (products @ self.basis))

    def summed(self, places: Any, count: int) -> Any:
        """The dense sums of the rows in each place."""
        members = csr((np.ones(len(self)), (places, np.arange(len(self)))), shape=(count, len(self)))
        return np.asarray(Sparse(members @ self.entries, self.basis))

    def dots(self, other: Sparse) -> Any:
        """From the inner products of the bases' rows, which each pair of entries looks up."""
        if self.entries.shape[1] > 2 * self.shape[1] + 2:  # a sum of several, whose table would be too large
            found, step = np.empty(len(self)), BLOCK_PAIRS // self.shape[1] // 8 + 1
            for few in (slice(start, start + step) for start in range(0, len(self), step)):
                own = np.asarray(self[few])
                found[few] = np.vecdot(own, own if other is self else np.asarray(other[few]))
            return found
        table, found = _dense(self.matrix @ other.matrix.T), np.zeros(len(self))
        pairs = np.cumsum(np.diff(self.entries.indptr).astype(int) * np.diff(other.entries.indptr))
        for rows in np.split(np.arange(len(self)), np.flatnonzero(np.diff(pairs // BLOCK_PAIRS)) + 1):
            own = self.entries[rows].tocoo()
            partners = other.entries[rows[own.row]].tocoo()
            products = own.data[partners.row] * partners.data * table[own.col[partners.row], partners.col]
            found[rows] = np.bincount(own.row[partners.row], products, len(rows))
        return found

    @property
    def matrix(self) -> Any:
        """The basis, even if it is the identity."""
        size = self.entries.shape[1]
        return csr((np.ones(size), np.arange(size), np.arange(size + 1))) if self.basis is None else self.basis

    def _scaled(self, factors: Any) -> Sparse:
        own = self.entries
        values = own.data * factors.repeat(np.diff(own.indptr))
        return Sparse(csr((values, own.indices, own.indptr), shape=own.shape), self.basis)


@dataclass(frozen=True, eq=False)
class _Transposed:
    T: Sparse
    __array_ufunc__ = None

    def __rmatmul__(self, left: Any) -> Any:
        return (self.T @ np.asarray(left).T).T


def joined(parts: Sequence[Any], axis: int = 0) -> Any:
    """Arrays end to end. If one is a `Sparse`, which must have no basis, so is the whole."""
    if any(isinstance(part, Sparse) for part in parts):
        return Sparse(_stacked([part.entries if isinstance(part, Sparse) else csr(part) for part in parts], axis))
    return np.concatenate(parts, axis)


def _stacked(parts: Sequence[Any], axis: int) -> Any:
    from scipy.sparse import hstack, vstack

    return (hstack if axis else vstack)(parts, format="csr")


def _dense(matrix: Any) -> Any:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
