"""The rows that a fit can speak for, where some of its columns determine others."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import Array, deviations
from robustreg.core.rows.chunks import blocks
from robustreg.design.survey import Design

TOLERANCE = 1e-4  # in deviations of the columns


@dataclass(frozen=True)
class Span:
    """Every row of the fit has normals @ x = levels. Any slope along a normal would have fitted as well."""

    normals: Array  # in units of the tolerance
    levels: Array

    @classmethod
    def of(cls, design: Design) -> Span | None:
        constant, axes, centre = design.variances == 0, design.axes, design.origin.centre
        involved = axes.unidentified if axes else constant
        if not involved.any():
            return None
        scales = np.where(constant, np.where(centre != 0, np.abs(centre), 1e-30), deviations(design.variances))
        normals = np.eye(design.d)[constant]
        if axes and (mixed := involved & ~constant).any():
            basis = axes.basis[1:, axes.slopes] * scales[:, None]
            vectors = (basis / np.linalg.norm(basis, axis=0))[mixed]
            lost, directions = np.linalg.eigh(np.eye(mixed.sum()) - vectors @ vectors.T)
            normals = np.vstack([normals, directions[:, lost > 0.5].T @ np.eye(design.d)[mixed]])
        normals = normals / scales / TOLERANCE
        return cls(normals, normals @ centre)

    def excludes(self, features: Array) -> Array:
        sizes, found = np.abs(features), np.zeros(len(features), bool)
        for few in blocks(len(self.normals), len(features)):
            normals = self.normals[few].T
            slack = 1 + 1e-7 * (sizes @ np.abs(normals))  # a far row, or one in single precision
            found |= (np.abs(features @ normals - self.levels[few]) > slack).any(1)
        return found
