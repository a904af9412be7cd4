"""Each feature at a usual size and at ten times it, through Python and the command. Run it on an idle machine."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

import robustreg
from benchmarks.common import print_table
from benchmarks.speed import COMMAND, compile_package, run, timed
from robustreg.simulation.comparison import errors_by_method
from robustreg.simulation.scenarios import SCENARIOS

NUMBERS = [f"x{j}" for j in range(8)]
FEATURES = [*NUMBERS, "region"]
TARGETS = [f"t{k}" for k in range(10)]
FORMULA = "y ~ bs(x0, df=5) + log(size) + x1 * region + poly(x2, 2) + C(month(day))"

type Job = tuple[str, Callable[[], Any] | None, list[Any]]  # its name, its work in Python, and the command's words


def _table(n: int) -> pd.DataFrame:
    """Skewed uneven noise, ten rows a firm, and a hundred a day."""
    draw, rng = SCENARIOS["uneven-skew"].draw(7, n, len(NUMBERS)), np.random.default_rng(7)
    firms = rng.integers(n // 10, size=n)
    frame = pd.DataFrame(draw.X, columns=NUMBERS).assign(
        region=rng.choice([f"r{k}" for k in range(12)], n),
        firm=[f"f{k}" for k in firms],
        town=[f"w{k}" for k in rng.integers(1_000, size=n)],
        size=rng.lognormal(2, 1, n),
        day=pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(n // 100, size=n), "D"),
        second=np.arange(n),
        y=draw.y + np.sin(firms),
    )
    return frame.assign(**{name: draw.y + rng.standard_t(3, n) for name in TARGETS}).round(
        dict.fromkeys([*NUMBERS, *TARGETS, "size", "y"], 5)
    )


def _jobs(n: int, folder: Path) -> Iterator[Job]:
    frame, data, sample, book, strangers = _table(n), *(folder / name for name in ("a.csv", "b.csv", "c.xlsx", "d.csv"))
    unseen = frame.assign(region=[f"u{k}" for k in range(n)])[FEATURES]
    for rows, path in (frame, data), (frame[: n // 10], sample), (unseen, strangers):
        rows.to_csv(path, index=False)
    frame[[*FEATURES, "y"]].to_excel(book, index=False)
    model = robustreg.fit(frame, "y", features=FEATURES).model
    model.save(saved := folder / "model.json")
    fit = partial(robustreg.fit, frame, "y", features=FEATURES)
    words = ["fit", data, "--target", "y", "--features", ",".join(FEATURES)]

    yield "fit", lambda: fit().intervals, words
    yield (
        "two tests",
        lambda: list(map(fit().wald_test, ["region", "x1 = x2"])),
        [*words, "--test", "region", "--test", "x1 = x2"],
    )
    for name, option, columns in [
        ("clusters", "cluster", ["firm"]),
        ("two-way clusters", "cluster", ["firm", "day"]),
        ("time, by day", "time", ["day"]),
        ("time, by row", "time", ["second"]),
        ("absorbed effects", "absorb", ["firm"]),
        ("absorbed effects, two ways", "absorb", ["firm", "day"]),
    ]:
        own = {option: columns[0] if len(columns) == 1 else columns}
        yield name, lambda own=own: fit(**own).intervals, [*words, f"--{option}", ",".join(columns)]
    yield "formula", lambda: robustreg.fit(frame, formula=FORMULA).intervals, ["fit", data, "--formula", FORMULA]
    yield "1,000 levels", lambda: fit(features=["x0", "town"]).intervals, [*words[:-1], "x0,town"]
    yield (
        "10 targets",
        lambda: [each.intervals for each in robustreg.fit(frame, TARGETS, features=FEATURES)],
        ["fit", data, "--target", ",".join(TARGETS), *words[-2:]],
    )
    yield (
        "population, with a tenth sampled",
        lambda: robustreg.fit(frame[: n // 10], "y", features=FEATURES, population=frame).intervals,
        ["fit", sample, *words[2:], "--population", data],
    )
    yield "workbook", None, ["fit", book]
    yield "score, by firm", lambda: model.score(frame, by="firm"), ["score", saved, data, "--by", "firm"]
    yield "predict", lambda: model.predict_interval(frame), ["predict", saved, data, "--interval"]
    yield "predict, every level unseen", lambda: model.predict(unseen), ["predict", saved, strangers]
    yield "simulate", partial(SCENARIOS["claims"].draw, 0, n), ["simulate", "claims", "-n", n, "-o", folder, "--force"]
    methods, rows = list(robustreg.estimators.METHODS), n // 50
    yield (
        "compare, 20 draws of a fiftieth",
        partial(errors_by_method, SCENARIOS["student"], methods, 20, 0, rows, 2),
        ["compare", "student", "-n", rows, "--draws", 20],
    )


def _times(n: int) -> dict[str, list[float | None]]:
    with tempfile.TemporaryDirectory() as folder:
        return {
            name: [timed(work, 0.5)[0] if work else None, timed(partial(run, *COMMAND, *words), 0.5)[0]]
            for name, work, words in _jobs(n, Path(folder))
        }


def main(rows: int = 20_000) -> None:
    compile_package()
    small, large = _times(rows), _times(10 * rows)
    header = ["Seconds", f"Python, {rows:,} rows", f"{10 * rows:,}", f"Command, {rows:,} rows", f"{10 * rows:,}"]
    print_table(header, ([name, own[0], large[name][0], own[1], large[name][1]] for name, own in small.items()), ".3f")


if __name__ == "__main__":
    typer.run(main)
