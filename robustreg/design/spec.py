"""The model specification: how a table's columns become features. Every way in, fitting or predicting, uses it."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import mul

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.matrices import Numbered
from robustreg.core.numerics import Array
from robustreg.core.sparse import is_thin
from robustreg.core.spelling import level_key
from robustreg.design.bases import Basis
from robustreg.design.entries import Entries, dense_table, sparse_table

MOST_FEATURES = 5_000
MOST_LEVELS = 1_000

type Term = tuple[int, ...]  # the positions of the columns that it multiplies


@dataclass(frozen=True)
class Column:
    """A column of the table, or one computed from it: numbers, or levels that become indicators."""

    name: str
    levels: tuple[str, ...] | None = None  # None for a number
    reference: str | None = None  # the level with no indicator
    expression: str | None = None  # what computes it
    basis: Basis | None = None  # what then turns its numbers into features

    @property
    def labels(self) -> list[str]:
        if self.levels is None:
            return self.basis.labels(self.name) if self.basis else [self.name]
        return [f"{self.name}[{level}]" for level in self.levels if level != self.reference]

    def positions(self, spellings: Sequence[str]) -> Array:
        """The position among the levels of each spelling, or -1 for none; and a last -1 for a blank."""
        places = {level_key(level): k for k, level in enumerate(self.levels or ())}
        return np.array([*(places.get(level_key(spelling), -1) for spelling in spellings), -1])

    def entries(self, values: Array, positions: Array | None) -> Entries:
        """A blank or an unknown level gives NaN."""
        if self.levels is None or positions is None:
            return Entries.of_numbers(self.basis(values) if self.basis else values[:, None])
        return Entries.of_levels(positions[as_indexes(values)], [each != self.reference for each in self.levels])


@dataclass(frozen=True)
class ModelSpec:
    """Its input is *coded*: a number stands for itself, and a level for its place in a list of spellings.

    Each batch of a table has its own lists, so that batches can be read apart.
    """

    columns: tuple[Column, ...]
    terms: tuple[Term, ...]
    target: str = "y"
    named: bool = True  # if not, a frame's columns and a matrix's labels are taken in order
    full: frozenset[tuple[int, int]] = frozenset()  # (term, column) where the reference level has an indicator too
    target_expression: str | None = None
    absorbed: tuple[tuple[Column, ...], ...] = ()  # for each way, the columns whose values together name a group

    @classmethod
    def additive(cls, columns: Sequence[Column], target: str = "y", named: bool = True) -> ModelSpec:
        """A term for each column."""
        return cls(tuple(columns), tuple((j,) for j in range(len(columns))), target, named)

    @classmethod
    def of_numbers(cls, names: Sequence[str], target: str = "y") -> ModelSpec:
        return cls.additive([Column(name) for name in names], target, not isinstance(names, Numbered))

    @cached_property
    def names(self) -> list[str]:
        """Of the features."""
        names = [":".join(labels) for term in self._parts for labels in _labels(term)]
        return names if self.named else Numbered(names)

    @property
    def sources(self) -> list[str]:
        """The columns behind each feature."""
        return [":".join(column.name for _, column in term) for term in self._parts for _ in _labels(term)]

    @property
    def references(self) -> dict[str, str | None]:
        used = (column for term in self._parts for _, column in term)
        return {column.name: column.reference for column in used if column.reference is not None}

    @property
    def target_column(self) -> Column:
        return Column(self.target, expression=self.target_expression)

    @property
    def ways(self) -> list[str]:
        """The names of the absorbed effects."""
        return [":".join(column.name for column in way) for way in self.absorbed]

    @property
    def width(self) -> int:
        """The number of features, found without naming them."""
        return sum(math.prod(len(column.labels) for _, column in term) for term in self._parts)

    @cached_property
    def is_plain(self) -> bool:
        """Whether each term is one column as the table has it."""
        additive = self.terms == tuple((j,) for j in range(len(self.columns)))
        return additive and not any(column.expression for column in self.columns)

    @property
    def factors(self) -> list[slice]:
        """The features of each column that has more than one indicator."""
        sizes = [sum(1 for _ in _labels(term)) for term in self._parts]
        return [
            slice(end - size, end)
            for term, size, end in zip(self.terms, sizes, itertools.accumulate(sizes))
            if size > 1 and all(self.columns[j].levels for j in term)
        ]

    def positions(self, spellings: Mapping[int, Sequence[str]]) -> dict[int, Array]:
        """For each column of levels, where one batch's spellings stand among them."""
        return {j: each.positions(spellings[j]) for j, each in enumerate(self.columns) if each.levels is not None}

    @cached_property
    def entries_a_row(self) -> int:
        """The most features that are not 0 in one row."""
        return sum(math.prod(len(each.labels) for _, each in term if each.levels is None) for term in self._parts)

    @cached_property
    def is_sparse(self) -> bool:
        return is_thin(self.width, self.entries_a_row)

    def features(self, values: Array, positions: Mapping[int, Array]) -> Array:
        """From coded rows. Where the columns are the features already, nothing is copied."""
        if not positions and self.is_plain:
            return values[:, : len(self.columns)]
        distinct = {(j, column.reference): column for term in self._parts for j, column in term}
        coded = {key: column.entries(values[:, key[0]], positions.get(key[0])) for key, column in distinct.items()}
        terms = [reduce(mul, [coded[j, column.reference] for j, column in term]) for term in self._parts]
        return sparse_table(terms) if self.is_sparse else dense_table(terms)

    @cached_property
    def _parts(self) -> list[list[tuple[int, Column]]]:
        """Each term's columns, as that term codes them."""
        return [
            [(j, replace(self.columns[j], reference=None) if (k, j) in self.full else self.columns[j]) for j in term]
            for k, term in enumerate(self.terms)
        ]


def _labels(term: Sequence[tuple[int, Column]]) -> Iterator[tuple[str, ...]]:
    return itertools.product(*(column.labels for _, column in term))


def as_indexes(codes: Array) -> Array:
    """Coded levels as indexes into a lookup whose last entry is for a blank."""
    return np.nan_to_num(codes, nan=-1).astype(int)


def levels_in(labels: Sequence[str]) -> dict[str, list[str]]:
    """The levels that labels of the form NAME[LEVEL] give each name. A name may itself hold brackets."""
    found: dict[str, list[str]] = {}
    for label in labels:
        for opening in re.finditer(r"\[", label) if label.endswith("]") else ():
            if "]:" not in label[opening.end() :]:  # or it is an interaction's
                found.setdefault(label[: opening.start()], []).append(label[opening.end() : -1])
    return found


def check_count(features: int) -> None:
    if not features:
        raise InputError("There are no features. Give a column besides the target that is not all one level.")
    if features > MOST_FEATURES:
        raise InputError(
            f"There are {features:,} features, counting indicators, and the limit is {MOST_FEATURES:,}. Choose fewer "
            f"with {keyword('features')} or {keyword('drop')}, or {keyword('absorb')} a column that has many levels."
        )


def check_width(names: Sequence[str]) -> None:
    check_count(len(names))
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise InputError(f"Two features are named {twice}. Rename one of the columns.")
