"""Warnings about a finished fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from robustreg.errors import Notice, listing, rounded
from robustreg.procedure import Solution

CRUDE = 2.0  # an eta beyond this earns a warning
NEAR_PERFECT = 0.01  # noise over the target's deviation
LEAST_SPARE_ROWS = 10


def notices_about(solution: Solution, names: Sequence[str]) -> Iterator[Notice]:
    design, oracle, outcome = solution.design, solution.oracle, solution.outcome
    unidentified = design.axes.unidentified if design.axes else design.variances == 0
    if unidentified.any():
        yield Notice(
            "not-identified",
            f"The rows do not identify the coefficients of {listing(np.array(names)[unidentified])}: each is constant "
            "or a combination of other columns. The predictions stand; --drop the redundant ones to read the rest.",
        )
    if oracle.source == "given" and oracle.eta > CRUDE:
        yield Notice(
            "cov-crude",
            f"--cov is taken to be off by a factor of eta = {rounded(oracle.eta)} in distance, so it adds little "
            "to the rows. Check that it describes the same population.",
        )
    spread = float(np.linalg.norm(design.factor_y))
    if (
        outcome.sigma < NEAR_PERFECT * spread
        and design.factor_y[-1] < NEAR_PERFECT * spread
        and design.n - design.d > LEAST_SPARE_ROWS
    ):
        strongest = names[int(np.argmax(outcome.point[1:] ** 2 * design.variances))]
        yield Notice(
            "near-perfect-fit",
            f"The fit is nearly exact, mostly through {strongest}. If that column is computed from the target, "
            "leave it out with --drop.",
        )
    if outcome.doublings:
        yield Notice(
            "r-doubled",
            f"No candidate won all its matches until r was raised {2**outcome.doublings}-fold, to "
            f"{rounded(outcome.r)}. The fit is less certain than its error bars say.",
        )


def set_aside_notice(solution: Solution, shift: float) -> Notice:
    rows = solution.set_aside
    return Notice(
        "rows-set-aside",
        f"The fit leaves out what stands apart from the rest: row {listing(rows + 1, len(rows), 12)}. Keeping every "
        f"row would move the predictions by {rounded(shift)}, where the noise level is "
        f"{rounded(solution.outcome.sigma)}. To keep them all, pass --contamination 0.",
    )
