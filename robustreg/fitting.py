"""The library's entry point."""

from dataclasses import replace
from typing import Any

from robustreg.covariance import Matrix
from robustreg.dataset import Dataset
from robustreg.errors import InputError
from robustreg.inputs import dataset_of
from robustreg.procedure import Problem, solve
from robustreg.result import FitResult
from robustreg.rows.census import take_census
from robustreg.rows.local import threads_for
from robustreg.schema import levels_in
from robustreg.sets import ConvexSet, CvxpySet, Ellipsoid, Unconstrained
from robustreg.settings import Settings


def fit(
    X: Any,
    y: Any,
    *,
    cov: Any = None,
    constraint: Any = None,
    sample_weight: Any = None,
    cluster: Any = None,
    **options: Any,
) -> FitResult:
    """Estimates argmin over t in T, b free, of E (<X, t> + b - y)^2, for heavy-tailed X and y.

    X is an array, or a frame of pandas, polars or Dask. `cov` is near the covariance of its rows; a frame's labels are
    matched by name. `constraint` is T: one of this package's sets, or cvxpy constraints. `cluster` labels the rows that
    come in groups. The other keywords mirror the command's options: method, net, intercept, standardize, eta,
    contamination, mean, r, missing, shrink, delta, kappa and seed.
    """
    settings, matrix = Settings(**options), None if cov is None else Matrix.of(cov)
    data = dataset_of(X, y, sample_weight, cluster, levels_in(matrix.labels or ()) if matrix else {})
    return fit_dataset(data, matrix, constraint, settings)


def fit_dataset(data: Dataset, cov: Matrix | None, constraint: Any, settings: Settings) -> FitResult:
    with threads_for(data.rows.width):
        matrix = cov.over(data.terms, by_label=data.named) if cov else None
        region = region_over(constraint, data.terms, data.named)
        census = take_census(data.rows, data.sources, settings.missing, settings.seed)
        problem = Problem(census, data.terms, matrix, region, settings)
        return FitResult(data, problem, solve(problem))


def region_over(constraint: Any, names: list[str], by_label: bool = True) -> ConvexSet:
    if constraint is None:
        return Unconstrained()
    if isinstance(constraint, Ellipsoid) and constraint.shape is not None:
        constraint = replace(constraint, shape=Matrix.of(constraint.shape).over(names, "--shape", by_label))
    if isinstance(constraint, list | tuple) or (callable(constraint) and not isinstance(constraint, type)):
        constraint = CvxpySet(constraint)
    if isinstance(constraint, type) or not isinstance(constraint, ConvexSet):
        raise InputError(
            f"constraint is {constraint!r}. Give a set, such as L1Ball(3.0), or a list of cvxpy constraints."
        )
    return constraint.over(names)
