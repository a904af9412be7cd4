"""Reads text in batches. polars parses; this module feeds it whole lines and says where a fault is."""

import codecs
import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import polars as pl

from robustreg.core.errors import InputError, keyword
from robustreg.core.spelling import is_word
from robustreg.io.dialect import ReadOptions, decimal_mark, sniff, squeezed
from robustreg.io.tables import Batch

BLOCK_CHARACTERS = 2**24
LONGEST_ROW = 4 * BLOCK_CHARACTERS
MARKED_CELLS = 1_000  # of each column, that vote on a decimal mark which comes late


class TextTable:
    index: frozenset[str] = frozenset()

    def __init__(self, stream: IO[str], options: ReadOptions, label: str) -> None:
        self.options, self.label, self.blocks = options, label, _blocks(stream, label, options.last_line)
        self.head = next(self.blocks, "")
        if "\0" in self.head[:1000]:
            raise UnicodeError
        self.dialect = sniff(self.head[:2_000_000].rpartition("\n")[0], options, label)
        self.is_empty = not self.dialect.sample
        self.names, self.has_header = [name for name in self.dialect.names if name], self.dialect.has_header

    def claim_index(self) -> str | None:
        if self.dialect.names[0] or not self.has_header:
            return None
        self.dialect.names[0] = "(index)"
        self.names.insert(0, "(index)")
        return "(index)"

    def batches(self, columns: Sequence[str], verbatim: Sequence[str], keep_empty: bool = False) -> Iterator[Batch]:
        dialect, numeric = self.dialect, [name for name in columns if name not in verbatim]
        sampled = dict(zip(dialect.names, itertools.zip_longest(*dialect.sample, fillvalue="")))
        decimal = self.options.decimal or decimal_mark(
            {name: sampled.get(name, ()) for name in numeric}, dialect.separator, self.label
        )
        wordy = {name for row in dialect.sample[:20] for name, cell in zip(dialect.names, row) if is_word(cell)}
        plain = set(numeric) - wordy if decimal != "," and not self.options.na else set()
        line, body = dialect.first_line, "".join(self.head.split("\n", dialect.first_line)[dialect.first_line :])
        for text in filter(None, itertools.chain([body], self.blocks)):
            text = squeezed(text) if dialect.aligned else text
            if decimal is None and ("." in text or "," in text) and (dialect.separator != "," or '"' in text):
                decimal = decimal_mark(self._marked_cells(text, line, numeric), dialect.separator, self.label)
                plain = plain if decimal != "," else set()
            frame = self._parse(text, line, plain)
            self._check_unnamed(frame, text, line)
            blank = self._blank_rows(frame, text, line, keep_empty)
            frame = frame.rename({f"_{j}": name for j, name in enumerate(dialect.names) if name in columns})
            frame = frame.select(map(pl.selectors.by_name, columns)).filter(~blank)
            if len(frame):
                yield Batch(frame, partial(self._locate, text, line, blank), decimal or ".", self.label, True)
            line += text.count("\n") if '"' in text else len(blank)

    def _marked_cells(self, text: str, line: int, columns: Sequence[str]) -> dict[str, Sequence[str]]:
        named = zip(self.dialect.names, self._parse(text, line, set()))
        marked = {name: cells.filter(cells.str.contains(r"\d[.,]\d")) for name, cells in named if name in columns}
        return {name: cells.head(MARKED_CELLS).str.strip_chars().to_list() for name, cells in marked.items()}

    def _check_unnamed(self, frame: pl.DataFrame, text: str, line: int) -> None:
        """A column that was empty in the first rows, and so was left out, must stay empty."""
        for j, (name, cells) in enumerate(zip(self.dialect.names, frame)):
            if not name and not any(row[j] for row in self.dialect.sample if j < len(row)):
                for row in (cells.str.strip_chars().str.len_bytes() > 0).arg_true()[:1]:
                    place = self._locate(text, line, pl.zeros(len(frame), pl.Boolean, eager=True), row)
                    raise InputError(
                        f"{place}: column {j + 1} has a value but no name. Name it in a header, or remove it."
                    )

    def _parse(self, text: str, line: int, plain: set[str]) -> pl.DataFrame:
        """Plain numbers are parsed as they are read. If any is not plain, `plain` is emptied and all stay text."""
        schema = {f"_{j}": pl.Float64 if name in plain else pl.String for j, name in enumerate(self.dialect.names)}
        header = self.dialect.separator.join(schema) + "\n"
        try:
            return pl.read_csv((header + text).encode(), separator=self.dialect.separator, schema=schema)
        except pl.exceptions.PolarsError:
            if plain:
                plain.clear()
                return self._parse(text, line, plain)
            self._check_widths(text, line)
            stray = next((n for n, row in enumerate(text.split("\n"), line + 1) if row.count('"') % 2), None)
            if stray is None:
                raise
            raise _stray_quote(f"{self.label}, line {stray:,}") from None

    def _blank_rows(self, frame: pl.DataFrame, text: str, line: int, keep_empty: bool) -> pl.Series:
        """Rows with nothing in them. The parser pads short rows with nulls, so a null at the end calls for a check."""
        empty = [
            pl.col(name).is_null() if kind != pl.String else pl.col(name).str.strip_chars().fill_null("") == ""
            for name, kind in frame.schema.items()
        ]
        if not frame.select(empty[-1].any()).item():
            return pl.zeros(len(frame), pl.Boolean, eager=True)
        blank = frame.select(pl.all_horizontal(empty)).to_series()
        if '"' in text or text.count(self.dialect.separator) != len(frame) * (frame.width - 1):
            widths = self._check_widths(text, line)
            if keep_empty and len(widths) == len(frame):
                return blank & (pl.Series(widths) < frame.width)
        return blank & (not keep_empty)

    def _records(self, text: str, line: int) -> Iterator[tuple[int, list[str]]]:
        reader, before = csv.reader(io.StringIO(text, newline="\n"), delimiter=self.dialect.separator), 0
        for cells in reader:
            yield line + before + 1, cells
            before = reader.line_num

    def _check_widths(self, text: str, line: int) -> list[int]:
        names, widths = self.dialect.names, []
        needed = max(j for j, name in enumerate(names) if name) + 1
        for number, cells in self._records(text, line):
            if not needed <= len(cells) <= len(names) and (len(cells) > len(names) or "".join(cells).strip()):
                raise InputError(
                    f"{self.label}, line {number:,} has {len(cells)} field{'s' * (len(cells) > 1)}, but the table has "
                    f"{len(names)} columns. Mend or remove that line, and quote any cell that holds "
                    f"{self.dialect.separator!r}. If the table ends above it, pass "
                    f"{keyword('last_line', number - 1)}; if the layout was misread, {keyword('separator')} or "
                    f"{keyword('skip')}."
                )
            widths.append(max(len(cells), 1))
        return widths

    def _locate(self, text: str, line: int, blank: pl.Series, row: int) -> str:
        record = (~blank).arg_true()[row]
        return f"{self.label}, line {next(itertools.islice(self._records(text, line), record, None))[0]:,}"


def codec(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
        io.TextIOWrapper(io.BytesIO(), name)  # refuses codecs that are not for text
    except (LookupError, ValueError) as error:
        raise InputError(f"{keyword('encoding')} {encoding} is unknown. Try utf-8, cp1252 or utf-16.") from error
    return "utf-8-sig" if name == "utf-8" else name


def _blocks(stream: IO[str], label: str, lines: int | None) -> Iterator[str]:
    """Text in blocks that end at the end of a row, never inside quotes; and no more than so many `lines`."""
    while lines != 0 and (text := stream.read(BLOCK_CHARACTERS)):
        pieces = [text, stream.readline()]
        quotes, extra = sum(piece.count('"') for piece in pieces if '"' in piece), 0
        while quotes % 2 and (piece := stream.readline()):
            pieces.append(piece)
            quotes, extra = quotes + piece.count('"'), extra + len(piece)
            if extra > LONGEST_ROW:
                raise _stray_quote(label)
        block = "".join(pieces)
        if lines is not None:
            kept = block.removesuffix("\n").split("\n", lines)[:lines]
            block, lines = "\n".join(kept) + "\n", lines - len(kept)
        yield block if block.endswith("\n") else block + "\n"


def _stray_quote(place: str) -> InputError:
    return InputError(f'{place} has a quote that is never closed. Put the cell in quotes, and double any " inside it.')
