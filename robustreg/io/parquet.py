"""Reads Parquet in batches."""

import io
import json
from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from robustreg.core.spelling import tidy
from robustreg.io.choice import distinct_names
from robustreg.io.dialect import INDEX_NAMES
from robustreg.io.tables import Batch

BATCH_CELLS = 2_000_000


class ParquetTable:
    has_header = True

    def __init__(self, source: str | bytes, label: str) -> None:
        frame, self.label = pl.scan_parquet(source, glob=False), label
        written = list(frame.collect_schema())
        self.frame = frame.rename(dict(zip(written, distinct_names(written, label))))
        self.names = [name for name in self.frame.collect_schema() if name not in INDEX_NAMES]
        self.is_empty = not written or not frame.select(pl.len()).collect().item()
        with open(source, "rb") if isinstance(source, str) else io.BytesIO(source) as file:
            about = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}"))
        self.index = frozenset(tidy(name) for name in about.get("index_columns", ()) if isinstance(name, str))

    def claim_index(self) -> str | None:
        return None

    def batches(self, columns: Sequence[str], verbatim: Sequence[str], keep_empty: bool = False) -> Iterator[Batch]:
        first = 0
        for frame in self.frame.select(map(pl.selectors.by_name, columns)).collect_batches(
            chunk_size=BATCH_CELLS // len(columns)
        ):
            if len(frame):
                yield Batch(frame, partial(self._locate, first), source=self.label)
            first += len(frame)

    def _locate(self, first: int, row: int) -> str:
        return f"{self.label}, row {first + row + 1:,}"
