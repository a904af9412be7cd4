"""The library's entry point."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from robustreg.api.result import FitResult
from robustreg.core.matrices import Matrix
from robustreg.core.rows.local import threads_for
from robustreg.core.settings import Settings
from robustreg.design.dataset import Dataset
from robustreg.io.choice import ColumnChoice
from robustreg.io.frames import dataset_of
from robustreg.io.vectors import Vectors
from robustreg.procedure import Request, solve
from robustreg.sets import set_over


def fit(
    X: Any,
    y: Any,
    *,
    cov: Any = None,
    constraint: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    time: Any = None,
    features: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    reference: Mapping[str, Any] | None = None,
    na: Sequence[Any] = (),
    **options: Any,
) -> FitResult:
    """Estimates argmin over t in T, b free, of E (<X, t> + b - y)^2, for heavy-tailed X and y.

    X is an array, or a frame of pandas, polars or Dask. `cov` is near the covariance of its rows; a frame's labels are
    matched by name. `constraint` is T: one of this package's sets, or cvxpy constraints.

    `frequency` says how many identical rows each one stands for. `cluster` labels rows that come in groups, in one way
    or two, and `time` orders rows that depend on their neighbours. These, y and `sample_weight` are each a vector or
    the name of a column of X. `features`, `drop`, `categorical`, `reference` and `na` choose and read a frame's
    columns. The other keywords mirror the command's options: shrink, method, net, intercept, standardize, eta,
    contamination, mean, r, missing, lags, delta, kappa and seed.
    """
    settings, matrix = Settings(**options), None if cov is None else Matrix.of(cov)
    choice = replace(
        ColumnChoice.of(features, drop, categorical, reference, na).knowing(matrix), intercept=settings.intercept
    )
    return fit_dataset(
        dataset_of(X, Vectors.of(y, sample_weight, frequency, time, cluster), choice), matrix, constraint, settings
    )


def fit_dataset(data: Dataset, cov: Matrix | None, constraint: Any, settings: Settings) -> FitResult:
    names = data.spec.names
    with threads_for(len(names)):
        matrix, region = cov.over(names) if cov else None, set_over(constraint, names)
        settings = settings if settings.shrink is not None else replace(settings, shrink=region.unsized)
        request = Request(data.census(settings.missing, settings.seed), data.spec, data.roles, matrix, region, settings)
        return FitResult(data, request, solve(request))
