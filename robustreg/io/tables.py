"""A table, from whatever source, is a series of batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    locate: Callable[[int], str]  # names a row's place in its file
    decimal: str = "."
    source: str = ""  # the file
    has_lines: bool = False

    def cells(self, name: str) -> pl.Series:
        """A column, without its name, which polars might read as a pattern."""
        return self.frame.get_column(name).alias("")


class Table(Protocol):
    names: list[str]
    index: frozenset[str]  # those that label the rows

    def batches(self, columns: Sequence[str], verbatim: Sequence[str], keep_empty: bool = False) -> Iterator[Batch]:
        """The columns, once through. Those in `verbatim` are never parsed as numbers."""


class FileTable(Table, Protocol):
    has_header: bool
    is_empty: bool

    def claim_index(self) -> str | None:
        """Names an unnamed first column, so that it can be read."""
