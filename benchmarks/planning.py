"""How often a fit at the planned number of rows reaches the wanted error, and how often one at a quarter does."""

from dataclasses import replace
from functools import partial

import numpy as np
import typer

import robustreg
from benchmarks.common import in_parallel, print_table
from robustreg.complexity.fixed_points import Geometry
from robustreg.complexity.planning import plan_rows
from robustreg.sets import L1Ball, set_over
from robustreg.simulation.scenarios import SCENARIOS, Scenario, additive, gaussian, lognormal, student

NOISES = {"Gaussian": gaussian, "Student, 3": partial(student, 3), "lognormal, 1.25": partial(lognormal, 1.25)}
PROBLEMS = {
    "no set, d = 2": ("gaussian", 2, 0.1),
    "no set, d = 20": ("student", 20, 0.2),
    "box, d = 15": ("bounded", 15, 0.2),
    "l1, d = 100": ("sparse", 100, 0.5),
}


def successes(scenario: Scenario, error: float, draws: int, delta: float = 0.05) -> tuple[int, float, float]:
    """The planned rows, and the share of fits within `error` at that many and at a quarter. Sigma is 1."""
    first = scenario.draw(0)
    constraint = L1Ball(6.0) if isinstance(first.constraint, L1Ball) else first.constraint
    region = set_over(constraint, [str(j) for j in range(scenario.features)])
    rows, shares = plan_rows(Geometry(region, first.cov, 1.0, 1_000), error, delta).rows, []
    for size in (rows, rows // 4):
        drawn = (scenario.draw(seed, size) for seed in range(draws))
        fits = ((draw, robustreg.fit(draw.X, draw.y, cov=draw.cov, constraint=region)) for draw in drawn)
        shares.append(float(np.mean([draw.error(fit.coef, fit.intercept) <= error for draw, fit in fits])))
    return rows, shares[0], shares[1]


def _row(label: str, noise: str, draws: int) -> list[object]:
    name, features, error = PROBLEMS[label]
    scenario = replace(SCENARIOS[name], features=features, respond=additive(NOISES[noise]))
    return [label, noise, error, *successes(scenario, error, draws)]


def main(draws: int = 300) -> None:
    rows = in_parallel(_row, [(label, noise, draws) for label in PROBLEMS for noise in NOISES])
    print_table(["Problem", "Noise", "Error", "Planned N", "Reached", "At N / 4"], rows)


if __name__ == "__main__":
    typer.run(main)
