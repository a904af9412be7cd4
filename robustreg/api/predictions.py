"""Predictions for files, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from robustreg.api.model import Model
from robustreg.core.errors import InputError, Notice, keyword
from robustreg.core.progress import tracked
from robustreg.core.spelling import FORMULA, as_text, number_pattern, tidy
from robustreg.core.text import listing
from robustreg.design.spec import as_indexes
from robustreg.io.choice import Layout
from robustreg.io.coding import code
from robustreg.io.dialect import ReadOptions
from robustreg.io.loading import read_part
from robustreg.io.tables import Batch


class Predictions:
    """Counts the rows that get no prediction as it goes. With a `delta`, each also gets an interval."""

    def __init__(self, model: Model, keep: Sequence[str], delta: float | None) -> None:
        self.model, self.keep, self.delta = model, list(dict.fromkeys(map(tidy, keep))), delta
        self.names = ["prediction"] if delta is None else ["prediction", "lower", "upper"]
        if clashing := set(self.keep) & set(self.names):
            raise InputError(
                f"{keyword('keep')} {listing(sorted(clashing))} would clash with the output's own column. Rename it."
            )
        self.rows = self.empty = self.outside = 0
        self.gaps: Counter[str] = Counter()
        self.unseen: Counter[str] = Counter()

    def csv(self, parts: Sequence[str], options: ReadOptions) -> Iterator[str]:
        layout = Layout.to_predict(self.model.spec, options.na)
        header = pl.DataFrame(schema=[*map(as_text, self.keep), *self.names]).write_csv()
        for batch in tracked(
            (each for part in parts for each in read_part(part, layout, options, self.keep)), "Predicting"
        ):
            frame = pl.DataFrame(
                [*(_as_text(name, batch.cells(name)).alias(name) for name in self.keep), *self._predict(batch, layout)]
            )
            yield header + frame.write_csv(include_header=False, null_value='""' if frame.width == 1 else "")
            header = ""
        yield header

    def notices(self) -> list[Notice]:
        notices = []
        if self.gaps:
            where = listing(f"{name} ({count:,})" for name, count in self.gaps.items())
            message = f"{self.empty:,} of {self.rows:,} rows have no prediction. Cells are missing in {where}."
            notices.append(Notice("missing-cells", message))
        if self.unseen:
            where = listing(f"{name} ({count:,})" for name, count in self.unseen.items())
            message = f"{self.empty:,} of {self.rows:,} rows have no prediction. The fit never saw {where}."
            notices.append(Notice("unseen-levels", message))
        if self.outside:
            message = (
                f"{self.outside:,} of {self.rows:,} rows have no prediction. They break a relation among the columns "
                "that every row of the fit obeyed, such as a level that none had."
            )
            notices.append(Notice("outside-the-fit", message))
        return notices

    def _predict(self, batch: Batch, layout: Layout) -> list[pl.Series]:
        model, (values, tally) = self.model, code(batch, layout)
        places = model.spec.positions(tally.spellings)
        table = np.vstack([model.evaluate(block, self.delta) for block in model.spec.feature_blocks(values, places)])
        self.rows, self.empty = self.rows + len(table), self.empty + int(np.isnan(table[:, 0]).sum())
        self.gaps += Counter(dict(zip(layout.features, np.isnan(values).sum(0).tolist())))
        unknown = np.isnan(values).any(1)
        for j, known in places.items():
            codes = as_indexes(values[:, j])
            unknown |= known[codes] < 0
            counts = np.bincount(codes[codes >= 0], minlength=len(known) - 1)
            for k in np.flatnonzero((known[:-1] < 0) & (counts > 0)):
                self.unseen[f"{layout.features[j]}[{tally.spellings[j][k]}]"] += int(counts[k])
        self.outside += int((np.isnan(table[:, 0]) & ~unknown).sum())
        return [pl.Series(name, column, nan_to_null=True) for name, column in zip(self.names, table.T)]


def _as_text(name: str, cells: pl.Series) -> pl.Series:
    """`as_text`, for a whole column."""
    if cells.dtype.is_numeric():
        return cells
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise InputError(
            f"Column {name} has the type {cells.dtype}, which CSV cannot hold. Leave it out of {keyword('keep')}."
        )
    cells = cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
    numeric = cells.str.contains(number_pattern(".")) | cells.str.contains(number_pattern(","))
    return ("'" + cells).zip_with((cells.str.contains(f"^{FORMULA.pattern}") & ~numeric).fill_null(False), cells)
