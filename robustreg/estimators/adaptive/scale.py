"""A model of how the noise's size depends on the row."""

import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from robustreg.core.numerics import TINY, Array, gram, mapped, quantiles, whitener
from robustreg.design.whitened import Whitened

SIGNIFICANT = 4.0  # a term's squared t-statistic must pass this
STRETCH = 1.3  # log(|r| + c) moves by less than the log of the scale does


@dataclass(frozen=True)
class ScaleModel:
    """log s = terms in the fitted value, its square and the leverage, plus one free linear index."""

    directions: Array  # two unit columns: the fitted value and the index
    typical_leverage: float
    coef: Array
    limits: Array
    back: Array  # whitens the reweighted rows

    @classmethod
    def fitted(cls, rows: Whitened, residuals: Array, fit: Array, slopes: slice) -> Self | None:
        """None where the sample shows no dependence worth weighting for."""
        mass = rows.mass / rows.mass.sum()
        sizes = np.abs(residuals - quantiles(residuals, mass, 0.5))
        target = np.log(sizes + 0.3 * max(quantiles(sizes, mass, 0.5), 0.3 * (mass @ sizes)) + TINY)
        target -= mass @ target
        noise = float(mass**2 @ target**2)
        directions = np.zeros((len(fit), 2))
        directions[slopes, 0] = fit[slopes] / (np.linalg.norm(fit[slopes]) + TINY)
        typical = float(len(fit))
        terms = np.array(_terms(directions.T @ rows.Z.T, rows.leverage, typical)[:3])
        terms -= (terms @ mass)[:, None]
        unmix = np.linalg.inv(np.linalg.cholesky((terms * mass) @ terms.T + 1e-6 * np.eye(3)))
        effects = unmix @ (terms @ (mass * target))
        effects *= np.maximum(0.0, 1 - SIGNIFICANT * noise / (effects**2 + TINY))
        index = ((mass * (target - effects @ unmix @ terms)) @ rows.Z)[slopes]
        length, p = float(np.linalg.norm(index)) + 1e-150, len(index)
        strength = length * max(0.0, 1 - (p + 2 * math.sqrt(2 * p) + 1) * noise / length**2)
        if not (strength or effects.any()):
            return None
        directions[slopes, 1] = index / length
        coef = STRETCH * np.append(effects @ unmix, strength)
        logs = _combined(coef, _terms(directions.T @ rows.Z.T, rows.leverage, typical))
        limits = quantiles(logs, mass, [0.02, 0.998])
        return cls(directions, typical, coef, limits, whitener(gram(rows.Z, mass * np.exp(-2 * logs.clip(*limits)))))

    @property
    def uses_leverage(self) -> bool:
        return bool(self.coef[2])

    def log_scales(self, rows: Whitened) -> Array:
        return self.log_scales_at(self.directions.T @ rows.Z.T, rows.leverage)

    def log_scales_at(self, lines: Array, leverage: Array | float) -> Array:
        """`lines` holds each row's position along the two directions."""
        return _combined(self.coef, _terms(lines, leverage, self.typical_leverage)).clip(*self.limits)

    def reweighted(self, rows: Whitened) -> Whitened:
        """The rows, each divided by its scale."""
        shrink = np.exp(-self.log_scales(rows))
        Z = mapped(rows.Z, self.back)
        Z *= shrink[:, None]
        return replace(rows, Z=Z, y=rows.y * shrink, back=self.back, shrink=shrink)


def _terms(lines: Array, leverage: Array | float, typical_leverage: float) -> list[Any]:
    """Each is bounded or grows slowly, so a far row cannot get an absurd weight."""
    fitted, index = (3 * line / np.sqrt(9 + line * line) for line in lines)
    return [fitted, fitted * fitted, np.log(leverage + 0.25 * typical_leverage), index]


def _combined(coef: Array, terms: list[Array]) -> Array:
    return reduce(np.add, [own * term for own, term in zip(coef, terms) if own])
