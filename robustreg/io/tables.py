"""Reads CSV and Parquet in batches. polars parses; this module feeds it whole lines and says where a fault is."""

import codecs
import csv
import glob
import gzip
import io
import itertools
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

import polars as pl

from robustreg.core.errors import InputError, keyword
from robustreg.core.spelling import is_word, tidy
from robustreg.io.dialect import INDEX_NAMES, ReadOptions, decimal_mark, sniff

BLOCK_CHARACTERS = 2**24
LONGEST_ROW = 4 * BLOCK_CHARACTERS
BATCH_CELLS = 2_000_000
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq")


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    locate: Callable[[int], str]  # names a row's place in its file
    decimal: str = "."

    def cells(self, name: str) -> pl.Series:
        """A column, without its name, which polars might read as a pattern."""
        return self.frame.get_column(name).alias("")


class Table(Protocol):
    names: list[str]

    def batches(self, columns: Sequence[str], verbatim: Sequence[str], keep_empty: bool = False) -> Iterator[Batch]:
        """The columns, once through. Those in `verbatim` are never parsed as numbers."""


class FileTable(Table, Protocol):
    has_header: bool

    def claim_index(self) -> str | None:
        """Names an unnamed first column, so that it can be read."""


def find_parts(source: str) -> list[str]:
    """The files behind a file name, a folder or a glob."""
    path = Path(source)
    if source == "-" or (path.exists() and not path.is_dir()):
        return [source]
    if path.is_dir():
        visible = (p for p in path.rglob("*") if not any(part[0] in "._" for part in p.relative_to(path).parts))
        parts = [str(p) for p in visible if p.suffix.lower() in SUFFIXES and p.is_file()]
    else:
        parts = [name for name in glob.glob(source, recursive=True) if Path(name).is_file()]
    if not parts:
        raise InputError(f"No data found at {source}: no such file, or no CSV or Parquet parts in it. Check the path.")
    return sorted(parts)


@contextmanager
def open_table(path: str, options: ReadOptions) -> Iterator[FileTable]:
    label = "standard input" if path == "-" else path
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as raw:
        magic = raw.peek(4)[:4]
        try:
            if magic == b"PAR1":
                yield _ParquetTable(pl.scan_parquet(path if Path(path).is_file() else raw.read(), glob=False), label)
            elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                raise InputError(f"{label} is a workbook or a zip archive. Save the table as CSV or Parquet.")
            else:
                stream: Any = gzip.GzipFile(fileobj=raw) if magic[:2] == b"\x1f\x8b" else raw
                yield _TextTable(io.TextIOWrapper(stream, _codec(options.encoding)), options, label)
        except UnicodeError as error:
            raise InputError(
                f"{label} is not {options.encoding} text. Save it as UTF-8, or name its encoding, as in "
                f"{keyword('encoding', 'cp1252')} or {keyword('encoding', 'utf-16')}."
            ) from error
        except (pl.exceptions.PolarsError, csv.Error, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(
                f"{label} is damaged or cut short ({str(error).splitlines()[0]}). Save it again."
            ) from error


class _ParquetTable:
    has_header = True

    def __init__(self, frame: pl.LazyFrame, label: str) -> None:
        self.frame, self.label = frame.rename(tidy), label
        self.names = [name for name in self.frame.collect_schema() if name not in INDEX_NAMES]

    def claim_index(self) -> str | None:
        return None

    def batches(self, columns: Sequence[str], verbatim: Sequence[str], keep_empty: bool = False) -> Iterator[Batch]:
        first = 0
        for frame in self.frame.select(map(pl.selectors.by_name, columns)).collect_batches(
            chunk_size=BATCH_CELLS // len(columns)
        ):
            if len(frame):
                yield Batch(frame, partial(self._locate, first))
            first += len(frame)

    def _locate(self, first: int, row: int) -> str:
        return f"{self.label}, row {first + row + 1:,}"


class _TextTable:
    def __init__(self, stream: IO[str], options: ReadOptions, label: str) -> None:
        self.options, self.label, self.blocks = options, label, _blocks(stream, label)
        self.head = next(self.blocks, "")
        if "\0" in self.head[:1000]:
            raise UnicodeError
        self.dialect = sniff(self.head[:2_000_000].rpartition("\n")[0], options, label)
        self.names, self.has_header = [name for name in self.dialect.names if name], self.dialect.has_header

    def claim_index(self) -> str | None:
        if self.dialect.names[0] or not self.has_header:
            return None
        self.dialect.names[0] = "(index)"
        self.names.insert(0, "(index)")
        return "(index)"

    def batches(self, columns: Sequence[str], verbatim: Sequence[str], keep_empty: bool = False) -> Iterator[Batch]:
        dialect, numeric = self.dialect, [name for name in columns if name not in verbatim]
        decimal = self.options.decimal or decimal_mark(dialect, numeric, self.label)
        wordy = {name for row in dialect.sample[:20] for name, cell in zip(dialect.names, row) if is_word(cell)}
        plain = set(numeric) - wordy if decimal == "." and not self.options.na else set()
        line, body = dialect.first_line, "".join(self.head.split("\n", dialect.first_line)[dialect.first_line :])
        for text in filter(None, itertools.chain([body], self.blocks)):
            frame = self._parse(text, line, plain)
            blank = self._blank_rows(frame, text, line, keep_empty)
            frame = frame.rename({f"_{j}": name for j, name in enumerate(dialect.names) if name in columns})
            frame = frame.select(map(pl.selectors.by_name, columns)).filter(~blank)
            if len(frame):
                yield Batch(frame, partial(self._locate, text, line, blank), decimal)
            line += text.count("\n") if '"' in text else len(blank)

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
                    f"{self.dialect.separator!r}. If the layout was misread, pass {keyword('separator')} or "
                    f"{keyword('skip')}."
                )
            widths.append(max(len(cells), 1))
        return widths

    def _locate(self, text: str, line: int, blank: pl.Series, row: int) -> str:
        record = (~blank).arg_true()[row]
        return f"{self.label}, line {next(itertools.islice(self._records(text, line), record, None))[0]:,}"


def _codec(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f"{keyword('encoding')} {encoding} is unknown. Try utf-8, cp1252 or utf-16.") from error
    return "utf-8-sig" if name == "utf-8" else name


def _blocks(stream: IO[str], label: str) -> Iterator[str]:
    """Text in blocks that end at the end of a row, never inside quotes."""
    while text := stream.read(BLOCK_CHARACTERS):
        pieces = [text, stream.readline()]
        quotes, extra = sum(piece.count('"') for piece in pieces if '"' in piece), 0
        while quotes % 2 and (piece := stream.readline()):
            pieces.append(piece)
            quotes, extra = quotes + piece.count('"'), extra + len(piece)
            if extra > LONGEST_ROW:
                raise _stray_quote(label)
        block = "".join(pieces)
        yield block if block.endswith("\n") else block + "\n"


def _stray_quote(place: str) -> InputError:
    return InputError(f'{place} has a quote that is never closed. Put the cell in quotes, and double any " inside it.')
