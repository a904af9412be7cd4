"""The rows as estimators see them: whitened, and measured from least squares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustreg.core.numerics import Array, dots, gram, mapped
from robustreg.core.rows import Chunk
from robustreg.design.coordinates import Axes, Origin

ALONE = 1e-8  # a leverage this near 1 is 1


@dataclass(frozen=True)
class Whitened:
    Z: Array  # features whose second moment over all rows is the identity
    y: Array  # residuals of least squares
    w: Array
    counts: Array  # how many rows each one stands for
    n: int
    back: Array | None = None  # maps these rows' coefficients to the design's axes, if they differ
    shrink: Array | float = 1.0  # what each row was then multiplied by

    @classmethod
    def of_chunk(cls, chunk: Chunk, origin: Origin, axes: Axes, n: int) -> Whitened:
        Z = origin.whiten(axes, chunk.X)
        return cls(Z, chunk.y - origin.y_centre - Z @ axes.least_squares, chunk.w / origin.mean_weight, chunk.counts, n)

    def residuals(self, coef: Array) -> Array:
        """Of the fit that is `coef` from least squares."""
        return self.y - self.Z @ coef

    def slope_variance(self, axes: Axes) -> float:
        """That of least squares, summed over the slopes."""
        return float(self.overlap(axes) @ (self.y**2 / (1 - self.hat)))

    def overlap(self, axes: Axes) -> Array:
        """Weights under which the products of two scores, one on these rows and one on the plain ones, sum to the
        trace of the slopes' covariance. A plain row times its reach is its leverage here, with no shrinking.
        """
        return self.variance_weights * (self.leverage / self.shrink - (self.level_reach if axes.slopes.start else 0.0))

    def hc3(self) -> Array:
        """These rows' part of least squares' covariance: the sum of z z' (r / (1 - h))^2."""
        return gram(self.Z, self.variance_weights * np.square(self.left_out))

    def to_axes(self, coef: Array) -> Array:
        """Coefficients of these rows, on the design's axes."""
        return coef if self.back is None else mapped(coef, self.back.T)

    @cached_property
    def mass(self) -> Array:
        """Weights for means."""
        return self.w * (self.counts / self.n)

    @cached_property
    def variance_weights(self) -> Array:
        """The variance of a mean is the sum of squares under these weights."""
        return self.mass * self.w / self.n

    @cached_property
    def leverage(self) -> Array:
        """Squared length of each row, which averages the number of columns."""
        return dots(self.Z, self.Z)

    @cached_property
    def moments(self) -> Array:
        """These rows' own second moment."""
        return gram(self.Z, self.mass)

    @cached_property
    def hat(self) -> Array:
        """The share of its own fitted value that each row decides, capped where it is nearly all."""
        return np.minimum(self.w * self.leverage / self.n, 0.8)

    @cached_property
    def spare(self) -> Array:
        """1 - h, with no cap; and 0 for a row that alone determines its fit."""
        spare = 1 - self.w * self.leverage / self.n
        return np.where(spare > ALONE, spare, 0.0)

    @cached_property
    def left_out(self) -> Array:
        """r / (1 - h): each residual had its row been left out of least squares; 0 where there would be no fit."""
        return self.y / np.where(self.spare > 0, self.spare, np.inf)

    @cached_property
    def level_reach(self) -> Array:
        """The first column of `reach`."""
        return self.Z[:, 0] if self.back is None else self.Z @ self.back[0]

    @cached_property
    def reach(self) -> Array:
        """The direction in which each row moves the fit, on the design's axes."""
        return self.to_axes(self.Z)
