"""Turns a column of cells into numbers or into levels, and refuses one that is neither."""

import numpy as np
import polars as pl

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array
from robustreg.core.spelling import DATE, MISSING, TRUTH, WITH_UNIT, number_pattern, tidy
from robustreg.io.tables import Batch

YEAR_FIRST = r"^(\d{4})[-/. ]?[QqMmWw]?(\d\d?)(?:[-/.](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)?)?(?:\D.*)?$"
FEW_LEVELS = 12  # so few distinct values are levels, whatever they look like


def numbers(batch: Batch, name: str, na: tuple[str, ...]) -> Array:
    """Floats, with NaN for a gap. True and false are 1 and 0."""
    cells = batch.cells(name)
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        values = cells.cast(pl.Float64)
        if sentinels := pl.Series(na, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_list():
            values = values.replace(sentinels, [None] * len(sentinels))
    else:
        cells = text(name, cells)
        values, stray = _parsed(cells, batch.decimal, na)
        if stray.any() and (truth := _truth_values(cells)) is not None:
            values = truth
        elif stray.any():
            row = stray.arg_true()[0]
            hint = (
                keyword("decimal")
                if cells[row].strip("+-0123456789.,") == ""
                else f"{keyword('na', cells[row])} if it means missing"
            )
            raise InputError(
                f"{batch.locate(row)}, column {name}: {cells[row]!r} is not a number. Correct it, or pass {hint}; "
                f"if the column holds labels, pass {keyword('categorical', name)}."
                + (f" If the table ends above that line, pass {keyword('last_line')}." if batch.has_lines else "")
            )
    if values.is_infinite().any():
        row = values.is_infinite().arg_true()[0]
        raise InputError(f"{batch.locate(row)}, column {name}: {cells[row]} is infinite. Correct it or blank it.")
    return values.to_numpy()


def levels(batch: Batch, name: str, na: tuple[str, ...]) -> tuple[Array, list[str]]:
    """Each row's position among the spellings, NaN for a blank; and the spellings."""
    cells = batch.cells(name)
    cells = text(name, cells.fill_nan(None) if cells.dtype.is_float() else cells)
    distinct = cells.drop_nulls().unique(maintain_order=True)
    spellings = [tidy(cell) for cell in distinct]
    codes = [np.nan if spelling == "" or spelling in na else float(k) for k, spelling in enumerate(spellings)]
    return cells.replace_strict(distinct, codes, default=np.nan, return_dtype=pl.Float64).to_numpy(), spellings


def times(batch: Batch, name: str, na: tuple[str, ...]) -> Array:
    """Numbers that put the rows in order, from numbers or from dates that open with the year."""
    cells = batch.cells(name)
    if cells.dtype.is_numeric():
        return numbers(batch, name, na)
    written = text(name, cells)
    distinct = written.unique(maintain_order=True)
    places = written.replace_strict(distinct, range(len(distinct)), return_dtype=pl.Int64).to_numpy()
    values, stray = _parsed(distinct, batch.decimal, na)
    if not stray.any():
        return values.to_numpy()[places]
    parts = distinct.str.extract_groups(YEAR_FIRST).struct.unnest().cast(pl.Float64)
    if (unclear := stray & parts[:, 0].is_null()).any():
        row = int(unclear.to_numpy()[places].argmax())
        raise InputError(
            f"{batch.locate(row)}, column {name}: {written[row]!r} does not show its place in time. Write a number, or "
            "a date with the year first, such as 2024-01-31 or 2024Q1."
        )
    order = (parts.fill_null(0).to_numpy() - [2000, 0, 0, 0, 0, 0]) @ [
        54 * 32 * 86_400,
        32 * 86_400,
        86_400,
        3_600,
        60,
        1,
    ]
    return np.where(parts[:, 0].is_null().to_numpy(), np.nan, order)[places]


def holds_levels(batch: Batch, name: str, na: tuple[str, ...]) -> bool:
    """Whether a column is text. One that is mostly numbers is numeric, so that a stray word in it is an error."""
    cells = batch.cells(name)
    if cells.dtype.is_numeric() or cells.dtype == pl.Null:
        return False
    if cells.dtype in (pl.Boolean, pl.Categorical, pl.Enum):
        return True
    cells = text(name, cells)
    spellings, counts = cells.unique(maintain_order=True), cells.unique_counts()
    values, stray = _parsed(spellings, batch.decimal, na)
    figures = (values.is_not_null() & values.is_not_nan()).fill_null(False)
    distinct, words = spellings.filter(stray), int(counts.filter(stray).sum())
    if words <= counts.filter(figures).sum() or len(distinct) < figures.sum():
        return False
    if distinct.str.contains(number_pattern("," if batch.decimal == "." else ".")).all():  # the other decimal mark
        return False
    if distinct.str.contains(DATE).mean() > 0.5:  # type: ignore[operator]
        raise _not_a_feature(name, f"dates, such as {distinct[0]!r}", f"use days({name}) in a {keyword('formula')}")
    if len(distinct) > FEW_LEVELS and distinct.str.contains(WITH_UNIT).all():
        raise InputError(
            f"Column {name} holds numbers with a unit, such as {distinct[0]!r}. Save it as plain numbers, or pass "
            f"{keyword('drop', name)} or {keyword('categorical', name)}."
        )
    if len(distinct) > max(FEW_LEVELS, words / 2) or 3 < len(distinct) == words:
        raise _not_a_feature(
            name,
            f"identifiers or free text: {len(distinct):,} values in {words:,} rows",
            f"{keyword('absorb', name)} to fit them unlisted",
        )
    return True


def _truth_values(cells: pl.Series) -> pl.Series | None:
    """True and false as 1 and 0, if the column holds nothing else."""
    lowered = cells.str.to_lowercase()
    if not lowered.is_in([*TRUTH, *MISSING]).all():
        return None
    return lowered.replace_strict(TRUTH, default=None, return_dtype=pl.Float64)


def text(name: str, cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        raise InputError(f"Column {name} has the type {cells.dtype}. Leave it out with {keyword('drop', name)}.")
    return cells.cast(pl.String).str.strip_chars().str.strip_chars('"')


def _parsed(cells: pl.Series, decimal: str, na: tuple[str, ...]) -> tuple[pl.Series, pl.Series]:
    """The values, and a mask of the cells that are neither a number nor a gap."""
    cells = cells.set(cells.is_in(list(na)).fill_null(False), None) if na else cells
    swapped = cells if decimal == "." else cells.str.replace_many([".", ","], [",", "."])
    values = swapped.cast(pl.Float64, strict=False)
    odd = (values.is_null() & cells.is_not_null()).arg_true()
    stray = pl.zeros(len(cells), pl.Boolean, eager=True)
    if len(odd):
        rest = swapped.gather(odd)
        valid = rest.str.contains(number_pattern("."))
        plain = rest.str.replace("[(\N{MINUS SIGN}]", "-").str.replace_all(r"[^0-9eE.+\-]", "")
        values = values.scatter(odd, plain.cast(pl.Float64, strict=False).set(~valid, None))
        stray = stray.scatter(
            odd, values.gather(odd).is_null() & ~cells.gather(odd).str.to_lowercase().is_in(list(MISSING))
        )
    return values, stray


def _not_a_feature(name: str, what: str, other: str) -> InputError:
    return InputError(
        f"Column {name} holds {what}. Leave it out with {keyword('drop', name)}, or pass "
        f"{keyword('categorical', name)} to give each value a coefficient, or {other}."
    )
