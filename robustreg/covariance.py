"""A matrix over the features, with or without labels; and the covariance of unlabelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustreg.dataset import Dataset
from robustreg.design import second_moments
from robustreg.errors import InputError, Notice, listing
from robustreg.numerics import Array
from robustreg.oracle import checked_matrix
from robustreg.rows.census import take_census
from robustreg.rows.local import threads_for


@dataclass(frozen=True)
class Matrix:
    values: Array
    labels: list[str] | None = None

    @classmethod
    def of(cls, matrix: Any) -> "Matrix":
        """From an array, or from a frame, whose column names are labels."""
        if isinstance(matrix, Matrix):
            return matrix
        names = list(getattr(matrix, "columns", []))
        if names and sorted(map(str, getattr(matrix, "index", []))) == sorted(map(str, names)):
            matrix = matrix.loc[names]
        try:
            values = np.asarray(matrix, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError("The covariance must be a square table of numbers.") from error
        return cls(values, names if names and all(isinstance(name, str) for name in names) else None)

    def over(self, names: Sequence[str], option: str = "--cov", by_label: bool = True) -> Array:
        """Checked, and in the order of `names`."""
        if self.labels is None or not by_label or self.values.shape != (len(self.labels),) * 2:
            return checked_matrix(self.values, len(names), option)
        places = {label: k for k, label in enumerate(self.labels)}
        if lacking := [name for name in names if name not in places]:
            raise InputError(
                f"{option} has no entry for {listing(lacking)}; its labels are {listing(self.labels)}. Build it from "
                "rows that have every feature and level, or leave that column out with --drop."
            )
        order = [places[name] for name in names]
        return checked_matrix(self.values[np.ix_(order, order)], len(names), option)


def covariance_of(data: Dataset, missing: str | None = None) -> tuple[Matrix, list[Notice]]:
    """The plain covariance. Nothing is trimmed, since its use is to speak for the rare rows that a sample lacks."""
    with threads_for(data.rows.width):
        census = take_census(data.rows, data.sources, missing, 0)
        if census.count < 2:
            raise InputError("Too few rows: a covariance needs at least 2 complete ones.")
        moments = second_moments(census.rows, census.sample, True)
    unbiased = moments.effective_n / max(moments.effective_n - 1, 1e-9)
    return Matrix(moments.products[:-1, :-1] * unbiased, data.terms), [*data.notices, *census.notices]
