"""Memory: a folder of parts sorted by the target, many levels, and the bytes that a pass sends. For Linux or macOS."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import typer

from benchmarks.common import in_parallel, print_table
from benchmarks.speed import COMMAND, compile_package
from robustreg.api.fitting import fit_datasets
from robustreg.core.rows import Rows, in_memory
from robustreg.core.rows.chunks import Task
from robustreg.core.settings import Settings
from robustreg.design.dataset import Dataset
from robustreg.design.spec import ModelSpec
from robustreg.simulation.scenarios import SCENARIOS

app = typer.Typer(add_completion=False)
FEATURES, PART_ROWS = 20, 500_000
TRUTH = SCENARIOS["student"].draw(0, 1, FEATURES)


def _write_parts(folder: Path, rows: int) -> None:
    """Part k holds the k-th range of the target, sorted."""
    count, pieces = max(rows // PART_ROWS, 1), folder / "_pieces"
    pieces.mkdir()
    for k in range(count):
        draw = SCENARIOS["student"].draw(k + 1, rows // count, FEATURES)
        y = draw.y + draw.X @ (TRUTH.coef - draw.coef)
        frame = pl.DataFrame(np.column_stack([draw.X, y]), [*(f"x{j + 1}" for j in range(FEATURES)), "y"], orient="row")
        frame.sort("y").write_parquet(pieces / f"{k}.parquet", compression="uncompressed", row_group_size=10_000)
    edges = [-np.inf, *np.quantile(y, np.arange(1, count) / count), np.inf]
    for k in range(count):
        part = pl.scan_parquet(pieces).filter(pl.col("y").is_between(edges[k], edges[k + 1], "left")).sort("y")
        part.collect().write_parquet(folder / f"part-{k:04}.parquet", compression="lz4")


def _measured(*words: object, output: Path) -> list[Any]:
    start = time.perf_counter()
    with output.open("wb") as file:
        _, status, usage = os.wait4(subprocess.Popen([*COMMAND, *map(str, words)], stdout=file).pid, 0)
    assert status == 0
    return [
        words[0],
        time.perf_counter() - start,
        f"{usage.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):.0f}",
    ]


@app.command()
def stream(rows: int = 20_000_000) -> None:
    """fit, cov and predict on Parquet parts. It needs about 11 GB of temporary disk."""
    with tempfile.TemporaryDirectory() as name:
        folder, out, model = Path(name), Path(name) / "_out", Path(name) / "_model.json"
        in_parallel(_write_parts, [(folder, rows)])  # in its own process, whose memory the commands do not inherit
        table = [_measured("fit", folder, "--format", "json", "--save", model, output=out)]
        fit = json.loads(out.read_text())
        table += [_measured("cov", folder, output=out), _measured("predict", model, folder, output=out)]
    print_table([f"{rows:,} x {FEATURES}", "Seconds", "Peak resident MB"], table, ".1f")
    error = TRUTH.error(np.array(list(fit["coefficients"].values())), fit["intercept"])
    print(f"Error {error:.2g}; stated radius {fit['error_radius']:.2g}; rows set aside {len(fit['set_aside'])}.")


@app.command()
def levels(rows: int = 43_000, count: int = 1_000) -> None:
    """The whole command on a file with one number and columns of many levels. The best of three runs."""
    compile_package()
    rng = np.random.default_rng(5)

    def row(label: str, n: int, columns: str, scenario: str, *options: str) -> list[Any]:
        draw, codes = SCENARIOS[scenario].draw(5, n, 1), {name: rng.integers(count, size=n) for name in columns}
        y = np.where(draw.y < 99_999, draw.y + np.sin(codes["g"]), draw.y)
        labels = {name: "L" + pl.Series(own).cast(pl.String) for name, own in codes.items()}
        with tempfile.TemporaryDirectory() as folder:
            pl.DataFrame({"x": draw.X[:, 0], **labels, "y": y}).write_csv(
                path := Path(folder) / "t.csv", float_precision=4
            )
            _, seconds, memory = min(_measured("fit", path, *options, output=Path(folder) / "out") for _ in range(3))
            return [label, f"{path.stat().st_size / 1000:,.0f}", seconds, memory]

    jobs = [
        ("Skewed uneven noise", rows, "g", "uneven-skew"),
        ("Student noise", rows, "g", "student"),
        ("4% of rows set aside", rows, "g", "sentinels"),
        ("With clusters", rows, "gh", "uneven-skew", "--cluster", "h"),
        ("Two such columns", rows, "gh", "uneven-skew"),
        ("Ten times the rows", 10 * rows, "g", "uneven-skew"),
    ]
    print_table(
        [f"{rows:,} rows, {count:,} levels", "File, kB", "Seconds", "Peak resident MB"],
        (row(*job) for job in jobs),
        ".1f",
    )


class _Metered(Rows):
    def __init__(self, rows: Rows) -> None:
        self.rows, self.size, self.width = rows, rows.size, rows.width
        self.log: list[list[Any]] = []

    def fold(self, task: Task, label: str) -> tuple[Any, ...]:
        total = self.rows.fold(task, label)
        self.log.append([label, len(pickle.dumps(task)) / 1000, len(pickle.dumps(total)) / 1000])
        return total


@app.command()
def passes(rows: int = 2_000_000) -> None:
    """Each pass of one fit, with the size of what goes to a worker and of the merged answer."""
    draw = SCENARIOS["uneven-skew"].draw(0, rows, FEATURES)
    metered = _Metered(in_memory(draw.X, draw.y))
    fit_datasets([Dataset(metered, ModelSpec.of_numbers([f"x{j}" for j in range(FEATURES)]))], None, None, Settings())
    print_table(["Pass", "kB to each worker", "kB back"], metered.log, ".1f")


if __name__ == "__main__":
    app()
