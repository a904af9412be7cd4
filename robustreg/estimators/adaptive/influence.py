"""Each row's influence on a point between the anchor and the blend."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import Array, dots, gram, mapped
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.estimate import Estimate
from robustreg.estimators.adaptive.pilots import Pilot
from robustreg.estimators.adaptive.scale import ScaleModel
from robustreg.inference.sandwich import Influence, least_squares_influence

LEAST_SPARE = 0.2  # of 1 - h: a row that decides more of its own fit is left to the pooled variance
SLIGHT = 0.01  # a smaller share is left with least squares


def influence_of(found: Estimate) -> Influence:
    """The anchor counts as least squares, since the rows that it clips are those that say how unsure a skewed mean is.

    It counts as itself where the noise is trusted to be the same in every row.
    """
    blend, fits, share, trusted = found.blend, found.fits, found.trust.precision, found.trust.estimate
    slopes = {name: share * own for name, own in blend.shares.items()}
    slopes["anchor"] += trusted - share
    level = {blend.centre_pilot: share * blend.symmetry} if blend.centre_pilot else {}
    parts = []
    for name, pilot in fits.pilots.items():
        shares = np.full(len(pilot.coef), slopes[name])
        shares[: fits.axes.slopes.start] = level.get(name, 0.0)
        if shares.max() > SLIGHT:
            parts.append((pilot, _inverse_hessian(pilot, fits.rows_of(name)), shares))
    return _Mixture(parts, fits.scale) if parts else least_squares_influence


@dataclass(frozen=True)
class _Mixture:
    parts: list[tuple[Pilot, Array, Array]]  # a pilot, its inverse Hessian, and its shares
    scale: ScaleModel | None

    def __call__(self, plain: Whitened, left_out: bool) -> Array:
        weighted = (
            self.scale.reweighted(plain) if self.scale and any(each[0].weighted for each in self.parts) else plain
        )
        terms = least_squares_influence(plain, left_out)
        terms *= 1 - sum(shares for _, _, shares in self.parts)
        for pilot, inverse, shares in self.parts:
            rows = weighted if pilot.weighted else plain
            (values, slopes), moves = _curvatures(pilot, rows), mapped(rows.Z, inverse)
            if left_out:
                values = values / np.maximum(1 - slopes * rows.w * dots(moves, rows.Z) / rows.n, LEAST_SPARE)
            moves = rows.to_axes(moves)
            moves *= shares
            moves *= values[:, None]
            terms += moves
        return terms


def _curvatures(pilot: Pilot, rows: Whitened) -> tuple[Array, Array]:
    """psi, and psi' kept above 0 for a row with leverage, so that a level whose rows are all far out has a Hessian."""
    residuals = rows.residuals(pilot.coef)
    values, slopes = pilot.score.with_slopes(residuals, rows.w)
    return values, np.maximum(slopes, rows.hat * pilot.score.secants(residuals, values))


def _inverse_hessian(pilot: Pilot, rows: Whitened) -> Array:
    return np.linalg.inv(gram(rows.Z, rows.mass * _curvatures(pilot, rows)[1]) + 1e-9 * np.eye(len(pilot.coef)))
