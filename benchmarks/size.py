"""How often a test at 5% rejects a hypothesis that is true, beside least squares with the textbook errors."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import typer
from numpy.random import Generator
from scipy.signal import lfilter

import robustreg
from benchmarks.common import in_parallel, print_table
from robustreg.core.numerics import Array
from robustreg.simulation.scenarios import Law, gaussian, lognormal, student

Problem = tuple[Array, Array, dict[str, Any]]  # three features, noise with mean 0 given them, and keywords
SKEWED, HEAVY = partial(lognormal, 1.0), partial(student, 3)


def independent(n: int, noise: Law, growth: float, g: Generator) -> Problem:
    X = g.standard_normal((n, 3))
    return X, np.exp(growth * X[:, 0]) * noise(g, (n,)), {}


def trial(n: int, treated: float, ratio: float, g: Generator) -> Problem:
    """The treatment changes the spread, and not the mean."""
    X = np.column_stack([g.random(n) < treated, g.standard_normal((n, 2))])
    return X, ratio ** X[:, 0] * SKEWED(g, (n,)), {}


def clustered(count: int, unevenness: float, g: Generator) -> Problem:
    sizes = np.exp(unevenness * np.linspace(0, 1, count))
    group = np.repeat(np.arange(count), np.ceil(20 * sizes / sizes.mean()).astype(int))
    X = g.standard_normal((count, 3))[group] + g.standard_normal((len(group), 3)) * [0, 1, 1]
    return X, SKEWED(g, (count,))[group] + SKEWED(g, group.shape), {"cluster": group}


def crossed(firms: int, years: int, g: Generator) -> Problem:
    firm, year = np.divmod(np.arange(firms * years), years)
    both = g.standard_normal((firms, 4))[firm] + g.standard_normal((years, 4))[year] + HEAVY(g, (len(firm), 4))
    return both[:, :3], both[:, 3], {"cluster": [firm, year]}


def serial(times: int, units: int, rho: float, g: Generator) -> Problem:
    """Features and noise are both AR(1)."""
    shocks = np.column_stack([g.standard_normal((times + 100, 3)), HEAVY(g, (times + 100,))])
    time = np.repeat(np.arange(times), units)
    both = lfilter([1], [1, -rho], shocks, axis=0)[100:][time] + (units > 1) * g.standard_normal((len(time), 4))
    return both[:, :3], both[:, 3], {"time": time}


PROBLEMS: dict[str, Callable[[Generator], Problem]] = {
    "Gaussian, 50 rows": partial(independent, 50, gaussian, 0.0),
    "t(3), 300 rows": partial(independent, 300, HEAVY, 0.0),
    "t(3), uneven": partial(independent, 300, HEAVY, 0.5),
    "skewed, 300 rows": partial(independent, 300, SKEWED, 0.0),
    "skewed, slightly uneven": partial(independent, 300, SKEWED, 0.15),
    "skewed, uneven": partial(independent, 300, SKEWED, 0.5),
    "skewed, uneven, 3,000 rows": partial(independent, 3_000, SKEWED, 0.5),
    "skewed, very uneven": partial(independent, 500, SKEWED, 1.0),
    "trial, spread x 1.4": partial(trial, 400, 0.5, 1.4),
    "trial, 20% treated, spread x 3": partial(trial, 400, 0.2, 3.0),
    "10 clusters": partial(clustered, 10, 0.0),
    "40 clusters of very uneven size": partial(clustered, 40, 4.0),
    "30 firms by 12 years, two-way": partial(crossed, 30, 12),
    "200 times, independent": partial(serial, 200, 1, 0.0),
    "200 times, AR(0.7)": partial(serial, 200, 1, 0.7),
    "200 times, AR(0.9)": partial(serial, 200, 1, 0.9),
    "1,000 times, AR(0.9)": partial(serial, 1_000, 1, 0.9),
    "60 times by 10 units, AR(0.6)": partial(serial, 60, 10, 0.6),
}


def _joint(fit: robustreg.FitResult) -> float:
    """A textbook two-way covariance can be indefinite. No test is then no rejection."""
    try:
        return fit.wald_test("x1, x2, x3 = 1").p_value
    except robustreg.InputError:
        return 1.0


def rejections(name: str, draws: int) -> list[object]:
    found = []
    for seed in range(draws):
        X, noise, keywords = PROBLEMS[name](np.random.default_rng([seed, 11]))
        fits = (robustreg.fit(X, X[:, 2] + noise, method=method, **keywords) for method in ("adaptive", "erm"))
        found.append([[fit.p_values[0], _joint(fit)] for fit in fits])
    return [name, *(100 * np.mean(np.array(found) < 0.05, axis=0).T.ravel()).tolist()]


def main(draws: int = 2_000) -> None:
    header = ["Noise", "One coefficient, %", "erm", "Three at once, %", "erm"]
    print_table(header, in_parallel(rejections, [(name, draws) for name in PROBLEMS]), ".1f")


if __name__ == "__main__":
    typer.run(main)
