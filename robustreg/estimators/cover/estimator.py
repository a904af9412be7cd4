"""The first half of the rows fixes r and the net, and serves the crude oracle. The second half judges."""

from dataclasses import dataclass, replace
from functools import partial

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array
from robustreg.core.rows import Chunk
from robustreg.core.rows.chunks import lots
from robustreg.core.settings import Settings
from robustreg.design.survey import survey
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.estimator import Adaptive
from robustreg.estimators.base import Estimator, Problem, TallFit
from robustreg.estimators.cover.net import MESH, cover_net, refuse_large
from robustreg.inference.base import Inference
from robustreg.sets.lattice import lattice_size
from robustreg.tournament.chained import crude_by_cells
from robustreg.tournament.matches import play
from robustreg.tournament.rules import Tournament

MOST_ROWS = 200_000
NO_INTERVALS = (
    "A cover returns any lattice point that is unbeaten, so its errors are not Gaussian. Use the error radius."
)


@dataclass(frozen=True)
class CoverFit(TallFit):
    start: TallFit  # of the first half

    @property
    def inference(self) -> Inference:
        return Inference(NO_INTERVALS, self._radius)

    @property
    def noise_index(self) -> Array:
        return self.start.noise_index

    def _radius(self, delta: float) -> float:
        """eta r: while the fine oracle keeps its bound, the best predictor beats any home side that is further off."""
        return self.problem.oracle.eta * self.outcome.r


@dataclass(frozen=True)
class Cover(Estimator):
    screens = False

    rules: Tournament

    def least_rows(self, d: int, intercept: bool) -> int:
        return 10 * (d + 2)

    def splits_rows(self, settings: Settings) -> bool:
        return True

    def check_size(self, n: int, d: int) -> None:
        refuse_large(lattice_size(d, 1.0, MESH))  # the coarsest cover there can be, with r = sigma
        if n > MOST_ROWS:
            raise InputError(f"A cover is judged on at most {MOST_ROWS:,} rows. Use {keyword('method', 'adaptive')}.")

    def fit(self, problem: Problem) -> CoverFit:
        design, oracle, settings = problem.design, problem.oracle, problem.settings
        first_rows, second_rows = (design.rows.where(partial(_in_half, half, settings.seed)) for half in (False, True))
        first = survey(first_rows, problem.uniform, settings.intercept, settings.seed)
        unplayed = replace(settings, without=(*settings.without, "tournament"))
        start = Adaptive(self.rules).fit(replace(problem, design=first, oracle=oracle.uncompared(), settings=unplayed))
        r = start.outcome.r
        sigma = max(start.outcome.sigma, r)
        net = cover_net(first, oracle, start.region, start.outcome.point, sigma, r)
        crude = partial(crude_by_cells, self.rules.averages(first, settings), oracle, sigma)
        outcome = play(net, crude, self.rules.fine_on(second_rows, first, oracle, settings), lambda _: r)
        outcome = replace(outcome, point=design.origin.adopt(outcome.point, first.origin))
        return CoverFit(
            problem, net.region, outcome, design.tall_axes, Whitened.of_sample(design, design.tall_axes), start
        )


def _in_half(second: bool, seed: int, chunk: Chunk) -> Array:
    return (lots(chunk.ids, seed + 3) < 0.5) == second
