"""Tests of the assumptions under which the efficient pilots aim at the mean.

The pilots can agree and all be biased, so agreement is not enough: the mean must look linear, and the noise must
look symmetric or even.
"""

import math
from dataclasses import dataclass

import numpy as np

from robustreg.core.distributions import chi_square_quantile
from robustreg.core.numerics import TINY, Array, gram, mapped, quantiles, whitener
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.blend import Blend, blend_variance, fade
from robustreg.estimators.adaptive.pilots import PilotFits

SIZE = 0.01  # of each test: failing by chance costs the estimate its efficiency
SIZE_FOR_PRECISION = 0.1  # here it costs only width, and passing wrongly costs coverage
MOST_LEVERAGE = 0.1  # on average; beyond it, residuals are mixtures that look more even and symmetric than the noise
NO_TRUST = 0.01  # less counts as none, and spares the other tests
UNEQUAL_GROUPS = 0.05  # the rank correlation that comes of demeaning short groups more than long ones

type ChiSquare = tuple[float, int]  # a statistic and its degrees of freedom


@dataclass(frozen=True)
class Trust:
    """Each is 1 where every test passes, and falls to 0.

    Skewed noise that is only slightly uneven passes every test, yet biases the blend by many of its own standard
    errors. So only symmetry lets the blend's precision narrow an error bar.
    """

    estimate: float  # the blend shows no bias
    precision: float  # and its own variance is its whole error


def trust_in(fits: PilotFits, blend: Blend, intercept: bool, demeaned: bool) -> Trust:
    rows, slopes, p = fits.plain, fits.axes.slopes, len(fits.axes.eigenvalues)
    usable = blend.agreement * fade(float(rows.mass @ (rows.w * rows.leverage)) / rows.n, MOST_LEVERAGE, 6)
    if usable < NO_TRUST:
        return Trust(0.0, 0.0)
    fit = (fits.axes.least_squares + fits.offsets["score"])[slopes]
    place = rows.Z[:, slopes] @ fit / (np.linalg.norm(fit) + TINY)
    place /= np.sqrt(1 + place * place / 4)
    remoteness = np.log(rows.leverage + p / 4 + 1e-9)
    skewed = _skewed(fits, intercept)
    shape = _passes(skewed, SIZE)
    if intercept and shape < 1:
        shape = max(shape, _passes(_uneven(fits, np.array([place, place**2, remoteness]).T), SIZE))
    if usable * shape < NO_TRUST:
        return Trust(0.0, 0.0)
    bends = np.array([place**2, place**2 * place, remoteness]).T
    scaling = whitener(rows.moments)
    bends -= mapped(rows.Z, scaling @ ((bends.T * rows.mass) @ rows.Z @ scaling).T)
    sound = [_association(bends, fits.scores["score"], rows), _hausman(fits, blend)]
    sound += [_slopes_differ(fits)] if demeaned else []
    return Trust(usable * _passes(sound, SIZE) * shape, usable * _passes(sound + skewed, SIZE_FOR_PRECISION))


def _passes(tests: list[ChiSquare], size: float) -> float:
    return math.prod(fade(statistic, df * chi_square_quantile(1 - size, df), 6) for statistic, df in tests if df)


def _hausman(fits: PilotFits, blend: Blend) -> ChiSquare:
    """The blend against the anchor. Where they are nearly one fit, the variance of their gap is itself noise."""
    gap, p = (blend.coef - blend.anchor)[fits.axes.slopes], len(fits.axes.eigenvalues)
    variance = blend.anchor_variance - 2 * blend.anchor_covariance + blend_variance(fits, blend)
    return p * float(gap @ gap) / (max(variance, 0.1 * blend.anchor_variance) + TINY), p


def _skewed(fits: PilotFits, intercept: bool) -> list[ChiSquare]:
    """Under symmetry, the learned score, Huber's and the plain mean find one centre."""
    if not all(pilot.score.finds_centre for name, pilot in fits.pilots.items() if name.endswith("score")):
        return [(math.inf, 1)]
    rows, own, centre = fits.plain, fits.scores["score"], fits.offsets["score"][0]
    plain = rows.residuals(fits.pilots["score"].coef) - own
    if not intercept:
        return [(float(rows.mass @ plain) ** 2 / (rows.mass**2 @ plain**2 + TINY), 1)]
    rivals = (fits.offsets["huber"][0] - centre, fits.scores["huber"] - own), (centre, plain)
    return [(gap**2 / (rows.variance_weights @ change**2 + TINY), 1) for gap, change in rivals]


def _uneven(fits: PilotFits, terms: Array) -> list[ChiSquare]:
    """The ranks of the residuals' sizes, against the columns and against `terms`. There must be an intercept."""
    rows = fits.plain
    residuals, mass = rows.residuals(fits.pilots["score"].coef), rows.mass / rows.mass.sum()
    ranks = _ranks(np.abs(residuals - quantiles(residuals, mass, 0.5)), mass)
    pulls, p = ((mass * ranks) @ rows.Z)[1:], len(fits.axes.eigenvalues)
    linear = p * float(pulls @ pulls) / (mass**2 @ (rows.leverage - 1) / 12 + TINY)  # ranks have a variance of 1 / 12
    return [(linear, p), _association(terms - mass @ terms, ranks, rows)]


def _slopes_differ(fits: PilotFits) -> ChiSquare:
    """Demeaning hides a curved mean and skewed noise. What is left of them is a slope that differs among the groups,
    which makes the residuals grow with the leverage.
    """
    rows = fits.plain
    mass = rows.mass / rows.mass.sum()
    sizes = _ranks(np.abs(rows.residuals(fits.pilots["score"].coef)), mass)
    correlation = 12 * float(mass @ (sizes * _ranks(rows.leverage, mass)))
    return max(correlation - UNEQUAL_GROUPS, 0.0) ** 2 / float(mass @ mass), 1


def _ranks(values: Array, mass: Array) -> Array:
    """From -1/2 to 1/2. Ties share theirs."""
    _, places = np.unique(values, return_inverse=True)
    shares = np.bincount(places, mass)
    return (np.cumsum(shares) - shares / 2)[places] - 0.5


def _association(terms: Array, values: Array, rows: Whitened) -> ChiSquare:
    """The score statistic for E(values x terms) = 0. What the fit could have absorbed must be out of the terms."""
    products = (terms.T[rows.mass @ terms**2 > 1e-12] * values).T
    means = rows.mass @ products
    scaling = whitener(gram(products - means, rows.mass**2))
    return float(np.sum((means @ scaling) ** 2)), scaling.shape[1]
