import itertools
import math

import numpy as np
import pytest
from conftest import dense_covariance, gaussian_maximum

import robustreg
from robustreg.complexity.fixed_points import Geometry
from robustreg.complexity.planning import corollary_rows
from robustreg.complexity.rademacher import rademacher_average
from robustreg.core.operators import LowRank
from robustreg.sets import Unconstrained
from robustreg.simulation.scenarios import SCENARIOS


@pytest.mark.parametrize("kappa", [1.0, 0.4])
def test_with_no_constraint_r_m_is_sigma_root_d_over_n(kappa):
    draw = SCENARIOS["student"].draw(0, 2000, 30)
    result = robustreg.fit(draw.X, draw.y, cov=draw.cov, kappa=kappa)
    points = result.fixed_points
    assert points.r_m == points.r_star == pytest.approx(result.sigma * math.sqrt(30 / 2000) / kappa, rel=0.02)
    assert (points.r_q, points.limited_by, points.lambda_source) == (0, "noise", "volume bound")


def test_fixed_points_solve_their_equations_when_columns_outnumber_rows(rng):
    geometry = Geometry(robustreg.L1Ball(1.0).over([""] * 200), dense_covariance(rng, 200), sigma=0.05, n=30)
    points = geometry.fixed_points(1.0)
    assert geometry.width(points.r_q) == pytest.approx(math.sqrt(30) * points.r_q, rel=1e-3)
    assert geometry.width(points.r_m) == pytest.approx(math.sqrt(30) * points.r_m**2 / 0.05, rel=1e-3)
    assert points.limited_by == "rows"


def test_whole_width_of_the_l1_ball_is_the_gaussian_maximum():
    curve = Geometry(robustreg.L1Ball(1.0).over([""] * 50), np.eye(50), 1.0, 100, draws=400).width
    assert curve(10.0) == pytest.approx(2 * gaussian_maximum(50), abs=3 * curve.error(10.0))


def test_lambda_star_of_an_interval_comes_from_its_packing():
    found, source = Geometry(Unconstrained(), np.eye(1), 1.0, 400).lambda_star(1.0)
    exact = next(r for r in np.linspace(0.01, 1, 2000) if math.log(2 // r + 1) <= 400 * r * r)
    assert source == "packing"
    assert found == pytest.approx(exact, rel=0.15)


def test_appendix_bounds_lie_above_r_star():
    geometry = Geometry(robustreg.L1Ball(2.0).over([""] * 30), np.eye(30), 1.0, 2000)
    assert all(bound >= geometry.fixed_points(1.0).r_star for bound in geometry.appendix_bounds(1.0).values())


def test_rademacher_fixed_points_are_the_gaussian_ones_on_gaussian_rows():
    draw = SCENARIOS["gaussian"].draw(0, 3000, 20)
    result = robustreg.fit(draw.X, 2 * draw.y, cov=draw.cov, constraint=robustreg.Box(-3, 3))
    signs = result.study().oscillations()
    assert signs.quadratic(1.0) == pytest.approx(result.geometry.width(1.0), rel=0.05)
    found = signs.fixed_points(1.0)
    assert found["r_m"] == pytest.approx(result.fixed_points.r_m, rel=0.06)
    assert found["lambda_m"] == pytest.approx(result.sigma * math.sqrt(20 * math.log(5) / 3000), rel=0.01)
    assert found["r_q"] == found["lambda_q"] == 0


def test_spiked_rows_pull_the_rademacher_average_away(rng):
    n, d = 3, 200_000
    averages = {}
    for spike in (1, (n * d) ** 0.25):
        tables = (rng.choice([-1, 1], (d, n)) * np.where(rng.random((d, n)) < 1 / (n * d), spike, 1) for _ in range(25))
        averages[spike > 1] = np.mean([robustreg.rademacher_complexity(np.vstack([each, -each])) for each in tables])
    assert averages[False] == pytest.approx(n)
    assert averages[True] / math.sqrt(n) > 1.8 * gaussian_maximum(d)


@pytest.mark.parametrize("length", [1, 2, 7, 11])
def test_rademacher_complexity_is_the_enumerated_mean(length, rng):
    vectors = rng.standard_normal((9, length))
    exact = np.mean([(vectors @ signs).max() for signs in itertools.product([-1, 1], repeat=length)])
    assert robustreg.rademacher_complexity(vectors) == pytest.approx(exact)
    assert exact <= robustreg.massart_bound(vectors)
    low, high = robustreg.khinchin_bounds(vectors[0])
    assert low - 1e-12 <= robustreg.rademacher_complexity([vectors[0], -vectors[0]]) <= high + 1e-12


def test_long_vectors_use_monte_carlo_and_approach_root_two_over_pi():
    found = rademacher_average([np.ones(400), -np.ones(400)])
    exact = 400 * math.comb(400, 200) / 2**400
    assert not found.exact
    assert abs(found.value - exact) < 3 * found.error
    assert exact / 20 == pytest.approx(math.sqrt(2 / math.pi), rel=0.001)


def test_khinchins_lower_bound_is_attained():
    assert robustreg.rademacher_complexity([[1, 1], [-1, -1]]) == pytest.approx(robustreg.khinchin_bounds([1, 1])[0])


def test_symmetrisation_bounds_the_generalisation_gap(rng):
    tables = rng.exponential(size=(100, 20, 12))
    gap, bound = (
        np.mean((tables.mean(2) - 1).max(1)),
        np.mean([robustreg.generalisation_bound(each) for each in tables]),
    )
    assert gap < bound < 4 * gap


@pytest.mark.parametrize("vectors", [[], [[1, 2], [3]], [[np.nan]]])
def test_bad_vectors_are_refused(vectors):
    with pytest.raises(robustreg.InputError):
        robustreg.rademacher_complexity(vectors)


def test_sample_sizes_of_the_two_corollaries():
    draw = SCENARIOS["gaussian"].draw(0, 3000, 20)
    result = robustreg.fit(draw.X, draw.y, cov=draw.cov)
    signs = result.study().oscillations()
    error, for_confidence = result.sigma / 10, 101 * math.log(40)  # with no constraint, both are set by volume bounds
    assert corollary_rows(result.geometry, error, 1.0, 0.05) == pytest.approx(
        2000 * math.log(21) + for_confidence, abs=1
    )
    assert signs.rows_needed(error, 1.0, 0.05) == pytest.approx(2000 * math.log(5) + for_confidence, abs=1)


@pytest.mark.parametrize("region", [robustreg.L1Ball(4.0), robustreg.Simplex(), robustreg.Box(-0.5, 0.5)])
def test_a_wide_table_has_the_widths_that_a_factorisation_gives(region, rng):
    lags = np.abs(np.arange(520) - np.arange(520)[:, None])
    shapes = region.over([""] * 520), 0.1 + 0.9 * 0.8**lags, 1.0, 100
    exact, descended = (Geometry(*shapes, draws=3, wide=wide).width for wide in (False, True))
    assert [descended(r) for r in (0.5, 2, 8)] == pytest.approx([exact(r) for r in (0.5, 2, 8)], rel=0.015)


def test_a_wide_tables_own_covariance_is_drawn_from_without_being_formed(rng):
    matrix = LowRank(rng.standard_normal((40, 600)) / 9, np.full(600, 0.5))
    region = robustreg.L1Ball(2.0).over([""] * 600)
    own, formed = (Geometry(region, each, 1.0, 40, draws=40, wide=True).width for each in (matrix, np.asarray(matrix)))
    assert own.rank == formed.rank and own(1.0) == pytest.approx(formed(1.0), abs=4 * own.error(1.0))
