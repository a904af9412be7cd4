"""Batches as numbers. Each batch numbers its own levels, so batches can be read apart and reconciled later."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array
from robustreg.core.spelling import MISSING, TRUTH, is_number, level_key, tidy
from robustreg.core.text import listing
from robustreg.design.spec import MOST_LEVELS, Column, ModelSpec
from robustreg.io import cells
from robustreg.io.choice import ColumnChoice, Layout
from robustreg.io.tables import Batch


@dataclass(frozen=True)
class Tally:
    """All that must be known of a batch to reconcile it with the others."""

    size: int
    spellings: dict[int, list[str]]  # by position among the values
    used: dict[int, Array]  # the spellings that complete rows with some weight have
    blank: set[int]  # the columns of levels that have a blank
    targets: tuple[float, float, int]  # their sum, the sum of their sizes, and how many are not 0
    last_target: float
    source: str


def code(batch: Batch, layout: Layout) -> tuple[Array, Tally]:
    """A row of values for each row, with the columns of `layout.coded`."""
    d, roles = len(layout.features), layout.roles
    values, spellings = np.empty((len(layout.coded), len(batch.frame))), {}
    for j, name in enumerate(layout.coded):
        if (j < d and name in layout.text) or j in layout.clusters:
            values[j], spellings[j] = cells.levels(batch, name, layout.na)
        elif roles.time and j == len(values) - 1:
            values[j] = cells.times(batch, name, layout.na)
        else:
            values[j] = cells.numbers(batch, name, layout.na)
    complete, first = np.ones(len(batch.frame), bool), d + bool(layout.target)
    if spellings:
        complete = ~np.isnan(values).any(0) & (
            values[first : first + bool(roles.weights) + bool(roles.frequency)] != 0
        ).all(0)
    used = {j: np.unique(values[j, complete]).astype(int) for j in spellings if j < d}
    y = np.nan_to_num(values[len(layout.features)]) if layout.target else np.zeros(1)
    return values.T, Tally(
        len(batch.frame),
        spellings,
        used,
        {j for j in used if np.isnan(values[j]).any()},
        (y.sum(), np.abs(y).sum(), int(np.count_nonzero(y))),
        y[-1:].sum(),
        batch.source,
    )


def check_levels(name: str, count: int) -> None:
    if count > MOST_LEVELS:
        raise InputError(
            f"Column {name} has over {MOST_LEVELS:,} levels, which is the limit. Merge its rare levels, or leave it "
            f"out with {keyword('drop', name)}."
        )


def reconcile(layout: Layout, tallies: Sequence[Tally], choice: ColumnChoice) -> list[Column]:
    """The features' columns, with the levels that the usable rows have and those that are known besides."""
    columns, references = [], choice.references
    spans_level = choice.intercept
    for j, name in enumerate(layout.features):
        if name not in layout.text:
            columns.append(Column(name))
            continue
        # With no usable row, every level counts, so that the gaps are reported where they are.
        every = [spelling for tally in tallies for spelling in tally.spellings[j] if spelling not in ("", *layout.na)]
        seen = _levels([tally.spellings[j][k] for tally in tallies for k in tally.used[j]] or every)
        levels = _levels([*choice.known_levels.get(name, ()), *seen.values()])
        check_levels(name, len(levels))
        # A lone level needs its indicator to mark the rows that lack it.
        lone = len(levels) == 1 and (any(j in tally.blank for tally in tallies) or len(set(map(level_key, every))) > 1)
        wanted = (
            None
            if references is None
            else references.get(name, next(iter(seen), None) if spans_level and not lone else None)
        )
        if wanted is not None and level_key(tidy(wanted)) not in levels:
            raise InputError(
                f"{keyword('reference')} gives {name} the level {wanted}, which it lacks. Choose from "
                f"{listing(levels.values())}."
            )
        spans_level |= wanted is None
        columns.append(Column(name, tuple(levels.values()) or None, wanted and levels[level_key(tidy(wanted))]))
    return columns


def fitting_positions(spec: ModelSpec, tally: Tally) -> dict[int, Array]:
    """A level that only unusable rows have is no gap, so it stands in any place: those rows are dropped for another."""
    positions = spec.positions(tally.spellings)
    for j, places in positions.items():
        proper = np.array([spelling.lower() not in MISSING for spelling in tally.spellings[j]] + [False])
        places[proper & (places < 0)] = 0
    return positions


def cluster_numbers(spellings: Sequence[Sequence[str]]) -> list[Array]:
    """For each batch, the number of the cluster that each spelling names, or NaN for a gap; and a last NaN.

    A word for a gap is never a cluster. The exception is NA among codes of two capitals, where it is Namibia.
    """
    keys = {spelling: level_key(spelling) for own in spellings for spelling in own}
    labels = {key for key in keys.values() if key.lower() not in MISSING}
    if labels and all(len(key) == 2 and key.isalpha() and key.isupper() for key in labels):
        labels.add("NA")
    numbers = {key: float(k) for k, key in enumerate(sorted(labels))}
    return [np.array([*(numbers.get(keys[spelling], np.nan) for spelling in own), np.nan]) for own in spellings]


def _levels(spellings: Sequence[str]) -> dict[str, str]:
    """Levels by key, sorted. Among codes or truth values, NA is a gap; among words it may be Namibia."""
    levels = {level_key(spelling): spelling for spelling in reversed(spellings)}
    proper = [key for key in levels if key.lower() not in MISSING - {"none"}]
    if proper and all(key in TRUTH for key in proper):
        return {key: levels[key] for key in sorted(proper)}
    if proper and all(map(is_number, proper)):
        return {key: key for key in sorted(proper, key=lambda key: (len(key.split(".")[0]), key))}
    return dict(sorted(levels.items()))
