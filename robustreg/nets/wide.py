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
from robustreg.nets.folds import FOLDS, Fits, Folded, huber_path
from robustreg.nets.net import Challengers, Net
from robustreg.nets.sparse import HUBER, averaged_over_neighbours, robust_scale, stepwise
from robustreg.numerics import Array, dots
from robustreg.oracle import DistanceOracle, make_oracle
from robustreg.rows import Chunk, in_memory
from robustreg.sets import Ball, ConvexSet, L1Ball, nearest
from robustreg.sets.base import TIE_BREAK
from robustreg.settings import Settings

FAVOUR = 1.3  # the factor by which the folds understate the sparse pilot's share
NEGLIGIBLE = 0.1  # standard errors; a smaller coefficient is left at exactly 0


@dataclass(frozen=True)
class Holdout:
    """What the folds show of the preferred pilot."""

    residuals: Array
    variance: float  # its estimated excess risk
    dimension: float


def wide_net(design: Design, oracle: DistanceOracle, region: ConvexSet, settings: Settings) -> tuple[Net, Holdout]:
    table = Folded(design)
    dense = huber_path(table, region.rescaled(table.scales))
    points, names, chosen = [_with_level(design, dense.coef[-1] / table.scales)], ["constrained huber"], dense
    share, size = 0.0, float(np.count_nonzero(dense.coef[-1])) if isinstance(region, L1Ball) else 0.0
    if isinstance(region, L1Ball) and settings.uses("sparse"):
        sparse = _sparse(table, dense, region.rescaled(table.scales))
        share = _best_share(table, table.held_out(sparse), table.held_out(dense))
        refitted = _refit(design, table, region, np.flatnonzero(sparse.coef[-1]), settings)
        points, names = [share * refitted + (1 - share) * points[0], refitted, *points], ["stack", "sparse", *names]
        chosen = Fits(dense.coef, share * sparse.residuals + (1 - share) * dense.residuals)
        size = share * np.count_nonzero(sparse.coef[-1]) + (1 - share) * size
    if isinstance(region, Ball) and region.unsized:
        region = region.sized(region.gauge(points[0][1:]))
    diagonal = table.scales**2
    project = partial(keeping_levels, nearest(region, diagonal))
    net = project(np.array(points))
    if settings.method == "erm":
        pull = design.factor_y @ design.factor[:, 1:]
        metric = design.covariance() + np.diag(TIE_BREAK * diagonal)
        net, names = np.append(0.0, region.minimiser(metric)(pull[None])[0])[None], ["least squares"]
    holdout = _holdout(table, chosen, size, 1 - share, design)
    sigma = math.sqrt(trimmed_mean(design.sample.w * holdout.residuals**2, settings.delta))
    step = partial(np.multiply, 1 / np.append(1.0, diagonal))
    challengers = Challengers(design, oracle, np.sqrt(1 + dots(table.X, table.X)), step, project)
    dimension = _dimension(region, diagonal, sigma, design.effective_n)
    return Net(net, names, region, dimension, sigma, 0.0, challengers), holdout


def _sparse(table: Folded, dense: Fits, region: L1Ball) -> Fits:
    coef, levels = np.zeros_like(dense.coef), np.zeros(FOLDS + 1)
    for fold, weights in enumerate(table.weights):
        columns, fitted = stepwise(table.X, table.y, weights, dense.coef[fold], table.intercept)
        coef[fold, columns], levels[fold] = fitted[:-1], fitted[-1]
    coef = coef if region.unsized else region.project(coef)
    return Fits(coef, table.y - levels[:, None] - coef @ table.X.T)


def _best_share(table: Folded, sparse: Array, dense: Array) -> float:
    """The sparse pilot's share of the stack. Folds have fewer rows, which hurts it more, so it wins near ties."""
    shares, scale = np.linspace(0, 1, 11), min(robust_scale(sparse), robust_scale(dense))
    best = shares[np.argmin([table.loss(share * sparse + (1 - share) * dense, scale) for share in shares])]
    return min(1.0, FAVOUR * float(best))


def _refit(design: Design, table: Folded, region: L1Ball, columns: Array, settings: Settings) -> Array:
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


def _holdout(table: Folded, fits: Fits, size: float, shrunk: float, design: Design) -> Holdout:
    """Held-out loss exceeds training loss by about twice the variance. The `shrunk` share has as much bias again."""
    residuals, n = table.held_out(fits), design.effective_n
    scale = robust_scale(residuals)
    inside = max(float(np.mean(np.abs(residuals) < HUBER * scale)), 0.5)
    optimism = (table.loss(residuals, scale) - table.loss(fits.residuals[-1], scale)) / inside
    residuals = residuals - table.intercept * (design.mass @ residuals)
    variance = max(optimism / 2, size * scale**2 / n) * (1 + shrunk) + design.mass @ residuals**2 / n
    return Holdout(residuals, variance, max(size, 1.0) + 1)


def _dimension(region: ConvexSet, diagonal: Array, sigma: float, n: float) -> float:
    """N r_M^2 / sigma^2 is at most d, and at most sqrt(N) / sigma times the whole width of T - T."""
    pulls = np.random.default_rng(0).standard_normal((4, len(diagonal))) * np.sqrt(diagonal)
    far = region.differences().minimiser(diagonal)(pulls * (sigma / math.sqrt(n)))
    return 1 + float(np.mean(dots(pulls, far))) * math.sqrt(n) / (sigma + 1e-150)
