"""A small seeded version of the coverage and planning studies."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import least_squares

import robustreg
from benchmarks.coverage import hc3_widths, study
from benchmarks.planning import NOISES, successes
from robustreg.scenarios import SCENARIOS, additive


@pytest.mark.parametrize("name", ["gaussian", "few-rows", "student", "lognormal", "uneven-skew", "curved", "claims"])
def test_coverage(name):
    found = study(name, 100, 0.05)
    assert found.radius >= 0.88
    assert found.radius_over_quantile <= 2
    assert found.intervals >= 0.9
    assert found.width_over_hc3 < (0.5 if name == "lognormal" else 1.15)
    assert found.predictions == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("name", ["bounded", "ridge", "sparse"])
def test_radius_covers_over_a_set(name):
    assert study(name, 40, 0.05).radius >= 0.85


@pytest.mark.parametrize("noise", NOISES)
def test_planned_rows_are_enough_and_not_wasteful(noise):
    _, reached, at_a_quarter = successes(replace(SCENARIOS["gaussian"], respond=additive(NOISES[noise])), 0.2, 100)
    assert reached >= 0.95
    assert noise != "Gaussian" or at_a_quarter < 0.5


def test_least_squares_gets_hc3_intervals():
    draw = SCENARIOS["uneven"].draw(0)
    result = robustreg.fit(draw.X, draw.y, method="erm")
    assert result.intervals.mean(1) == pytest.approx(least_squares(draw.X, draw.y)[1:])
    assert np.ptp(result.intervals, axis=1) == pytest.approx(hc3_widths(draw.X, draw.y, 0.05), rel=0.04)


def test_a_binding_set_gives_no_intervals_and_says_why():
    draw = SCENARIOS["gaussian"].draw(0)
    loose, tight = (robustreg.fit(draw.X, draw.y, constraint=robustreg.Box(radius=radius)) for radius in (10, 0.1))
    assert np.isfinite(loose.intervals).all()
    assert loose.intervals_reason is None
    assert np.isnan(tight.intervals).all()
    assert "binds" in tight.intervals_reason


def test_clustered_intervals_hold_where_plain_ones_do_not(rng):
    groups, held = np.repeat(np.arange(40), 25), []
    for _ in range(100):
        x = rng.standard_normal(40)[groups] + 0.3 * rng.standard_normal(1000)
        y = x + rng.standard_normal(40)[groups] + rng.standard_t(4, 1000) / 2
        ends = [robustreg.fit(x, y, cluster=cluster).intervals[0] for cluster in (groups, None)]
        held.append([low <= 1 <= high for low, high in ends])
    clustered, plain = np.mean(held, axis=0)
    assert clustered >= 0.9
    assert plain < 0.6


def test_prediction_intervals_follow_skew_and_spread():
    draw = SCENARIOS["uneven-skew"].draw(0, 20_000)
    result = robustreg.fit(draw.X[:10_000], draw.y[:10_000])
    X, y = draw.X[10_000:], draw.y[10_000:]
    (low, high), centre = result.predict_interval(X, 0.1).T, result.predict(X)
    assert (high - centre > 1.5 * (centre - low)).all()
    for side in (X[:, 0] < 0, X[:, 0] > 0):
        assert [np.mean((y < low)[side]), np.mean((y > high)[side])] == pytest.approx([0.05, 0.05], abs=0.02)


def test_assumptions_are_measured(rng):
    X = np.column_stack([rng.standard_normal(100_000), rng.laplace(size=100_000)]) @ [[1, 1], [1, -1]]
    y = X[:, 0] + rng.uniform(-1, 1, 100_000)
    checks = robustreg.fit(X, y).assumptions
    assert [checks.design_l4_l2, checks.noise_l4_l2] == pytest.approx([6**0.25, 1.8**0.25], rel=0.05)
    X[123], y[123] = 9, 5
    assert next(iter(robustreg.fit(X, y, contamination=0).assumptions.influential)) == 123
