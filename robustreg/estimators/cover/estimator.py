"""One half of the rows fixes r and serves the crude oracle, and the other half judges. Then they change places.

T is convex, so the average of the two winners is as near the minimiser as they are, and wastes no rows.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array
from robustreg.core.rows import Chunk
from robustreg.core.rows.chunks import lots
from robustreg.core.settings import Settings
from robustreg.design.survey import Design, survey
from robustreg.estimators.adaptive.estimator import Adaptive
from robustreg.estimators.base import Estimator, Problem, TallFit
from robustreg.estimators.cover.middle import Probed
from robustreg.estimators.cover.net import cover_points
from robustreg.inference.base import Inference
from robustreg.sets import ConvexSet
from robustreg.tournament.matches import Outcome, play
from robustreg.tournament.net import Net
from robustreg.tournament.rules import Tournament, own_search
from robustreg.tournament.search import Search

MOST_FEATURES = 8
MOST_ROWS = 200_000
POINTS_AT_ONCE = 500
NO_INTERVALS = "A cover's winner comes from trimmed means on halves, with no law for its errors. Use the error radius."


@dataclass(frozen=True)
class CoverFit(TallFit):
    start: TallFit

    @property
    def inference(self) -> Inference:
        """The radius is the winner's distance from the truths that the rows allow. The theorem's is far wider."""
        return replace(self.about_least_squares(textbook=False), coefficients=NO_INTERVALS)

    @property
    def noise_index(self) -> Array:
        return self.start.noise_index


@dataclass(frozen=True)
class Cover(Estimator):
    screens = False

    rules: Tournament

    def least_rows(self, d: int, intercept: bool) -> int:
        return 10 * (d + 2)

    def splits_rows(self, settings: Settings) -> bool:
        return True

    def check_size(self, n: int, d: int) -> None:
        if d > MOST_FEATURES or n > MOST_ROWS:
            raise InputError(
                f"A cover takes at most {MOST_FEATURES} features and {MOST_ROWS:,} rows. Use "
                f"{keyword('method', 'adaptive')}."
            )

    def fit(self, problem: Problem) -> CoverFit:
        design, settings, start = problem.design, problem.settings, self._start(problem)
        rows = [design.rows.where(partial(_in_half, half, settings.seed)) for half in (False, True)]
        halves = [survey(each, problem.uniform, settings.intercept, settings.seed) for each in rows]
        one, other = (self._played(problem, start.region, *pair) for pair in (halves, halves[::-1]))
        outcome = replace(
            max(one, other, key=lambda each: each.r),
            point=(halves[1].n * one.point + halves[0].n * other.point) / design.n,
            winner="the mean of two halves' winners",
            margin=min(one.margin or 0.0, other.margin or 0.0),
            **{
                name: getattr(one, name) + getattr(other, name)
                for name in ("candidates", "survivors", "matches", "vetoed")
            },
            doublings=max(one.doublings, other.doublings),
        )
        axes = design.tall_axes
        return CoverFit(problem, start.region, outcome, axes, design.plain, start)

    def _start(self, problem: Problem) -> TallFit:
        unplayed = replace(problem.settings, without=(*problem.settings.without, "tournament"))
        return Adaptive(self.rules).fit(replace(problem, oracle=problem.oracle.uncompared(), settings=unplayed))

    def _played(self, problem: Problem, region: ConvexSet, first: Design, second: Design) -> Outcome:
        """Points are measured from the origin of all the rows."""
        design, oracle, settings = problem.design, problem.oracle, problem.settings
        start = self._start(replace(problem, design=first, region=region)).outcome
        r, anchor = settings.r or 2 * start.r, design.origin.adopt(start.point, first.origin)
        judge = self.rules.judge(second, design.origin, anchor, oracle, settings)
        fine = Probed(judge, Search(design, oracle, region), own_search(design, region), settings.seed)
        points = cover_points(oracle, region, fine.middle(anchor, r), settings.intercept, max(start.sigma, r), r)
        means = self.rules.averages(first, settings)

        def crude(points: Array) -> Array:
            batches = np.split(
                first.origin.adopt(points, design.origin), range(POINTS_AT_ONCE, len(points), POINTS_AT_ONCE)
            )
            return np.concatenate([means.risks(batch) for batch in batches])

        return play(Net(points, ["the middle of the winners"], region, len(anchor)), crude, fine, lambda *_: r)


def _in_half(second: bool, seed: int, chunk: Chunk) -> Array:
    return (lots(chunk.ids, seed + 3) < 0.5) == second
