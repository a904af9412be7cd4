"""robustreg fit"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from typer import Argument, Exit, Option

from robustreg.api.result import FitResult
from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, warn
from robustreg.cli.flags import in_flags, set_flags
from robustreg.cli.problem import Problem
from robustreg.cli.scheduler import connected
from robustreg.core.settings import Settings
from robustreg.io.choice import ColumnChoice
from robustreg.io.files import check_outputs, replacing
from robustreg.report.records import fit_csv, fit_record, term_rows, to_json


@dataclass(frozen=True, kw_only=True)
class Fit(Problem):
    """Estimate the best linear predictor of the target's mean.

    Example: robustreg fit data.csv --cov A.npy --set l1
    """

    data: Annotated[
        str, Argument(help="CSV or TSV (also gzipped), Parquet, a folder or glob of parts, or - for stdin.")
    ]
    eta: Annotated[float | None, Option(help="How crude A may be. Default: measured from the rows.")] = None
    method: Annotated[
        Literal["adaptive", "cover", "mom", "erm"],
        Option(help="cover: the paper's full net, for 3 features or fewer. mom: Lugosi-Mendelson. erm: least squares."),
    ] = "adaptive"
    net: Annotated[Literal["adaptive", "cover"] | None, Option(help="The net that mom plays over.")] = None
    contamination: Annotated[
        str, Option(metavar="auto|FRACTION", help="auto sets aside rows that stand apart; 0 keeps every row.")
    ] = "auto"
    mean: Annotated[Literal["trimmed", "mom"], Option(help="The oracles' mean estimator.")] = "trimmed"
    r: Annotated[float | None, Option("--r", help="The tournament's resolution. Default: from the data.")] = None
    shrink: Annotated[bool, Option(help="Shrink weak coefficients, which lowers the error of predictions.")] = True
    cluster: Annotated[str | None, Option(metavar="NAME", help="A column that groups the rows, for intervals.")] = None
    kappa: o.Kappa = 1.0
    strict: o.Strict = False
    form: Annotated[Literal["table", "json", "csv"], Option("--format", help="How to print the result.")] = "table"
    save: Annotated[Path | None, Option(help="Write the model as JSON, for predict.")] = None
    report: Annotated[Path | None, Option(help="Write a self-contained HTML page.")] = None
    scheduler: o.Scheduler = None

    def settings(self) -> Settings:
        return replace(
            super().settings(),
            eta=self.eta,
            method=self.method,
            net=self.net,
            contamination=self.contamination,
            mean=self.mean,
            r=self.r,
            shrink=self.shrink,
            kappa=self.kappa,
        )

    def choice(self) -> ColumnChoice:
        return replace(super().choice(), cluster=self.cluster)

    def run(self) -> None:
        from robustreg.io.tables import find_parts

        check_outputs([self.save, self.report], [*find_parts(self.data), self.cov, self.shape])
        if self.report:
            from robustreg.report.page import report_page
            from robustreg.report.plots import new_figure

            new_figure()
        with progress_bar(), connected(self.scheduler):
            result = self.fitted(self.data, bool(self.scheduler))
            flags = set_flags(result, self.shape)
            text, notices = _formatted(result, self.form, flags), result.warnings
            if self.report:
                with replacing(self.report) as file:
                    file.write(report_page(result, flags, in_flags).encode())
            if self.save:
                result.save(self.save)
        warn(notices)
        emit(text)
        raise Exit(1 if self.strict and notices else 0)


def _formatted(result: FitResult, form: str, flags: str) -> str:
    if form == "json":
        return to_json(fit_record(result, flags, in_flags))
    if form == "csv":
        return fit_csv(result)
    from robustreg.report.terminal import table_text
    from robustreg.report.words import confidence_level, findings, headline

    rows, notes = term_rows(result), findings(result, flags)
    header = ["term", "estimate", f"{confidence_level(result)} from", "to"][
        : 4 if np.isfinite([row[2] for row in rows]).any() else 2
    ]
    if result.set["kind"] == "l1" and (zeros := sum(row[1] == 0 for row in rows)) > 20:
        rows, notes = [row for row in rows if row[1]], {"Not shown": f"{zeros:,} coefficients that are 0", **notes}
    return table_text(headline(result), header, [row[: len(header)] for row in rows], notes)
