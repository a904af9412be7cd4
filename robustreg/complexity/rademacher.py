"""Rademacher averages of a finite set of vectors, and the classical bounds on them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from robustreg.core.errors import InputError
from robustreg.core.numerics import Array

EXACT_LENGTH = 20  # up to this, every sign vector is enumerated
EXACT_WORK = 2e9  # unless the set is so large that signs x vectors passes this
DRAWS = 20_000
CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class RademacherAverage:
    value: float
    error: float  # the Monte Carlo standard error; 0 if exact
    exact: bool


def rademacher_average(vectors: ArrayLike, draws: int = DRAWS, seed: int = 0) -> RademacherAverage:
    """E max <signs, s> over the rows s. Each sign vector is paired with its negative, which halves the work."""
    table = _checked(vectors)
    n = table.shape[1]
    exact = n <= EXACT_LENGTH and 2.0 ** (n - 1) * len(table) <= EXACT_WORK
    pairs, step = 2 ** (n - 1) if exact else max(draws // 2, 2), max(CELLS_AT_ONCE // max(table.shape), 1)
    generator, halves = np.random.default_rng(seed), []
    for start in range(0, pairs, step):
        codes = np.arange(start, min(start + step, pairs))
        bits = (
            (codes[:, None] >> np.arange(n)) & 1
            if exact
            else generator.integers(2, size=(len(codes), n), dtype=np.int8)
        )
        halves.append(np.ptp((2.0 * bits - 1) @ table.T, axis=1) / 2)
    values = np.concatenate(halves)
    return RademacherAverage(
        float(values.mean()), 0.0 if exact else float(values.std(ddof=1) / math.sqrt(pairs)), exact
    )


def rademacher_complexity(vectors: ArrayLike, draws: int = DRAWS, seed: int = 0) -> float:
    """E max <signs, s> over the rows s: exact for up to 20 entries, Monte Carlo beyond."""
    return rademacher_average(vectors, draws, seed).value


def massart_bound(vectors: ArrayLike) -> float:
    """max |s| sqrt(2 log |S|), an upper bound on the complexity."""
    table = _checked(vectors)
    return float(np.linalg.norm(table, axis=1).max() * math.sqrt(2 * math.log(len(table))))


def khinchin_bounds(vector: ArrayLike) -> tuple[float, float]:
    """|x| / sqrt(2) <= E |<signs, x>| <= |x|, with the best constants. Given several rows, x is the longest."""
    length = float(np.linalg.norm(_checked(vector), axis=1).max())
    return length / math.sqrt(2), length


def generalisation_bound(losses: ArrayLike, draws: int = DRAWS, seed: int = 0) -> float:
    """2 R / n, for losses with a row a hypothesis and a column an observation.

    By symmetrisation, its expectation bounds that of the largest gap from a hypothesis's mean loss to its risk.
    """
    return 2 * rademacher_complexity(losses, draws, seed) / _checked(losses).shape[1]


def _checked(vectors: ArrayLike) -> Array:
    try:
        table = np.atleast_2d(np.asarray(vectors, dtype=float))
    except ValueError as error:
        raise InputError("The vectors must be rows of numbers, all of one length.") from error
    if table.ndim != 2 or table.size == 0 or not np.isfinite(table).all():
        raise InputError("The vectors must be a table of finite numbers with at least one entry, one row a vector.")
    return table
