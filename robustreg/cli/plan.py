"""robustreg plan"""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from robustreg.cli import groups
from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, warn
from robustreg.cli.problem import fit_given, geometry_given, geometry_of
from robustreg.complexity.planning import pilot_unevenness, plan_rows
from robustreg.means import confidence
from robustreg.report.records import SCHEMA, to_json
from robustreg.settings import require_positive


@groups.taking(groups.sets, groups.columns, groups.reading)
def plan(
    given: dict[str, Any],
    *,
    data: Annotated[str | None, Argument(help="A pilot sample, in place of --cov and --sigma.")] = None,
    error: Annotated[
        float, Option(help="The wanted root mean square gap to the best predictor, in the target's units.")
    ],
    sigma: Annotated[float | None, Option(help="The noise level. Default: the pilot's.")] = None,
    delta: o.Delta = 0.05,
    seed: o.Seed = 0,
    form: o.Form = "table",
) -> None:
    """Find the rows needed for a wanted error and confidence.

    Example: robustreg plan --cov A.npy --sigma 2 --error 0.1
    """
    require_positive("--error", error)
    confidence(delta)
    with progress_bar():
        pilot = fit_given(given) if data else None
        geometry = geometry_of(pilot, given) if pilot else geometry_given(given, 1_000)
        unevenness = pilot_unevenness(pilot.solution, geometry.sigma) if pilot and sigma is None else 1.0
        needed = plan_rows(geometry, error, delta, given["intercept"], unevenness)
        notices = pilot.warnings if pilot else []
    warn(notices)
    if form == "json":
        inputs = {"error": error, "delta": delta, "sigma": geometry.sigma, "unevenness": unevenness}
        emit(to_json({"schema": SCHEMA, **asdict(needed), **inputs, "set": geometry.region.describe()}))
        return
    from robustreg.report.terminal import table_text

    notes = {
        "Noise": f"sigma = {geometry.sigma:.4g}"
        + (f"; the pilot's tails and spread add a factor of {unevenness:.2f}" if pilot else ""),
        "Dimension": f"{needed.dimension:.3g} directions of the set are free at this error",
        "Rows": f"{needed.noise_rows:,.0f} for the noise, and {needed.design_rows:,.0f} even without it",
    }
    emit(
        table_text(
            f"{needed.rows:,} rows give an error of at most {error:g}, with {100 * (1 - delta):g}% confidence",
            [],
            [],
            notes,
        )
    )
