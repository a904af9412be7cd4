"""Fine oracles that estimate each match directly: a net of a few points needs a chain of only one link."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import Array
from robustreg.design.oracle import DistanceOracle
from robustreg.tournament.averages import Averages, BlockMeans


@dataclass(frozen=True)
class DirectOracle:
    """risk(f) - risk(h) = E u^2 - 2 E u (y - h), with u = f - h. E u^2 is kept within eta^2 of d(f, h)^2."""

    means: Averages
    oracle: DistanceOracle
    eta: float

    def compare(self, visitors: Array, home: Array, r: float) -> tuple[Array, Array]:
        distances = self.oracle.distances(visitors - home)
        squares, products = self.means.terms(visitors - home, home)
        return np.clip(squares, (distances / self.eta) ** 2, (distances * self.eta) ** 2) - 2 * products, distances


@dataclass(frozen=True)
class BlockOracle:
    """Lugosi and Mendelson's (Theorem 1.7): the rows give the distance, and a majority of blocks decides."""

    means: BlockMeans
    eta: float = 1.0

    def compare(self, visitors: Array, home: Array, r: float) -> tuple[Array, Array]:
        squares, products, _ = self.means.blocks(visitors - home, home)
        return np.median(squares - 2 * products, axis=0), np.sqrt(np.maximum(np.median(squares, axis=0), 0.0))
