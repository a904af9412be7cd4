"""The default's fine oracle. With A known, one estimate of the risk's gradient at the home side settles every match."""

import math
from dataclasses import dataclass, field

import numpy as np

from robustreg.core.means import trim_count
from robustreg.core.numerics import TINY, Array, dots
from robustreg.core.settings import Settings
from robustreg.design.survey import Design
from robustreg.tournament.matches import Challenge
from robustreg.tournament.search import Search

EXAMINED = 256  # rows, besides ten for each that may go: only the largest terms can move the mean by its own error
MOST_ROUNDS = 30
POWER_STEPS = 3


@dataclass(frozen=True)
class FilteredOracle:
    """risk(f) - risk(h) = d(f, h)^2 - 2 <E x (y - h), f - h>, up to eta."""

    search: Search
    settings: Settings
    pulls: dict[bytes, tuple[Array, float]] = field(default_factory=dict)

    @property
    def eta(self) -> float:
        return self.search.oracle.eta

    def compare(self, visitors: Array, home: Array, r: float) -> tuple[Array, Array]:
        distances = self.search.oracle.distances(visitors - home)
        return distances**2 - 2 * (visitors - home) @ self._pull(home)[0], distances

    def challenge(self, home: Array, r: float) -> Challenge:
        return self.search.challenge(home, self._pull(home)[0], r)

    def allowance(self, home: Array) -> float:
        return self._pull(home)[1]

    def _pull(self, home: Array) -> tuple[Array, float]:
        if (key := home.tobytes()) not in self.pulls:
            design, settings = self.search.design, self.settings
            budget = min(
                2 * trim_count(design.n, settings.delta) + settings.fraction * design.n, design.informative / 3
            )
            self.pulls[key] = filtered_pull(design, home, budget)
        return self.pulls[key]


def filtered_pull(design: Design, home: Array, budget: float) -> tuple[Array, float]:
    """The mean of x (y - home), less `budget` rows' worth of the terms that most stretch its covariance.

    A few rows can move the mean far only along a direction in which they raise the variance. So each round finds the
    direction of most variance, and takes weight from the rows in proportion to their squares along it. This is the
    spectral filter of Diakonikolas, Kane and others.

    Also gives the squared bias that this may cost where the tail is real: the largest variance left, times budget / N.
    """
    sample, plain = design.sample, design.pseudo_residuals(home) @ design.pseudo_X
    pulls = sample.w * design.residuals(home)
    size = min(EXAMINED + 10 * int(budget), len(pulls))
    rows = np.argpartition(np.abs(pulls) * np.sqrt(design.leverage), -size)[-size:]
    terms = design.whitened[rows] * pulls[rows, None] - design.whiten(plain[None])
    terms /= (unit := np.abs(terms).max(initial=0.0) + TINY)
    kept, lengths, left = design.counts[rows].copy(), dots(terms, terms), budget
    for _ in range(MOST_ROUNDS):
        direction = terms[(kept * lengths).argmax()]
        for _ in range(POWER_STEPS):
            direction = (kept * (terms @ direction)) @ terms
            direction /= math.sqrt(direction @ direction) + 1e-150
        along = terms @ direction
        if left <= 0:
            break
        sizes = np.abs(along) * (kept > 0)
        order = (-sizes).argsort()
        top = order[: kept[order].cumsum().searchsorted(budget) + 1]
        taken = kept[top] * np.square(sizes[top] / (sizes[top[0]] + TINY))
        total = taken.sum()
        kept[top] -= taken * min(left / (total + 1e-150), 1.0)
        left = left - total if total else 0.0
    gone = design.counts[rows] - kept
    mean = (design.n * plain - (gone * pulls[rows]) @ sample.X[rows]) / (design.n - gone.sum())
    return mean, float(kept @ np.square(along * unit)) * budget / design.n**2
