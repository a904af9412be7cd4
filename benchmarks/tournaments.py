"""The paper's tournament against least squares, how often its oracles keep their bounds, and what the matches cost."""

import time
from dataclasses import replace
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np
import typer

import robustreg
from benchmarks.common import in_parallel, print_table
from robustreg.core.rows import Chunk, in_memory
from robustreg.core.settings import Settings
from robustreg.design.coordinates import Origin
from robustreg.design.oracle import DistanceOracle
from robustreg.design.survey import survey
from robustreg.simulation.scenarios import SCENARIOS
from robustreg.tournament.chained import ChainedOracle
from robustreg.tournament.filtered import filtered_pull

app = typer.Typer(add_completion=False)
NOISES = {
    "Gaussian": lambda rng, n: rng.standard_normal(n),
    "t(2.3)": lambda rng, n: rng.standard_t(2.3, n),
    "lognormal": lambda rng, n: rng.lognormal(0, 1, n) - np.exp(0.5),
    "lognormal, sigma 1.5": lambda rng, n: rng.lognormal(0, 1.5, n) - np.exp(1.125),
}


def _errors(noise: str, d: int, draws: int) -> list[Any]:
    errors, radii, doubled = [], [], []
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((600, d))
        y = X.sum(1) + NOISES[noise](rng, 600)
        fits = [robustreg.fit(X, y, cov=np.eye(d), method=method) for method in ("erm", "cover", "mom", "adaptive")]
        errors.append([np.hypot(np.linalg.norm(each.coef - 1), each.intercept) for each in fits])
        radii.append(fits[1].error_radius)
        doubled.append(fits[1].tournament.doublings > 0)
    plain, *others = np.quantile(errors, 0.95, axis=0)
    own = np.mean(np.array(errors)[:, 1] <= radii), np.median(radii) / others[0], np.mean(doubled)
    return [noise, d, *(float(each / plain) for each in others), *map(float, own)]


@app.command()
def errors(draws: int = 400) -> None:
    """The 95th percentile of the error over least squares', on 600 rows."""
    header = ["Noise", "Features", "cover", "mom", "adaptive", "cover's radius holds", "Over its error", "r doubled"]
    print_table(header, in_parallel(_errors, [(noise, d, draws) for noise in NOISES for d in (2, 3)]))


def _bounds(noise: str, d: int, draws: int) -> list[Any]:
    """With the minimiser at home, which is 0 here, against visitors at every distance."""
    kept, settings, truth, origin = [], Settings(), np.zeros(d + 1), Origin(np.zeros(d), 0.0, True)
    for seed in range(draws):
        rng, oracle = np.random.default_rng(seed), DistanceOracle(np.eye(d), 1.0, "given", "given")
        rows = Chunk.of(rng.standard_normal((600, d)), NOISES[noise](rng, 600))
        cover, default = (
            robustreg.fit(rows.X, rows.y, cov=np.eye(d), method=each).tournament.r for each in ("cover", "adaptive")
        )
        visitors = rng.standard_normal((1_000, d + 1)) * np.geomspace(0.05, 4, 1_000)[:, None] * cover
        gaps, distances = ChainedOracle(rows[:300], origin, truth, oracle, settings).compare(visitors, truth, cover)
        design = survey(in_memory(rows.X, rows.y), rows, True, 0)
        error = np.linalg.norm(filtered_pull(design, design.origin.adopt(truth, origin), 8)[0])
        chained = np.abs(gaps - distances**2) <= np.maximum(cover, distances) ** 2 / 2
        kept.append([chained.all(), error <= default / 4, error <= default / 2])
    return [noise, d, *np.mean(kept, axis=0).tolist()]


@app.command()
def bounds(draws: int = 200) -> None:
    """The share of fits in which each oracle keeps its bound, at the r that its method uses."""
    header = ["Noise", "Features", "cover: (2.5)", "The default: (2.5)", "The default: e <= r / 2"]
    print_table(header, in_parallel(_bounds, [(noise, d, draws) for noise in list(NOISES)[:3] for d in (2, 3)]))


@app.command()
def reach(features: int = 6, rows: int = 2_000) -> None:
    """Seconds for a cover, with sets that bind."""
    import cvxpy as cp

    rng, table = np.random.default_rng(0), []
    X = rng.standard_normal((rows, features)) + 0.5 * rng.standard_normal((rows, 1))
    y = X @ np.linspace(-0.5, 1, features) + rng.standard_t(3, rows)
    sets = {
        "none": None,
        "l1": robustreg.L1Ball(1.5),
        "ellipsoid": robustreg.Ellipsoid(1.0),
        "box": robustreg.Box(0, 0.5),
    }
    for name, region in (sets | {"simplex": robustreg.Simplex(), "cvxpy": lambda t: [cp.diff(t) >= 0.2]}).items():
        start = time.perf_counter()
        result = robustreg.fit(X, y, constraint=region, method="cover")
        seconds, outcome = time.perf_counter() - start, result.tournament
        gap = np.abs(result.coef - robustreg.fit(X, y, constraint=region, method="erm").coef).max()
        table.append([name, seconds, outcome.candidates, outcome.survivors, float(gap)])
    print_table(["Set", "Seconds", "Candidates", "Survivors", "Largest gap to erm"], table)


@app.command()
def cost() -> None:
    """The time of a default fit, over that of one with no matches: the median of several turns."""
    rows = []
    sizes = [("student", 500, 10), ("student", 20_000, 20), ("student", 10_000, 300), ("sparse", 200, 300)]
    for name, n, d in [
        *sizes,
        ("sparse", 500, 2_000),
        ("bounded", 2_000, 50),
        ("portfolio", 2_000, 50),
        ("ridge", 2_000, 50),
    ]:
        draw = replace(SCENARIOS[name], features=d).draw(0, n)
        fit = partial(robustreg.fit, draw.X, draw.y, cov=draw.cov, constraint=draw.constraint)
        rivals, turns = (fit, partial(fit, without=("tournament",))), 9 if n * d >= 10**6 else 51
        times = np.array([[timeit(each, number=1) for each in rivals] for _ in range(turns)])
        rows.append([f"{name}, {n:,} x {d:,}", float(np.median(times[:, 0] / times[:, 1]))])
    print_table(["Work", "Time with matches over time without"], rows)


if __name__ == "__main__":
    app()
