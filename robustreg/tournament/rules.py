"""Whose tournament is played: which oracles judge the candidates."""

from abc import ABC, abstractmethod
from dataclasses import replace

from robustreg.core.rows import Rows
from robustreg.core.rows.chunks import gather
from robustreg.core.settings import Settings
from robustreg.design.oracle import DistanceOracle
from robustreg.design.survey import Design
from robustreg.tournament.averages import AVERAGES, Averages, BlockMeans
from robustreg.tournament.chained import ChainedOracle
from robustreg.tournament.direct import BlockOracle, DirectOracle
from robustreg.tournament.matches import FineOracle, Outcome, play, resolution
from robustreg.tournament.net import Net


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
    def fine(self, design: Design, oracle: DistanceOracle, settings: Settings) -> FineOracle | None:
        """The judge of matches among a few candidates, on the rows that they were fitted to."""

    def play(self, net: Net, design: Design, oracle: DistanceOracle, settings: Settings) -> Outcome:
        def resolve(sigma: float) -> float:
            chosen = settings.r or resolution(net, sigma, design.effective_n, settings.delta, settings.fraction)
            return max(chosen, 1e3 * design.rounding)

        means = self.averages(design, settings)
        fine = self.fine(design, oracle, settings) if settings.uses("tournament") else None
        fitted = design.n / max(design.n - net.dimension, 1) if design.axes else 1.0  # residuals are smaller than noise
        return play(net, lambda points: fitted * means.risks(points), fine, resolve)


class Tournament(Rules):
    @abstractmethod
    def fine_on(self, second: Rows, first: Design, oracle: DistanceOracle, settings: Settings) -> FineOracle:
        """The judge of matches over a cover, on rows that the cover has not seen."""


class BartlMendelson(Tournament):
    """A gives the distances."""

    def for_candidates(self, oracle: DistanceOracle) -> DistanceOracle:
        return oracle

    def fine(self, design: Design, oracle: DistanceOracle, settings: Settings) -> FineOracle:
        return DirectOracle(self.averages(design, settings), oracle, oracle.eta)

    def fine_on(self, second: Rows, first: Design, oracle: DistanceOracle, settings: Settings) -> FineOracle:
        return ChainedOracle(gather(second), first.origin, oracle, settings)


class LugosiMendelson(Tournament):
    """Medians of means give the distances and decide the matches."""

    def means(self, settings: Settings) -> type[Averages]:
        return BlockMeans

    def fine(self, design: Design, oracle: DistanceOracle, settings: Settings) -> FineOracle:
        return BlockOracle(BlockMeans(design, settings))

    def fine_on(self, second: Rows, first: Design, oracle: DistanceOracle, settings: Settings) -> FineOracle:
        return self.fine(replace(first, rows=second), oracle, settings)


class NoMatches(Rules):
    """The first candidate wins. The crude oracle still measures the noise."""

    def fine(self, design: Design, oracle: DistanceOracle, settings: Settings) -> None:
        return None
