"""Least squares over T, with the textbook covariances."""

from dataclasses import dataclass
from functools import cached_property

from robustreg.estimators.base import Estimator, Problem, TallFit
from robustreg.estimators.nets import projected_net
from robustreg.inference.base import Inference


@dataclass(frozen=True)
class LeastSquaresFit(TallFit):
    @property
    def pilot_shares(self) -> dict[str, float]:
        return {"least squares": 1.0}

    @cached_property
    def inference(self) -> Inference:
        return self.about_least_squares(textbook=True)


class LeastSquares(Estimator):
    screens = False

    def fit(self, problem: Problem) -> LeastSquaresFit:
        design, axes = problem.design, problem.design.tall_axes
        rows = design.plain
        net = projected_net(
            {"least squares": axes.basis @ axes.least_squares}, rows.slope_variance(axes), problem, self.rules
        )
        return LeastSquaresFit(
            problem, net.region, self.rules.play(net, design, problem.oracle, problem.settings), axes, rows
        )
