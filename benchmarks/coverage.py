"""How often the error radius, the intervals and the prediction intervals hold."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import typer

import robustreg
from benchmarks.common import geomean, in_parallel, print_table
from robustreg.numerics import Array
from robustreg.scenarios import SCENARIOS

NEW_ROWS = 200


@dataclass(frozen=True)
class Coverage:
    radius: float
    radius_over_quantile: float  # the median radius, over the true 1 - delta quantile of the error
    intervals: float | None
    width_over_hc3: float | None
    predictions: float | None


def hc3_widths(X: Array, y: Array, delta: float) -> Array:
    """Of least squares' intervals for the coefficients."""
    Z = np.column_stack([np.ones(len(y)), X])
    reach = np.linalg.pinv(Z)
    residuals = (y - Z @ (reach @ y)) / np.maximum(1 - np.einsum("ij,ji->i", Z, reach), 1e-9)
    return 2 * NormalDist().inv_cdf(1 - delta / 2) * np.sqrt(reach**2 @ residuals**2)[1:]


def study(name: str, draws: int, delta: float) -> Coverage:
    scenario = SCENARIOS[name]
    errors, radii, hits, widths, held = [], [], [], [], []
    for seed in range(draws):
        draw = scenario.draw(seed, scenario.rows + NEW_ROWS)
        X, y, new_X, new_y = draw.X[NEW_ROWS:], draw.y[NEW_ROWS:], draw.X[:NEW_ROWS], draw.y[:NEW_ROWS]
        result = robustreg.fit(X, y, cov=draw.cov, constraint=draw.constraint, delta=delta)
        errors.append(draw.error(result.coef, result.intercept))
        radii.append(result.error_radius)
        if draw.constraint is None:
            low, high = result.intervals.T
            hits.append(np.mean((low <= draw.coef) & (draw.coef <= high)))
            widths.append(geomean((high - low) / hc3_widths(X, y, delta)))
        if not scenario.corrupt:
            low, high = result.predict_interval(new_X).T
            held.append(np.mean((low <= new_y) & (new_y <= high)))
    return Coverage(
        float(np.mean(np.array(errors) <= radii)),
        float(np.median(radii) / np.quantile(errors, 1 - delta)),
        float(np.mean(hits)) if hits else None,
        geomean(widths) if widths and not scenario.corrupt else None,
        float(np.mean(held)) if held else None,
    )


def main(draws: int = 300, delta: float = 0.05) -> None:
    found = in_parallel(study, [(name, draws, delta) for name in SCENARIOS])
    header = ["Scenario", "Radius holds", "Radius / true quantile", "Intervals hold", "Width / HC3", "Predictions hold"]
    columns = [
        [value for value in column if value is not None] for column in zip(*(vars(each).values() for each in found))
    ]
    rows = [[name, *vars(each).values()] for name, each in zip(SCENARIOS, found)]
    print_table(header, [*rows, ["mean", *(float(np.mean(column)) for column in columns)]], ".3f")


if __name__ == "__main__":
    typer.run(main)
