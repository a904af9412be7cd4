"""The point of the pilots' hull with the least estimated risk.

Since the anchor a is nearly unbiased, |b - a|^2 - 2 cov(a, a - b) estimates the risk of b up to a constant (Stein).
The multiple 2 is raised where the robust pilots agree with each other, which they do only if their assumptions hold.
"""

import math
from dataclasses import dataclass

import numpy as np

from robustreg.design import Design
from robustreg.means import clipping_level
from robustreg.nets.frames import Frame
from robustreg.nets.pilots import Fleet, Pilot, clip_budget
from robustreg.nets.scores import Learned
from robustreg.numerics import TINY, Array, dots, gram, nonnegative_minimum
from robustreg.settings import Settings

LEVEL_BUDGET = 3.0  # rows clipped in the one-dimensional mean that gives the level
MOST_TIED = 0.2  # a larger tie in the target cannot come from noise that is independent of the features
MANY_COLUMNS = 100  # beyond this, a full covariance costs much and changes little
ALONG_THE_FIT = 7.0  # a squared t-statistic
AGREEING = 2.0  # standard deviations of a squared gap within which two pilots agree
LENIENT, STRICT = 3.0, -0.4  # deviations added to Stein's multiple, with and without agreement
SYMMETRIC, CENTRED = 3.0, 4.0  # squared t-statistics past which the efficient centre fades out


@dataclass(frozen=True)
class Blend:
    """Vectors are offsets from least squares, on the design's axes."""

    coef: Array
    anchor: Array
    weights: Array  # of each pilot, in the slopes
    agreement: float  # 1 where the robust pilots agree, falling to 0
    symmetry: float  # the weight of the efficient centre, in the level
    centre_pilot: int
    covariance: Array  # of the slopes, roughly
    anchor_variance: float  # summed over the slopes
    anchor_covariance: float  # with the blend, summed likewise


def blend_pilots(fleet: Fleet, design: Design, settings: Settings) -> Blend:
    slopes, offsets = fleet.lens.axes.slopes, fleet.offsets()
    scores = np.array([_influence(pilot, fleet.frames[pilot.weighted]) for pilot in fleet.pilots])
    reaches = [frame.reach[:, slopes] for frame in fleet.frames]
    overlaps = [fleet.frames[0].spread * dots(reaches[0], reach) for reach in reaches]
    with_anchor = np.array([overlaps[each.weighted] @ (scores[0] * own) for each, own in zip(fleet.pilots, scores)])
    agreement, symmetry = _agreement(fleet, design, scores, overlaps[0])
    deviations = LENIENT * agreement + STRICT * (1 - agreement)
    multiple = 1 + deviations * _wobble(overlaps[0] * scores[0] ** 2, reaches[0].shape[1])
    allowed = np.array([settings.uses(pilot.name) for pilot in fleet.pilots])
    weights, gains = np.zeros(len(allowed)), multiple * (with_anchor[0] - with_anchor)
    weights[allowed] = _least_risk((offsets[0] - offsets)[allowed, slopes], gains[allowed])
    coef, anchor = weights @ offsets, offsets[0].copy()
    centre = max((k for k, pilot in enumerate(fleet.pilots) if allowed[k] and _is_odd(pilot)), default=0)
    symmetry *= bool(centre and design.origin.intercept)
    if design.origin.intercept and fleet.pilots[0].name == "anchor":
        plain = fleet.frames[0]
        residuals = plain.y - plain.Z[:, slopes] @ coef[slopes]
        anchor[0], clipped = _level(plain, residuals, clip_budget(design, settings, LEVEL_BUDGET))
        efficient = scores[centre] * fleet.frames[fleet.pilots[centre].weighted].reach[:, 0]
        symmetry *= _share_of_centre(plain, offsets[centre, 0] - anchor[0], clipped, efficient)
        coef[0] = anchor[0] + symmetry * (offsets[centre, 0] - anchor[0])
    covariance = _covariance(fleet, reaches, weights[:, None] * scores)
    return Blend(coef, anchor, weights, agreement, symmetry, centre, covariance, with_anchor[0], weights @ with_anchor)


def _agreement(fleet: Fleet, design: Design, scores: Array, overlap: Array) -> tuple[float, float]:
    """How well Huber and the learned score agree: on the slopes, and on the level, which needs symmetric noise."""
    if len(fleet.pilots) == 1 or design.informative <= (1 - MOST_TIED) * design.n:
        return 0.0, 0.0
    offsets, slopes = fleet.offsets(), fleet.lens.axes.slopes
    gap, change = offsets[1] - offsets[2], scores[1] - scores[2]
    terms = overlap * change**2
    agreement = _fade(gap[slopes] @ gap[slopes], terms.sum() * (1 + AGREEING * _wobble(terms, len(gap[slopes]))), 4)
    fit = (fleet.lens.axes.least_squares + (offsets[1] + offsets[2]) / 2)[slopes]
    along = fleet.frames[0].Z[:, slopes] @ fit  # bias under skew is mostly a wrong multiple of the fit, so look there
    agreement *= _fade((gap[slopes] @ fit) ** 2, ALONG_THE_FIT * (fleet.frames[0].spread @ (change * along) ** 2), 3)
    return agreement, _fade(gap[0] ** 2, SYMMETRIC * (fleet.frames[0].spread @ change**2), 3)


def _share_of_centre(frame: Frame, gap: float, clipped: Array, efficient: Array) -> float:
    """The weight that gives the least variance, faded out if the centre and the mean are too far apart."""
    change = clipped - efficient
    noise = frame.spread @ change**2 + TINY
    return _fade(gap**2, CENTRED * noise, 3) * float(np.clip(frame.spread @ (clipped * change) / noise, 0, 1))


def _is_odd(pilot: Pilot) -> bool:
    return isinstance(pilot.score, Learned) and pilot.score.odd


def _influence(pilot: Pilot, frame: Frame) -> Array:
    """Row i moves the pilot by w_i / N times this times its reach. The hat value undoes a row's pull on its own fit."""
    residuals = frame.y - frame.Z @ pilot.coef
    values, slopes = pilot.score.with_slopes(residuals, frame.pull)
    return values / (max(frame.mass @ slopes, 0.1) * np.sqrt(1 - frame.hat * np.minimum(slopes, 1.0)))


def _covariance(fleet: Fleet, reaches: list[Array], shares: Array) -> Array:
    """With many columns it is taken as isotropic: its largest directions are then a small part of it."""
    weighted, spread, p = (
        np.array([each.weighted for each in fleet.pilots]),
        fleet.frames[0].spread,
        reaches[0].shape[1],
    )
    parts = [(reach, shares[weighted == own].sum(0)) for own, reach in enumerate(reaches)]
    if p > MANY_COLUMNS:
        return np.eye(p) * sum(spread * dots(left, right) @ (a * b) for left, a in parts for right, b in parts) / p
    return gram(np.sum([reach * share[:, None] for reach, share in parts], axis=0), spread)


def _wobble(terms: Array, p: int) -> float:
    """The relative deviation of a squared length in p dimensions, whose variance is the sum of `terms`."""
    shares = terms / (terms.sum() + TINY)
    return math.sqrt(2 * min(1 / max(p, 1) + shares @ shares, 1.0))


def _fade(statistic: float, threshold: float, power: int) -> float:
    return 1.0 if statistic <= threshold else (threshold / statistic) ** power


def _least_risk(gaps: Array, gains: Array) -> Array:
    """Convex weights that minimise |weights @ gaps|^2 - 2 weights @ gains. The first row is the anchor's: zero."""
    if gains.max() <= 0:
        return np.eye(len(gains))[0]
    products, stiffness = gaps @ gaps.T / gains.max(), 1e5
    products += np.diag(1e-6 + 1e-9 * np.diag(products))
    weights = nonnegative_minimum(products + stiffness, gains / gains.max() + stiffness)
    return weights / weights.sum()


def _level(frame: Frame, residuals: Array, budget: float) -> tuple[float, Array]:
    """The clipped mean of residuals whose plain mean over all rows is 0, and each row's influence on it."""
    level, clipped = 0.0, frame.w * residuals
    for _ in range(8 if budget > 1 else 0):
        pulls = frame.w * (residuals - level)
        limit = clipping_level(np.abs(pulls), frame.counts, budget)
        clipped = np.clip(pulls, -limit, limit)
        before, level = level, float(frame.counts @ (clipped - pulls)) / frame.n
        if abs(level - before) < 0.1 * limit / frame.n:
            break
    return level, clipped / frame.w
