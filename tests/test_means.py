import math

import numpy as np
import pytest
from conftest import gaussian_maximum
from scipy import optimize, stats

import robustreg
from robustreg.core.distributions import chi_square_quantile, student_quantile
from robustreg.core.means import clipping_level, winsorised
from robustreg.core.numerics import nonnegative_minimum
from robustreg.simulation.scenarios import student


def test_trimmed_mean_is_scipys_winsorised_mean(rng):
    values = rng.lognormal(size=200)
    assert robustreg.trimmed_mean(values) == pytest.approx(stats.mstats.winsorize(values, (4 / 200, 4 / 200)).mean())


@pytest.mark.parametrize("estimator", [robustreg.trimmed_mean, robustreg.median_of_means])
def test_error_is_gaussian_sized_where_the_plain_mean_fails(estimator, rng):
    n, delta = 200, 0.002
    values = rng.standard_normal((5000, n)) + np.where(rng.random((5000, n)) < 2e-5, 200.0, 0.0)
    bound = 2 * math.sqrt(1.8 * math.log(2 / delta) / n)
    assert np.quantile(np.abs(estimator(values, delta) - 0.004), 1 - delta) < bound
    assert np.quantile(np.abs(values.mean(1) - 0.004), 1 - delta) > bound


def test_counts_stand_for_repeated_values(rng):
    values, counts = rng.standard_normal(30), rng.integers(1, 5, 30)
    assert np.repeat(winsorised(values, 6, counts), counts) == pytest.approx(winsorised(np.repeat(values, counts), 6))


def test_clipping_level_solves_its_equation(rng):
    sizes, counts = rng.pareto(2, 500), rng.integers(1, 4, 500)
    level = clipping_level(sizes, counts, 12.0)
    assert counts @ np.minimum(sizes, level) ** 2 / level**2 == pytest.approx(12.0)


def test_nonnegative_minimum_agrees_with_scipy(rng):
    for _ in range(50):
        M, b = rng.standard_normal((12, 7)), rng.standard_normal(12)
        assert nonnegative_minimum(M.T @ M, M.T @ b) == pytest.approx(optimize.nnls(M, b)[0], abs=1e-9)


@pytest.mark.parametrize("freedom", [1, 1.9, 2, 2.5, 5, 30])
def test_quantiles_agree_with_scipy(freedom):
    assert student_quantile(0.975, freedom) == pytest.approx(stats.t.ppf(0.975, freedom))
    assert chi_square_quantile(0.95, freedom) == pytest.approx(stats.chi2.ppf(0.95, freedom) / freedom)


def test_admissible_sequence_meets_its_definition(rng):
    points = rng.standard_normal((300, 3))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    sequence = robustreg.admissible_sequence(distances)
    assert [len(level) for level in sequence.levels] == [1, 4, 16, 256, 300]
    for level, nearest in zip(sequence.levels, sequence.nearest):
        assert distances[np.arange(300), nearest] == pytest.approx(distances[:, level].min(1))
    links = [2 ** (s / 2) * distances[sequence.nearest[s], sequence.nearest[s + 1]] for s in range(4)]
    assert sequence.gamma2 == pytest.approx(np.sum(links, axis=0).max())
    width = (rng.standard_normal((2000, 3)) @ points.T).max(1).mean()
    assert width < sequence.gamma2 < 5 * width


def test_chained_estimators_are_uniformly_within_the_gaussian_width(rng):
    n, directions = 2000, rng.standard_normal((300, 6))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    sequence = robustreg.admissible_sequence(np.linalg.norm(directions[:, None] - directions, axis=2))
    width = (rng.standard_normal((2000, 6)) @ directions.T).max(1).mean()
    pairs = rng.integers(300, size=(200, 2))
    for _ in range(5):
        X = student(5, rng, (n, 6))
        values, xi = directions @ X.T, X[:, 0] + student(5, rng, (n,))
        multiplier = robustreg.chained_multiplier(values, xi, sequence)
        product = robustreg.chained_product(values, sequence, pairs)
        assert np.abs(multiplier - directions[:, 0]).max() < 4 * width / math.sqrt(n)
        assert np.abs(
            product - (directions[pairs[:, 0]] * directions[pairs[:, 1]]).sum(1)
        ).max() < 4 * width / math.sqrt(n)


def test_chaining_follows_the_width_where_the_empirical_mean_does_not():
    d, n, rng, worst = 1024, 100, np.random.default_rng(1024), []
    sequence = robustreg.admissible_sequence(math.sqrt(2) * (1 - np.eye(d)))
    for _ in range(150):
        values, xi = student(4.5, rng, (d * n,)).reshape(d, n), student(4.5, rng, (n,))
        worst.append(np.abs([values @ xi / n, robustreg.chained_multiplier(values, xi, sequence)]).max(1))
    plain, chained = math.sqrt(n) * np.quantile(worst, 0.99, axis=0) / gaussian_maximum(d)
    assert chained < 1.6 < plain
