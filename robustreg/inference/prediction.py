"""Prediction intervals from the residuals' own quantiles, so they follow the skew and the spread of the noise."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.errors import InputError, keyword
from robustreg.core.numerics import Array, quantiles
from robustreg.design.survey import Design

TAIL = np.array([0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.375])
SHARES = np.concatenate([TAIL, [0.5], 1 - TAIL[::-1]])
ROWS_A_BAND = 200
MOST_BANDS = 5


@dataclass(frozen=True)
class NoiseBands:
    """Rows are put in bands by a linear index of their noise level. Each band has its own residual quantiles."""

    index: Array  # a coefficient for each feature
    edges: Array
    shares: Array
    table: Array  # a row of quantiles for each band

    def around(self, X: Array, predictions: Array, delta: float) -> Array:
        """A lower and an upper end for each row, which hold its target with probability 1 - delta."""
        if not 2 * self.shares[0] <= delta < 1:
            raise InputError(
                f"{keyword('delta')} is {delta}. Prediction intervals need one from {2 * self.shares[0]} up to 1."
            )
        ends = np.array([np.interp([delta / 2, 1 - delta / 2], self.shares, row) for row in self.table])
        return predictions[:, None] + ends[np.searchsorted(self.edges, X @ self.index)]


def noise_bands(design: Design, residuals: Array, index: Array) -> NoiseBands:
    """From the sample's held-out residuals, and a linear index of the noise level."""
    mass = design.mass / design.mass.sum()
    places = design.sample.X[:, 1:] @ index + design.origin.centre @ index
    count = int(np.clip(1 / (mass @ mass) // ROWS_A_BAND, 1, MOST_BANDS))
    edges = _edges(places, mass, count)
    bands, rows = np.searchsorted(edges, places), []
    for band in range(len(edges) + 1):
        own = mass[bands == band]
        rank = 1 + own @ own / own.sum() ** 2  # (n + 1) / n: a new row is one more among the n
        rows.append(quantiles(residuals[bands == band], own, np.clip(0.5 + (SHARES - 0.5) * rank, 0, 1)))
    return NoiseBands(index, edges, SHARES, np.array(rows))


def _edges(places: Array, mass: Array, count: int) -> Array:
    """Cuts into bands of like weight, placed between rows so that rounding cannot move a tie across one."""
    order = np.argsort(places)
    places, reached = places[order], np.cumsum(mass[order])
    steps = np.flatnonzero((np.diff(places) > 1e-6) & (np.abs(reached[:-1] - 0.5) < 0.5 - 0.5 / count))
    if not len(steps):
        return np.zeros(0)
    cuts = np.unique([steps[np.abs(reached[steps] - k / count).argmin()] for k in range(1, count)]).astype(int)
    return (places[cuts] + places[cuts + 1]) / 2
