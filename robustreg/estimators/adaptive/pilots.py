"""The pilot fits: tuned and solved on the sample, then finished on all the rows.

The anchor always aims at the mean. Each of the others is steadier when its own assumption holds.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustreg.core.means import confidence
from robustreg.core.numerics import Array
from robustreg.core.rows import Chunk
from robustreg.core.settings import Settings
from robustreg.design.coordinates import Axes, Origin
from robustreg.design.survey import Design
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.newton import solve
from robustreg.estimators.adaptive.scale import ScaleModel
from robustreg.estimators.adaptive.scores import Clip, Learned, Score

HUBER_BUDGET = 0.12  # of the rows: Gaussian noise is then clipped near 3 deviations, heavy noise much nearer
LEAST_ROWS = 20  # beyond the number of coefficients, to learn anything about the noise
SETTLED_ON_ALL_ROWS = 0.003  # the squared error that sampling leaves, against the statistical one
SETTLED_WITHOUT_TRUST = 0.09  # the fit then goes at most a third of the way to a pilot, so this adds 1%
PLAINLY = 6.0  # standard deviations of a squared gap from the anchor
MOST_PASSES = 8


@dataclass(frozen=True)
class Pilot:
    score: Score
    coef: Array  # less least squares, on the axes of its own rows
    weighted: bool = False  # whether those rows are divided by the noise's scale


@dataclass(frozen=True)
class PilotFits:
    """There is always an "anchor". Rows allowing, "huber" and "score" follow; and with a scale model, "weighted
    anchor" and "weighted score".
    """

    pilots: dict[str, Pilot]
    axes: Axes
    plain: Whitened  # the sample
    weighted: Whitened  # the sample over its noise scale, which is 1 with no scale model
    scale: ScaleModel | None = None

    def rows_of(self, name: str) -> Whitened:
        return self.weighted if self.pilots[name].weighted else self.plain

    @cached_property
    def offsets(self) -> dict[str, Array]:
        """Each pilot less least squares, on the design's axes."""
        return {name: self.rows_of(name).to_axes(pilot.coef) for name, pilot in self.pilots.items()}

    @cached_property
    def scores(self) -> dict[str, Array]:
        """Row i moves each pilot by w_i / N times this times its reach."""
        return {name: _scores(pilot, self.rows_of(name)) for name, pilot in self.pilots.items()}


def fit_pilots(design: Design, axes: Axes, settings: Settings) -> PilotFits:
    plain, p = design.plain, len(axes.least_squares)
    pilots = {"anchor": anchor_of(design, settings)}
    weighted, scale = plain, None
    if min(design.effective_n - p, 4 * design.informative) >= LEAST_ROWS:
        learned = partial(Learned.tuned, intercept=design.origin.intercept)
        pilots["huber"] = _tuned(
            plain, partial(Clip.tuned, budget=HUBER_BUDGET * design.effective_n), pilots["anchor"].coef, 4
        )
        pilots["score"] = _tuned(plain, learned, pilots["huber"].coef, 2)
        residuals = plain.residuals(pilots["score"].coef)
        if scale := ScaleModel.fitted(plain, residuals, axes.least_squares + pilots["score"].coef, axes.slopes):
            weighted = scale.reweighted(plain)
            for name, tune, rounds in ("anchor", _anchor_clip(design, settings), 4), ("score", learned, 2):
                start = (plain.mass * weighted.shrink * (plain.Z @ pilots[name].coef)) @ weighted.Z
                pilots[f"weighted {name}"] = _tuned(weighted, tune, start, rounds)
    fits = PilotFits(pilots, axes, plain, weighted, scale)
    return fits if design.complete else _finished(fits, design)


def anchor_of(design: Design, settings: Settings) -> Pilot:
    """Every row that it clips is in the sample, and least squares is known, so it needs no pass of its own."""
    plain = design.plain
    tilt = -(plain.mass * plain.y) @ plain.Z
    return _tuned(plain, partial(_anchor_clip(design, settings), by_weight=True), np.zeros(len(tilt)), 6, tilt)


def _anchor_clip(design: Design, settings: Settings) -> Callable[..., Clip]:
    """A row for each column suits the total risk. But with a level for every few rows, that bias would never vanish."""
    p = len(design.tall_axes.least_squares)
    columns = p if settings.shrink else min(p, math.sqrt(design.effective_n))
    return partial(Clip.tuned, budget=clip_budget(design, settings, columns + confidence(settings.delta) - 1))


def clip_budget(design: Design, settings: Settings, rows: float) -> float:
    """About how many rows may be clipped: `rows`, twice the declared contamination, and never most of the signal."""
    return min(rows + 2 * settings.fraction * design.n, design.informative / 3, design.effective_n / 3)


def _tuned(
    rows: Whitened, tune: Callable[[Whitened, Array], Score], coef: Array, rounds: int, tilt: Array | None = None
) -> Pilot:
    """Alternates between tuning the score on the residuals and solving for the coefficients."""
    residuals = rows.residuals(coef)
    for _ in range(rounds):
        score = tune(rows, residuals)
        root = solve(rows, score, coef, residuals, 0.0 if tilt is None else tilt, tilt is not None)
        step, coef, residuals = root.coef - coef, root.coef, root.residuals
        if step @ step < 0.3 * root.variance:
            break
    return Pilot(score, coef, rows.back is not None)


def _scores(pilot: Pilot, rows: Whitened) -> Array:
    """psi over its mean slope. The hat value undoes a row's pull on its own fit."""
    values, slopes = pilot.score.with_slopes(rows.residuals(pilot.coef), rows.w)
    return values / (max(rows.mass @ slopes, 0.1) * np.sqrt(1 - rows.hat * np.minimum(slopes, 1.0)))


def _finished(fits: PilotFits, design: Design) -> PilotFits:
    """Each pass measures how the sample's equations differ from the true ones; the sample then solves those.

    What is then left is the sample's error in the step, whose variance the sample itself shows. A pilot that is plainly
    biased gets a share of about variance / bias^2, so it need only be found to within a part of its bias.
    """
    moving, slopes = [name for name in fits.pilots if name != "anchor"], fits.axes.slopes
    by_chance = fits.plain.slope_variance(fits.axes) * (1 + PLAINLY * math.sqrt(2 / max(len(fits.axes.eigenvalues), 1)))
    for _ in range(MOST_PASSES):
        if not moving:
            break
        pilots, offsets = dict(fits.pilots), np.array([fits.offsets[name] for name in moving])
        scale = fits.scale if any(pilots[name].weighted for name in moving) else None
        task = partial(_gradients, design.origin, fits.axes, scale, [pilots[name] for name in moving], offsets)
        variances, left = {}, {}
        for name, gradient in zip(moving, design.rows.fold(task, "Fitting")[0] / design.n):
            pilot, rows = pilots[name], fits.rows_of(name)
            residuals = rows.residuals(pilot.coef)
            on_sample = (rows.mass * pilot.score.values(residuals)) @ rows.Z
            tilt = (gradient if rows.back is None else gradient @ rows.back) - on_sample
            root = solve(rows, pilot.score, pilot.coef, residuals, tilt, True)
            pilots[name], variances[name] = replace(pilot, coef=root.coef), root.variance
            left[name] = (rows.leverage * (1 - 1 / rows.counts)) @ np.square(root.moves)
        fits = replace(fits, pilots=pilots)
        gaps = {name: (offset - fits.offsets["anchor"])[slopes] for name, offset in fits.offsets.items()}
        biases = {name: max(gap @ gap - by_chance, 0.0) for name, gap in gaps.items()}
        allowed = SETTLED_WITHOUT_TRUST if any(biases.values()) else SETTLED_ON_ALL_ROWS
        moving = [name for name in moving if left[name] > allowed * (variances[name] + biases[name])]
    return fits


def _gradients(
    origin: Origin, axes: Axes, scale: ScaleModel | None, pilots: list[Pilot], offsets: Array, chunk: Chunk
) -> tuple[Any, ...]:
    """The sum of z psi for each pilot, on the design's axes. All the pilots share two matrix products."""
    fits = axes.least_squares + offsets
    lines = origin.predictions((np.vstack([fits, scale.directions.T]) if scale else fits) @ axes.basis.T, chunk.X)
    shrink = np.ones(1)
    if scale:
        leverage = origin.leverage(axes, chunk.X) if scale.uses_leverage else 0.0
        shrink = np.exp(-scale.log_scales_at(lines[len(pilots) :], leverage))
    y, values = chunk.y - origin.y_centre, lines[: len(pilots)]
    for pilot, row in zip(pilots, values):
        row[:] = pilot.score.values((y - row) * shrink) * shrink if pilot.weighted else pilot.score.values(y - row)
    values *= chunk.w * chunk.counts / origin.mean_weight
    return (origin.sums(values, chunk.X) @ axes.basis,)
