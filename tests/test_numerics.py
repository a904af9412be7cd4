"""Tables that break naive arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from conftest import least_squares

import robustreg
from robustreg.report.records import fit_record, to_json

CONSTRAINTS = [None, robustreg.L1Ball(), robustreg.Ellipsoid(), robustreg.Box(), robustreg.Box(-100, 100)]


def whole_fit(X, y, **options):
    """A fit with every diagnostic computed."""
    result = robustreg.fit(X, y, **options)
    assert to_json(fit_record(result))
    assert np.isfinite([result.error_radius, result.fixed_points.lambda_star]).all()
    assert np.isfinite(result.predict_interval(X)).all()
    return result


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.mark.parametrize("constraint", CONSTRAINTS, ids=repr)
@pytest.mark.parametrize("rows", [30, 8000])
def test_exact_fit(constraint, rows, rng):
    X = rng.integers(-9, 9, (rows, 3))
    result = whole_fit(X, X @ [1.5, -2, 0.25] + 3, constraint=constraint, cov=27 * np.eye(3))
    assert [result.intercept, *result.coef] == pytest.approx([3, 1.5, -2, 0.25], abs=1e-9)
    assert codes(result) == {"near-perfect-fit"}


@pytest.mark.parametrize("contamination", ["auto", 0])
def test_exact_fit_but_for_one_row(contamination, rng):
    X = rng.standard_normal((150, 3))
    result = whole_fit(X, X @ [1, 2, 3] + 1e4 * (np.arange(150) == 9), contamination=contamination)
    assert result.coef == pytest.approx([1, 2, 3], abs=0.01)


@pytest.mark.parametrize("constraint", CONSTRAINTS, ids=repr)
@pytest.mark.parametrize("value", [0.0, 0.1, 1e15])
@pytest.mark.parametrize("features", [2, 60])
def test_constant_target(constraint, value, features, rng):
    X = rng.standard_normal((70, features))
    result = whole_fit(X, np.full(70, value), constraint=constraint)
    assert result.predict(X) == pytest.approx(value, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("events", [1, 2, 10, 150])
def test_rare_events_keep_their_mean(events, rng):
    X, y = rng.standard_normal((500, 3)), np.arange(500) < events
    assert whole_fit(X, y).predict(X).mean() == pytest.approx(events / 500, rel=0.1)


@pytest.mark.parametrize("intercept", [True, False])
def test_no_column_varies(intercept, rng):
    y = 5 + rng.standard_normal(100)
    result = whole_fit(np.zeros((100, 2)), y, intercept=intercept, cov=np.eye(2))
    assert [result.intercept, *result.coef] == pytest.approx([5 * intercept, 0, 0], abs=0.3)


@pytest.mark.parametrize("rows", [300, 20_000])
def test_huge_offsets_and_mixed_scales(rows, rng):
    Z = rng.standard_normal((rows, 3))
    X, y = Z * [1e4, 1e-9, 1e9] + [1.7e12, 0, 0], Z.sum(1) + rng.standard_t(4, rows)
    assert whole_fit(X, y + 1e9).predict(X) - 1e9 == pytest.approx(robustreg.fit(Z, y).predict(Z), abs=1e-3)


@pytest.mark.parametrize("scale", [1e-40, 1e40])
def test_extreme_units_of_the_target(scale, rng):
    X = rng.standard_normal((300, 4))
    y = X.sum(1) + np.exp(X[:, 0]) * rng.lognormal(size=300)
    assert whole_fit(X, y * scale).coef / scale == pytest.approx(robustreg.fit(X, y).coef)


@pytest.mark.parametrize("kind", [np.int8, np.int32, np.uint64, np.float32])
def test_integers_do_not_overflow(kind, rng):
    top = 2.0**24 if kind is np.float32 else np.iinfo(kind).max
    X = rng.uniform(0, 0.99 * top, (200, 2)).astype(kind)
    y = (X[:, 0] / 2 + rng.uniform(0, top / 4, 200)).astype(kind)
    assert whole_fit(X, y).coef == pytest.approx(robustreg.fit(X.astype(float), y.astype(float)).coef)


def test_ill_conditioned_polynomial_to_many_digits():
    x, truth = np.arange(30), [Fraction(k + 1, 8) for k in range(6)]
    y = np.array([float(sum(c * int(v) ** k for k, c in enumerate(truth))) for v in x])
    result = robustreg.fit(np.vander(x, 6, increasing=True)[:, 1:], y, method="erm")
    assert [result.intercept, *result.coef] == pytest.approx([float(c) for c in truth], rel=1e-6)


def test_redundant_columns_are_named_and_leave_predictions_alone(rng):
    a, b, group = rng.standard_normal(300), rng.standard_normal(300), rng.integers(3, size=300)
    X, y = (
        np.column_stack([a, 2 * a, b, np.eye(3)[group], np.ones(300)]),
        3 * a + b + group + 0.1 * rng.standard_normal(300),
    )
    result = whole_fit(X, y)
    assert result.predict(X) == pytest.approx(np.column_stack([np.ones(300), X]) @ least_squares(X, y), abs=0.03)
    assert "x1, x2, x4, x5, x6, x7" in result.warnings[0].message
    assert np.isnan(result.intervals[:, 0]).tolist() == [True, True, False, True, True, True, True]


def test_a_singular_covariance_stored_with_few_digits(rng):
    mix = np.array([[1, 0, 1], [1 / 3, 2 / 3, 1]])
    X = rng.standard_normal((400, 2)) @ mix
    result = whole_fit(
        X, X[:, 2] + 0.1 * rng.standard_normal(400), cov=np.round(mix.T @ mix, 4), constraint=robustreg.L1Ball(5)
    )
    assert result.predict(X) == pytest.approx(X[:, 2], abs=0.06)
    assert result.eta < 1.1


@pytest.mark.parametrize("rows", [3, 4, 6, 13, 25])
@pytest.mark.parametrize("method", ["adaptive", "mom"])
def test_very_few_rows(rows, method, rng):
    x = np.arange(rows)
    assert whole_fit(x, 2 * x + 0.05 * rng.standard_normal(rows), method=method).coef == pytest.approx([2], abs=0.1)


@pytest.mark.parametrize("shape", [(0, 2), (1, 1), (3, 2), (20, 50)])
def test_too_few_rows_are_refused(shape, rng):
    with pytest.raises(robustreg.InputError, match="Too few rows"):
        robustreg.fit(rng.standard_normal(shape), rng.standard_normal(shape[0]))


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"y": [np.inf] + [1] * 19}, "Row 1, column y"),
        ({"y": np.ones(19)}, "one value for each row"),
        ({"X": np.full((20, 2), 1e200)}, "column x1"),
        ({"X": np.ones((20, 2), complex)}, "real numbers"),
        ({"X": [["a", "b"]] * 20}, "must hold numbers"),
        ({"X": np.ones((20, 5001))}, "limit is 5,000"),
        ({"sample_weight": -np.ones(20)}, "negative"),
        ({"delta": 1.5}, "delta"),
        ({"eta": 0.5}, "eta"),
        ({"method": "best"}, "Choose from"),
    ],
)
def test_bad_arrays_and_options_are_refused(change, word, rng):
    with pytest.raises(robustreg.InputError, match=word):
        robustreg.fit(**{"X": rng.standard_normal((20, 2)), "y": rng.standard_normal(20), **change})


def test_a_sampled_pilot_with_no_solution_does_not_run_away(rng):
    for _ in range(12):
        X = np.column_stack([rng.lognormal(0, 3, 6000), rng.random(6000) < 0.01, rng.standard_cauchy(6000)])
        y = np.maximum((X - X.mean(0)) / X.std(0) @ rng.standard_normal(3), 0)
        result, plain = whole_fit(X, y, contamination=0), robustreg.fit(X, y, method="erm")
        assert np.median(np.abs(result.predict(X) - plain.predict(X))) < y.std() / 4


@pytest.mark.parametrize("noise", [1e-4, 1.0])
def test_a_near_perfect_wide_fit_is_judged_whatever_the_last_row(noise, rng):
    X = rng.standard_normal((90, 30))
    y = 5 * X[:, 0] + noise * rng.standard_normal(90)
    for order in (np.argsort(np.abs(y - y.mean())), np.argsort(-np.abs(y - y.mean()))):
        result = robustreg.fit(X[order], y[order], constraint=robustreg.L1Ball())
        assert ("near-perfect-fit" in codes(result)) == (noise < 1)


def test_an_exact_fit_by_medians_has_finite_intervals(rng):
    X = rng.integers(9, size=(200, 3)).astype(float)
    assert robustreg.fit(X, X @ [0.1, 0.2, 0.3], method="mom").intervals[:, 0] == pytest.approx([0.1, 0.2, 0.3])
