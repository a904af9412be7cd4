"""Rows in groups: each group's influence, and how much of the fit it decides alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from robustreg.core.numerics import TINY, Array, dots, mapped, whitener
from robustreg.core.rows.chunks import Totals, blocks
from robustreg.design.whitened import ALONE, Whitened
from robustreg.inference.sandwich import Influence, effective_number

MOST_UNSEEN = 0.01  # of a contrast's variance, in directions that one group determines


def group_totals(influence: Influence, rows: Whitened, keys: Array) -> tuple[Any, ...]:
    """The rows' influence, summed by each column of keys; and for two columns, by their pairs too."""
    terms = influence(rows, False) * rows.mass[:, None]
    ways = [*keys.T, keys[:, 0] + 1j * keys[:, 1]] if keys.shape[1] == 2 else keys.T
    return tuple(Totals(way, terms) for way in ways)


@dataclass(frozen=True)
class Groups:
    """Leverages come from the design's sample, which holds every row that has much."""

    keys: Array  # in order
    totals: Array  # of each group's influence
    sample: Whitened
    sample_keys: Array

    @cached_property
    def left_out(self) -> Array:
        """(I - M)^-1 times each total, where M is the group's share of Z'Z: the jackknife, or CR3."""
        return self._swept[0] @ (self.sample.moments @ self._to_unit).T

    def df(self, contrasts: Array) -> Array:
        """The effective number of groups less 1 (Carter, Schnepel and Steigerwald), or Satterthwaite's if less."""
        along, mass = mapped(self.sample.Z, contrasts.T), self.sample.mass[:, None]
        squares = (Totals(self.sample_keys[few], np.square(along[few]) * mass[few]) for few in blocks(*along.shape))
        _, by_design = reduce(add, squares).arrays()
        by_terms = np.square(self.left_out @ contrasts.T)
        counts = [effective_number(each, np.ones(len(each))) for each in (by_design, by_terms)]
        return np.maximum(np.minimum(counts[0] - 1, 2 * counts[1]), 1.0)

    def joint_df(self, contrasts: Array) -> float:
        terms, q = self.left_out @ contrasts.T, len(contrasts)
        steady = float(effective_number(dots(terms, terms)[:, None], np.ones(len(terms)))[0])
        return min(steady * (q + 1) / max(q, 1), len(terms) - 1)

    def unmeasured(self, contrasts: Array) -> Array:
        unit = contrasts @ self._to_unit
        return np.square(unit @ self._swept[1].T).sum(1) > MOST_UNSEEN * dots(unit, unit) + TINY

    @cached_property
    def _to_unit(self) -> Array:
        """Makes the sample's own second moment the identity, so that the groups' shares sum to it exactly."""
        return whitener(self.sample.moments)

    @cached_property
    def _swept(self) -> tuple[Array, Array]:
        """`left_out` in unit coordinates; and the directions that one group alone determines, such as its own
        indicator's, which have no residual and are skipped.

        With a group's rows R, M = R'R and (I - M)^-1 = I + R'(I - RR')^-1 R.
        """
        totals, alone = self.totals @ self._to_unit, []
        for members, rows in self._batches():
            shares, mixes = np.linalg.eigh(rows @ rows.mT)
            directions, whole = mixes.mT @ rows, shares >= 1 - ALONE
            along = np.matvec(directions, totals[members]) / np.where(whole, -shares, 1 - shares)
            totals[members] += np.vecmat(along, directions)
            alone.append(directions[whole])
        return totals, np.vstack(alone)

    def _batches(self) -> Iterator[tuple[Array, Array]]:
        """A few groups of one size at a time: their places, and their rows, or as few with the same products."""
        roots = self.sample.Z @ self._to_unit * np.sqrt(self.sample.mass)[:, None]
        order, p = np.argsort(self.sample_keys, kind="stable"), roots.shape[1]
        keys, starts, sizes = np.unique(self.sample_keys[order], return_index=True, return_counts=True)
        for size in np.unique(sizes):
            (alike,) = (sizes == size).nonzero()
            for groups in (alike[few] for few in blocks(len(alike), size * p)):
                places = order[starts[groups, None] + np.arange(size)].ravel()
                rows = np.asarray(roots[places]).reshape(len(groups), size, p)
                yield np.searchsorted(self.keys, keys[groups]), np.linalg.qr(rows, "r") if size > p else rows
