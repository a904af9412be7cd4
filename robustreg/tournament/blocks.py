"""Medians of means, and the tournament of Lugosi and Mendelson (Theorem 1.7), in which a majority of blocks decides."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustreg.core.means import block_count
from robustreg.core.numerics import Array, gram, root
from robustreg.core.rows import Chunk
from robustreg.core.rows.chunks import lots
from robustreg.core.settings import Settings
from robustreg.design.coordinates import Axes, Origin
from robustreg.design.survey import Design
from robustreg.design.whitened import Whitened
from robustreg.tournament.matches import Challenge
from robustreg.tournament.search import Search

MOST_BLOCKS = 201
MOST_CELLS = 50_000_000  # in all the blocks' Gram matrices
RIVALS = 9
ROUNDS = 30


@dataclass(frozen=True)
class BlockMeans:
    design: Design
    settings: Settings

    def risks(self, points: Array) -> Array:
        return np.median(self.block_risks(points), axis=0)

    def block_risks(self, points: Array) -> Array:
        """A row for each block."""
        return np.array([np.square(y - points @ X.T).sum(1) for X, y in self._blocks])

    def block_squares(self, gaps: Array) -> Array:
        return np.array([np.square(gaps @ X.T).sum(1) for X, _ in self._blocks])

    def block_pulls(self, home: Array) -> Array:
        return np.array([(y - X @ home) @ X for X, y in self._blocks])

    @cached_property
    def _blocks(self) -> list[tuple[Array, Array]]:
        """For each block, a few rows whose sum of squared residuals is its mean one, at any point."""
        design, settings = self.design, self.settings
        count = block_count(design.n, settings.delta) + 4 * int(settings.fraction * design.n)
        count = min(count, design.n // 4, MOST_BLOCKS, max(MOST_CELLS // design.d**2, 3)) | 1
        if design.complete:
            blocks = _dealt(design.sample, count, settings.seed)
            parts = [design.sample[blocks == k] for k in np.unique(blocks)]
            roots = [np.sqrt(part.w / part.w.sum()) for part in parts]
            return [(part.X * own[:, None], part.y * own) for part, own in zip(parts, roots)]
        axes = design.tall_axes
        task = partial(_grams, design.origin, axes, count, settings.seed)
        grams, weights = design.rows.dense().fold(task, "Summing blocks")
        factors = [root(each / weight) for each, weight in zip(grams, weights) if weight > 0]
        return [(each[:, :-1] @ design.pseudo_X[:-1], each @ np.append(axes.least_squares, 1)) for each in factors]


@dataclass(frozen=True)
class BlockOracle:
    """The rows give the distances. `search` must be in their own metric too."""

    means: BlockMeans
    search: Search
    eta: float = 1.0

    def compare(self, visitors: Array, home: Array, r: float) -> tuple[Array, Array]:
        squares, pulls = self.means.block_squares(visitors - home), self.means.block_pulls(home)
        return np.median(squares - 2 * pulls @ (visitors - home).T, axis=0), np.sqrt(np.median(squares, axis=0))

    def challenge(self, home: Array, r: float) -> Challenge:
        """The rivals that a local search finds, each also at the distance r. It may miss a stronger one."""
        mixes, pulls = self._first_mixes(home), self.means.block_pulls(home)
        for _ in range(ROUNDS // 3):
            rivals, _, mixes = self._round(home, mixes)
        stretch = r / np.maximum(self.compare(rivals, home, r)[1], r / 1e3)
        return Challenge(np.vstack([rivals, self.search.steps(home, 1.01 * stretch[:, None] * mixes @ pulls)]))

    def minimax(self, home: Array) -> Array:
        """The point of T that its strongest rival beats by least, as in Lecue and Lerasle's form of the tournament.

        The home side keeps moving towards the best of a few rivals. It ends by circling that point, which is then the
        mean of its later places.
        """
        mixes, places = self._first_mixes(home), []
        for _ in range(ROUNDS):
            rivals, gains, mixes = self._round(home, mixes)
            places.append(home := (home + rivals[gains.argmax()]) / 2)
        return np.mean(places[ROUNDS // 2 :], axis=0)

    def _first_mixes(self, home: Array) -> Array:
        count = len(self.means.block_pulls(home))
        return (np.eye(count)[:RIVALS] + 1 / count) / 2

    def _round(self, home: Array, mixes: Array) -> tuple[Array, Array, Array]:
        """Each rival follows a mix of the blocks' pulls. It then leans to its median block, which it must win."""
        pulls = self.means.block_pulls(home)
        rivals = self.search.steps(home, mixes @ pulls)
        gains = 2 * pulls @ (rivals - home).T - self.means.block_squares(rivals - home)
        medians = np.argsort(gains, axis=0)[(len(gains) - 1) // 2]
        return rivals, gains[medians, range(len(rivals))], 0.8 * mixes + 0.2 * np.eye(len(pulls))[medians]


def _dealt(chunk: Chunk, count: int, seed: int) -> Array:
    return (lots(chunk.ids, seed + 2) * count).astype(int)


def _grams(origin: Origin, axes: Axes, count: int, seed: int, chunk: Chunk) -> tuple[Any, ...]:
    rows, blocks = Whitened.of_chunk(chunk, origin, axes, 1), _dealt(chunk, count, seed)
    table = np.column_stack([rows.Z, rows.y])
    grams = [gram(table[blocks == k], rows.w[blocks == k]) for k in range(count)]
    return np.array(grams), np.bincount(blocks, rows.w, count)
