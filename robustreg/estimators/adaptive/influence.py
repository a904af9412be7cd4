"""The covariance of the blend, from each row's influence on it.

The efficient pilots assume a linear mean, or even or symmetric noise. So they narrow it only as far as they agree
with each other; otherwise it is the anchor's.
"""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import TINY, Array, gram
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.blend import Blend
from robustreg.estimators.adaptive.estimate import Estimate
from robustreg.estimators.adaptive.newton import curvatures
from robustreg.estimators.adaptive.pilots import Pilot
from robustreg.estimators.adaptive.scale import ScaleModel
from robustreg.estimators.base import Problem
from robustreg.inference.normal import Sampling
from robustreg.inference.sandwich import Sandwich

TUNING = 0.25  # the share by which a score tuned on the rows flatters its own variance, where it gains most
CLIPPING_BIAS = 0.5  # the share of the squared gap from the anchor to least squares that counts as bias


def sampling_of(found: Estimate, problem: Problem) -> Sampling:
    fits, blend = found.fits, found.blend
    maps = {name: _inverse_hessian(pilot, fits.rows_of(name)) for name, pilot in fits.pilots.items()}
    influence = _Influence(fits.pilots, maps, fits.scale, blend, problem.design.origin.intercept)
    sandwich = Sandwich.of(influence, problem.design, fits.axes, fits.plain, problem.clustered)
    anchor, mixed = sandwich.influence
    trust, share = blend.agreement, blend.agreement * (1 - blend.shares["anchor"])
    trusted = anchor + trust * (mixed - anchor)
    gain = max(1 - sandwich.total_variance(trusted) / (sandwich.total_variance(anchor) + TINY), 0.0)
    vcov = sandwich.vcov(trusted) * (1 + TUNING * gain)
    if 0 < share < 1:  # a pilot that only partly won may be partly biased
        vcov += (1 - share) * trust**2 / share * sandwich.vcov(mixed - anchor)
    vcov += CLIPPING_BIAS * (1 - trust) * np.outer(blend.anchor, blend.anchor)
    centre = fits.axes.least_squares + blend.anchor + trust * (blend.coef - blend.anchor)
    return Sampling(found.best, centre, vcov, sandwich.df, sandwich.satterthwaite_df(trusted), found.floor)


@dataclass(frozen=True)
class _Influence:
    """The influence of rows on the anchor and on the blend."""

    pilots: dict[str, Pilot]
    maps: dict[str, Array]  # each pilot's inverse Hessian, on to the design's axes
    scale: ScaleModel | None
    blend: Blend
    has_level: bool

    def __call__(self, plain: Whitened) -> Array:
        blend, weighted = self.blend, self.scale.reweighted(plain) if self.scale else plain

        def on(name: str) -> Array:
            pilot = self.pilots[name]
            rows = weighted if pilot.weighted else plain
            values, slopes = pilot.score.with_slopes(rows.residuals(pilot.coef), rows.pull)
            return (rows.Z @ self.maps[name]) * (values / (1 - rows.hat * np.minimum(slopes, 1.0)))[:, None]

        anchor = on("anchor")
        mixed = np.sum([share * on(name) for name, share in blend.shares.items() if share], axis=0)
        if self.has_level:  # unclipped, since the clipped rows are those that say how unsure a skewed mean is
            anchor[:, 0] = plain.residuals(blend.coef) / np.sqrt(1 - plain.hat)
            centre = on(blend.centre_pilot)[:, 0] if blend.centre_pilot and blend.symmetry else 0.0
            mixed[:, 0] = (1 - blend.symmetry) * anchor[:, 0] + blend.symmetry * centre
        return np.array([anchor, mixed])


def _inverse_hessian(pilot: Pilot, rows: Whitened) -> Array:
    weights = rows.mass * curvatures(rows, pilot.score, rows.residuals(pilot.coef))[1]
    return rows.to_axes(np.linalg.inv(gram(rows.Z, weights) + 1e-9 * np.eye(len(pilot.coef))))
