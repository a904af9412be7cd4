"""The covariance of rows that need no target."""

from robustreg.core.errors import InputError, Notice
from robustreg.core.matrices import Matrix
from robustreg.core.rows.local import threads_for
from robustreg.design.dataset import Dataset
from robustreg.design.survey import second_moments


def covariance_of(data: Dataset, missing: str | None = None) -> tuple[Matrix, list[Notice]]:
    """The plain covariance. Nothing is trimmed, since its use is to speak for the rare rows that a sample lacks."""
    with threads_for(data.rows.width):
        census = data.census(missing, 0)
        if census.count < 2:
            raise InputError("Too few rows: a covariance needs at least 2 complete ones.")
        moments = second_moments(census.rows, census.sample, True)
    unbiased = moments.effective_n / max(moments.effective_n - 1, 1e-9)
    return Matrix(moments.products[:-1, :-1] * unbiased, data.spec.names), [*data.notices, *census.notices]
