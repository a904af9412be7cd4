"""A dataset from files. Each part is read once."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from robustreg.core.errors import InputError, keyword
from robustreg.core.rows.spool import Spool
from robustreg.core.text import listing
from robustreg.design.dataset import Dataset
from robustreg.io.assembly import Held, assemble, spooled, survey_table
from robustreg.io.choice import ColumnChoice, Layout
from robustreg.io.dialect import ReadOptions
from robustreg.io.tables import Batch, find_parts, open_table


def load(source: str, choice: ColumnChoice, options: ReadOptions, on_workers: bool = False) -> Dataset:
    """With `on_workers`, those of the current Dask client read the parts and keep the rows."""
    parts = find_parts(source)
    if on_workers and "-" in parts:
        raise InputError(
            f"Workers cannot read standard input. Give files that they can all reach, or drop {keyword('scheduler')}."
        )
    with open_table(parts[0], options) as table:
        layout, notices, batches = survey_table(table, choice)
        if on_workers:
            from robustreg.io.workers import held_by_workers

            paths = [str(Path(part).resolve()) for part in parts]
            held = held_by_workers(paths, partial(read_part, layout=layout, options=options), layout)
        else:
            later = (batch for part in parts[1:] for batch in read_part(part, layout, options))
            held = Held.here(spooled(itertools.chain(batches, later), layout, Spool()))
    return assemble(held, layout, choice, notices)


def read_part(path: str, layout: Layout, options: ReadOptions, keep: Sequence[str] | None = None) -> Iterator[Batch]:
    """`keep` names more columns to read as they are written, and asks for a row even where every cell is empty."""
    with open_table(path, options) as table:
        wanted = list(dict.fromkeys([*layout.names, *(keep or ())]))
        if lacking := [name for name in wanted if name not in table.names]:
            raise InputError(f"{path} lacks the column {listing(lacking)}. It has {listing(table.names, most=20)}.")
        yield from table.batches(wanted, [*layout.labels, *(keep or ())], keep is not None)
