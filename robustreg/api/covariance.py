"""The covariance of rows that need no target."""

from robustreg.core.errors import InputError, Notice
from robustreg.core.matrices import Matrix
from robustreg.core.rows.local import threads_for
from robustreg.design.dataset import Dataset
from robustreg.design.moments import second_moments
from robustreg.effects.absorption import Absorption
from robustreg.effects.panel import Panels


def covariance_of(data: Dataset, missing: str | None = None) -> tuple[Matrix, list[Notice]]:
    """The plain covariance. Nothing is trimmed, since its use is to speak for the rare rows that a sample lacks."""
    with threads_for(data.rows.width):
        census = data.census(missing, 0)
        if census.count < 2:
            raise InputError("Too few rows: a covariance needs at least 2 complete ones.")
        rows = census
        if ways := len(data.roles.absorbed):
            rows = Absorption(*Panels().gathered(census.rows, ways), data.roles, 0).census
        moments = second_moments(rows.rows, rows.sample, True)
    bases = {column.name: column.basis.saved() for column in data.spec.columns if column.basis}
    unbiased = moments.effective_n / max(moments.effective_n - 1, 1e-9)
    return Matrix(moments.products[:-1, :-1] * unbiased, data.spec.names, bases), [*data.notices, *census.notices]
