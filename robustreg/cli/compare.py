"""robustreg compare"""

from typing import Annotated

import numpy as np
from typer import Option

from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, say
from robustreg.cli.simulate import Name, Size, Width
from robustreg.comparison import confidences, errors_by_method
from robustreg.io.files import check_outputs
from robustreg.report.plots import check_plot, lines_figure, save_figure
from robustreg.report.records import SCHEMA, to_json
from robustreg.scenarios import scenario_named
from robustreg.settings import METHODS, require_choice


def compare(
    scenario: Name = "student",
    rows: Size = None,
    features: Width = None,
    methods: Annotated[str, Option(metavar="A,B", help="The methods to run.")] = ",".join(METHODS),
    draws: Annotated[int, Option(min=2, help="Data sets to draw.")] = 200,
    seed: o.Seed = 0,
    form: o.Form = "table",
    plot: o.Plot = None,
) -> None:
    """Show each method's error against confidence, over repeated draws of a scenario.

    With cover among the methods, a scenario with no constraint is cut to 2 features, unless --features says otherwise.

    Example: robustreg compare lognormal --plot errors.png
    """
    chosen, names = scenario_named(scenario), [name.strip() for name in methods.split(",")]
    for name in names:
        require_choice("--methods", name, METHODS)
    check_plot(plot)
    check_outputs([plot], [])
    features = features or (2 if "cover" in names and chosen.kind == "none" else chosen.features)
    with progress_bar():
        errors, refusals = errors_by_method(chosen, names, draws, seed, rows, features)
    for name, why in refusals.items():
        say("note", f"{name} is left out. {why}")
    levels = confidences(draws)
    table = {name: np.quantile(values, levels).tolist() for name, values in errors.items()}
    title = f"{scenario}: {rows or chosen.rows:,} rows, {features} features, {draws:,} draws"
    if plot:
        ticks = [f"{level:.1%}".replace(".0", "") for level in levels]
        places = (-np.log10(1 - np.array(levels))).tolist()
        labels = {"xlabel": "confidence", "ylabel": "error of the predictions", "ylim": (0, None)}
        save_figure(lines_figure(places, table, title=title, xticks=places, xticklabels=ticks, **labels), plot)
    if form == "json":
        sizes = {"rows": rows or chosen.rows, "features": features, "draws": draws}
        emit(
            to_json(
                {
                    "schema": SCHEMA,
                    "scenario": scenario,
                    **sizes,
                    "confidence": levels,
                    "errors": table,
                    "left_out": refusals,
                }
            )
        )
        return
    from robustreg.report.terminal import table_text

    header = ["method", *(f"{100 * level:g}%" for level in levels)]
    note = {"Error": "the root mean square gap to the best predictor, not exceeded in that share of the draws"}
    emit(table_text(title, header, [[name, *values] for name, values in table.items()], note))
