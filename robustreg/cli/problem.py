"""What `fit`, `plan` and `complexity` do with their shared options. `given` holds a command's parameters by name."""

from dataclasses import fields
from typing import Any

import numpy as np

from robustreg.cli.options import constraint_of, matrix_at, read_options, references_of
from robustreg.complexity.fixed_points import Geometry
from robustreg.errors import InputError
from robustreg.fitting import fit_dataset, region_over
from robustreg.io.loading import ColumnOptions, load
from robustreg.numerics import deviations
from robustreg.result import FitResult
from robustreg.schema import levels_in
from robustreg.sets import Ball
from robustreg.settings import Settings, require_positive


def column_options(given: dict[str, Any], **changes: Any) -> ColumnOptions:
    lists = {key: given[key] or () for key in ("features", "drop", "categorical")}
    names = {key: given.get(key) for key in ("target", "weights", "cluster")}
    return ColumnOptions(**{**lists, **names, "references": references_of(given), **changes})


def fit_given(given: dict[str, Any]) -> FitResult:
    settings = Settings(**{field.name: given[field.name] for field in fields(Settings) if field.name in given})
    constraint, cov = constraint_of(given), matrix_at(given["cov"], given)
    choice = column_options(given, known_levels=levels_in(cov.labels or ()) if cov else {})
    data = load(given["data"], choice, read_options(given), bool(given.get("scheduler")))
    return fit_dataset(data, cov, constraint, settings)


def geometry_given(given: dict[str, Any], n: float) -> Geometry:
    """The geometry that the options alone describe, with no data."""
    require_positive("--sigma", given["sigma"])
    if (cov := matrix_at(given["cov"], given)) is None or given["sigma"] is None:
        raise InputError("With no data file, give the covariance with --cov and the noise level with --sigma.")
    names = cov.labels or [f"x{j + 1}" for j in range(len(np.atleast_2d(cov.values)))]
    matrix, region = cov.over(names), region_over(constraint_of(given), names)
    if isinstance(region, Ball) and region.unsized:
        raise InputError("With no data file, the set's size cannot be chosen. Give --radius, or a bound.")
    if given["standardize"]:
        region = region.rescaled(1 / deviations(np.diag(matrix)))
    return Geometry(region, matrix, given["sigma"], n, seed=given["seed"], draws=given.get("draws"))


def geometry_of(result: FitResult, given: dict[str, Any], n: float | None = None) -> Geometry:
    """That of a fit, with the noise level and the rows that the options may state instead."""
    require_positive("--sigma", given["sigma"])
    solution, sigma = result.solution, given["sigma"] or max(result.sigma, result.solution.design.rounding)
    n = n or solution.design.effective_n
    return Geometry(
        solution.region, solution.oracle.matrix, sigma, n, result.coef, result.eta, given["seed"], given.get("draws")
    )
