"""robustreg complexity"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from robustreg.cli import groups
from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, warn
from robustreg.cli.problem import fit_given, geometry_given, geometry_of
from robustreg.complexity.empirical import Oscillations
from robustreg.errors import InputError
from robustreg.io.files import check_outputs
from robustreg.io.matrices import read_numbers
from robustreg.means import confidence
from robustreg.report.complexities import complexity_record, complexity_text, vectors_record, vectors_text
from robustreg.report.plots import check_plot, save_figure, width_figure
from robustreg.report.records import to_json
from robustreg.settings import require_positive


@groups.taking(groups.sets, groups.columns, groups.reading)
def complexity(
    given: dict[str, Any],
    data: Annotated[str | None, Argument(help="Rows, to add their Rademacher complexities.")] = None,
    rows: Annotated[int | None, Option("--rows", "--n", "-n", min=1, help="N. Default: the data's, or 1000.")] = None,
    sigma: Annotated[float | None, Option(help="The noise level. Default: the data's, or 1.")] = None,
    error: Annotated[float | None, Option(help="The error for the two sample sizes. Default: sigma / 10.")] = None,
    vectors: Annotated[Path | None, Option(help="Instead, a finite set of vectors, one a row: CSV or .npy.")] = None,
    draws: Annotated[int | None, Option(min=2, max=1_000_000, help="Monte Carlo draws. Default: for about 1%.")] = None,
    delta: o.Delta = 0.05,
    kappa: o.Kappa = 1.0,
    seed: o.Seed = 0,
    form: o.Form = "table",
    plot: o.Plot = None,
) -> None:
    """Show a set's Gaussian width and fixed points, and the Rademacher ones beside them.

    Example: robustreg complexity --cov A.npy --set l1 --radius 3 --rows 500
    """
    if vectors:
        if data or plot or given["cov"] or given["kind"]:
            raise InputError("--vectors stands alone. Leave out the data file, --cov, --set and --plot.")
        record = vectors_record(read_numbers(vectors, o.read_options(given))[0], draws, seed)
        emit(to_json(record) if form == "json" else vectors_text(record))
        return
    require_positive("--kappa", kappa)
    require_positive("--error", error)
    confidence(delta)
    check_plot(plot)
    check_outputs([plot], [data, given["cov"]])
    with progress_bar():
        result, rademacher = fit_given(given) if data else None, None
        if result:
            geometry = geometry_of(result, given, rows)
            rademacher = Oscillations.measure(result.solution.design, result.tournament.point, geometry, seed)
        else:
            geometry = geometry_given(given | {"sigma": 1.0 if sigma is None else sigma}, rows or 1_000)
        points = geometry.fixed_points(kappa)
        record = complexity_record(geometry, points, rademacher, error or geometry.sigma / 10, delta)
        notices = result.warnings if result else []
    if plot:
        others = {r"Rademacher $\Phi_N(r)$": [row["phi"] for row in record["curve"]]} if rademacher else None
        save_figure(width_figure(geometry, points, others), plot)
    warn(notices)
    emit(to_json(record | {"warnings": list(map(asdict, notices))}) if form == "json" else complexity_text(record))
