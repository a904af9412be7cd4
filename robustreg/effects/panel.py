"""Rows in groups, held in memory, with the effects taken out of their features."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array, deviations, gram
from robustreg.core.rows import Chunk, Picked, Rows
from robustreg.effects.within import Within, renumbered

MOST_CELLS = 200_000_000  # of rows x (features + ways + 4); a fit holds about three copies of them
DETERMINED = 1e-12  # the effects determine what they leave less than this share of the variance of


@dataclass(frozen=True)
class Panel:
    """It holds no target, so that several can share it. The last `ways` columns of the keys are the groups."""

    rows: Chunk
    ways: int

    @cached_property
    def groups(self) -> list[Array]:
        return [way.astype(np.intp) for way in self.rows.keys.T[-self.ways :]]

    @cached_property
    def shared(self) -> Array | slice:
        """The rows that are not singletons. One that is alone in a group says nothing, and may leave another alone."""
        kept, before = np.ones(len(self.rows), bool), -1
        while before != (before := int(np.count_nonzero(kept))):
            for way in self.groups:
                if (lone := np.bincount(way, self.rows.counts * kept) == 1).any():
                    kept &= ~lone[way]
        if not kept.any():
            raise InputError(
                f"Every row is alone in one of its groups, so the effects leave nothing to fit. Give "
                f"{keyword('absorb')} a column that several rows share."
            )
        return slice(None) if kept.all() else np.flatnonzero(kept)

    @cached_property
    def inner(self) -> Chunk:
        """With no features, which are too large to copy."""
        return replace(self.rows, X=self.rows.X[:, :0])[self.shared]

    @cached_property
    def within(self) -> Within:
        """Over the inner rows."""
        return Within([renumbered(way[self.shared]) for way in self.groups], self.inner.w * self.inner.counts)

    @property
    def features(self) -> Array:
        """Of the inner rows, less their effects."""
        return self._reduced[0]

    @property
    def determined(self) -> Array:
        """A row for each combination of the features that the effects determine, scaled to a deviation of about 1."""
        return self._reduced[1]

    @property
    def involved(self) -> Array:
        """Marks the features in those combinations."""
        sizes = np.abs(self.determined) * deviations(self.rows.X.var(0)) if len(self.determined) else self.determined
        return np.any(sizes > DETERMINED**0.5, axis=0)

    def demeaned(self, y: Array) -> Array:
        """From a value for each inner row."""
        return self.within.remove((y - np.median(y[:: len(y) // 1000 + 1]))[None])[0]

    @cached_property
    def _reduced(self) -> tuple[Array, Array]:
        """What is determined is made exactly 0, or the fit would take rounding error for a feature."""
        X, weights = self.rows.X, self.within.weights / self.within.weights.sum()
        centre = np.median(X[:: len(X) // 1000 + 1], axis=0)
        table, before = np.empty((len(centre), len(weights))), np.empty(len(centre))
        for j, column in enumerate(X.T):
            centred = np.subtract(column[self.shared], centre[j], out=table[j])
            before[j] = weights @ np.square(centred)
        moments = gram(self.within.remove(table).T, weights)
        lone = np.diag(moments) <= DETERMINED * before
        table[lone] = 0.0
        found = [np.eye(1, len(lone), j)[0] / deviations(before)[j] for j in np.flatnonzero(lone)]
        scales = np.sqrt(np.diag(moments)[~lone])
        values, vectors = np.linalg.eigh(moments[np.ix_(~lone, ~lone)] / np.outer(scales, scales))
        for vector in vectors.T[values < DETERMINED]:
            slopes, shares = np.zeros((2, len(lone)))
            slopes[~lone], shares[~lone] = vector / scales, vector * scales
            left, whole = slopes @ table, weights @ np.square((X @ slopes)[self.shared] - centre @ slopes)
            if weights @ np.square(left) <= DETERMINED * max(whole, DETERMINED):
                for j in np.flatnonzero(np.abs(slopes * shares) > DETERMINED).tolist():
                    table[j] -= shares[j] * left
                found.append(slopes / np.sqrt(max(whole, 1.0)))
        return table.T, np.array(found).reshape(-1, len(lone))


@dataclass
class Panels:
    """Those of one call. Targets that have the same rows get the same panel."""

    made: list[Panel] = field(default_factory=list)

    def gathered(self, rows: Rows, ways: int) -> tuple[Panel, Array]:
        """The panel of these rows, and their targets."""
        _check_room(rows.size * (rows.width + ways + 4))
        chunk = Chunk(*rows.dense().fold(_everything, "Collecting rows")[0].arrays())
        return self.of(chunk, ways), chunk.y

    def of(self, rows: Chunk, ways: int) -> Panel:
        for panel in self.made:
            if np.array_equal(panel.rows.ids, rows.ids) and np.array_equal(panel.rows.X, rows.X):
                return panel
        self.made.append(Panel(replace(rows, y=np.zeros(len(rows))), ways))
        if len(self.made) > 3:  # one target needs up to three: all rows, those without a code, and those kept
            _check_room(sum(len(each.rows) for each in self.made) * (rows.X.shape[1] + ways + 4) // 3)
        return self.made[-1]


def _check_room(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            f"{keyword('absorb')} holds the rows in this machine's memory, up to {MOST_CELLS:,} cells, counted as "
            f"rows x (features + ways + 4). This needs {cells:,}. Use fewer features or targets, or a sample of the "
            "groups."
        )


def _everything(chunk: Chunk) -> tuple[Any, ...]:
    return (Picked(*chunk.columns()),)
