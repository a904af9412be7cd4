"""The best unconstrained fit that the pilots can give for the user's aim, with the steps that led to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robustreg.core.numerics import TINY, Array, gram, whitener
from robustreg.core.settings import Settings
from robustreg.design.oracle import DistanceOracle
from robustreg.design.survey import Design
from robustreg.estimators.adaptive.blend import Blend, blend_pilots, fade, rough_vcov
from robustreg.estimators.adaptive.checks import Trust, trust_in
from robustreg.estimators.adaptive.pilots import PilotFits, fit_pilots
from robustreg.estimators.adaptive.shrinkage import floor_factors, ridge, ridge_prior

NEGLIGIBLE_BIAS = 0.1  # standard errors: a 95% interval then holds 94.9% of the time (Cochran's rule)
SLIGHT_CURVE = 0.01  # of the noise's variance
TRUSTED = 2.0  # multiples of Stein's share that full trust adds


@dataclass(frozen=True)
class Estimate:
    """Fits are on the design's axes."""

    design: Design
    oracle: DistanceOracle
    fits: PilotFits
    blend: Blend
    settings: Settings
    factors: Sequence[slice]
    demeaned: bool  # whether effects were taken out of the rows

    @cached_property
    def trust(self) -> Trust:
        trust = trust_in(self.fits, self.blend, self.design.origin.intercept, self.demeaned)
        if not (source := self.design.source) or not source.axes:
            return trust
        # Where a fitted curve was taken out of the target, the residuals no longer show what would bias the blend.
        explained = 1 - (self.fits.axes.residual_sd / (source.axes.residual_sd + 1e-150)) ** 2
        return replace(trust, precision=trust.precision * fade(explained, SLIGHT_CURVE))

    @property
    def share_of_blend(self) -> float:
        if self.settings.shrink:
            return self.predictive[0]
        trusted = self.trust.estimate
        return trusted + (1 - trusted) * self._step[0] if trusted < 1 else 1.0

    def guarded(self, trusted: float) -> Array:
        """The anchor, moved towards the blend as far as is trusted, and then by a step too short to matter as bias."""
        return self.towards_blend(trusted) + ((1 - trusted) * self._step[0] * self._step[1] if trusted < 1 else 0.0)

    @cached_property
    def _step(self) -> tuple[float, Array]:
        """A share of a gap. Its length is the root mean square over the slopes, each in its own standard errors.

        Under skew the blend's bias lies mostly along the direction in which the noise grows, so that is left out.
        """
        rows, slopes = self.fits.plain, self.fits.axes.slopes
        gap, Z = self.blend.coef - self.blend.anchor, rows.Z[:, slopes]
        sizes = np.abs(self.fits.scores["anchor"])
        growth = (rows.mass * (sizes - rows.mass @ sizes)) @ Z
        gap[slopes] -= growth * (growth @ gap[slopes]) / (growth @ growth + TINY)
        squares = (rows.y / (1 - rows.hat)) ** 2 + rows.hat * self.fits.axes.residual_sd**2
        length = np.sum((gap[slopes] @ whitener(gram(Z, rows.variance_weights * squares))) ** 2) / max(Z.shape[1], 1)
        return min(NEGLIGIBLE_BIAS / math.sqrt(length + TINY), 1.0), gap

    @cached_property
    def stages(self) -> dict[str, Array]:
        """In order of preference."""
        axes, anchor = self.fits.axes, self.towards_blend(0.0)
        blended = self.towards_blend(1.0)
        stages = {"blend": blended, "blend and anchor": (blended + anchor) / 2, "anchor": anchor}
        if not self.settings.shrink:
            stages = {
                "guarded blend": self.guarded(self.trust.estimate),
                "anchor": anchor,
                "least squares": axes.least_squares,
            } | stages
        stages["least squares"] = axes.least_squares
        for name, offset in self.fits.offsets.items():
            if self.settings.uses(name):
                stages.setdefault(
                    name, np.append(anchor[: axes.slopes.start], (axes.least_squares + offset)[axes.slopes])
                )
        return self._shrunk() | stages if self.settings.shrink else stages

    @property
    def best(self) -> Array:
        return next(iter(self.stages.values()))

    def towards_blend(self, share: float) -> Array:
        """The point that far from the anchor to the blend."""
        return self.fits.axes.least_squares + self.blend.anchor + share * (self.blend.coef - self.blend.anchor)

    def starved(self, coef: Array) -> Array:
        """A row for each direction that lacks rare rows: the part of the slope there that they may not share."""
        axes, comparison = self.fits.axes, self.oracle.comparison
        if comparison is None:
            return np.zeros((0, len(coef)))
        kept = floor_factors(
            coef[axes.slopes], comparison, self.oracle.eta, axes.residual_sd**2, self.design.effective_n
        )
        doubts = (comparison.directions * ((1 - kept) * (coef[axes.slopes] @ comparison.directions))).T[kept < 1]
        return np.pad(doubts, ((0, 0), (axes.slopes.start, 0)))

    @cached_property
    def predictive(self) -> tuple[float, Array]:
        """The share of the way from the anchor to the blend that suits predictions, and the slopes' covariance there.

        On real tables the blend's bias usually exceeds what its gap shows, so half of Stein's share is taken, and
        at most a third. Where the tests find no bias, a gap must be large before it counts against the blend.
        """
        blend, rows, slopes, anchor = self.blend, self.fits.plain, self.fits.axes.slopes, self.fits.pilots["anchor"]
        terms = rows.Z[:, slopes] * anchor.score.values(rows.residuals(anchor.coef), rows.w)[:, None]
        spare = max(1 - rows.mass @ rows.hat, 1 / rows.n)  # of the noise, that the residuals show
        vcov, gap = gram(terms, rows.variance_weights) / spare, (blend.coef - blend.anchor)[slopes]
        gain = np.trace(vcov) * max(1 - blend.anchor_covariance / (blend.anchor_variance + TINY), 0.0)
        stein, trust = float(gain / (gap @ gap + 1e-150)), self.trust.estimate
        share = min((0.5 + TRUSTED * trust) * stein, 1 / 3 + TRUSTED * trust, 1.0)
        return share, (1 - share) * vcov + share * rough_vcov(self.fits, blend)

    def _shrunk(self) -> dict[str, Array]:
        (share, vcov), slopes = self.predictive, self.fits.axes.slopes
        best = self.towards_blend(share)
        if self.settings.uses("ridge") and len(vcov) >= 3:
            best[slopes] = ridge(best[slopes], vcov, *ridge_prior(self.design, self.factors))
        stages = {"shrunk blend": best, "trusted blend": self.towards_blend(share)}
        if self.settings.uses("floor") and len(doubts := self.starved(best)):
            stages = {"floored blend": best - doubts.sum(0), "half-floored blend": best - doubts.sum(0) / 2, **stages}
        return stages


def estimate(
    design: Design, oracle: DistanceOracle, settings: Settings, factors: Sequence[slice], demeaned: bool
) -> Estimate | None:
    """None where least squares leaves no noise, or has nothing to fit."""
    axes = design.tall_axes
    if axes.residual_sd <= design.rounding or not len(axes.least_squares):
        return None
    fits = fit_pilots(design, axes, settings)
    return Estimate(design, oracle, fits, blend_pilots(fits, design, settings), settings, factors, demeaned)
