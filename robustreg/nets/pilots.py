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
        plain = Frame.of(self.origin.shift(chunk), self.axes, 1.0, self.n)
        return [plain, self.scale.reweighted(plain)] if self.scale else [plain]


@dataclass(frozen=True)
class Fleet:
    pilots: list[Pilot]  # the anchor first
    frames: list[Frame]  # of the sample
    lens: Lens

    def offsets(self) -> Array:
        """Each pilot less least squares, on the design's axes."""
        back = self.frames[-1].back
        return np.array([back @ each.coef if each.weighted and back is not None else each.coef for each in self.pilots])


def fit_pilots(design: Design, axes: Axes, settings: Settings) -> Fleet:
    plain, p = Frame.of(design.sample, axes, design.counts, design.n), len(axes.least_squares)
    lens = Lens(design.origin, axes, design.n, None)
    if settings.method == "erm" or design.factor_y[-1] <= design.rounding or p == 0:
        return Fleet([Pilot("least squares", Clip(np.inf), np.zeros(p))], [plain], lens)
    anchor_clip = partial(Clip.tuned, budget=clip_budget(design, settings, p + confidence(settings.delta) - 1))
    pilots, frames = [_tuned("anchor", plain, anchor_clip, np.zeros(p), 6)], [plain]
    if min(design.effective_n - p, 4 * design.informative) >= LEAST_ROWS:
        budget = min(max(HUBER_BUDGET * design.effective_n, 1.5 * p), design.effective_n / 2)
        learned = partial(Learned.tuned, intercept=design.origin.intercept)
        huber = _tuned(
            "huber",
            plain,
            partial(Clip.tuned, budget=budget * design.n / design.effective_n, by_leverage=False),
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
    values, slopes = score.with_slopes(frame, residuals)
    return values, np.maximum(slopes, np.minimum(0.15 + 8 * frame.hat, 1.0) * score.secants(residuals, values))


def _tuned(name: str, frame: Frame, tune: Callable[[Frame, Array], Score], coef: Array, rounds: int) -> Pilot:
    """Alternates between tuning the score on the residuals and solving for the coefficients."""
    for _ in range(rounds):
        residuals = frame.y - frame.Z @ coef
        score = tune(frame, residuals)
        before, (coef, variance) = coef, _solve(frame, score, coef, residuals, 0.0)
        if (coef - before) @ (coef - before) < 0.3 * variance:
            break
    return Pilot(name, score, coef, frame.back is not None)


def _solve(frame: Frame, score: Score, coef: Array, residuals: Array, tilt: Array | float) -> tuple[Array, float]:
    """Newton's method on the sample's equation plus `tilt`. Also returns the solution's total variance."""
    for _ in range(MOST_STEPS):
        values, slopes = curvatures(frame, score, residuals)
        gradient, weights = (frame.mass * values) @ frame.Z + tilt, frame.mass * slopes
        step = _newton_step(frame, weights, gradient)
        change = frame.Z @ step
        length = (gradient @ step) / (weights @ (change * change) + TINY)
        coef, residuals = coef + length * step, residuals - length * change
        variance = float((frame.spread * frame.leverage) @ (values * values) / weights.sum() ** 2)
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
    scaled = Z * (excess[top] * (np.asarray(frame.counts)[top] == 1) / (1.001 * average))[:, None]
    return gradient - np.linalg.solve(np.eye(len(top)) + scaled @ Z.T, scaled @ gradient) @ Z  # Woodbury


def _finished(fleet: Fleet, design: Design) -> Fleet:
    """Each pass measures how the sample's equations differ from the true ones; the sample then solves those."""
    pilots, moving = list(fleet.pilots), list(range(len(fleet.pilots)))
    for _ in range(MOST_PASSES):
        task = partial(_chunk_gradients, fleet.lens, [pilots[k] for k in moving])
        for k, gradient in zip(moving.copy(), design.rows.fold(task, "Fitting")):
            pilot, frame = pilots[k], fleet.frames[pilots[k].weighted]
            tilt = gradient - _gradients([pilot], fleet.frames)[0]
            coef, variance = _solve(frame, pilot.score, pilot.coef, frame.y - frame.Z @ pilot.coef, tilt)
            pilots[k] = replace(pilot, coef=coef)
            if np.sum((coef - pilot.coef) ** 2) <= SETTLED_ON_ALL_ROWS * variance:
                moving.remove(k)
        if not moving:
            break
    return replace(fleet, pilots=pilots)


def _chunk_gradients(lens: Lens, pilots: list[Pilot], chunk: Chunk) -> tuple[Any, ...]:
    return _gradients(pilots, lens.frames(chunk))


def _gradients(pilots: list[Pilot], frames: list[Frame]) -> tuple[Array, ...]:
    """All the pilots of a frame share its two matrix products."""
    found: list[Array] = []
    for weighted, frame in enumerate(frames):
        if own := [pilot for pilot in pilots if pilot.weighted == weighted]:
            residuals = frame.y - np.array([pilot.coef for pilot in own]) @ frame.Z.T
            values = np.array([pilot.score.values(frame, row) for pilot, row in zip(own, residuals)])
            found.extend((values * frame.mass) @ frame.Z)
    return tuple(found)
