"""From files to a dataset: choose the columns, read each part once, and reconcile their levels."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from robustreg.dataset import Dataset
from robustreg.errors import InputError, Notice, listing
from robustreg.io import cells
from robustreg.io.coding import Layout, Tally, check_levels, chunk_of, code, lookups, reconcile
from robustreg.io.dialect import ReadOptions
from robustreg.io.spelling import level_key, tidy
from robustreg.io.spool import Spool
from robustreg.io.suspicions import identifiers, refuse_total_row, similar_levels
from robustreg.io.tables import Batch, Table, find_parts, open_table
from robustreg.numerics import Array
from robustreg.progress import tracked
from robustreg.rows import Chunk, LocalRows, Rows
from robustreg.rows.local import part_rows
from robustreg.schema import Column, check_width, terms_of

Reader = Callable[[slice], Array]


@dataclass(frozen=True)
class ColumnOptions:
    target: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    references: Mapping[str, str] | None = field(default_factory=dict)  # None gives every level an indicator
    weights: str | None = None
    cluster: str | None = None
    known_levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    has_target: bool = True


def load(source: str, choice: ColumnOptions, options: ReadOptions, on_cluster: bool = False) -> Dataset:
    """With `on_cluster`, the workers of the current Dask client read the parts and keep the rows."""
    parts = find_parts(source)
    with open_table(parts[0], options) as table:
        layout, notices, batches = _survey_table(table, choice, options.na)
        if not on_cluster:
            later = (batch for part in parts[1:] for batch in read_part(part, layout, options))
            return _held_here(itertools.chain(batches, later), layout, choice, notices)
    from robustreg.io.remote import read_on_cluster

    tallies, make_rows = read_on_cluster(parts, layout, options)
    return _assemble(layout, choice, tallies, make_rows, notices)


def load_table(table: Table, choice: ColumnOptions) -> Dataset:
    layout, notices, batches = _survey_table(table, choice, ())
    return _held_here(batches, layout, choice, notices)


def read_part(path: str, layout: Layout, options: ReadOptions, keep: Sequence[str] | None = None) -> Iterator[Batch]:
    """`keep` names more columns to read as they are written, and asks for a row even where every cell is empty."""
    with open_table(path, options) as table:
        wanted = list(dict.fromkeys([*layout.names, *(keep or ())]))
        if lacking := [name for name in wanted if name not in table.names]:
            raise InputError(f"{path} lacks the column {listing(lacking)}. It has {listing(table.names, most=20)}.")
        yield from table.batches(wanted, [*layout.labels, *(keep or ())], keep is not None)


@dataclass(frozen=True)
class Placement:
    """How to turn one batch's values into chunks."""

    layout: Layout
    columns: list[Column]
    places: dict[int, Array]
    first: int
    size: int

    def loaders(self, read: Reader) -> list[Callable[[], Chunk]]:
        step = part_rows(len(terms_of(self.columns)))
        return [partial(self._load, read, start, step) for start in range(0, self.size, step)]

    def _load(self, read: Reader, start: int, step: int) -> Chunk:
        return chunk_of(read(slice(start, start + step)), self.layout, self.columns, self.places, self.first + start)


def _survey_table(
    table: Table, choice: ColumnOptions, na: tuple[str, ...]
) -> tuple[Layout, list[Notice], Iterator[Batch]]:
    """Chooses the columns, and decides from the first batch which of them hold levels."""
    layout, notices = _choose(table.names, choice, na)
    batches = table.batches(layout.names, layout.labels)
    if (first := next(batches, None)) is None:
        raise InputError("Too few rows: the table has a header but no data. Check the file.")
    text = {name for name in layout.features if name in layout.text or cells.holds_levels(first, name, na)}
    if stray := set(choice.references or ()) - text:
        raise InputError(
            f"--reference names {listing(sorted(stray))}, which holds no levels. Add --categorical for it."
        )
    notices += identifiers(first, [name for name in layout.features if name not in text], na)
    return replace(layout, text=frozenset(text)), notices, itertools.chain([first], batches)


def _choose(names: list[str], choice: ColumnOptions, na: tuple[str, ...]) -> tuple[Layout, list[Notice]]:
    def found(option: str, given: Iterable[str | None]) -> list[str]:
        """A name may itself hold a comma, so a list is split only if it is not a name."""
        split = [part for each in given if each for part in ([each] if tidy(each) in names else each.split(","))]
        if unknown := [name for name in map(tidy, split) if name not in names]:
            raise InputError(f"{option} names {listing(unknown)}, but the columns are {listing(names, most=20)}.")
        return list(dict.fromkeys(map(tidy, split)))

    chosen, dropped, notices = found("--features", choice.features), found("--drop", choice.drop), []
    weights, cluster = (
        next(iter(found(*pair)), None) for pair in [("--weights", [choice.weights]), ("--cluster", [choice.cluster])]
    )
    rest = [name for name in names if name not in (*dropped, weights, cluster)]
    target = tidy(choice.target) if choice.target else "y" if "y" in rest else None
    if choice.has_target:
        found("--target", [target])
        if target is None and (free := [name for name in rest if name not in chosen]):
            target = free[-1]
            message = f"No column is named y, so the last one, {target}, is the target. Say so with --target."
            notices.append(Notice("target-guessed", message))
        if target is None or target in chosen:
            raise InputError("The target must be a column that is not a feature. Name it with --target.")
    features = [name for name in chosen or rest if name != target and name not in dropped]
    check_width(features)
    text = frozenset(features) & {*found("--categorical", choice.categorical), *choice.known_levels}
    return Layout(tuple(features), text, target if choice.has_target else None, weights, cluster, na), notices


def _held_here(batches: Iterable[Batch], layout: Layout, choice: ColumnOptions, notices: list[Notice]) -> Dataset:
    spool, readers, tallies = Spool(), [], []
    for batch in tracked(batches, "Reading"):
        values, tally = code(batch, layout)
        for j in tally.used.keys() - {-1}:
            check_levels(layout.features[j], len(tally.used[j]))
        readers.append(spool.put(values))
        tallies.append(tally)

    def make_rows(placements: list[Placement], size: int, width: int) -> Rows:
        return LocalRows([load for each, read in zip(placements, readers) for load in each.loaders(read)], size, width)

    return _assemble(layout, choice, tallies, make_rows, notices)


def _assemble(
    layout: Layout,
    choice: ColumnOptions,
    tallies: Sequence[Tally],
    make_rows: Callable[[list[Placement], int, int], Rows],
    notices: list[Notice],
) -> Dataset:
    columns = reconcile(layout, tallies, choice.known_levels, choice.references)
    refuse_total_row(tallies, layout.target)
    notices = [*notices, *similar_levels(columns)]
    clusters = sorted({level_key(spelling) for tally in tallies for spelling in tally.spellings.get(-1, ())})
    numbering, placements, size = {key: k for k, key in enumerate(clusters)}, [], 0
    for tally in tallies:
        groups = np.array([numbering[level_key(spelling)] for spelling in tally.spellings.get(-1, ())], int)
        placements.append(Placement(layout, columns, lookups(columns, tally) | {-1: groups}, size, tally.size))
        size += tally.size
    rows = make_rows(placements, size, len(terms_of(columns)))
    return Dataset(
        rows, columns, layout.target or "y", layout.weights or "weights", bool(layout.cluster), True, notices
    )
