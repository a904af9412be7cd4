"""The adaptive estimator: the blend of the pilots leads a tournament among its forerunners."""

from dataclasses import dataclass
from functools import cached_property

from robustreg.core.numerics import Array
from robustreg.estimators.adaptive.estimate import Estimate, estimate
from robustreg.estimators.adaptive.influence import sampling_of
from robustreg.estimators.adaptive.pruning import pruned
from robustreg.estimators.base import Estimator, Problem, TallFit
from robustreg.estimators.least_squares import LeastSquares
from robustreg.estimators.nets import projected_net
from robustreg.inference.base import Inference
from robustreg.tournament.rules import Rules


@dataclass(frozen=True)
class AdaptiveFit(TallFit):
    estimate: Estimate

    @cached_property
    def inference(self) -> Inference:
        return self.normal_inference(sampling_of(self.estimate, self.problem))

    @property
    def unconstrained_coef(self) -> Array:
        return (self.axes.basis @ self.estimate.best)[1:]

    @property
    def pilot_shares(self) -> dict[str, float]:
        return dict(self.estimate.blend.shares)

    @property
    def noise_index(self) -> Array:
        fits, slopes = self.estimate.fits, self.axes.slopes
        if fits.scale is None:
            return super().noise_index
        logs, mass = fits.scale.log_scales(fits.plain), fits.plain.mass / fits.plain.mass.sum()
        return self.axes.basis[1:, slopes] @ ((mass * (logs - mass @ logs)) @ fits.plain.Z)[slopes]


@dataclass(frozen=True)
class Adaptive(Estimator):
    rules: Rules

    def fit(self, problem: Problem) -> TallFit:
        design, settings, axes = problem.design, problem.settings, problem.design.tall_axes
        found = estimate(design, self.rules.for_candidates(problem.oracle), settings)
        if found is None:
            return LeastSquares(self.rules).fit(problem)
        candidates = {name: axes.basis @ coef for name, coef in found.stages.items()}
        if problem.region.as_sparse() and settings.uses("sparse") and (sparse := pruned(design, found)) is not None:
            candidates = {"pruned blend": sparse, **candidates}
        net = projected_net(candidates, found.blend.anchor_variance, problem, self.rules)
        return AdaptiveFit(problem, net.region, self.rules.play(net, design, problem.oracle, settings), axes, found)
