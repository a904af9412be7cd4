"""How often the error radius, the intervals and the prediction intervals hold."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl
import typer

import robustreg
from benchmarks.common import geomean, in_parallel, print_table
from robustreg.core.numerics import Array
from robustreg.simulation.scenarios import SCENARIOS, Draw, Scenario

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


@dataclass(frozen=True)
class Population:
    """A numeric table whose last column is the target. Rows drawn from it have its least squares as their truth."""

    table: Array
    rows: int
    corrupt: None = None

    def draw(self, seed: int, rows: int) -> Draw:
        X, cov, coef, intercept = self._truth
        chosen = np.random.default_rng(seed).integers(len(X), size=rows)
        return Draw(X[chosen], self.table[chosen, -1], cov, coef, intercept, None)

    @cached_property
    def _truth(self) -> tuple[Array, Array, Array, float]:
        X, y = self.table[:, :-1] - self.table[:, :-1].mean(0), self.table[:, -1]
        coef = np.linalg.lstsq(X / X.std(0), y - y.mean())[0] / X.std(0)
        return X, X.T @ X / len(X), coef, float(y.mean())


def study(scenario: Scenario | Population | str, draws: int, delta: float) -> Coverage:
    scenario = SCENARIOS[scenario] if isinstance(scenario, str) else scenario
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
            widths.append(geomean(((high - low) / (hc3_widths(X, y, delta) + 1e-300))[high > low]))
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


def main(draws: int = 300, delta: float = 0.05, table: list[Path] | None = None) -> None:
    """With --table, repeatable, samples of 500 and 2,500 rows from each CSV take the place of the scenarios."""
    cases: dict[str, Population | str] = {
        f"{path.name.split('.')[0]}, {rows:,}": Population(
            pl.read_csv(path, infer_schema_length=None).to_numpy() * 1.0, rows
        )
        for path in table or ()
        for rows in (500, 2_500)
    } or {name: name for name in SCENARIOS}
    found = in_parallel(study, [(case, draws, delta) for case in cases.values()])
    header = ["Scenario", "Radius holds", "Radius / true quantile", "Intervals hold", "Width / HC3", "Predictions hold"]
    columns = [
        [value for value in column if value is not None] for column in zip(*(vars(each).values() for each in found))
    ]
    rows = [[name, *vars(each).values()] for name, each in zip(cases, found)]
    print_table(header, [*rows, ["mean", *(float(np.mean(column)) for column in columns)]], ".3f")


if __name__ == "__main__":
    typer.run(main)
