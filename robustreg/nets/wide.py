"""The adaptive net of a table with about as many columns as rows, or more.

In-sample residuals say nothing here, so every pilot is also fitted without each of five folds, all at once.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robustreg.design import Design, survey
from robustreg.means import trimmed_mean
from robustreg.nets.adaptive import keeping_levels, projector
from robustreg.nets.estimate import estimate
from robustreg.nets.net import Challengers, Net
from robustreg.nets.sparse import HUBER, averaged_over_neighbours, huber_weights, robust_scale, stepwise
from robustreg.numerics import TINY, Array, deviations, dots
from robustreg.oracle import DistanceOracle, make_oracle
from robustreg.progress import tracked
from robustreg.rows import Chunk, in_memory
from robustreg.sets import Ball, ConvexSet, L1Ball, Minimiser, nearest
from robustreg.settings import Settings

FOLDS = 5
GROWTH = 1.35  # from one size of the set to the next
MOST_SIZES = 40
MOST_STEPS = 150
SETTLED = 2e-4  # the fall in loss from one step, against the loss
FAVOUR = 1.3  # the factor by which the folds understate the sparse pilot's share
NEGLIGIBLE = 0.1  # standard errors; a smaller coefficient is left at exactly 0


@dataclass(frozen=True)
class Holdout:
    """What the folds show of the preferred pilot."""

    residuals: Array
    variance: float  # its estimated excess risk
    dimension: float


@dataclass(frozen=True)
class _Fits:
    """One fit without each fold, then one on all the rows. Columns are standardised."""

    coef: Array
    residuals: Array


class _Folded:
    def __init__(self, design: Design) -> None:
        self.scales, self.intercept = deviations(design.variances), design.origin.intercept
        self.X, self.y = design.sample.X[:, 1:] / self.scales, design.sample.y
        lengths = dots(self.X, self.X) + TINY
        self.w = design.sample.w * np.sqrt(np.minimum(1.0, 1.5 * np.median(lengths) / lengths))
        self.fold = np.argsort(np.lexsort([lengths, self.y])) % FOLDS  # dealt by target, so the rows' order is moot
        self.weights = self.w * (self.fold != np.arange(FOLDS + 1)[:, None])

    def held_out(self, fits: _Fits) -> Array:
        return fits.residuals[self.fold, np.arange(len(self.y))]

    def loss(self, residuals: Array, scale: float) -> float:
        clipped = np.minimum(np.abs(residuals), HUBER * scale)
        return float(self.w @ (clipped * (2 * np.abs(residuals) - clipped)) / self.w.sum())

    def better(self, first: Array, second: Array) -> bool:
        scale = min(robust_scale(first), robust_scale(second))
        return self.loss(first, scale) < self.loss(second, scale)

    def descend(self, fits: _Fits, project: Minimiser, scale: float) -> _Fits:
        """Huber's loss over a set, by projected gradients with Barzilai-Borwein step sizes."""
        coef = project(fits.coef)
        residuals, rates = fits.residuals - (coef - fits.coef) @ self.X.T, np.full(FOLDS + 1, 0.2 / len(self.y))
        for step in range(MOST_STEPS):
            working = self.weights * huber_weights(residuals, scale)
            if self.intercept:
                residuals -= (dots(working, residuals) / working.sum(1))[:, None]
            gradients = (working * residuals) @ self.X
            moves = project(coef + rates[:, None] * gradients) - coef
            changes = moves @ self.X.T
            slopes, bends = dots(gradients, moves), dots(working * changes, changes) + 1e-200
            lengths = np.clip(slopes / bends, 0.0, 1.0)[:, None]
            coef, residuals = coef + lengths * moves, residuals - lengths * changes
            rates = np.clip(dots(moves, moves) / bends, 1e-4 / len(self.y), 1e2 / len(self.y))
            if step > 3 and (slopes <= SETTLED * dots(working * residuals, residuals)).mean() > 0.8:
                break
        return _Fits(coef, residuals)


def wide_net(design: Design, oracle: DistanceOracle, region: ConvexSet, settings: Settings) -> tuple[Net, Holdout]:
    table = _Folded(design)
    dense = _path(table, region.rescaled(table.scales))
    points, names, chosen = [_with_level(design, dense.coef[-1] / table.scales)], ["constrained huber"], dense
    size = float(np.count_nonzero(dense.coef[-1])) if isinstance(region, L1Ball) else 0.0
    if isinstance(region, L1Ball) and settings.uses("sparse"):
        sparse = _sparse(table, dense, region.rescaled(table.scales))
        share = _best_share(table, table.held_out(sparse), table.held_out(dense))
        refitted = _refit(design, table, region, np.flatnonzero(sparse.coef[-1]), settings)
        points, names = [share * refitted + (1 - share) * points[0], refitted, *points], ["stack", "sparse", *names]
        chosen = _Fits(dense.coef, share * sparse.residuals + (1 - share) * dense.residuals)
        size = share * np.count_nonzero(sparse.coef[-1]) + (1 - share) * size
    if isinstance(region, Ball) and region.unsized:
        region = region.sized(region.gauge(points[0][1:]))
    diagonal = table.scales**2
    project = partial(keeping_levels, nearest(region, diagonal))
    net = project(np.array(points))
    if settings.method == "erm":
        pull = design.factor_y @ design.factor[:, 1:]
        metric = design.factor[:, 1:].T @ design.factor[:, 1:] + np.diag(1e-10 * diagonal)
        net, names = np.append(0.0, region.minimiser(metric)(pull[None])[0])[None], ["least squares"]
    holdout = _holdout(table, chosen, size, design)
    sigma = math.sqrt(trimmed_mean(design.sample.w * holdout.residuals**2, settings.delta))
    step = partial(np.multiply, 1 / np.append(1.0, diagonal))
    challengers = Challengers(design, oracle, np.sqrt(1 + dots(table.X, table.X)), step, project)
    dimension = _dimension(region, diagonal, sigma, design.effective_n)
    return Net(net, names, region, dimension, sigma, 0.0, challengers), holdout


def _path(table: _Folded, region: ConvexSet) -> _Fits:
    """Fits in ever larger multiples of the set, until the held-out loss stops falling."""
    d, ones = table.X.shape[1], np.ones(table.X.shape[1])
    centred = table.y - np.median(table.y) * table.intercept
    fits = _Fits(np.zeros((FOLDS + 1, d)), np.tile(centred, (FOLDS + 1, 1)))
    multiples, project = np.ones(1), region.minimiser(ones)
    if isinstance(region, Ball) and (region.unsized or region.radius):
        scale = robust_scale(centred)
        pulls = np.abs((centred * huber_weights(centred, scale)) @ table.X) / len(centred)
        first = region.gauge(np.eye(1, d, int(pulls.argmax()))[0] * pulls.max()) / 2 + 1e-150
        multiples = np.unique(np.minimum(first * GROWTH ** np.arange(MOST_SIZES), region.radius or math.inf))
        project = region.sized(1.0).minimiser(ones)
    best, misses = None, 0
    for multiple in tracked(multiples, "Fitting", None):
        scaled = partial(_in_multiple, project, multiple)
        for _ in range(1 if len(multiples) > 3 else 3):
            fits = table.descend(fits, scaled, robust_scale(table.held_out(fits)))
        if best is None or table.better(table.held_out(fits), table.held_out(best)):
            best, misses = fits, 0
        elif (misses := misses + 1) == 2:
            break
    return best or fits


def _in_multiple(project: Minimiser, multiple: float, points: Array) -> Array:
    return multiple * project(points / multiple)


def _sparse(table: _Folded, dense: _Fits, region: L1Ball) -> _Fits:
    coef, levels = np.zeros_like(dense.coef), np.zeros(FOLDS + 1)
    for fold, weights in enumerate(table.weights):
        columns, fitted = stepwise(table.X, table.y, weights, dense.coef[fold], table.intercept)
        coef[fold, columns], levels[fold] = fitted[:-1], fitted[-1]
    coef = coef if region.unsized else region.project(coef)
    return _Fits(coef, table.y - levels[:, None] - coef @ table.X.T)


def _best_share(table: _Folded, sparse: Array, dense: Array) -> float:
    """The sparse pilot's share of the stack. Folds have fewer rows, which hurts it more, so it wins near ties."""
    shares, scale = np.linspace(0, 1, 11), min(robust_scale(sparse), robust_scale(dense))
    best = shares[np.argmin([table.loss(share * sparse + (1 - share) * dense, scale) for share in shares])]
    return min(1.0, FAVOUR * float(best))


def _refit(design: Design, table: _Folded, region: L1Ball, columns: Array, settings: Settings) -> Array:
    """The chosen columns are a table with enough rows, so all its pilots apply."""
    if not 0 < len(columns) < design.n - 2:
        return _with_level(design, np.zeros(design.d))
    sample, point = design.sample, np.zeros(design.d + 1)
    X = sample.X[:, 1 + columns]
    narrow = survey(in_memory(X, sample.y, sample.w), Chunk.of(X, sample.y), design.origin.intercept, settings.seed)
    assert narrow.axes is not None
    found = estimate(narrow, narrow.axes, make_oracle(narrow, None, None, []), replace(settings, shrink=False))
    fitted = narrow.axes.basis @ found.best
    if not region.unsized:
        fitted = projector(replace(region, weights=region.weights[columns]), narrow, None)(fitted[None])[0]
    point[0], point[1 + columns] = narrow.origin.intercept_of(fitted), fitted[1:]
    if narrow.complete and len(found.fleet.pilots) > 2:
        pilot, frame = found.fleet.pilots[2], found.fleet.frames[0]
        scores, slopes = pilot.score.with_slopes(frame.y - frame.Z @ pilot.coef, frame.pull)
        coef = point[1 + columns] * table.scales[columns]
        change = averaged_over_neighbours(table.X, table.w, columns, coef, scores / (frame.mass @ slopes))
        point[1:] += (
            np.where(np.abs(change) > NEGLIGIBLE * np.std(scores) / math.sqrt(design.n), change, 0.0) / table.scales
        )
    return point


def _with_level(design: Design, coef: Array) -> Array:
    point = np.append(0.0, coef)
    point[0] = design.origin.intercept * trimmed_mean(design.sample.w * design.residuals(point), 0.75)
    return point


def _holdout(table: _Folded, fits: _Fits, size: float, design: Design) -> Holdout:
    """Held-out loss exceeds training loss by about twice the excess risk."""
    residuals, n = table.held_out(fits), design.effective_n
    scale = robust_scale(residuals)
    inside = max(float(np.mean(np.abs(residuals) < HUBER * scale)), 0.5)
    optimism = (table.loss(residuals, scale) - table.loss(fits.residuals[-1], scale)) / inside
    residuals = residuals - table.intercept * (design.mass @ residuals)
    variance = max(optimism / 2, size * scale**2 / n) + design.mass @ residuals**2 / n
    return Holdout(residuals, variance, max(size, 1.0) + 1)


def _dimension(region: ConvexSet, diagonal: Array, sigma: float, n: float) -> float:
    """N r_M^2 / sigma^2 is at most d, and at most sqrt(N) / sigma times the whole width of T - T."""
    pulls = np.random.default_rng(0).standard_normal((4, len(diagonal))) * np.sqrt(diagonal)
    far = region.differences().minimiser(diagonal)(pulls * (sigma / math.sqrt(n)))
    return 1 + float(np.mean(dots(pulls, far))) * math.sqrt(n) / (sigma + 1e-150)
