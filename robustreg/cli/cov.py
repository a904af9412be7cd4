"""robustreg cov"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from robustreg.cli import groups
from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, warn
from robustreg.cli.problem import column_options
from robustreg.covariance import covariance_of
from robustreg.io.files import check_outputs
from robustreg.io.loading import load
from robustreg.io.matrices import matrix_csv, write_matrix
from robustreg.io.tables import find_parts


@groups.taking(groups.columns, groups.reading)
def cov(
    given: dict[str, Any],
    data: Annotated[str, Argument(help="Rows in any form that fit reads. They need no target.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="CSV, with labels; or .npy, without. Default: standard output.")
    ] = None,
    strict: o.Strict = False,
    scheduler: o.Scheduler = None,
) -> None:
    """Build the covariance A of the features, for fit --cov.

    Example: robustreg cov population.csv --drop id -o A.csv
    """
    check_outputs([output], [*find_parts(data)])
    unlabelled = output is not None and output.suffix.lower() == ".npy"  # so it must match a fit's features exactly
    choice = column_options(given, has_target=False, **({} if unlabelled else {"references": None}))
    with progress_bar(), o.connected(scheduler):
        matrix, notices = covariance_of(load(data, choice, o.read_options(given), bool(scheduler)), given["missing"])
    warn(notices)
    if output:
        write_matrix(matrix, output)
    else:
        emit(matrix_csv(matrix))
    raise Exit(1 if strict and notices else 0)
