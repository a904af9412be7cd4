"""robustreg simulate"""

from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
from typer import Argument, Option

from robustreg.cli import options as o
from robustreg.cli.console import emit
from robustreg.covariance import Matrix
from robustreg.errors import InputError, listing
from robustreg.io.files import replacing
from robustreg.io.matrices import write_matrix
from robustreg.report.records import SCHEMA, to_json
from robustreg.scenarios import SCENARIOS, scenario_named
from robustreg.schema import MOST_FEATURES

Name = Annotated[str, Argument(metavar="SCENARIO", help=f"One of {', '.join(SCENARIOS)}.")]
Size = Annotated[int | None, Option("--rows", "--n", "-n", min=1, help="Default: the scenario's.")]
Width = Annotated[
    int | None, Option("--features", "--d", "-d", min=1, max=MOST_FEATURES, help="Default: the scenario's.")
]


def simulate(
    scenario: Name,
    output: Annotated[Path, Option("--output", "-o", help="The folder for data.csv, A.npy and truth.json.")] = Path(),
    rows: Size = None,
    features: Width = None,
    seed: o.Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace files that are already there.")] = False,
) -> None:
    """Write a data set, its covariance and its true coefficients.

    Example: robustreg simulate claims -o demo
    """
    chosen, paths = scenario_named(scenario), [output / name for name in ("data.csv", "A.npy", "truth.json")]
    if not force and (present := [path for path in paths if path.exists()]):
        raise InputError(f"That would replace {listing(present)}. Choose another folder with -o, or pass --force.")
    draw = chosen.draw(seed, rows, features)
    names = [f"x{j + 1}" for j in range(len(draw.coef))]
    truth = {"schema": SCHEMA, "scenario": scenario, "seed": seed, "intercept": draw.intercept}
    output.mkdir(parents=True, exist_ok=True)
    with replacing(paths[0]) as file:
        pl.DataFrame(np.column_stack([draw.X, draw.y]), [*names, "y"], orient="row").write_csv(file, float_precision=6)
    write_matrix(Matrix(draw.cov), paths[1])
    with replacing(paths[2]) as file:
        file.write(to_json(truth | {"coefficients": dict(zip(names, draw.coef))}).encode())
    emit("".join(f"{path}\n" for path in paths))
