"""The complexities that depend on the rows: Phi_N, Phi_N,xi and their fixed points (Definitions 1.2 to 1.4)."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robustreg.complexity.fixed_points import Geometry, multiplier_point, point_error, quadratic_point
from robustreg.complexity.widths import WidthCurve, least_radius
from robustreg.core.means import confidence
from robustreg.core.numerics import Array
from robustreg.core.rows import Chunk
from robustreg.design.coordinates import Origin
from robustreg.design.survey import Design

GAMMA = 0.5  # the packing distance of Definition 1.4, as a share of the radius


@dataclass(frozen=True)
class Oscillations:
    """Phi_N and Phi_N,xi, given the rows: the expectation is over the signs alone."""

    quadratic: WidthCurve
    multiplier: WidthCurve
    geometry: Geometry

    @classmethod
    def measure(cls, design: Design, point: Array, geometry: Geometry, seed: int) -> Oscillations:
        task = partial(_signed_sums, design.origin, point, len(geometry.width.pulls), seed)
        sums = [
            total * math.sqrt(design.effective_n) / design.n
            for total in design.rows.dense().fold(task, "Drawing signs")
        ]
        curve = partial(
            WidthCurve, geometry.region, geometry.matrix, rank=geometry.width.rank, wide=geometry.width.wide
        )
        return cls(curve(sums[0], geometry.guess), curve(sums[1], geometry.guess / (geometry.sigma or 1.0)), geometry)

    def fixed_points(self, kappa: float) -> dict[str, float]:
        n, guess, sigma = self.geometry.n, self.geometry.guess, self.geometry.sigma
        r_q, r_m = (
            quadratic_point(self.quadratic, n, kappa, guess),
            multiplier_point(self.multiplier, n, kappa, 1.0, guess),
        )
        return {
            "r_q": r_q,
            "r_m": r_m,
            "r_q_error": point_error(self.quadratic, r_q, 1),
            "r_m_error": point_error(self.multiplier, r_m, 2),
            "lambda_q": least_radius(lambda r: self._log_packing(r) <= kappa**2 * n, guess),
            "lambda_m": least_radius(lambda r: sigma**2 * self._log_packing(r) <= kappa**2 * n * r * r, guess),
        }

    def rows_needed(self, error: float, kappa: float, delta: float) -> int:
        """Corollary 1.8 with every constant 1: the N at which all four fixed points are at most `error`."""
        ratio, packing = self.geometry.sigma / error, self._log_packing(error)
        needs = (
            (self.quadratic(error) / error) ** 2,
            (self.multiplier(error) / error**2) ** 2,
            packing,
            packing * ratio**2,
        )
        return math.ceil(max(needs) / kappa**2 + (ratio**2 + 1) * confidence(delta))

    def _log_packing(self, r: float) -> float:
        """Of (T - T) cut to radius r, at distance gamma r: the less of the volume bound and Sudakov's."""
        width = self.geometry.width
        return min(width.rank * math.log1p(2 / GAMMA), (width(r) / (GAMMA * r)) ** 2)


def _signed_sums(origin: Origin, point: Array, draws: int, seed: int, chunk: Chunk) -> tuple[Any, ...]:
    chunk = origin.shift(chunk)
    generator = np.random.default_rng([seed, *chunk.ids[:1]])
    signs = (2.0 * generator.integers(2, size=(draws, len(chunk)), dtype=np.int8) - 1) * (
        chunk.w * np.sqrt(chunk.counts)
    )
    return signs @ chunk.X[:, 1:], (signs * (chunk.y - chunk.X @ point)) @ chunk.X[:, 1:]
