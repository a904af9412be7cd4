"""The tournament of Lugosi and Mendelson over T. It uses no pilot and no A."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robustreg.core.numerics import Array
from robustreg.design.projection import projector
from robustreg.estimators.base import Estimator, Problem, TallFit
from robustreg.estimators.nets import projected_net
from robustreg.estimators.wide.estimator import Wide
from robustreg.inference.base import Inference
from robustreg.sets import ConvexSet
from robustreg.tournament.rules import block_oracle


@dataclass(frozen=True)
class MediansFit(TallFit):
    @cached_property
    def inference(self) -> Inference:
        return self.about_least_squares(textbook=False)


class Medians(Estimator):
    def fit(self, problem: Problem) -> MediansFit:
        design, axes = problem.design, problem.design.tall_axes
        rows, plain = design.plain, axes.basis @ axes.least_squares
        region = problem.region.holding(plain[1:])
        start = projector(region, design, None)(plain[None])[0]
        point = block_oracle(design, region, problem.settings).minimax(start)
        sized = replace(problem, region=region)
        net = projected_net({"minimax point": point}, rows.slope_variance(axes), sized, self.rules)
        return MediansFit(problem, region, self.rules.play(net, design, problem.oracle, problem.settings), axes, rows)


class WideMedians(Wide):
    """The pilots only size the set, measure the noise and give a start."""

    robust_refit = False

    def candidates(self, pilots: dict[str, Array], problem: Problem, region: ConvexSet) -> dict[str, Array]:
        start = np.array(next(iter(pilots.values())))
        return {"minimax point": block_oracle(problem.design, region, problem.settings).minimax(start)}
