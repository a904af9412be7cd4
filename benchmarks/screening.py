"""How often the screen sets rows aside from clean, heavy-tailed samples."""

from collections.abc import Callable

import numpy as np
import typer
from numpy.random import Generator

import robustreg
from benchmarks.common import in_parallel, print_table
from robustreg.core.numerics import Array

SIZES = (50, 200, 1_000, 5_000)
TARGETS: dict[str, Callable[[Generator, Array], Array]] = {
    "lognormal noise, sigma 1": lambda g, m: m + g.lognormal(0, 1, len(m)),
    "lognormal noise, sigma 2": lambda g, m: m + g.lognormal(0, 2, len(m)),
    "lognormal target, sigma 2": lambda g, m: g.lognormal(m / 2, 2),
    "Pareto noise, index 2.5": lambda g, m: m + g.pareto(2.5, len(m)),
    "Pareto noise, index 1.2": lambda g, m: m + g.pareto(1.2, len(m)),
    "90% zeros, then lognormal": lambda g, m: (g.random(len(m)) < 0.1) * g.lognormal(7, 2, len(m)),
    "counts": lambda g, m: g.poisson(np.exp(m / 2)) * 1.0,
    "0 or 1": lambda g, m: (m + g.standard_normal(len(m)) > 1.5) * 1.0,
}


def false_alarms(name: str, draws: int) -> list[str]:
    row = [name]
    for rows in SIZES:
        alarms = 0
        for seed in range(draws):
            generator = np.random.default_rng([seed, rows, 1])
            X = generator.standard_normal((rows, 4))
            alarms += len(robustreg.fit(X, TARGETS[name](generator, X.sum(1) / 2)).set_aside) > 0
        row.append(f"{alarms / draws:.1%}")
    return row


def main(draws: int = 500) -> None:
    print_table(
        ["Clean data", *(f"N = {rows:,}" for rows in SIZES)],
        in_parallel(false_alarms, [(name, draws) for name in TARGETS]),
    )


if __name__ == "__main__":
    typer.run(main)
