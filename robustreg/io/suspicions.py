"""Things in a table that parse well, but are probably not what their author meant."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from robustreg.core.errors import InputError, Notice, keyword
from robustreg.core.text import listing
from robustreg.design.spec import Column
from robustreg.io import cells
from robustreg.io.coding import Tally
from robustreg.io.tables import Batch

IDENTIFIER = re.compile(r"(?i:^(id|index|row)$|[ _.]id$|^id[ _.])|[a-z]I[dD]$")
LEAST_ADDENDS = 8  # fewer targets may add up to the last one by chance


def identifiers(batch: Batch, numeric: Sequence[str], na: tuple[str, ...]) -> Iterator[Notice]:
    for name in filter(IDENTIFIER.search, numeric):
        values = cells.numbers(batch, name, na)
        if len(np.unique(values)) == len(values) > cells.FEW_LEVELS and (values % 1 == 0).all():
            advice = f"Leave it out with {keyword('drop', name)}."
            yield Notice(
                "identifier-column", f"Column {name} looks like an identifier, but is used as a number. {advice}"
            )


def similar_levels(columns: Sequence[Column]) -> Iterator[Notice]:
    for column in columns:
        alike: dict[str, list[str]] = {}
        for level in column.levels or ():
            plain = " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())
            alike.setdefault(plain, []).append(repr(level))
        if clashes := [" and ".join(spellings) for spellings in alike.values() if len(spellings) > 1]:
            yield Notice(
                "similar-levels",
                f"Column {column.name} has levels that differ only in spelling: {listing(clashes)}. Each is fitted "
                "on its own; if they are one level, spell them alike.",
            )


def refuse_total_row(tallies: Sequence[Tally], target: str | None) -> None:
    """A spreadsheet's row of totals would pass for an observation with enormous leverage."""
    total, size, addends = np.sum([tally.targets for tally in tallies], axis=0)
    last = tallies[-1].last_target
    if addends > LEAST_ADDENDS and abs(last) > size / 20 and abs(total - 2 * last) <= 1e-5 * abs(last):
        raise InputError(
            f"Row {sum(tally.size for tally in tallies):,}, the last, holds the sum of column {target}, so it looks "
            "like a row of totals. Remove it; if it is data, move it up."
        )
