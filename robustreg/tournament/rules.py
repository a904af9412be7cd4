"""Whose tournament is played: which oracles judge the candidates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from robustreg.core.numerics import Array
from robustreg.core.rows.chunks import gather
from robustreg.core.settings import Settings
from robustreg.design.coordinates import Origin
from robustreg.design.oracle import DistanceOracle, make_oracle
from robustreg.design.survey import Design
from robustreg.sets import ConvexSet, Unconstrained
from robustreg.tournament.averages import AVERAGES, Averages
from robustreg.tournament.blocks import BlockMeans, BlockOracle
from robustreg.tournament.chained import ChainedOracle
from robustreg.tournament.filtered import FilteredOracle
from robustreg.tournament.matches import FineOracle, Judge, Outcome, play, resolution
from robustreg.tournament.net import Net
from robustreg.tournament.search import Search


class Rules(ABC):
    def means(self, settings: Settings) -> type[Averages]:
        """The kind of robust mean behind the crude oracle."""
        return AVERAGES[settings.mean]

    def averages(self, design: Design, settings: Settings) -> Averages:
        return self.means(settings)(design, settings)

    def for_candidates(self, oracle: DistanceOracle) -> DistanceOracle:
        """What the candidates may know of A."""
        return oracle.uncompared()

    @abstractmethod
    def fine(self, design: Design, oracle: DistanceOracle, region: ConvexSet, settings: Settings) -> FineOracle | None:
        """The judge of a few candidates against all of T, on the rows that they were fitted to."""

    def play(self, net: Net, design: Design, oracle: DistanceOracle, settings: Settings) -> Outcome:
        def resolve(sigma: float, home: Array | None) -> float:
            allowance = fine.allowance(home) if isinstance(fine, FilteredOracle) and home is not None else 0.0
            n, fraction = design.effective_n, settings.fraction
            chosen = settings.r or resolution(net, sigma, n, settings.delta, fraction, allowance)
            return max(chosen, 1e3 * design.rounding)

        means = self.averages(design, settings)
        fine = self.fine(design, oracle, net.region, settings) if settings.uses("tournament") else None
        fitted = design.n / max(design.n - net.dimension, 1) if design.axes else 1.0  # residuals are smaller than noise
        return play(net, lambda points: fitted * means.risks(points), fine, resolve)


class Tournament(Rules):
    @abstractmethod
    def judge(self, half: Design, origin: Origin, anchor: Array, oracle: DistanceOracle, settings: Settings) -> Judge:
        """Of matches over a cover, between points measured from `origin`. These rows did not choose the `anchor`."""


class BartlMendelson(Tournament):
    """A gives the distances."""

    def for_candidates(self, oracle: DistanceOracle) -> DistanceOracle:
        return oracle

    def fine(self, design: Design, oracle: DistanceOracle, region: ConvexSet, settings: Settings) -> FineOracle:
        return FilteredOracle(Search(design, oracle, region), settings)

    def judge(self, half: Design, origin: Origin, anchor: Array, oracle: DistanceOracle, settings: Settings) -> Judge:
        return ChainedOracle(gather(half.rows).dense(), origin, anchor, oracle, settings)


class LugosiMendelson(Tournament):
    """Medians of means give the distances and decide the matches."""

    def means(self, settings: Settings) -> type[Averages]:
        return BlockMeans

    def fine(self, design: Design, oracle: DistanceOracle, region: ConvexSet, settings: Settings) -> FineOracle:
        return block_oracle(design, region, settings)

    def judge(self, half: Design, origin: Origin, anchor: Array, oracle: DistanceOracle, settings: Settings) -> Judge:
        return _Moved(block_oracle(half, Unconstrained(), settings), origin, half.origin)


class NoMatches(Rules):
    """The first candidate wins. The crude oracle still measures the noise."""

    def fine(self, design: Design, oracle: DistanceOracle, region: ConvexSet, settings: Settings) -> None:
        return None


def own_search(design: Design, region: ConvexSet) -> Search:
    """In the rows' own metric."""
    return Search(design, make_oracle(design, None, None, []), region)


def block_oracle(design: Design, region: ConvexSet, settings: Settings) -> BlockOracle:
    return BlockOracle(BlockMeans(design, settings), own_search(design, region))


@dataclass(frozen=True)
class _Moved:
    """A judge of points that are measured from another origin than its own."""

    judge: Judge
    given: Origin
    own: Origin
    eta: float = 1.0

    def compare(self, visitors: Array, home: Array, r: float) -> tuple[Array, Array]:
        return self.judge.compare(self.own.adopt(visitors, self.given), self.own.adopt(home, self.given), r)
