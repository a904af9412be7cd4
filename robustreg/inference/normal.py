"""Standard errors, intervals and Wald tests for an estimate that is about normal."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustreg.core.distributions import f_tail, student_quantile
from robustreg.core.errors import InputError
from robustreg.core.numerics import TINY, Array, deviations, dots, whitener
from robustreg.inference.sandwich import Sandwich

NOT_IDENTIFIED = "A coefficient that the rows do not identify has no interval."
UNMEASURED = "A coefficient that rests on one row, one cluster or one time has no residual to show its error."


@dataclass(frozen=True)
class Estimates:
    """Of linear combinations of the coefficients. NaN where there is no standard error."""

    values: Array
    standard_errors: Array
    df: Array

    def intervals(self, delta: float) -> Array:
        reach = -student_quantile(delta / 2, self.df) * self.standard_errors
        return np.column_stack([self.values - reach, self.values + reach])

    def p_values(self, null: Array | float = 0.0) -> Array:
        """Two-sided."""
        gaps = np.abs(self.values - null)
        return f_tail(np.square(gaps / np.maximum(self.standard_errors, 1e-100 * gaps + TINY)), 1, self.df)


class Contrasts(ABC):
    """A contrast is a row of multiples: of the intercept, then of each coefficient."""

    @abstractmethod
    def of(self, contrasts: Array) -> Estimates: ...

    @abstractmethod
    def covariance(self, contrasts: Array) -> Array: ...

    @abstractmethod
    def hotelling_df(self, unit: Array, single: Array) -> float | None:
        """Of the covariance of contrasts for which it is the identity. None for the textbook F."""

    def wald(self, contrasts: Array, values: Array) -> tuple[float, int, float]:
        """F and its two degrees of freedom, for the hypothesis contrasts @ coef = values. The rows are independent.

        With eta degrees of freedom in the covariance of q contrasts, Wald's statistic follows Hotelling's law.
        """
        single, q = self.of(contrasts), len(contrasts)
        if np.isnan(single.standard_errors).any():
            raise InputError(
                "That cannot be tested: the rows do not identify it, or have no residual to show its error."
            )
        scaling = whitener(self.covariance(contrasts))
        if scaling.shape[1] < q:
            raise InputError(f"The residuals say too little to test {q} equations at once. Test fewer.")
        eta = self.hotelling_df(scaling.T @ contrasts, single.df) if q > 1 else None
        df, shrink = (float(single.df[0]), 1.0) if eta is None else (max(eta, q) - q + 1, 1 - (q - 1) / max(eta, q))
        return float(np.sum(((single.values - values) @ scaling) ** 2)) / q * shrink, q, df


@dataclass(frozen=True)
class Detached(Contrasts):
    """What is left of a `Normal` without its rows. A contrast takes the fewest degrees of freedom among its terms."""

    estimates: Estimates
    vcov: Array
    textbook: bool
    total_df: float

    def of(self, contrasts: Array) -> Estimates:
        unknown, used = np.isnan(self.estimates.standard_errors), contrasts != 0
        variances = np.where(used @ unknown, np.nan, np.diag(self.covariance(contrasts)))
        return Estimates(
            contrasts @ self.estimates.values, np.sqrt(variances), np.where(used, self.estimates.df, np.inf).min(1)
        )

    def covariance(self, contrasts: Array) -> Array:
        return contrasts @ np.nan_to_num(self.vcov) @ contrasts.T

    def hotelling_df(self, unit: Array, single: Array) -> float | None:
        return None if self.textbook else min(float(single.min()) + len(unit) - 1, self.total_df)


@dataclass(frozen=True)
class Normal(Contrasts):
    coef: Array  # with the intercept first
    sandwich: Sandwich  # of an estimate with no bias
    biases: Array  # rows on the design's axes, each a way in which the fit may be off besides

    @cached_property
    def estimates(self) -> Estimates:
        """Of the intercept and each coefficient."""
        return self._of(np.eye(len(self.coef), dtype=bool), self._to_coef)

    @cached_property
    def vcov(self) -> Array:
        known = np.where(np.isnan(self.estimates.standard_errors), np.nan, 1.0)
        return self.covariance(np.eye(len(known))) * np.outer(known, known)

    @property
    def reason(self) -> str | None:
        """Why some of the intervals are missing."""
        if self.sandwich.design.tall_axes.unidentified.any():
            return NOT_IDENTIFIED
        missing = np.isnan(self.estimates.standard_errors)[not self.sandwich.design.origin.intercept :]
        return UNMEASURED if missing.any() else None

    def of(self, contrasts: Array) -> Estimates:
        return self._of(contrasts, contrasts @ self._to_coef)

    def _of(self, contrasts: Array, on_axes: Array) -> Estimates:
        variances = dots(on_axes @ self.sandwich.vcov, on_axes) + np.square(on_axes @ self.biases.T).sum(1)
        known = self._identified(contrasts) & ~self.sandwich.unmeasured(on_axes) & (variances >= 0)
        errors = np.sqrt(np.where(known, variances, np.nan))
        return Estimates(contrasts @ self.coef, errors, self.sandwich.df(on_axes))

    def covariance(self, contrasts: Array) -> Array:
        """The variance plus the squared bias. A fit that is moved from the unbiased one keeps its coverage with it."""
        on_axes = contrasts @ self._to_coef
        return on_axes @ (self.sandwich.vcov + self.biases.T @ self.biases) @ on_axes.T

    def hotelling_df(self, unit: Array, single: Array) -> float | None:
        if self.sandwich.textbook:
            return None
        return min(self.sandwich.joint_df(unit @ self._to_coef), float(len(unit) / np.sum(1 / single)) + len(unit) - 1)

    def detached(self) -> Detached:
        return Detached(self.estimates, self.vcov, self.sandwich.textbook, self.sandwich.total_df)

    @property
    def _to_coef(self) -> Array:
        design = self.sandwich.design
        basis = design.tall_axes.basis.copy()
        basis[0] -= design.origin.centre @ basis[1:]
        return basis

    def _identified(self, contrasts: Array) -> Array:
        """Whether each is a combination of the rows, so that no choice among redundant columns changes it."""
        design = self.sandwich.design
        axes, origin = design.tall_axes, design.origin
        possible = origin.intercept | (contrasts[:, 0] == 0)
        if not axes.unidentified.any():
            return possible
        slopes, scales = contrasts[:, 1:] - np.outer(contrasts[:, 0], origin.centre), deviations(design.variances)
        lost = (slopes - slopes @ axes.basis[1:] @ design.pseudo_X[:-1, 1:]) / scales
        return possible & (dots(lost, lost) <= 1e-6 * dots(slopes / scales, slopes / scales))
