"""The paper's claims, as experiments with a figure each."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

import robustreg
from benchmarks.common import in_parallel, print_table
from robustreg.core.numerics import Array
from robustreg.report.plots import lines_figure, save_figure
from robustreg.simulation.comparison import errors_by_method
from robustreg.simulation.scenarios import SCENARIOS, additive, gaussian, lognormal, student

app = typer.Typer(add_completion=False)


def _show(name: str, x: list, curves: dict[str, list[float]], plot: Path | None, **labels: object) -> None:
    print_table([name, *curves], zip(x, *curves.values()), ".3g")
    if plot:
        save_figure(lines_figure(x, curves, xlabel=name, **labels), plot)


def spiked_average(d: int, n: int, draws: int, generator: np.random.Generator) -> float:
    """E max_j |sum_i x_ij| / sqrt(N), for entries +-1, or +-k^(1/4) with chance 1 / k, where k = N d.

    The entries are symmetric, so this is the Rademacher average of the l1 ball. About one column has a spike, so d can
    be huge: we draw how many columns have each sum, which for large d is Poisson, and never the table itself.
    """
    k, maxima = n * d, []
    chances = np.array([math.comb(n, heads) for heads in range(n + 1)]) / 2.0**n
    for _ in range(draws):
        plain = 2 * np.flatnonzero(generator.poisson(d * chances)) - n
        spiked = k**0.25 + 2 * generator.binomial(n - 1, 0.5, generator.poisson(1.0)) - (n - 1)
        maxima.append(np.abs(np.append(plain, spiked)).max())
    return float(np.mean(maxima) / math.sqrt(n * (1 - 1 / k + k**-0.5)))


def gaussian_maximum(d: float) -> float:
    """E max |g_j| over d coordinates, by integrating its tail."""
    from scipy.integrate import quad
    from scipy.special import erfc

    return quad(lambda t: -np.expm1(d * np.log1p(-erfc(t / math.sqrt(2)))), 1e-9, 12)[0]


@app.command()
def spikes(rows: int = 50, draws: int = 2_000, plot: Path | None = None) -> None:
    """Example B.1: as d grows, the Rademacher average pulls away from the Gaussian width."""
    sizes, generator = [10**power for power in range(2, 10)], np.random.default_rng(0)
    curves = {
        "Rademacher average": [spiked_average(d, rows, draws, generator) for d in sizes],
        "Gaussian width": [gaussian_maximum(d) for d in sizes],
    }
    _show("d", sizes, curves, plot, xscale="log", yscale="log", title=f"The l1 ball, with N = {rows} spiked rows")


TAILS = {
    "Gaussian": gaussian,
    "t(8)": partial(student, 8),
    "t(4.5)": partial(student, 4.5),
    "t(3)": partial(student, 3),
    "t(2.5)": partial(student, 2.5),
    "logn(1)": partial(lognormal, 1.0),
    "logn(1.5)": partial(lognormal, 1.5),
}


def _percentiles(tail: str, draws: int) -> list[float]:
    scenario = replace(SCENARIOS["gaussian"], design=TAILS[tail], respond=additive(TAILS[tail]))
    errors, _ = errors_by_method(scenario, ["adaptive", "erm"], draws, 0, 200, 5)
    return [float(np.quantile(values, 0.99)) for values in errors.values()]


@app.command()
def tails(draws: int = 3_000, plot: Path | None = None) -> None:
    """The main claim: one covariance and one noise level, with ever heavier tails in features and noise."""
    ours, plain = zip(*in_parallel(_percentiles, [(tail, draws) for tail in TAILS]))
    labels = {"ylabel": "99th percentile of the error", "ylim": (0, None), "title": "200 rows, 5 features, sigma = 1"}
    _show("features and noise", list(TAILS), {"robustreg": list(ours), "least squares": list(plain)}, plot, **labels)


def uniform_errors(d: int, n: int, draws: int) -> Array:
    """The worst error over the class {x_j}, of the empirical and the chained estimates of E xi x_j = 0.

    xi and the x_j are independent Student variables with 4.5 degrees of freedom. Errors are multiplied by sqrt(N).
    """
    generator, law = np.random.default_rng(d), partial(student, 4.5)
    sequence, worst = robustreg.admissible_sequence(math.sqrt(2) * (1 - np.eye(d))), []
    for _ in range(draws):
        values, xi = law(generator, (d * n,)).reshape(d, n), law(generator, (n,))
        worst.append([np.abs(values @ xi / n).max(), np.abs(robustreg.chained_multiplier(values, xi, sequence)).max()])
    return math.sqrt(n) * np.array(worst)


@app.command()
def chaining(rows: int = 100, draws: int = 300, plot: Path | None = None) -> None:
    """Theorem 3.7: the uniform error of the chained estimator follows the Gaussian width."""
    sizes = [16, 64, 256, 1_024, 4_096]
    found = np.quantile(in_parallel(uniform_errors, [(d, rows, draws) for d in sizes]), 0.99, axis=1)
    ratios = found / np.array([gaussian_maximum(d) for d in sizes])[:, None]
    curves = {"empirical mean": ratios[:, 0].tolist(), "chained": ratios[:, 1].tolist()}
    _show(
        "functions", sizes, curves, plot, xscale="log", ylim=(0, None), ylabel="99th percentile of worst error / width"
    )


if __name__ == "__main__":
    app()
