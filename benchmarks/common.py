"""What the benchmarks share: running in parallel, and printing tables."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np


def in_parallel(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> list[Any]:
    """One process a core, each with one thread."""
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:
        return pool.starmap(function, jobs, chunksize=1)


def geomean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], digits: str = ".2f") -> None:
    """As Markdown, ready for the docs."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = ("" if cell is None else format(cell, digits) if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
