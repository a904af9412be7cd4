"""The point of the pilots' hull with the least estimated risk.

Since the anchor a is nearly unbiased, |b - a|^2 - 2 cov(a, a - b) estimates the risk of b up to a constant (Stein).
The multiple 2 is raised where the robust pilots agree with each other, which they do only if their assumptions hold.
"""

import math
from dataclasses import dataclass

import numpy as np

from robustreg.core.means import clipping_level
from robustreg.core.numerics import TINY, Array, dots, gram, nonnegative_minimum
from robustreg.core.settings import Settings
from robustreg.design.survey import Design
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.pilots import PilotFits, clip_budget

LEVEL_BUDGET = 3.0  # rows clipped in the one-dimensional mean that gives the level
MOST_TIED = 0.2  # a larger tie in the target cannot come from noise that is independent of the features
MANY_COLUMNS = 100  # beyond this, a full covariance costs much and changes little
ALONG_THE_FIT = 7.0  # a squared t-statistic
AGREEING = 2.0  # standard deviations of a squared gap within which two pilots agree
LENIENT, STRICT = 3.0, -0.4  # deviations added to Stein's multiple, with and without agreement
CENTRED = 4.0  # the squared t-statistic past which the efficient centre fades out


@dataclass(frozen=True)
class Blend:
    """Vectors are offsets from least squares, on the design's axes."""

    coef: Array
    anchor: Array
    shares: dict[str, float]  # of each pilot, in the slopes
    agreement: float  # 1 where the robust pilots agree, falling to 0
    symmetry: float  # the weight of the efficient centre, in the level
    centre_pilot: str | None  # whose centre that is
    anchor_variance: float  # summed over the slopes
    anchor_covariance: float  # with the blend, summed likewise


def blend_pilots(fits: PilotFits, design: Design, settings: Settings) -> Blend:
    slopes, offsets, plain = fits.axes.slopes, fits.offsets, fits.plain
    scores = fits.scores
    overlap, weighted_overlap = (rows.overlap(fits.axes) for rows in (plain, fits.weighted))
    with_anchor = {
        name: float((weighted_overlap if pilot.weighted else overlap) @ (scores["anchor"] * scores[name]))
        for name, pilot in fits.pilots.items()
    }
    agreement, symmetry = _agreement(fits, design, overlap), 0.0
    deviations = LENIENT * agreement + STRICT * (1 - agreement)
    multiple = 1 + deviations * relative_sd(overlap * scores["anchor"] ** 2, len(fits.axes.eigenvalues))
    allowed = [name for name in fits.pilots if settings.uses(name)]
    gaps = np.array([(offsets["anchor"] - offsets[name])[slopes] for name in allowed])
    gains = multiple * np.array([with_anchor["anchor"] - with_anchor[name] for name in allowed])
    shares = dict.fromkeys(fits.pilots, 0.0) | dict(zip(allowed, least_risk(gaps, gains).tolist()))
    coef, anchor = np.sum([share * offsets[name] for name, share in shares.items()], axis=0), offsets["anchor"].copy()
    centre = next((name for name in reversed(allowed) if fits.pilots[name].score.finds_centre), None)
    if design.origin.intercept:
        residuals = plain.y - plain.Z[:, slopes] @ coef[slopes]
        coef[0], clipped = clipped_level(plain, residuals, clip_budget(design, settings, LEVEL_BUDGET))
        anchor[0] = coef[0]
        if centre:
            gap = offsets[centre][0] - anchor[0]
            symmetry = _share_of_centre(plain, gap, clipped, scores[centre] * fits.rows_of(centre).level_reach)
            coef[0] += symmetry * gap
    with_blend = sum(share * with_anchor[name] for name, share in shares.items())
    return Blend(coef, anchor, shares, agreement, symmetry, centre, with_anchor["anchor"], with_blend)


def relative_sd(terms: Array, p: int) -> float:
    """The deviation over the mean of a squared length in p dimensions, whose mean is estimated by summing `terms`.

    It is sqrt(2 / p) for a chi-square, and more where a few terms carry the sum.
    """
    shares = terms / (terms.sum() + TINY)
    return math.sqrt(2 * min(1 / max(p, 1) + shares @ shares, 1.0))


def least_risk(gaps: Array, gains: Array) -> Array:
    """Convex weights that minimise |weights @ gaps|^2 - 2 weights @ gains. The first row is the anchor's: zero."""
    if gains.max() <= 0:
        return np.eye(len(gains))[0]
    products, stiffness = gaps @ gaps.T / gains.max(), 1e5
    products += np.diag(1e-6 + 1e-9 * np.diag(products))
    weights = nonnegative_minimum(products + stiffness, gains / gains.max() + stiffness)
    return weights / weights.sum()


def clipped_level(rows: Whitened, residuals: Array, budget: float) -> tuple[float, Array]:
    """The clipped mean of residuals whose plain mean over all rows is 0, and each row's influence on it."""
    level, clipped = 0.0, rows.w * residuals
    for _ in range(8 if budget > 1 else 0):
        pulls = rows.w * (residuals - level)
        limit = clipping_level(np.abs(pulls), rows.counts, budget)
        clipped = np.clip(pulls, -limit, limit)
        before, level = level, float(rows.counts @ (clipped - pulls)) / rows.n
        if abs(level - before) < 0.1 * limit / rows.n:
            break
    return level, clipped / rows.w


def _agreement(fits: PilotFits, design: Design, overlap: Array) -> float:
    """How well Huber and the learned score agree on the slopes."""
    if "score" not in fits.pilots or design.informative <= (1 - MOST_TIED) * design.n:
        return 0.0
    offsets, slopes, change = fits.offsets, fits.axes.slopes, fits.scores["huber"] - fits.scores["score"]
    gap, terms = (offsets["huber"] - offsets["score"])[slopes], overlap * change**2
    overall = fade(gap @ gap, terms.sum() * (1 + AGREEING * relative_sd(terms, len(gap))))
    fit = (fits.axes.least_squares + (offsets["huber"] + offsets["score"]) / 2)[slopes]
    along = fits.plain.Z[:, slopes] @ fit  # bias under skew is mostly a wrong multiple of the fit, so look there
    return overall * fade((gap @ fit) ** 2, ALONG_THE_FIT * (fits.plain.variance_weights @ (change * along) ** 2))


def _share_of_centre(rows: Whitened, gap: float, clipped: Array, efficient: Array) -> float:
    """The weight that gives the least variance, faded out if the centre and the mean are too far apart."""
    change, weights = clipped - efficient, rows.variance_weights
    noise = weights @ change**2 + TINY
    return fade(gap**2, CENTRED * noise) * float(np.clip(weights @ (clipped * change) / noise, 0, 1))


def blend_variance(fits: PilotFits, blend: Blend) -> float:
    """Summed over the slopes."""
    own, weighted = _blended_scores(fits, blend.shares)
    variance = (fits.plain.overlap(fits.axes) * own + 2 * fits.weighted.overlap(fits.axes) * weighted) @ own
    if weighted.any():
        reach = fits.weighted.reach[:, fits.axes.slopes]
        variance += fits.plain.variance_weights * dots(reach, reach) @ weighted**2
    return float(variance)


def _blended_scores(fits: PilotFits, shares: dict[str, float]) -> Array:
    """Of the plain pilots, and of the weighted ones."""
    both = np.zeros((2, len(fits.plain.y)))
    for name, pilot in fits.pilots.items():
        both[int(pilot.weighted)] += shares[name] * fits.scores[name]
    return both


def rough_vcov(fits: PilotFits, blend: Blend) -> Array:
    """Of the slopes. With many columns it is taken as isotropic: its largest directions are then a small part of it."""
    slopes, p = fits.axes.slopes, len(fits.axes.eigenvalues)
    if p > MANY_COLUMNS:
        return np.eye(p) * blend_variance(fits, blend) / p
    own, weighted = _blended_scores(fits, blend.shares)[:, :, None]
    influence = fits.plain.reach[:, slopes] * own + fits.weighted.reach[:, slopes] * weighted
    return gram(influence, fits.plain.variance_weights)


def fade(statistic: float, threshold: float, power: int = 3) -> float:
    """1 while a test passes, then falling smoothly, so that no fit jumps as a statistic crosses a line."""
    return 1.0 if statistic <= threshold else (threshold / statistic) ** power
