"""Time against the peers in one run, with accuracy beside it. Run it on an idle machine."""

import compileall
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer
from threadpoolctl import threadpool_limits

import robustreg
from benchmarks.common import print_table
from benchmarks.peers import over_the_set
from robustreg.complexity.widths import gaussian_width
from robustreg.simulation.scenarios import SCENARIOS, Draw

app = typer.Typer(add_completion=False)
COMMAND = (sys.executable, "-m", "robustreg")
SCRIPT = """
import sys, pandas, sklearn.linear_model, threadpoolctl
table = pandas.read_csv(sys.argv[1])
with threadpoolctl.threadpool_limits(int(sys.argv[2]) or None):
    print(sklearn.linear_model.HuberRegressor().fit(table.drop(columns="y"), table["y"]).coef_)
"""
SIZES = [(600, 8), (25_000, 18), (12_000, 250), (900_000, 22)]
FIRST_SEED = 100


def timed(work: Callable[[], Any], budget: float = 2.0) -> tuple[float, Any]:
    """The best time of the runs that fit in the budget, and the result."""
    time.sleep(0.3)  # threads left spinning by the previous work would slow this one
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 200) or (len(times) < 3 and sum(times) < 4 * budget):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], check=True, capture_output=True)


def compile_package() -> None:
    """To bytecode, as an installed package is."""
    compileall.compile_dir(Path(robustreg.__file__).parent, quiet=1)


def _sklearn(name: str, draw: Draw) -> tuple[Any, float]:
    from sklearn import linear_model

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = getattr(linear_model, name)().fit(draw.X, draw.y)
    return model.coef_, model.intercept_


def _hc3(draw: Draw) -> tuple[Any, float]:
    import statsmodels.api as sm

    found = sm.OLS(draw.y, sm.add_constant(draw.X)).fit(cov_type="HC3")
    found.conf_int()
    return found.params[1:], found.params[0]


def _ours(draw: Draw) -> tuple[Any, float]:
    result = robustreg.fit(draw.X, draw.y, constraint=draw.constraint)
    _ = result.intervals
    return result.coef, result.intercept


def _race(draw: Draw, peers: Sequence[Callable[[Draw], Any]], turns: int) -> list[list[float]]:
    """The time and the error of ours, then of each peer on the better of one thread and all.

    They run in turns, so that a busy spell slows them all.
    """
    times, errors = np.full(1 + len(peers), np.inf), np.zeros(1 + len(peers))
    for _ in range(turns):
        for k, work in enumerate([_ours, *peers]):
            for threads in (None, 1) if k else (None,):
                with threadpool_limits(threads):
                    seconds, answer = timed(partial(work, draw), 0.4)
                times[k], errors[k] = min(times[k], seconds), draw.error(*answer)
    return [times.tolist(), errors.tolist()]


def _peak(draw: Draw) -> float:
    tracemalloc.start()
    _ours(draw)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / draw.X.nbytes


@app.command()
def library(draws: int = 3, turns: int = 2) -> None:
    """`fit(X, y).intervals`, against HuberRegressor and against least squares with HC3. Medians over the draws."""

    def row(name: str, n: int, d: int) -> list[Any]:
        tables = [SCENARIOS[name].draw(seed, n, d) for seed in range(FIRST_SEED, FIRST_SEED + draws)]
        times, errors = np.array(
            [_race(each, [partial(_sklearn, "HuberRegressor"), _hc3], turns) for each in tables]
        ).T.swapaxes(0, 1)
        ratios = np.median([*(times[1:] / times[0]), *(errors[0] / errors[1:])], axis=1).tolist()
        return [f"{name}, {n:,} x {d}", f"{1000 * np.median(times[0]):,.1f}", *ratios, _peak(tables[0])]

    header = ["Data", "Ours, ms", "Times faster than Huber", "Than HC3", "Error / Huber's", "Error / HC3's"]
    print_table(
        [*header, "Peak memory / X"], (row(name, *size) for name in ("uneven-skew", "student") for size in SIZES)
    )


@app.command()
def sets() -> None:
    """Fits over a set, against the usual way to make them."""

    def row(kind: str, name: str, n: int, d: int, title: str, peer: Callable[[Draw], Any]) -> list[Any]:
        (ours, theirs), (error, other) = _race(SCENARIOS[name].draw(FIRST_SEED, n, d), [peer], 2)
        return [f"{kind}, {n:,} x {d:,}", title, f"{1000 * ours:,.0f}", theirs / ours, error / other]

    races = [("l1", "sparse", 500, 2_000, "LassoCV", partial(_sklearn, "LassoCV"))]
    races += [
        (kind, name, 20_000, 50, "cvxpy Huber", partial(over_the_set, robust=True))
        for kind, name in [("box", "bounded"), ("ellipsoid", "ridge"), ("simplex", "portfolio")]
    ]
    print_table(["Set", "Peer", "Ours, ms", "Times faster", "Error / peer's"], (row(*race) for race in races))


@app.command()
def diagnostics() -> None:
    """The fit, against all else that the command reports beside the intervals."""

    def row(label: str, name: str, n: int, d: int, constraint: Any, given: bool = False, units: Any = 1.0) -> list[Any]:
        draw = SCENARIOS[name].draw(FIRST_SEED, n, d)
        fit = partial(robustreg.fit, draw.X * units, draw.y, cov=draw.cov if given else None, constraint=constraint)
        start, result = time.perf_counter(), fit()
        _ = result.intervals
        middle = time.perf_counter()
        _ = result.error_radius, result.fixed_points, result.assumptions, result.warnings, result.least_squares
        return [f"{label}, {n:,} x {d:,}", middle - start, time.perf_counter() - middle]

    _ours(SCENARIOS["student"].draw(0))  # so that no row pays for imports
    wide = {"l1": robustreg.L1Ball(), "simplex": robustreg.Simplex(), "box": robustreg.Box(-0.5, 0.5)}
    jobs = [
        ("no set", "uneven-skew", 900_000, 22, None),
        ("no set, 4% of rows set aside", "sentinels", 900_000, 22, None),
        ("no set", "student", 10_000, 2_000, None),
        ("simplex, units over 16 decades", "portfolio", 500, 20, robustreg.Simplex(), False, np.logspace(-16, 0, 20)),
        *(
            (kind + ", with A" * given, "sparse", 500, 5_000, each, given)
            for given in (False, True)
            for kind, each in wide.items()
        ),
    ]
    print_table(["Table", "Fit and intervals, s", "Diagnostics, s"], (row(*job) for job in jobs))


def _duel(folder: Path) -> list[float]:
    """The best times of the command, and of the script on one thread or all, run in turn."""
    data = folder / "data.csv"
    rivals = [(*COMMAND, "fit", data, "--cov", folder / "A.npy")]
    rivals += [(sys.executable, "-c", SCRIPT, data, threads) for threads in (0, 1)]
    ours, *theirs = np.min([[timed(partial(run, *words), 0)[0] for words in rivals] for _ in range(5)], axis=0).tolist()
    return [ours, min(theirs)]


@app.command()
def commands() -> None:
    """Whole commands, from the start of Python."""
    compile_package()
    with tempfile.TemporaryDirectory() as name:
        small, large, model = Path("sample_data"), Path(name), Path(name) / "model.json"
        run(*COMMAND, "simulate", "uneven-skew", "-o", large, "--rows", 500_000, "--features", 20)
        rows = []
        for label, words in {
            "fit": ["fit", "DATA", "--cov", "A"],
            "fit, no --cov": ["fit", "DATA"],
            **{
                f"fit --set {kind}": ["fit", "DATA", "--cov", "A", "--set", kind]
                for kind in ("l1", "ellipsoid", "box", "simplex")
            },
            **{f"fit --method {method}": ["fit", "DATA", "--method", method] for method in ("mom", "erm")},
            "fit --report": ["fit", "DATA", "--report", large / "report.html"],
            "predict --interval": ["predict", model, "DATA", "--interval"],
            "cov": ["cov", "DATA"],
            "plan": ["plan", "DATA", "--error", "0.01"],
            "complexity --set l1": ["complexity", "DATA", "--set", "l1"],
        }.items():
            rows.append([label])
            for folder in (small, large):
                files = {"DATA": folder / "data.csv", "A": folder / "A.npy"}
                if words[0] == "predict":
                    run(*COMMAND, "fit", files["DATA"], "--save", model)
                rows[-1].append(timed(partial(run, *COMMAND, *(files.get(word, word) for word in words)), 0.6)[0])
        duels = [_duel(folder) for folder in (small, large)]
    rows.append(["script: pandas, then HuberRegressor", *(theirs for _, theirs in duels)])
    rows.append(["fit, times faster than the script", *(theirs / ours for ours, theirs in duels)])
    print_table(["Command, in seconds", "sample_data", "500,000 x 20"], rows)


@app.command()
def widths(features: int = 1_000, solved: int = 3) -> None:
    """`complexity` on an l1 ball with a dense A, against cvxpy on the first few of the same draws."""
    import cvxpy as cp

    cov, r = replace(SCENARIOS["sparse"], features=features).draw(0).cov, 0.5
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "A.npy", cov)
        command = timed(partial(run, *COMMAND, "complexity", "--cov", path, "--set", "l1", "--radius", 1))[0]
    curve = gaussian_width(robustreg.L1Ball(1.0).over([""] * features), cov, r, 0)
    t, g = cp.Variable(features), cp.Parameter(features)
    problem = cp.Problem(cp.Maximize(g @ t), [cp.norm1(t) <= 2, cp.norm(np.linalg.cholesky(cov).T @ t) <= r])
    start, theirs = time.perf_counter(), []
    for g.value in curve.pulls[:solved]:
        theirs.append(problem.solve(solver="CLARABEL"))
    each, gap = (time.perf_counter() - start) / solved, np.abs(curve.draws(r)[:solved] / theirs - 1).max()
    draws = len(curve.pulls)
    print(f"The command, for the whole curve and {draws} draws: {command:.1f} s.")
    print(f"cvxpy, for one draw at one radius: {each:.1f} s.")
    print(f"Times faster, at one radius: {each * draws / command:.0f}. The command prints seven.")
    print(f"Largest gap on a draw: {gap:.2%}. Monte Carlo error of the mean: {curve.error(r) / curve(r):.2%}.")


@app.command()
def targets(count: int = 200, rows: int = 2_500, features: int = 5, alone: int = 5) -> None:
    """One command with many targets, against a command for each, of which a few are timed."""
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(features)] + [f"t{k}" for k in range(count)]
    X = rng.standard_t(5, (rows, features))
    table = np.hstack([X, X @ rng.standard_normal((features, count)) + rng.standard_t(3, (rows, count))])
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder) / "t.csv", table, "%.6f", ",", header=",".join(names), comments="")
        for form in ("table", "json"):
            fit = partial(run, *COMMAND, "fit", path, "--features", ",".join(names[:features]), "--format", form)
            together = timed(partial(fit, "--target", ",".join(names[features:])))[0]
            each = np.mean([timed(partial(fit, "--target", name), 0.5)[0] for name in names[-alone:]])
            print(f"{form}: {together:.1f} s against {count} x {each:.2f} s, a share of {together / each / count:.3f}.")


if __name__ == "__main__":
    app()
