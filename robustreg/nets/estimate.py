"""The best unconstrained fit that the pilots can give, with the steps that led to it."""

from dataclasses import dataclass

import numpy as np

from robustreg.design import Axes, Design
from robustreg.nets.choice import Blend, blend_pilots
from robustreg.nets.pilots import Fleet, fit_pilots
from robustreg.nets.shrink import floor_factors, rescale, ridge
from robustreg.numerics import Array
from robustreg.oracle import DistanceOracle
from robustreg.settings import Settings


@dataclass(frozen=True)
class Estimate:
    fleet: Fleet
    blend: Blend
    stages: dict[str, Array]  # fits on the design's axes, in order of preference
    floor: Array  # the linear map that the eigenvalue floor applied

    @property
    def axes(self) -> Axes:
        return self.fleet.lens.axes

    @property
    def best(self) -> Array:
        return next(iter(self.stages.values()))


def estimate(design: Design, axes: Axes, oracle: DistanceOracle, settings: Settings) -> Estimate:
    fleet = fit_pilots(design, axes, settings)
    blend = blend_pilots(fleet, design, settings)
    start, slopes, floor = axes.least_squares, axes.slopes, np.eye(len(axes.least_squares))
    if fleet.pilots[0].name != "anchor":
        return Estimate(fleet, blend, {"least squares": start}, floor)
    blended, anchor = start + blend.coef, start + blend.anchor
    stages = {"blend": blended, "blend and anchor": (blended + anchor) / 2, "anchor": anchor, "least squares": start}
    for pilot, offset in list(zip(fleet.pilots, fleet.offsets()))[1:]:
        if settings.uses(pilot.name):
            stages[pilot.name] = np.concatenate([anchor[: slopes.start], (start + offset)[slopes]])
    best = blended.copy()
    if settings.uses("ridge"):
        shrunk = ridge(blended[slopes], blend.covariance, axes.eigenvalues)
        best[slopes] = rescale(shrunk, blended[slopes], anchor[slopes], blend) if len(shrunk) >= 3 else shrunk
        stages = {"shrunk blend": best, **stages}
    if settings.uses("floor") and (comparison := oracle.comparison):
        kept = floor_factors(best[slopes], comparison, oracle.eta, design.factor_y[-1] ** 2, design.effective_n)
        if kept.min() < 1:
            floor[slopes, slopes] = (comparison.directions * kept) @ comparison.directions.T
            stages = {"floored blend": floor @ best, "half-floored blend": (floor @ best + best) / 2, **stages}
    return Estimate(fleet, blend, stages, floor)
