"""The procedure as its named steps: absorb, screen, survey, oracle, estimator."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array, deviations
from robustreg.core.rows import Chunk
from robustreg.core.rows.census import Census
from robustreg.core.settings import Settings
from robustreg.design.dataset import Roles
from robustreg.design.oracle import make_oracle
from robustreg.design.spec import ModelSpec
from robustreg.design.survey import survey, survey_wide
from robustreg.effects.absorption import Absorption
from robustreg.effects.panel import Panels
from robustreg.estimators import Estimator, Fit, Problem, method_of
from robustreg.estimators.population.estimator import fit_with
from robustreg.estimators.population.members import Match, Population
from robustreg.screen import keep_all, screen
from robustreg.sets import ConvexSet

ROWS_A_COLUMN = 1.5  # with fewer, the set must do the regularising from the start
ROWS_A_SPARSE_COLUMN, MANY_COLUMNS = 5.0, 20  # for many columns, it predicts better so up to here, or half if dense


@dataclass(frozen=True)
class Request:
    census: Census
    spec: ModelSpec
    roles: Roles
    cov: Array | None
    constraint: ConvexSet
    settings: Settings
    panels: Panels = field(default_factory=Panels)
    population: Population | None = None

    @cached_property
    def absorbed(self) -> Absorption | None:
        """Of every row."""
        if not self.roles.absorbed:
            return None
        return Absorption(
            *self.panels.gathered(self.census.rows, len(self.roles.absorbed)), self.roles, self.settings.seed
        )

    @property
    def every_row(self) -> Census:
        """With any effects taken out."""
        return self.absorbed.census if self.absorbed else self.census

    @property
    def standardized(self) -> bool:
        return self.constraint.unsized if self.settings.standardize is None else self.settings.standardize

    def is_wide(self, n: int) -> bool:
        d = len(self.spec.names)
        ratio = ROWS_A_COLUMN
        if d >= MANY_COLUMNS and (self.constraint.as_sparse() or self.settings.shrink):
            ratio = ROWS_A_SPARSE_COLUMN / (1 if self.constraint.as_sparse() else 2)
        return not self.constraint.whole_space and n < max(d + 2, ratio * d)

    def estimator_for(self, n: int) -> Estimator:
        method = method_of(self.settings)
        return method.wide if self.is_wide(n) else method.tall


@dataclass(frozen=True)
class Solution:
    fit: Fit
    set_aside: Array  # ids
    aside_sample: Chunk
    absorbed: Absorption | None  # of the rows kept
    match: Match | None = None  # of those rows with the population


def solve(request: Request) -> Solution:
    _check(request, request.census.count)
    census, settings, absorbed, factors = request.every_row, request.settings, request.absorbed, request.spec.factors
    census = census.dense() if request.population or "cover" in (settings.method, settings.net) else census
    if absorbed:
        _check(request, census.count, absorbed.df)

    if settings.keeps_every_row or not request.estimator_for(census.count).screens:
        screened = keep_all(census)
    elif absorbed:
        absorbed, screened = absorbed.screened(request.panels, settings.fraction, factors)
    else:
        screened = screen(census, settings.fraction, factors)
    if len(screened.set_aside) and settings.fraction:  # the oracles trim what the screen left of the fraction
        settings = replace(settings, contamination=max(settings.fraction - 1 + screened.count / census.count, 0.0))

    n = screened.count - (absorbed.df if absorbed else 0)
    if request.is_wide(n):
        design = survey_wide(screened.rows, settings.intercept)
    else:
        design = survey(screened.rows, screened.sample, settings.intercept, settings.seed)
    oracle = make_oracle(design, request.cov, settings.eta, request.spec.names)
    region = (
        request.constraint.rescaled(1 / deviations(design.variances)) if request.standardized else request.constraint
    )

    problem = Problem(design, oracle, region, settings, screened.sample, request.roles, factors)
    if absorbed:
        problem = replace(problem, roles=absorbed.roles, absorbed=absorbed.df, unnested=absorbed.unnested_df)
    estimator, population = request.estimator_for(n), request.population
    fit, match = (
        fit_with(population, estimator, problem, request.spec.names) if population else (estimator.fit(problem), None)
    )
    return Solution(fit, screened.set_aside, screened.aside_sample, absorbed, match)


def _check(request: Request, rows: int, effects: int = 0) -> None:
    n, d, settings = max(rows - effects, 0), len(request.spec.names), request.settings
    estimator = request.estimator_for(n)
    if request.roles.absorbed and "cover" in (settings.method, settings.net):
        raise InputError(
            f"A cover needs independent rows, and those that share an effect are not. Use the default "
            f"{keyword('method')}."
        )
    if settings.lags is not None and not request.roles.time:
        raise InputError(f"{keyword('lags')} needs the rows' order in time. Give it with {keyword('time')}.")
    if request.roles.frequency and estimator.splits_rows(settings):
        raise InputError(
            f"Medians of means and covers deal out rows at random, so they take no {keyword('frequency')}. Repeat the "
            "rows, or use the default method and mean."
        )
    estimator.check_size(n, d)
    if n < (needed := estimator.least_rows(d, settings.intercept)):
        raise InputError(
            f"Too few rows: {d} features need at least {needed}, but only {n} sample{'s' * (n != 1)} can be used"
            f"{f' beyond the {effects:,} that the effects take' if effects else ''}. Add rows, choose fewer columns "
            f"with {keyword('features')}, or assume that few matter with "
            f"{keyword('constraint=L1Ball()')}."
        )
