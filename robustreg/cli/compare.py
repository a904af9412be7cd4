"""robustreg compare"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from typer import Option

from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, say
from robustreg.cli.flags import in_flags
from robustreg.cli.simulate import Name, Size, Width
from robustreg.core.errors import require_choice
from robustreg.estimators import METHODS
from robustreg.io.files import check_outputs
from robustreg.report.records import SCHEMA, to_json
from robustreg.simulation.scenarios import scenario_named


@dataclass(frozen=True, kw_only=True)
class Compare:
    """Show each method's error against confidence, over repeated draws of a scenario.

    With cover among the methods, a scenario with no constraint is cut to 2 features, unless --features says otherwise.

    Example: robustreg compare lognormal --plot errors.png
    """

    scenario: Name = "student"
    rows: Size = None
    features: Width = None
    methods: Annotated[str, Option(metavar="A,B", help="The methods to run.")] = ",".join(METHODS)
    draws: Annotated[int, Option(min=2, help="Data sets to draw.")] = 200
    seed: o.Seed = 0
    form: o.Form = "table"
    plot: o.Plot = None

    def run(self) -> None:
        from robustreg.report.plots import check_plot, lines_figure, save_figure
        from robustreg.simulation.comparison import confidences, errors_by_method

        chosen, names = scenario_named(self.scenario), [name.strip() for name in self.methods.split(",")]
        for name in names:
            require_choice("methods", name, METHODS)
        check_plot(self.plot)
        check_outputs([self.plot], [])
        width = self.features or (2 if "cover" in names and chosen.kind == "none" else chosen.features)
        with progress_bar():
            errors, refusals = errors_by_method(chosen, names, self.draws, self.seed, self.rows, width)
        for name, why in refusals.items():
            say("note", f"{name} is left out. {in_flags(why)}")
        levels = confidences(self.draws)
        table = {name: np.quantile(values, levels).tolist() for name, values in errors.items()}
        title = f"{self.scenario}: {self.rows or chosen.rows:,} rows, {width} features, {self.draws:,} draws"
        if self.plot:
            ticks = [f"{level:.1%}".replace(".0", "") for level in levels]
            places = (-np.log10(1 - np.array(levels))).tolist()
            labels = {"xlabel": "confidence", "ylabel": "error of the predictions", "ylim": (0, None)}
            save_figure(lines_figure(places, table, title=title, xticks=places, xticklabels=ticks, **labels), self.plot)
        if self.form == "json":
            sizes = {"rows": self.rows or chosen.rows, "features": width, "draws": self.draws}
            emit(
                to_json(
                    {
                        "schema": SCHEMA,
                        "scenario": self.scenario,
                        **sizes,
                        "confidence": levels,
                        "errors": table,
                        "left_out": {name: in_flags(why) for name, why in refusals.items()},
                    }
                )
            )
            return
        from robustreg.report.terminal import table_text

        header = ["method", *(f"{100 * level:g}%" for level in levels)]
        note = {"Error": "the root mean square gap to the best predictor, not exceeded in that share of the draws"}
        emit(table_text(title, header, [[name, *values] for name, values in table.items()], note), styled=True)
