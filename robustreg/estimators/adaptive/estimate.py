"""The best unconstrained fit that the pilots can give, with the steps that led to it."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import Array
from robustreg.core.settings import Settings
from robustreg.design.oracle import DistanceOracle
from robustreg.design.survey import Design
from robustreg.estimators.adaptive.blend import Blend, blend_pilots
from robustreg.estimators.adaptive.pilots import PilotFits, fit_pilots
from robustreg.estimators.adaptive.shrinkage import floor_factors, rescale, ridge


@dataclass(frozen=True)
class Estimate:
    fits: PilotFits
    blend: Blend
    stages: dict[str, Array]  # fits on the design's axes, in order of preference
    floor: Array  # the linear map that the eigenvalue floor applied

    @property
    def best(self) -> Array:
        return next(iter(self.stages.values()))


def estimate(design: Design, oracle: DistanceOracle, settings: Settings) -> Estimate | None:
    """None where least squares leaves no noise, or has nothing to fit."""
    axes = design.tall_axes
    start, slopes, floor = axes.least_squares, axes.slopes, np.eye(len(axes.least_squares))
    if axes.residual_sd <= design.rounding or not len(start):
        return None
    fits = fit_pilots(design, axes, settings)
    blend = blend_pilots(fits, design, settings)
    blended, anchor = start + blend.coef, start + blend.anchor
    stages = {"blend": blended, "blend and anchor": (blended + anchor) / 2, "anchor": anchor, "least squares": start}
    for name, offset in fits.offsets.items():
        if settings.uses(name):
            stages.setdefault(name, np.concatenate([anchor[: slopes.start], (start + offset)[slopes]]))
    best = blended.copy()
    if settings.uses("ridge"):
        shrunk = ridge(blended[slopes], blend.vcov, axes.eigenvalues)
        if len(shrunk) >= 3:
            shrunk = rescale(shrunk, blended[slopes], anchor[slopes], blend.anchor_covariance, blend.agreement)
        best[slopes] = shrunk
        stages = {"shrunk blend": best, **stages}
    if settings.uses("floor") and (comparison := oracle.comparison):
        kept = floor_factors(best[slopes], comparison, oracle.eta, axes.residual_sd**2, design.effective_n)
        if kept.min() < 1:
            floor[slopes, slopes] = (comparison.directions * kept) @ comparison.directions.T
            stages = {"floored blend": floor @ best, "half-floored blend": (floor @ best + best) / 2, **stages}
    return Estimate(fits, blend, stages, floor)
