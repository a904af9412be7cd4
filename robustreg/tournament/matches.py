"""The tournament of section 2.3, played lazily: the first candidate that no visitor beats is returned."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from robustreg.core.means import confidence
from robustreg.core.numerics import Array
from robustreg.core.progress import tracked
from robustreg.tournament.net import Net

RESOLUTION = 2.0  # r over the statistical error; at half this, in-sample luck lets least squares veto better fits
SURVIVAL = 4.0  # a survivor's crude risk is at most this times sigma_*^2
EXTRA_ROUNDS = 12  # leaders tried beyond the net's own, before r doubles
BATCH = 100_000  # visitors played at once


class FineOracle(Protocol):
    @property
    def eta(self) -> float: ...

    def compare(self, visitors: Array, home: Array, r: float) -> tuple[Array, Array]:
        """For each visitor f: an estimate of risk(f) - risk(home), and the distance d(f, home)."""


@dataclass(frozen=True)
class Outcome:
    point: Array
    winner: str
    sigma: float
    r: float
    candidates: int
    survivors: int
    matches: int
    vetoed: tuple[str, ...]  # leaders that lost a home match
    doublings: int

    @property
    def vetoes(self) -> int:
        return len(self.vetoed)


def resolution(net: Net, sigma: float, n: float, delta: float, fraction: float = 0.0) -> float:
    """r = c sqrt(sigma^2 (dimension + log(2 / delta)) / N), plus the bias that contamination can force."""
    variance = max(sigma**2 * net.dimension / n, net.least_variance) + sigma**2 * (confidence(delta) / n + fraction)
    return RESOLUTION * math.sqrt(variance)


def margins(gaps: Array, distances: Array, r: float, eta: float) -> Array:
    """By how much the home side wins each match. It loses where this is negative."""
    return gaps + np.where(distances >= eta * r, 0.0, eta**4 * r**2 / 2)


def play(
    net: Net, crude: Callable[[Array], Array], fine: FineOracle | None, resolve: Callable[[float], float]
) -> Outcome:
    """`crude` gives each point's rough risk, and `resolve` gives r from sigma. With no `fine`, the first point wins."""
    points, risks = net.points, crude(net.points)
    order = dict(enumerate(net.names)) or {int(risks.argmin()): "least crude risk"}
    vetoed: list[str] = []
    beaten: set[int] = set()
    matches = doublings = 0
    while True:
        sigma = max(math.sqrt(max(risks.min(), 0.0)), net.least_sigma)
        r = resolve(sigma) * 2**doublings
        alive = risks <= SURVIVAL * max(sigma, r) ** 2
        leader = next((k for k in order if k not in beaten and (alive[k] or fine is None)), None)
        if leader is None or len(beaten) > len(net.names) + EXTRA_ROUNDS:
            beaten, doublings = set(), doublings + 1
            continue
        visitor = None
        if fine is not None:
            fresh = net.challengers(points[leader], r) if net.challengers else points[:0]
            rivals = np.append(np.flatnonzero(alive), np.arange(len(points), len(points) + len(fresh)))
            points, risks = np.vstack([points, fresh]), np.append(risks, crude(fresh) if len(fresh) else [])
            visitor, played = _challenge(points, leader, rivals[rivals != leader], fine, r)
            matches += played
        if visitor is None:
            survivors = int(np.sum(risks <= SURVIVAL * max(sigma, r) ** 2))
            counts = len(points), survivors, matches, tuple(vetoed), doublings
            return Outcome(points[leader], order[leader], sigma, r, *counts)
        beaten.add(leader)
        vetoed.append(order[leader])
        order.setdefault(visitor, "challenger")


def _challenge(points: Array, leader: int, rivals: Array, fine: FineOracle, r: float) -> tuple[int | None, int]:
    """The visitor that beats the leader by most, or None; and the number of matches played."""
    starts, worst, visitor = range(0, len(rivals), BATCH), 0.0, None
    for start in tracked(starts, "Playing matches", len(starts)):
        batch = rivals[start : start + BATCH]
        results = margins(*fine.compare(points[batch], points[leader], r), r, fine.eta)
        if results.min() < worst:
            worst, visitor = results.min(), int(batch[results.argmin()])
    return visitor, len(rivals)
