"""The rows as the pilots see them: whitened, and measured from least squares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustreg.design import Axes
from robustreg.numerics import Array, dots
from robustreg.rows import Chunk


@dataclass(frozen=True)
class Frame:
    Z: Array  # features whose second moment over all rows is the identity
    y: Array  # residuals of least squares
    w: Array
    counts: Array  # how many rows each one stands for
    n: int
    back: Array | None = None  # maps this frame's coefficients to the design's axes, if they differ

    @classmethod
    def of(cls, Z: Array, shifted: Chunk, axes: Axes, counts: Array, n: int) -> "Frame":
        return cls(Z, shifted.y - Z @ axes.least_squares, shifted.w, counts, n)

    @cached_property
    def mass(self) -> Array:
        """Weights for means."""
        return self.w * (self.counts / self.n)

    @cached_property
    def spread(self) -> Array:
        """Weights for the variances of means."""
        return self.mass * self.w / self.n

    @cached_property
    def leverage(self) -> Array:
        """Squared length of each row, which averages the number of columns."""
        return dots(self.Z, self.Z)

    @cached_property
    def hat(self) -> Array:
        """The share of its own fitted value that each row decides, capped where it is nearly all."""
        return np.minimum(self.w * self.leverage / self.n, 0.8)

    @cached_property
    def pull(self) -> Array:
        """How far a unit residual in each row moves the fit, against a typical row."""
        return self.w * np.sqrt(self.leverage / max(self.Z.shape[1], 1)) + 1e-150

    @cached_property
    def reach(self) -> Array:
        """The direction in which each row moves the fit, on the design's axes."""
        return self.Z if self.back is None else self.Z @ self.back.T
