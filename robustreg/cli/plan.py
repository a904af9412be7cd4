"""robustreg plan"""

from dataclasses import asdict, dataclass
from typing import Annotated

from typer import Argument, Option

from robustreg.cli import options as o
from robustreg.cli.console import emit, progress_bar, warn
from robustreg.cli.problem import Problem
from robustreg.complexity.planning import plan_rows
from robustreg.core.errors import require_positive
from robustreg.core.means import confidence
from robustreg.report.records import SCHEMA, to_json


@dataclass(frozen=True, kw_only=True)
class Plan(Problem):
    """Find the rows needed for a wanted error and confidence.

    Example: robustreg plan --cov A.npy --sigma 2 --error 0.1
    """

    data: Annotated[str | None, Argument(help="A pilot sample, in place of --cov and --sigma.")] = None
    error: Annotated[
        float, Option(help="The wanted root mean square gap to the best predictor, in the target's units.")
    ]
    sigma: Annotated[float | None, Option(help="The noise level. Default: the pilot's.")] = None
    form: o.Form = "table"

    def run(self) -> None:
        require_positive("error", self.error)
        require_positive("sigma", self.sigma)
        confidence(self.delta)
        with progress_bar():
            pilot = self.fitted(self.data) if self.data else None
            study = pilot.study(self.sigma) if pilot else None
            geometry = study.geometry if study else self.geometry(self.sigma, 1_000)
            unevenness = study.unevenness() if study and self.sigma is None else 1.0
            needed = plan_rows(geometry, self.error, self.delta, self.intercept, unevenness)
            notices = pilot.warnings if pilot else []
        warn(notices)
        if self.form == "json":
            inputs = {"error": self.error, "delta": self.delta, "sigma": geometry.sigma, "unevenness": unevenness}
            emit(to_json({"schema": SCHEMA, **asdict(needed), **inputs, "set": geometry.region.describe()}))
            return
        from robustreg.report.terminal import table_text

        level = f"{100 * (1 - self.delta):g}%"
        notes = {
            "Noise": f"sigma = {geometry.sigma:.4g}"
            + (f"; the pilot's tails and spread add a factor of {unevenness:.2f}" if pilot else ""),
            "Dimension": f"{needed.dimension:.3g} directions of the set are free at this error",
            "Rows": f"{needed.noise_rows:,.0f} for the noise, and {needed.design_rows:,.0f} even without it",
        }
        emit(
            table_text(
                f"{needed.rows:,} rows give an error of at most {self.error:g}, with {level} confidence",
                [],
                [],
                notes,
            ),
            styled=True,
        )
