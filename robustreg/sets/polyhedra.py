"""Quadratic programs over a set with a cheap Euclidean projection, many at once, by ADMM."""

import warnings
from abc import abstractmethod

import numpy as np

from robustreg.core.numerics import TINY, Array, deviations, dots
from robustreg.sets.base import ConvexSet, Minimiser

ROUGH, EXACT = 5e-3, 1e-10  # a width errs by about the square of the rough gap
STEPS_A_ROUND = 10
MOST_ROUNDS = 1_000
RELAXATION = 1.6
NEWTON_STEPS = 4
POLISHED = 100  # columns at which a try at the exact answer costs a round; with more, the gap must fall first
LARGE = 500  # columns; beyond this a step is bound by memory, and a rough solve halves that with single precision


class Polyhedron(ConvexSet):
    @abstractmethod
    def project(self, points: Array) -> Array:
        """The Euclidean projection of each row."""

    @abstractmethod
    def face(self, point: Array) -> tuple[Array, Array]:
        """The face that holds `point`: a mask of the coordinates free to move, and the normals of its equalities."""

    def minimiser(self, curvature: Array, rough: bool = False) -> Minimiser:
        scales = deviations(curvature if curvature.ndim == 1 else np.diag(curvature))
        unit = self.rescaled(scales)
        if curvature.ndim == 1:
            return lambda pulls: unit.project(pulls / scales) / scales
        solve = _Splitting(unit, curvature / np.outer(scales, scales), rough)
        return lambda pulls: solve(pulls / scales) / scales


class _Splitting:
    """One eigendecomposition serves every row and every step size."""

    def __init__(self, region: Polyhedron, curvature: Array, rough: bool) -> None:
        self.region, self.curvature, self.rough = region, curvature, rough
        values, vectors = np.linalg.eigh(curvature)
        self.vectors = vectors.astype(np.float32) if rough and len(values) > LARGE else vectors
        self.values = np.maximum(values, 0.0)

    def __call__(self, pulls: Array) -> Array:
        answers, active = np.empty_like(pulls), np.arange(len(pulls))
        inside, rho = self.region.project(np.zeros_like(pulls)), np.ones((len(pulls), 1))
        dual, due = np.zeros_like(pulls), np.full(len(pulls), 0.1)
        for _ in range(MOST_ROUNDS):
            inside, dual, primal_gap, dual_gap = self._round(pulls[active], inside, dual, rho)
            answers[active] = inside
            gap = np.maximum(primal_gap, dual_gap)
            done = gap < (ROUGH if self.rough else EXACT)
            for row in [] if self.rough else np.flatnonzero(gap < due[active]):
                due[active[row]] = 0.1 if len(self.values) <= POLISHED else gap[row] * POLISHED / len(self.values)
                if (exact := self._polish(pulls[active[row]], inside[row])) is not None:
                    answers[active[row]], done[row] = exact, True
            if done.all():
                return answers
            change = np.clip(np.sqrt((primal_gap + TINY) / (dual_gap + 1e-30)), 0.2, 5.0)[:, None]
            change = np.clip(rho * np.where((change < 0.5) | (change > 2), change, 1.0), 1e-9, 1e12) / rho
            active, inside, dual, rho = active[~done], inside[~done], (dual / change)[~done], (rho * change)[~done]
        if gap.max() > ROUGH:
            warnings.warn(f"A projection on the set stopped at a relative gap of {gap.max():.1g}.", stacklevel=2)
        return answers

    def _round(self, pulls: Array, inside: Array, dual: Array, rho: Array) -> tuple[Array, Array, Array, Array]:
        unit = (
            np.abs(pulls).max(1, keepdims=True) + np.abs(inside).max(1, keepdims=True) + 1e-150
        )  # for single precision
        for _ in range(STEPS_A_ROUND):
            along = ((pulls + rho * (inside - dual)) / unit).astype(self.vectors.dtype, copy=False) @ self.vectors
            free = (along / (self.values + rho)).astype(self.vectors.dtype, copy=False) @ self.vectors.T * unit
            aim = RELAXATION * free + (1 - RELAXATION) * inside + dual
            before, inside = inside, self.region.project(aim)
            dual = aim - inside
        size = np.maximum(_norms(inside), 1e-9 * _norms(dual)) + 1e-150
        return inside, dual, _norms(free - inside) / size, rho[:, 0] * _norms(inside - before) / (_norms(pulls) + size)

    def _polish(self, pull: Array, point: Array) -> Array | None:
        """Solves exactly on the face that ADMM has found, and returns the answer if it is optimal."""
        for _ in range(NEWTON_STEPS):
            free, normals = self.region.face(point)
            normals = normals[:, free] if free.any() else np.zeros((0, 0))
            block = self.curvature[np.ix_(free, free)] + 1e-14 * np.eye(free.sum())
            system = np.block([[block, normals.T], [normals, np.zeros((len(normals), len(normals)))]])
            slope = np.append((pull - self.curvature @ point)[free], np.zeros(len(normals)))
            solved = point.copy()
            solved[free] += np.linalg.solve(system, slope)[: free.sum()]
            point = self.region.project((solved + pull - self.curvature @ solved)[None])[0]
            if np.linalg.norm(point - solved) <= 1e-13 * (np.linalg.norm(pull) + np.linalg.norm(point)):
                return self.region.project(solved[None])[0]
        return None


def _norms(rows: Array) -> Array:
    return np.sqrt(dots(rows, rows))
