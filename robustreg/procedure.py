"""The procedure as its named steps: screen, survey, oracle, net, tournament."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from robustreg.design import Design, survey, survey_wide
from robustreg.errors import InputError
from robustreg.nets.adaptive import adaptive_net
from robustreg.nets.cover import MESH, cover_net, lattice_size, refuse_large
from robustreg.nets.estimate import Estimate, estimate
from robustreg.nets.net import Net
from robustreg.nets.wide import Holdout, wide_net
from robustreg.numerics import Array, deviations
from robustreg.oracle import DistanceOracle, make_oracle
from robustreg.rows import Chunk, Rows
from robustreg.rows.census import Census
from robustreg.rows.chunks import gather, lots
from robustreg.screen import Screened, keep_all, screen
from robustreg.sets import Ball, ConvexSet, L1Ball, Unconstrained
from robustreg.settings import Settings
from robustreg.tournament.averages import BlockMeans, averages
from robustreg.tournament.chained import ChainedOracle, crude_by_cells
from robustreg.tournament.direct import BlockOracle, DirectOracle
from robustreg.tournament.matches import FineOracle, Outcome, play, resolution

ROWS_A_COLUMN = {"l1": 5.0, "other": 1.5}  # with fewer, the set must do the regularising from the start
LEAST_WIDE_ROWS = 6
MOST_COVER_ROWS = 200_000


@dataclass(frozen=True)
class Problem:
    census: Census
    names: Sequence[str]
    cov: Array | None
    constraint: ConvexSet
    settings: Settings

    @property
    def standardized(self) -> bool:
        chosen = isinstance(self.constraint, Ball) and self.constraint.unsized
        return chosen if self.settings.standardize is None else self.settings.standardize


@dataclass(frozen=True)
class Solution:
    design: Design
    oracle: DistanceOracle
    region: ConvexSet
    outcome: Outcome
    evidence: Estimate | Holdout  # what error bars are made from
    set_aside: Array  # ids
    aside_sample: Chunk


def solve(problem: Problem) -> Solution:
    settings = problem.settings
    _refuse_hopeless(problem)
    screened = screen(problem.census, settings.fraction) if settings.screens else keep_all(problem.census)
    if len(screened.set_aside) and settings.fraction:  # the oracles trim what the screen left of the fraction
        left = max(settings.fraction - len(screened.set_aside) / problem.census.count, 0.0)
        settings = replace(settings, contamination=left)
    design = _survey(problem, screened, problem.census.count - len(screened.set_aside))
    oracle = make_oracle(design, problem.cov, settings.eta, problem.names)
    region = (
        problem.constraint.rescaled(1 / deviations(design.variances)) if problem.standardized else problem.constraint
    )
    net, evidence = _net(design, oracle, region, settings)
    if settings.covers:
        outcome = _play_over_cover(design, screened.sample, oracle, net.region, settings)
    else:
        outcome = play_adaptive(design, oracle, net, settings)
    return Solution(design, oracle, net.region, outcome, evidence, screened.set_aside, screened.aside_sample)


def play_adaptive(design: Design, oracle: DistanceOracle, net: Net, settings: Settings) -> Outcome:
    means = averages(design, settings)
    fine: FineOracle | None = DirectOracle(means, oracle, oracle.eta)
    if settings.method == "mom":
        fine = BlockOracle(BlockMeans(design, settings))
    if settings.method == "erm" or not settings.uses("tournament"):
        fine = None
    fitted = design.n / max(design.n - net.dimension, 1) if design.axes else 1.0  # residuals are smaller than noise
    return play(net, lambda points: fitted * means.risks(points), fine, partial(_resolve, design, net, settings))


def _resolve(design: Design, net: Net, settings: Settings, sigma: float) -> float:
    chosen = settings.r or resolution(net, sigma, design.effective_n, settings.delta, settings.fraction)
    return max(chosen, 1e3 * design.rounding)


def _net(
    design: Design, oracle: DistanceOracle, region: ConvexSet, settings: Settings
) -> tuple[Net, Estimate | Holdout]:
    if settings.method == "mom":
        oracle = replace(oracle, comparison=None)
    if design.axes is None:
        return wide_net(design, oracle, region, settings)
    found = estimate(design, design.axes, oracle, settings)
    return adaptive_net(design, oracle, region, found, settings), found


def _play_over_cover(
    design: Design, sample: Chunk, oracle: DistanceOracle, region: ConvexSet, settings: Settings
) -> Outcome:
    """The first half of the rows fixes r and the net, and serves the crude oracle; the second half judges."""
    halves = [design.rows.where(partial(_in_half, half, settings.seed)) for half in (False, True)]
    first = survey(halves[0], sample, settings.intercept, settings.seed)
    pilot, _ = _net(first, replace(oracle, comparison=None), region, settings)
    rough = play_adaptive(first, oracle, pilot, replace(settings, without=("tournament",)))
    sigma = max(rough.sigma, rough.r)
    net = cover_net(first, oracle, pilot, sigma, rough.r)
    fine: FineOracle = BlockOracle(BlockMeans(replace(first, rows=halves[1]), settings))
    if settings.method == "cover":
        fine = ChainedOracle(gather(halves[1]), first.origin, oracle, settings)
    outcome = play(net, partial(crude_by_cells, first, oracle, settings, sigma), fine, lambda _: rough.r)
    return replace(outcome, point=design.origin.adopt(outcome.point, first.origin))


def _in_half(second: bool, seed: int, chunk: Chunk) -> Array:
    return (lots(chunk.ids, seed + 3) < 0.5) == second


def _survey(problem: Problem, screened: Screened, n: int) -> Design:
    rows: Rows = screened.rows
    if _is_wide(problem.constraint, n, rows.width):
        return survey_wide(rows, problem.settings.intercept)
    return survey(rows, screened.sample, problem.settings.intercept, problem.settings.seed)


def _is_wide(constraint: ConvexSet, n: int, d: int) -> bool:
    if isinstance(constraint, Unconstrained):
        return False
    return n < max(d + 2, ROWS_A_COLUMN["l1" if isinstance(constraint, L1Ball) and d >= 20 else "other"] * d)


def _refuse_hopeless(problem: Problem) -> None:
    n, d, settings = problem.census.count, len(problem.names), problem.settings
    needed = d + settings.intercept + 1
    if not isinstance(problem.constraint, Unconstrained):
        needed = LEAST_WIDE_ROWS if _is_wide(problem.constraint, n, d) else needed
    if settings.covers:
        needed = 10 * (d + 2)
        refuse_large(lattice_size(d, 1.0, MESH))  # the coarsest cover there can be, with r = sigma
        if n > MOST_COVER_ROWS:
            raise InputError(f"A cover is judged on at most {MOST_COVER_ROWS:,} rows. Use --method adaptive.")
    if n < needed:
        raise InputError(
            f"Too few rows: {d} features need at least {needed}, but only {n} sample{'s' * (n != 1)} can be used. "
            "Add rows, choose fewer columns with --features, or assume that few matter with --set l1."
        )
