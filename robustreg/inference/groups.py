"""Rows in groups: each group's influence, and how much of the fit it decides alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from robustreg.core.numerics import TINY, Array, dots, whitener
from robustreg.core.rows.chunks import Totals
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
        """(I - M)^-1 times each total, where M is the group's share of Z'Z: the jackknife, or CR3.

        A direction that the group alone determines, such as its own indicator's, has no residual and is skipped.
        """
        totals = self.totals @ self._to_unit
        for members, shares, directions in self._spectra:
            along = np.einsum("gkp,gp->gk", directions, totals[members])
            factors = np.where(shares < 1 - ALONE, 1 / np.maximum(1 - shares, ALONE), 0.0) - 1
            totals[members] += np.einsum("gk,gkp->gp", along * factors, directions)
        return totals @ np.linalg.pinv(self._to_unit)

    def df(self, contrasts: Array) -> Array:
        """The effective number of groups less 1 (Carter, Schnepel and Steigerwald), or Satterthwaite's if less."""
        _, by_design = Totals(
            self.sample_keys, np.square(self.sample.Z @ contrasts.T) * self.sample.mass[:, None]
        ).arrays()
        by_terms = np.square(self.left_out @ contrasts.T)
        counts = [effective_number(each, np.ones(len(each))) for each in (by_design, by_terms)]
        return np.maximum(np.minimum(counts[0] - 1, 2 * counts[1]), 1.0)

    def joint_df(self, contrasts: Array) -> float:
        terms, q = self.left_out @ contrasts.T, len(contrasts)
        steady = float(effective_number(dots(terms, terms)[:, None], np.ones(len(terms)))[0])
        return min(steady * (q + 1) / max(q, 1), len(terms) - 1)

    def unmeasured(self, contrasts: Array) -> Array:
        unit = contrasts @ self._to_unit
        alone = np.vstack([directions[shares >= 1 - ALONE] for _, shares, directions in self._spectra])
        return np.square(unit @ alone.T).sum(1) > MOST_UNSEEN * dots(unit, unit) + TINY

    @cached_property
    def _to_unit(self) -> Array:
        """Makes the sample's own second moment the identity, so that the groups' shares sum to it exactly."""
        return whitener(self.sample.moments)

    @cached_property
    def _spectra(self) -> list[tuple[Array, Array, Array]]:
        """For the groups of each size in the sample: their places, and the eigenvalues and vectors of their shares."""
        roots = np.asarray(self.sample.Z @ self._to_unit * np.sqrt(self.sample.mass)[:, None])
        order = np.argsort(self.sample_keys, kind="stable")
        keys, starts, sizes = np.unique(self.sample_keys[order], return_index=True, return_counts=True)
        spectra = []
        for size in np.unique(sizes):
            rows = order[starts[sizes == size, None] + np.arange(size)]
            _, values, directions = np.linalg.svd(roots[rows], full_matrices=False)
            spectra.append((np.searchsorted(self.keys, keys[sizes == size]), values**2, directions))
        return spectra
