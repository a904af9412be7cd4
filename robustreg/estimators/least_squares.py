"""Least squares over T, with HC3's covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustreg.core.numerics import Array
from robustreg.design.whitened import Whitened
from robustreg.estimators.base import Estimator, Problem, TallFit
from robustreg.estimators.nets import projected_net
from robustreg.inference.base import Inference
from robustreg.inference.normal import Sampling
from robustreg.inference.sandwich import Sandwich
from robustreg.tournament.rules import Rules


@dataclass(frozen=True)
class LeastSquaresFit(TallFit):
    @property
    def pilot_shares(self) -> dict[str, float]:
        return {"least squares": 1.0}

    @cached_property
    def inference(self) -> Inference:
        coef, problem = self.axes.least_squares, self.problem
        sandwich = Sandwich.of(_influence, problem.design, self.axes, self.sample, problem.clustered)
        (own,) = sandwich.influence
        return self.normal_inference(
            Sampling(coef, coef, sandwich.vcov(own), sandwich.df, sandwich.satterthwaite_df(own), np.eye(len(coef)))
        )


@dataclass(frozen=True)
class LeastSquares(Estimator):
    screens = False

    rules: Rules

    def fit(self, problem: Problem) -> LeastSquaresFit:
        design, axes = problem.design, problem.design.tall_axes
        rows = Whitened.of_sample(design, axes)
        variance = rows.variance_weights * np.square(rows.Z[:, axes.slopes]).sum(1) @ (rows.y**2 / (1 - rows.hat))
        net = projected_net({"least squares": axes.basis @ axes.least_squares}, variance, problem, self.rules)
        return LeastSquaresFit(
            problem, net.region, self.rules.play(net, design, problem.oracle, problem.settings), axes
        )


def _influence(rows: Whitened) -> Array:
    """z r / (1 - h)."""
    return (rows.Z * (rows.y / (1 - rows.hat))[:, None])[None]
