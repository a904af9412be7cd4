"""N times the mean excess risk, as N grows. It stays level only if no bias survives."""

import numpy as np
import typer

import robustreg
from benchmarks.common import in_parallel, print_table
from robustreg.simulation.scenarios import SCENARIOS

DRAWS = {1_000: 200, 10_000: 100, 100_000: 60, 1_000_000: 30}
METHODS = {"default": {}, "--contamination 0": {"contamination": 0}, "least squares": {"method": "erm"}}


def scaled_risks(name: str, label: str) -> list[object]:
    row: list[object] = [name, label]
    for rows, draws in DRAWS.items():
        problems = (SCENARIOS[name].draw(seed, rows) for seed in range(draws))
        fits = ((each, robustreg.fit(each.X, each.y, cov=each.cov, **METHODS[label])) for each in problems)
        row.append(rows * float(np.mean([each.error(fit.coef, fit.intercept) ** 2 for each, fit in fits])))
    return row


def main() -> None:
    rows = in_parallel(scaled_risks, [(name, label) for name in ("uneven-skew", "curved") for label in METHODS])
    print_table(["Scenario", "Fit", *(f"N = {rows:,}" for rows in DRAWS)], rows, ".1f")


if __name__ == "__main__":
    typer.run(main)
