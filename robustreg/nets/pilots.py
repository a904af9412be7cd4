"""The pilot fits: tuned and solved on the sample, then finished on all the rows.

The anchor always aims at the mean. Each of the others is steadier when its own assumption holds.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from robustreg.design import Axes, Design, Origin
from robustreg.means import confidence
from robustreg.nets.frames import Frame
from robustreg.nets.scale import ScaleModel
from robustreg.nets.scores import Clip, Learned, Score
from robustreg.numerics import TINY, Array, gram
from robustreg.rows import Chunk
from robustreg.settings import Settings

HUBER_BUDGET = 0.12  # of the rows: Gaussian noise is then clipped near 3 deviations, heavy noise much nearer
LEAST_ROWS = 20  # beyond the number of coefficients, to learn anything about the noise
SETTLED = 0.01  # a squared step, against the squared statistical error
SETTLED_ON_ALL_ROWS = 0.3  # each pass cuts the error about tenfold, so what is left after such a step is small
MOST_STEPS = 25
MOST_PASSES = 8
RUNAWAY = 3.0  # no solution lies this many root mean square residuals from its start
HESSIAN_BUDGET = 3e6  # multiplications for one Newton step


@dataclass(frozen=True)
class Pilot:
    name: str
    score: Score
    coef: Array  # in its frame
    weighted: bool = False


@dataclass(frozen=True)
class Lens:
    """Turns a chunk into the pilots' frames: plain, and reweighted if there is a scale model."""

    origin: Origin
    axes: Axes
    n: int
    scale: ScaleModel | None

    def frames(self, chunk: Chunk) -> list[Frame]:
        shifted = self.origin.shift(chunk)
        plain = Frame.of(shifted.X @ self.axes.basis, shifted, self.axes, np.ones(len(chunk)), self.n)
        return [plain, self.scale.reweighted(plain)] if self.scale else [plain]


@dataclass(frozen=True)
class Fleet:
    pilots: list[Pilot]  # the anchor; then, rows allowing, huber and score; then perhaps the weighted two
    frames: list[Frame]  # of the sample
    lens: Lens

    def offsets(self) -> Array:
        """Each pilot less least squares, on the design's axes."""
        back = self.frames[-1].back
        return np.array([back @ each.coef if each.weighted and back is not None else each.coef for each in self.pilots])


def fit_pilots(design: Design, axes: Axes, settings: Settings) -> Fleet:
    plain, p = Frame.of(design.whitened, design.sample, axes, design.counts, design.n), len(axes.least_squares)
    lens = Lens(design.origin, axes, design.n, None)
    if settings.method == "erm" or design.factor_y[-1] <= design.rounding or p == 0:
        return Fleet([Pilot("least squares", Clip(np.inf), np.zeros(p))], [plain], lens)
    anchor_clip = partial(Clip.tuned, budget=clip_budget(design, settings, p + confidence(settings.delta) - 1))
    # Every row that the anchor clips is in the sample, and least squares is known, so it needs no pass of its own.
    tilt = -(plain.mass * plain.y) @ plain.Z
    pilots, frames = [_tuned("anchor", plain, partial(anchor_clip, by_leverage=True), np.zeros(p), 6, tilt)], [plain]
    if min(design.effective_n - p, 4 * design.informative) >= LEAST_ROWS:
        budget = min(max(HUBER_BUDGET * design.effective_n, 1.5 * p), design.effective_n / 2)
        learned = partial(Learned.tuned, intercept=design.origin.intercept)
        huber = _tuned(
            "huber",
            plain,
            partial(Clip.tuned, budget=budget),
            pilots[0].coef,
            4,
        )
        score = _tuned("score", plain, learned, huber.coef, 2)
        pilots += [huber, score]
        residuals = plain.y - plain.Z @ score.coef
        if scale := ScaleModel.fitted(plain, residuals, axes.least_squares + score.coef, axes.slopes):
            lens, weighted = replace(lens, scale=scale), scale.reweighted(plain)
            start = (plain.mass * (weighted.y - residuals * np.exp(-scale.log_scales(plain)))) @ weighted.Z
            frames.append(weighted)
            pilots.append(_tuned("weighted anchor", weighted, anchor_clip, start, 4))
            pilots.append(_tuned("weighted score", weighted, learned, start, 2))
    fleet = Fleet(pilots, frames, lens)
    return fleet if design.complete else _finished(fleet, design)


def clip_budget(design: Design, settings: Settings, rows: float) -> float:
    """About how many rows may be clipped: `rows`, twice the declared contamination, and never most of the signal."""
    return min(rows + 2 * settings.fraction * design.n, design.informative / 3, design.effective_n / 3)


def curvatures(frame: Frame, score: Score, residuals: Array) -> tuple[Array, Array]:
    """psi, and psi' raised towards the secant for rows with the leverage to carry a Newton step too far."""
    values, slopes = score.with_slopes(residuals, frame.pull)
    return values, np.maximum(slopes, np.minimum(0.15 + 8 * frame.hat, 1.0) * score.secants(residuals, values))


def _tuned(
    name: str, frame: Frame, tune: Callable[[Frame, Array], Score], coef: Array, rounds: int, tilt: Array | float = 0.0
) -> Pilot:
    """Alternates between tuning the score on the residuals and solving for the coefficients."""
    for _ in range(rounds):
        residuals = frame.y - frame.Z @ coef
        score = tune(frame, residuals)
        before, (coef, variance) = coef, _solve(frame, score, coef, residuals, tilt)
        if (coef - before) @ (coef - before) < 0.3 * variance:
            break
    return Pilot(name, score, coef, frame.back is not None)


def _solve(frame: Frame, score: Score, start: Array, residuals: Array, tilt: Array | float) -> tuple[Array, float]:
    """Newton's method on the sample's equation plus `tilt`. Also returns the solution's total variance.

    A bounded score cannot balance every tilt. The steps then run away, and the pilot stays where it was.
    """
    coef, furthest = start, RUNAWAY**2 * float(frame.mass @ (residuals * residuals + frame.y * frame.y))
    for _ in range(MOST_STEPS):
        values, slopes = curvatures(frame, score, residuals)
        gradient, weights = (frame.mass * values) @ frame.Z + tilt, frame.mass * slopes
        variance = float((frame.spread * frame.leverage) @ (values * values) / (weights.sum() ** 2 + TINY))
        step = _newton_step(frame, weights, gradient)
        change = frame.Z @ step
        length = (gradient @ step) / (weights @ (change * change) + TINY)
        coef, residuals = coef + length * step, residuals - length * change
        if np.sum((coef - start) ** 2) > furthest:
            return start, variance
        if length**2 * (step @ step) <= SETTLED * variance:
            break
    return coef, variance


def _newton_step(frame: Frame, weights: Array, gradient: Array) -> Array:
    """With many columns, only the rows of most leverage get their own curvature; the rest share the average."""
    p, average = len(gradient), weights.sum() / frame.mass.sum()
    affordable = int(HESSIAN_BUDGET / p**2)
    if affordable >= len(weights):
        return np.linalg.solve(gram(frame.Z, weights) + 1e-9 * average * np.eye(p), gradient)
    excess = weights - average * frame.mass
    top = np.argpartition(np.abs(excess) * frame.leverage * (frame.counts == 1), -1 - min(p, affordable))
    top = top[-1 - min(p, affordable) :]
    Z = frame.Z[top]
    scaled = Z * (excess[top] * (frame.counts[top] == 1) / (1.001 * average))[:, None]
    return gradient - np.linalg.solve(np.eye(len(top)) + scaled @ Z.T, scaled @ gradient) @ Z  # Woodbury


def _finished(fleet: Fleet, design: Design) -> Fleet:
    """Each pass measures how the sample's equations differ from the true ones; the sample then solves those."""
    moving = list(range(1, len(fleet.pilots)))
    for _ in range(MOST_PASSES):
        if not moving:
            break
        pilots = list(fleet.pilots)
        task = partial(_gradients, fleet.lens, [pilots[k] for k in moving], fleet.offsets()[moving])
        for k, gradient in zip(moving.copy(), design.rows.fold(task, "Fitting")[0]):
            pilot, frame = pilots[k], fleet.frames[pilots[k].weighted]
            residuals = frame.y - frame.Z @ pilot.coef
            on_sample = (frame.mass * pilot.score.values(residuals)) @ frame.Z
            tilt = (gradient if frame.back is None else gradient @ frame.back) - on_sample
            coef, variance = _solve(frame, pilot.score, pilot.coef, residuals, tilt)
            pilots[k] = replace(pilot, coef=coef)
            if np.sum((coef - pilot.coef) ** 2) <= SETTLED_ON_ALL_ROWS * variance:
                moving.remove(k)
        fleet = replace(fleet, pilots=pilots)
    return fleet


def _gradients(lens: Lens, pilots: list[Pilot], offsets: Array, chunk: Chunk) -> tuple[Any, ...]:
    """The mean of z psi for each pilot, on the design's axes. All the pilots share two matrix products."""
    origin, basis, scale = lens.origin, lens.axes.basis, lens.scale if pilots[-1].weighted else None
    fits = lens.axes.least_squares + offsets
    lines = origin.predictions((np.vstack([fits, scale.directions.T]) if scale else fits) @ basis.T, chunk.X)
    shrink = np.ones(1)
    if scale:
        leverage = origin.leverage(lens.axes, chunk.X) if scale.uses_leverage else np.zeros(len(chunk))
        shrink = np.exp(-scale.log_scales_at(lines[-2:], leverage))
    y, values = chunk.y - origin.y_centre, lines[: len(pilots)]
    for pilot, row in zip(pilots, values):
        row[:] = pilot.score.values((y - row) * shrink) * shrink if pilot.weighted else pilot.score.values(y - row)
    values *= chunk.w / (origin.mean_weight * lens.n)
    return (origin.sums(values, chunk.X) @ basis,)
