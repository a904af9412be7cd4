"""robustreg simulate"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from robustreg.cli import options as o
from robustreg.cli.console import emit
from robustreg.core.errors import InputError
from robustreg.core.matrices import Matrix
from robustreg.core.text import listing
from robustreg.design.spec import MOST_FEATURES
from robustreg.io.files import replacing
from robustreg.report.records import SCHEMA, to_json
from robustreg.simulation.scenarios import SCENARIOS, scenario_named

Name = Annotated[str, Argument(metavar="SCENARIO", help=f"One of {', '.join(SCENARIOS)}.")]
Size = Annotated[int | None, Option("--rows", "--n", "-n", min=1, help="Default: the scenario's.")]
Width = Annotated[
    int | None, Option("--features", "--d", "-d", min=1, max=MOST_FEATURES, help="Default: the scenario's.")
]


@dataclass(frozen=True, kw_only=True)
class Simulate:
    """Write a data set, its covariance and its true coefficients.

    Example: robustreg simulate claims -o demo
    """

    scenario: Name
    output: Annotated[Path, Option("--output", "-o", help="The folder for data.csv, A.npy and truth.json.")] = Path()
    rows: Size = None
    features: Width = None
    seed: o.Seed = 0
    force: Annotated[bool, Option("--force", help="Replace files that are already there.")] = False

    def run(self) -> None:
        import polars as pl

        from robustreg.io.matrices import write_matrix

        chosen, paths = (
            scenario_named(self.scenario),
            [self.output / name for name in ("data.csv", "A.npy", "truth.json")],
        )
        if not self.force and (present := [path for path in paths if path.exists()]):
            raise InputError(f"That would replace {listing(present)}. Choose another folder with -o, or pass --force.")
        draw = chosen.draw(self.seed, self.rows, self.features)
        names = [f"x{j + 1}" for j in range(len(draw.coef))]
        truth = {"schema": SCHEMA, "scenario": self.scenario, "seed": self.seed, "intercept": draw.intercept}
        self.output.mkdir(parents=True, exist_ok=True)
        with replacing(paths[0]) as file:
            pl.DataFrame(np.column_stack([draw.X, draw.y]), [*names, "y"], orient="row").write_csv(
                file, float_precision=6
            )
        write_matrix(Matrix(draw.cov), paths[1])
        with replacing(paths[2]) as file:
            file.write(to_json(truth | {"coefficients": dict(zip(names, draw.coef))}).encode())
        emit("".join(f"{path}\n" for path in paths))
