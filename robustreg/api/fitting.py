"""The library's entry point."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from robustreg.api.result import FitResult, FitResults
from robustreg.core.errors import InputError, keyword
from robustreg.core.matrices import Matrix
from robustreg.core.progress import tracked
from robustreg.core.rows.local import threads_for
from robustreg.core.settings import Settings
from robustreg.design.dataset import Dataset
from robustreg.effects.panel import Panels
from robustreg.estimators.population.members import Population
from robustreg.io.choice import ColumnChoice
from robustreg.io.frames import datasets_of
from robustreg.io.vectors import Vectors
from robustreg.procedure import Request, solve
from robustreg.sets import set_over


def fit(
    X: Any,
    y: Any = None,
    *,
    formula: str | None = None,
    cov: Any = None,
    population: Any = None,
    constraint: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    cluster: Any = None,
    time: Any = None,
    absorb: Any = None,
    features: Sequence[str] = (),
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    reference: Mapping[str, Any] | None = None,
    na: Sequence[Any] = (),
    **options: Any,
) -> Any:
    """Estimates argmin over t in T, b free, of E (<X, t> + b - y)^2, for heavy-tailed X and y.

    X is an array, or a frame of pandas, polars or Dask. `cov` is near the covariance of its rows; a frame's labels are
    matched by name. In its place, `population` holds the features of every member, of which X is a sample.
    `constraint` is T: one of this package's sets, or cvxpy constraints.

    `frequency` says how many identical rows each one stands for. `cluster` labels rows that come in groups, in one way
    or two; `time` orders rows that depend on their neighbours; and `absorb` labels groups that each get a free level.
    These, y and `sample_weight` are each a vector or the name of a column of X. `formula` gives a frame's target and
    terms in R's syntax, and `features`, `drop`, `categorical`, `reference` and `na` choose and read its columns. The
    other keywords mirror the command's options: shrink, method, net, intercept, standardize, eta, contamination, mean,
    r, missing, lags, delta, kappa and seed.

    Returns a `FitResult`; or `FitResults`, if y is several names or columns.
    """
    if y is None and formula is None:
        raise InputError(f"Give the target as y, or give a {keyword('formula')}.")
    settings, matrix = Settings(**options), None if cov is None else Matrix.of(cov)
    check_known(cov, population)
    choice = ColumnChoice.of(features, drop, categorical, reference, na, formula).knowing(matrix)
    vectors = Vectors.of(y, sample_weight, frequency, time, cluster, absorb)
    datasets = datasets_of(X, vectors, replace(choice, intercept=settings.intercept), population)
    results = fit_datasets(datasets, matrix, constraint, settings)
    return results if len(results) > 1 else results[0]


def check_known(cov: Any, population: Any) -> None:
    if cov is not None and population is not None:
        raise InputError(f"The {keyword('population')} gives the covariance, so leave out {keyword('cov')}.")


def fit_datasets(datasets: Sequence[Dataset], cov: Matrix | None, constraint: Any, settings: Settings) -> FitResults:
    results, panels = [], Panels()
    for data in tracked(datasets, "Fitting targets", len(datasets)):
        try:
            results.append(_fitted(data, cov, constraint, settings, panels))
        except InputError as error:
            if len(datasets) == 1:
                raise
            raise InputError(f"Target {data.spec.target}: {error.message.marked}") from error
    return FitResults(results)


def _fitted(data: Dataset, cov: Matrix | None, constraint: Any, settings: Settings, panels: Panels) -> FitResult:
    names = data.spec.names
    with threads_for(len(names)):
        matrix, region = cov.over(names) if cov else None, set_over(constraint, names)
        settings = replace(
            settings,
            shrink=region.unsized if settings.shrink is None else settings.shrink,
            intercept=settings.intercept and data.intercept and not data.roles.absorbed,
        )
        census = data.census(settings.missing, settings.seed)
        request = Request(census, data.spec, data.roles, matrix, region, settings, panels, _members(data, settings))
        return FitResult(data, request, solve(request))


def _members(data: Dataset, settings: Settings) -> Population | None:
    if data.population is None:
        return None
    if data.roles.absorbed:
        raise InputError(
            f"Absorbed effects take no {keyword('population')}, since its rows would need effects too. Give its "
            f"covariance within the groups as {keyword('cov')}."
        )
    try:
        census = data.population.census(settings.missing, settings.seed).dense()
        if census.count < 2:
            raise InputError("Too few rows: it needs at least 2 complete ones.")
    except InputError as error:
        raise InputError(f"The population: {error.message.marked}") from error
    return Population(
        replace(census, notices=[each.about("The population") for each in census.notices]), settings.intercept
    )
