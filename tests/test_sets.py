from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from conftest import dense_covariance

import robustreg
from robustreg import Box, CvxpySet, Ellipsoid, InputError, L1Ball, Simplex
from robustreg.complexity.widths import gaussian_width
from robustreg.sets import nearest
from robustreg.sets.simplex import shift_to_sum

D = 6
NAMES = [f"x{j + 1}" for j in range(D)]
SHAPE = dense_covariance(np.random.default_rng(1), D)
SETS = {
    "l1": (L1Ball(1.5), lambda t: [cp.norm1(t) <= 1.5]),
    "ball": (Ellipsoid(0.8), lambda t: [cp.norm(t) <= 0.8]),
    "ellipsoid": (Ellipsoid(1.2, SHAPE), lambda t: [cp.norm(np.linalg.cholesky(SHAPE).T @ t) <= 1.2]),
    "box": (Box(-0.2, np.arange(D) / 5), lambda t: [t >= -0.2, t <= np.arange(D) / 5]),
    "one side": (Box({"x2": 0.5, None: 0.0}), lambda t: [t >= 0, t[1] >= 0.5]),
    "simplex": (Simplex(), lambda t: [t >= 0, cp.sum(t) == 1]),
    "capped simplex": (Simplex(2.0, -0.1, 0.6), lambda t: [t >= -0.1, t <= 0.6, cp.sum(t) == 2]),
    "plane": (Simplex(1.0, -np.inf), lambda t: [cp.sum(t) == 1]),
    "no constraints": (CvxpySet(lambda t: []), lambda t: [t[0] == t[0]]),
    "monotone": (CvxpySet(lambda t: [cp.diff(t) >= 0, cp.norm(t) <= 1]), lambda t: [cp.diff(t) >= 0, cp.norm(t) <= 1]),
}
each_set = pytest.mark.parametrize(("region", "rules"), SETS.values(), ids=SETS)


def violation(rules, coef):
    return max(np.max(rule.violation()) for rule in rules(cp.Constant(coef)))


@each_set
def test_projection_agrees_with_cvxpy(region, rules, rng):
    A, points, scales = (
        dense_covariance(rng, D),
        rng.standard_normal((6, D)) * [[0.1], [1], [1], [1], [3], [30]],
        rng.uniform(0.2, 5, D),
    )
    for point, found in zip(points, nearest(region.over(NAMES).rescaled(scales), A)(points)):
        t = cp.Variable(D)
        cp.Problem(cp.Minimize(cp.norm(np.linalg.cholesky(A).T @ (t - point))), rules(t / scales)).solve(
            solver="CLARABEL"
        )
        assert found == pytest.approx(t.value, abs=2e-3)


@each_set
def test_localised_width_agrees_with_cvxpy(region, rules, rng):
    A = dense_covariance(rng, D)
    curve = gaussian_width(region.over(NAMES), A, 0.5, seed=0, draws=4)
    u, v, g, r = cp.Variable(D), cp.Variable(D), cp.Parameter(D), cp.Parameter()
    problem = cp.Problem(
        cp.Maximize(g @ (u - v)), [*rules(u), *rules(v), cp.norm(np.linalg.cholesky(A).T @ (u - v)) <= r]
    )
    for r.value in (0.05, 0.7, 1.9, 20.0):
        theirs = [problem.solve(solver="CLARABEL") for g.value in curve.pulls]
        assert curve.draws(r.value) == pytest.approx(theirs, rel=0.01)


@each_set
@pytest.mark.parametrize("rows", [7, 200])
def test_fit_is_in_the_set_and_erm_is_cvxpys(region, rules, rows, rng):
    X = rng.standard_normal((rows, D)) @ dense_covariance(rng, D)
    y = X @ rng.standard_normal(D) + rng.standard_t(3, rows) + 3
    slack = 1e-6 if isinstance(region, CvxpySet) else 1e-11
    assert violation(rules, robustreg.fit(X, y, constraint=region).coef) < slack
    t, b, plain = cp.Variable(D), cp.Variable(), robustreg.fit(X, y, constraint=region, method="erm")
    least = cp.Problem(cp.Minimize(cp.sum_squares(X @ t + b - y)), rules(t)).solve(solver="CLARABEL")
    assert violation(rules, plain.coef) < slack
    assert np.sum((plain.predict(X) - y) ** 2) == pytest.approx(least, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("region", [L1Ball(1e-4), Ellipsoid(1e-4), Box(0, 1e-4)], ids=["l1", "ellipsoid", "box"])
def test_projection_survives_columns_in_very_different_units(region, rng):
    X = rng.standard_normal((300, D)) @ dense_covariance(rng, D) * np.geomspace(1e-3, 1e7, D)
    y = X[:, -1] * 2e-7 + X[:, -2] * 1e-5 + 0.1 * rng.standard_normal(300)
    assert robustreg.fit(X, y, constraint=region).coef[-2:] == pytest.approx([1e-5, 2e-7], rel=0.1)


def test_a_list_of_cvxpy_constraints_is_a_set(rng):
    X, t = rng.standard_normal((300, 3)), cp.Variable(3, nonneg=True)
    result = robustreg.fit(
        X, X @ [2, -1, 0.2] + 0.1 * rng.standard_normal(300), cov=np.eye(3), constraint=[t[0] <= 1, cp.norm(t) <= 5]
    )
    assert result.coef == pytest.approx([1, 0, 0.2], abs=0.1)
    assert result.binds
    assert 0 < result.fixed_points.r_m < 1


def test_l1_ball_finds_a_sparse_truth_with_more_columns_than_rows(rng):
    X, truth = rng.standard_normal((80, 300)), np.zeros(300)
    truth[[3, 50, 200]] = 2, -1.5, 1
    result = robustreg.fit(X, X @ truth + 0.3 * rng.standard_t(3, 80) + 4, constraint=L1Ball())
    assert np.abs(result.coef - truth).max() < 0.2
    assert result.intercept == pytest.approx(4, abs=0.25)
    assert np.abs(result.coef) @ X.std(0) == pytest.approx(result.set["radius"])
    assert np.isnan(result.intervals).all()
    assert "too few rows" in result.intervals_reason


@pytest.mark.parametrize("region", [Ellipsoid(), Box(), Box(0, None), Box(radius=0.3), Simplex()], ids=repr)
def test_every_set_fits_a_wide_table(region, rng):
    X = rng.standard_normal((60, 90)) + rng.standard_normal((60, 1))
    truth = rng.dirichlet(np.ones(90))
    result = robustreg.fit(X, X @ truth + 0.1 * rng.standard_normal(60), constraint=region)
    gap = result.coef - truth
    assert np.sqrt(gap @ gap + gap.sum() ** 2) < 0.3


@pytest.mark.parametrize(
    ("make", "word"),
    [
        (lambda: L1Ball(-1), "negative"),
        (lambda: Box(1, 0), "empty"),
        (lambda: Box([0, 0], 1), "2 values"),
        (lambda: Box({"z": 0}), "names z"),
        (lambda: Simplex(1, 0.5), "empty"),
        (lambda: Ellipsoid(1, np.zeros((D, D))), "singular"),
        (lambda: lambda t: [t >= 1, t <= 0], "infeasible"),
        (lambda: lambda t: [cp.norm(t) >= 1], "convex"),
        (lambda: "l1", "Give a set"),
    ],
)
def test_bad_sets_are_refused(make, word, rng):
    with pytest.raises(InputError, match=word):
        robustreg.fit(rng.standard_normal((50, D)), rng.standard_normal(50), constraint=make())


def test_a_set_of_ones_own(rng):
    class Level(robustreg.ConvexSet):
        """Every coefficient is the same multiple of its unit."""

        def __init__(self, units=None):
            self.units = units

        def over(self, names):
            return Level(np.ones(len(names)))

        def rescaled(self, factors):
            return Level(self.units * factors)

        def minimiser(self, curvature, rough=False):
            along = self.units @ (np.diag(curvature) if curvature.ndim == 1 else curvature) @ self.units
            return lambda pulls: np.outer(pulls @ self.units / along, self.units)

        def differences(self):
            return self

        def describe(self):
            return {"kind": "level"}

    X = rng.standard_normal((400, D))
    y = X @ np.arange(D) + rng.standard_normal(400)
    result = robustreg.fit(X, y, constraint=Level(), method="erm")
    assert result.coef == pytest.approx(np.full(D, np.polyfit(X.sum(1), y, 1)[0]))
    assert result.fixed_points.r_m < result.sigma * np.sqrt(2 / 400)


def test_a_shift_meets_its_sum_whatever_the_units(rng):
    """In exact arithmetic the shift is found by bisection on fractions."""
    normal, points = np.logspace(0, 16, 6), rng.standard_normal((5, 6))
    upper = 0.4 / normal
    for point, found in zip(points, shift_to_sum(points, normal, 0.0, upper, 1.0)):
        columns = [[Fraction(each) for each in column] for column in zip(point, normal, upper)]
        low, high = Fraction(-10), Fraction(10)
        for _ in range(200):
            shift = (low + high) / 2
            shares = [min(max(own - shift * unit, 0), most) * unit for own, unit, most in columns]
            low, high = (shift, high) if sum(shares) > 1 else (low, shift)
        assert found * normal == pytest.approx([float(each) for each in shares], abs=1e-9)
