"""How well a model predicts rows whose targets are known."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from robustreg.core.errors import InputError, Notice
from robustreg.core.numerics import ROUNDING, Array
from robustreg.core.rows import Chunk, Picked
from robustreg.core.rows.census import refuse_wild
from robustreg.core.rows.chunks import Totals
from robustreg.core.sparse import joined
from robustreg.design.dataset import Observed

RANKED_ROWS = 1_000_000  # beyond so many, the tenths are cut from a sample
NO_GROUP = "(missing)"

type Evaluate = Callable[[Array, float], Array]


@dataclass(frozen=True)
class Measures:
    """All but `rows` are weighted. `actual` and `expected` are the means of the target and of the prediction."""

    rows: int
    rmse: float
    r_squared: float  # against these rows' own mean
    actual: float
    expected: float
    actual_over_expected: float
    coverage: float  # of the prediction intervals

    @classmethod
    def of(cls, sums: Array, centre: float) -> Measures:
        actual, expected, square, error, coverage = (sums[2:] / sums[1]).tolist()
        variance = square - actual**2
        r_squared = 1 - error / variance if variance > ROUNDING * square else math.nan
        ratio = (centre + actual) / (centre + expected) if centre + expected else math.nan
        return cls(int(sums[0]), math.sqrt(error), r_squared, centre + actual, centre + expected, ratio, coverage)


@dataclass(frozen=True)
class Score(Measures):
    """The measures of all the rows, of each tenth from the lowest predictions up, and of each group.

    Rows with one prediction stay together, so there may be fewer than ten tenths.
    """

    target: str
    delta: float
    tenths: list[Measures] = field(repr=False)
    by: dict[str, Measures] = field(repr=False)
    warnings: list[Notice] = field(repr=False)


def score_of(data: Observed, evaluate: Evaluate, delta: float) -> Score:
    rows, judge = data.rows, partial(_judged, evaluate, delta, data.by is not None)
    refuse_wild(rows, data.sources)
    gaps, unknown, picked = rows.fold(partial(_ranked, judge, min(RANKED_ROWS / max(rows.size, 1), 1.0)), "Predicting")
    (predictions,) = picked.arrays()
    causes = {
        "lack the target or the weight": gaps,
        "have no prediction, for a missing cell or a level that the fit never saw": unknown,
    }
    skipped = " and ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
    if not len(predictions):
        raise InputError(f"No row can be scored: of {rows.size:,}, {skipped or 'none has any weight'}.")
    edges, centre = (
        np.quantile(predictions, np.arange(1, 10) / 10, method="inverted_cdf"),
        float(np.median(predictions)),
    )
    tenths, groups = (each.arrays() for each in rows.fold(partial(_sums, judge, edges, centre), "Scoring"))
    labels = [*(data.by or ()), NO_GROUP]
    by = {labels[int(key)]: Measures.of(sums, centre) for key, sums in zip(*groups) if data.by is not None}
    message = f"Of {rows.size:,} rows, {skipped}. The score of {data.target} leaves them out."
    return Score(
        **asdict(Measures.of(tenths[1].sum(0), centre)),
        target=data.target,
        delta=delta,
        tenths=[Measures.of(sums, centre) for sums in tenths[1]],
        by=dict(sorted(by.items(), key=lambda item: _in_order(item[0]))),
        warnings=[Notice("rows-unscored", message)] if skipped else [],
    )


def _in_order(label: str) -> tuple[bool, int, str]:
    return label == NO_GROUP, len(label) if label.isdecimal() else 1000, label


def _judged(evaluate: Evaluate, delta: float, grouped: bool, chunk: Chunk) -> tuple[Chunk, int, int]:
    """The rows that can be scored, with their prediction and its interval as X; and how many cannot, by cause."""
    table = evaluate(joined([chunk.X, chunk.keys[:, grouped:]], 1), delta)
    gaps, unknown = np.isnan(chunk.y + chunk.w), np.isnan(table[:, 0])
    keys = np.nan_to_num(chunk.keys[:, 0], nan=-1) if grouped else np.zeros(len(chunk))
    scored = Chunk(table, chunk.y, chunk.w, chunk.ids, keys, chunk.counts)[~gaps & ~unknown & (chunk.w > 0)]
    return scored, int(gaps.sum()), int((unknown & ~gaps).sum())


def _ranked(judge: Callable[[Chunk], tuple[Chunk, int, int]], share: float, chunk: Chunk) -> tuple[Any, ...]:
    scored, *skipped = judge(chunk)
    return *skipped, Picked(scored.X[scored.drawn(share, 0), 0])


def _sums(
    judge: Callable[[Chunk], tuple[Chunk, int, int]], edges: Array, centre: float, chunk: Chunk
) -> tuple[Any, ...]:
    scored = judge(chunk)[0]
    (expected, lower, upper), y = scored.X.T, scored.y
    weighted = [1, y - centre, expected - centre, (y - centre) ** 2, (y - expected) ** 2, (lower <= y) & (y <= upper)]
    terms = np.column_stack([scored.counts, *(scored.w * each for each in weighted)])
    tied = edges + ROUNDING * np.abs(edges)  # so that rounding does not part rows with one prediction
    return Totals(np.searchsorted(tied, expected), terms), Totals(scored.keys, terms)
