"""The theorem's assumptions, measured on the rows."""

from dataclasses import dataclass

import numpy as np

from robustreg.core.numerics import TINY, Array
from robustreg.core.rows.chunks import blocks
from robustreg.design.survey import Design

INFLUENTIAL_ROWS = 5
SEARCHES = 8  # directions improved in the search for the heaviest one


@dataclass(frozen=True)
class Assumptions:
    design_l4_l2: float  # the largest L4 / L2 ratio found over directions
    noise_l4_l2: float
    influential: dict[int, float]  # row id: about how far it alone would move least squares' predictions


def check_assumptions(design: Design, residuals: Array) -> Assumptions:
    """`residuals` are the sample's, held out."""
    Z, mass = design.whitened[:, design.axes.slopes if design.axes else slice(1, None)], design.mass
    moves = design.sample.w * np.abs(residuals) * np.sqrt(design.leverage) / design.n
    top = np.argsort(-moves, kind="stable")[:INFLUENTIAL_ROWS]
    noise = float(_ratios(residuals[:, None], mass)[0])
    return Assumptions(
        _heaviest(Z, mass, design.leverage - design.origin.intercept),
        noise,
        dict(zip(design.sample.ids[top].tolist(), moves[top].tolist())),
    )


def _ratios(columns: Array, mass: Array) -> Array:
    squares = np.square(columns / (np.abs(columns).max(0) + TINY))
    return np.maximum((mass @ squares**2) ** 0.25 / (np.sqrt(mass @ squares) + TINY), 1.0)


def _heaviest(Z: Array, mass: Array, lengths: Array) -> float:
    """Climbs the fourth moment from the directions of the farthest rows. In a wide table, takes the worst column."""
    found = max((float(_ratios(np.asarray(Z[:, few]), mass).max()) for few in blocks(*Z.shape[::-1])), default=1.0)
    if 0 < 5 * Z.shape[1] <= len(Z):
        order = np.argsort(-mass * lengths**2)
        farthest = Z[order[:SEARCHES]]
        directions = np.asarray(farthest)
        for _ in range(5):
            values = Z @ (directions.T / (np.linalg.norm(directions, axis=1) + TINY))
            directions = (values * values * values).T * mass @ Z
        found = max(found, float(_ratios(values, mass).max()))
    return found
