"""A term's features as the few in each row that may not be 0. A column of levels has just one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from robustreg.core.numerics import Array
from robustreg.core.sparse import Sparse, csr


@dataclass(frozen=True)
class Entries:
    values: Array
    places: Array  # among the term's features; a single row, if it is the same for all
    width: int

    @classmethod
    def of_numbers(cls, values: Array) -> Entries:
        return cls(values, np.arange(values.shape[1])[None], values.shape[1])

    @classmethod
    def of_levels(cls, positions: Array, kept: Sequence[bool]) -> Entries:
        """`kept` marks the levels that have an indicator. The position -1 is unknown."""
        values, places = np.append(kept, np.nan), np.append(np.maximum(np.cumsum(kept) - 1, 0), 0)
        some = slice(None if any(kept) else 0)
        return cls(values[positions, None][:, some], places[positions, None][:, some], sum(kept))

    def __mul__(self, other: Entries) -> Entries:
        """Each feature times each of the other's."""
        values = self.values[:, :, None] * other.values[:, None, :]
        places = self.places[:, :, None] * other.width + other.places[:, None, :]
        count = values.shape[1] * values.shape[2]
        return Entries(values.reshape(len(values), count), places.reshape(len(places), count), self.width * other.width)


def dense_table(terms: Sequence[Entries]) -> Array:
    """Stored a column at a time. A row that a term cannot code has NaN in all its features."""
    size, start = len(terms[0].values), 0
    table = np.zeros((sum(term.width for term in terms), size)).T
    for term in terms:
        own, start = table[:, start : start + term.width], start + term.width
        if term.values.shape[1] == term.width:
            own[:] = term.values
        else:
            own[np.arange(size)[:, None], term.places] = term.values
            own[np.isnan(term.values).any(1)] = np.nan
    return table


def sparse_table(terms: Sequence[Entries]) -> Array:
    """A row that a term cannot code has NaN in its last feature."""
    size, ends = len(terms[0].values), np.cumsum([term.width for term in terms])
    values = np.hstack([term.values for term in terms])
    places = np.hstack(
        [np.where(np.isnan(term.values), end - 1, term.places + end - term.width) for term, end in zip(terms, ends)]
    )
    table = csr((values.ravel(), places.ravel(), np.arange(size + 1) * values.shape[1]), shape=(size, ends[-1]))
    table.sum_duplicates()
    table.eliminate_zeros()
    return cast(Array, Sparse(table))
