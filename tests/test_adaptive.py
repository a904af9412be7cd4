"""The parts of the adaptive estimator, each against its formula."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from conftest import dense_covariance
from scipy import integrate, optimize, special, stats

import robustreg
from robustreg.core.huber import HUBER, huber_loss, huber_weights, robust_scale
from robustreg.design.oracle import Comparison
from robustreg.design.whitened import Whitened
from robustreg.estimators.adaptive.blend import blend_variance, clipped_level, least_risk, relative_sd
from robustreg.estimators.adaptive.newton import solve
from robustreg.estimators.adaptive.pruning import eliminations
from robustreg.estimators.adaptive.scale import ScaleModel
from robustreg.estimators.adaptive.scores import Clip, Learned
from robustreg.estimators.adaptive.shrinkage import FLOOR, floor_factors, ridge, steadied
from robustreg.simulation.scenarios import SCENARIOS


def whitened(rng, noise, d=3):
    """Rows with a level and d slopes, whose target is `noise` of the slopes' columns."""
    X = rng.standard_normal((20_000, d))
    y, n = noise(X), len(X)
    Z = np.linalg.qr(np.column_stack([np.ones(n), X]))[0] * np.sqrt(n)
    Z *= np.sign(np.diag(Z.T @ np.column_stack([np.ones(n), X])))
    return Whitened(Z, y, np.ones(n), np.ones(n), n)


def test_huber_is_scipys(rng):
    residuals = 3 * rng.standard_normal(100_000)
    assert huber_loss(residuals, 2.0) == pytest.approx(2 * special.huber(2 * HUBER, residuals))
    assert huber_weights(residuals, 2.0) * residuals == pytest.approx(np.clip(residuals, -2 * HUBER, 2 * HUBER))
    assert robust_scale(residuals) == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("by_weight", [False, True])
def test_a_clip_spends_its_budget(by_weight, rng):
    rows = whitened(rng, lambda X: rng.standard_t(3, len(X)))
    lengths = rng.uniform(0.2, 1.8, len(rows.y)) if by_weight else rows.w
    rows = replace(rows, w=lengths)
    score = Clip.tuned(rows, rows.y, 25.0, by_weight)
    values, slopes = score.with_slopes(rows.y, rows.w)
    assert np.sum((values * lengths / score.level) ** 2) == pytest.approx(25)
    assert slopes.tolist() == (np.abs(rows.y) * lengths <= score.level).tolist()


@pytest.mark.parametrize(
    ("law", "information"),
    [(stats.norm(), 1.0), (stats.t(3), 2 / 3), (stats.logistic(), 1 / 3), (stats.gumbel_r(), 1.0)],
    ids=["normal", "t", "logistic", "gumbel"],
)
def test_the_learned_score_nears_fishers_information(law, information, rng):
    rows = whitened(rng, lambda X: law.rvs(len(X), random_state=rng))
    score = Learned.tuned(rows, rows.y, intercept=True)
    values, slopes = score.with_slopes(rows.y, rows.w)
    assert slopes == pytest.approx((score.values(rows.y + 1e-6) - score.values(rows.y - 1e-6)) / 2e-6, abs=1e-6)
    assert slopes.mean() == pytest.approx(1, abs=1e-3)
    assert 0.88 < 1 / values.var() / information < 1.04
    assert score.finds_centre == (law.stats("s") == 0 or law.dist.name == "t")


def test_newton_finds_hubers_minimum(rng):
    rows = whitened(rng, lambda X: np.exp(X[:, 0] / 4) * (rng.lognormal(-0.5, size=len(X)) - 1))
    root = solve(rows, Clip(1.0), np.zeros(4), rows.y, 0.0, True)
    coef, variance = root.coef, root.variance
    exact = optimize.least_squares(rows.residuals, np.zeros(4), loss="huber", f_scale=1.0, xtol=1e-12, ftol=1e-14).x
    residuals = rows.residuals(exact)
    assert np.sum((coef - exact) ** 2) < 0.02 * variance
    sandwich = 4 * np.mean(residuals.clip(-1, 1) ** 2) / np.mean(np.abs(residuals) < 1) ** 2 / rows.n
    assert 0.8 * sandwich < variance <= sandwich  # Newton's curvature is a little above psi'


def test_the_scale_model_follows_the_noise(rng):
    rows = whitened(rng, lambda X: np.exp(0.5 * X[:, 1]) * rng.standard_normal(len(X)))
    model = ScaleModel.fitted(rows, rows.y, np.array([0, 1.0, 0, 0]), slice(1, None))
    logs, weighted = model.log_scales(rows), model.reweighted(rows)
    assert np.corrcoef(logs, rows.Z[:, 2])[0, 1] > 0.98
    assert np.polyfit(rows.Z[:, 2], logs, 1)[0] == pytest.approx(0.5, rel=0.25)
    assert weighted.Z.T @ weighted.Z / rows.n == pytest.approx(np.eye(4), abs=1e-9)
    fit = np.linalg.lstsq(rows.Z * np.exp(-logs)[:, None], rows.y * np.exp(-logs))[0]
    assert weighted.to_axes(weighted.Z.T @ weighted.y / rows.n) == pytest.approx(fit)


def test_even_noise_has_no_scale_model(rng):
    rows = whitened(rng, lambda X: rng.standard_t(3, len(X)))
    assert ScaleModel.fitted(rows, rows.y, np.array([0, 1.0, 0, 0]), slice(1, None)) is None


def test_least_risk_agrees_with_cvxpy(rng):
    for _ in range(10):
        gaps, gains = np.vstack([np.zeros(6), rng.standard_normal((4, 6))]), np.append(0, rng.uniform(-1, 3, 4))
        weights = cp.Variable(5, nonneg=True)
        cp.Problem(cp.Minimize(cp.sum_squares(weights @ gaps) - 2 * gains @ weights), [cp.sum(weights) == 1]).solve()
        assert least_risk(gaps, gains) == pytest.approx(weights.value, abs=1e-3)


def test_relative_sd_is_a_chi_squares_until_one_term_carries_the_sum():
    assert relative_sd(np.ones(10**6), 8) == pytest.approx(stats.chi2(8).std() / 8, rel=1e-4)
    assert relative_sd(np.array([1e9, 1, 1]), 8) == pytest.approx(np.sqrt(2))


def test_the_clipped_level_zeroes_the_clipped_residuals(rng):
    rows = whitened(rng, lambda X: (noise := np.append(rng.pareto(1.5, len(X) - 1), 1e4)) - noise.mean())
    level, clipped = clipped_level(rows, rows.y, 3.0)
    limit = clipped.max()
    assert clipped == pytest.approx(np.minimum(rows.y - level, limit), abs=0.2 * limit / rows.n)
    assert np.sum((clipped / limit) ** 2) == pytest.approx(3)
    assert abs(clipped.mean()) < 0.1 * limit / rows.n < -level


def test_the_blend_mixes_its_pilots_and_knows_their_covariance():
    draws = [SCENARIOS["student"].draw(seed, 1500) for seed in range(150)]
    found = [robustreg.fit(draw.X, draw.y)._fit for draw in draws]
    errors = {"anchor": [], "coef": []}
    for draw, fit in zip(draws, found):
        blend, offsets = fit.estimate.blend, fit.estimate.fits.offsets
        assert sum(blend.shares.values()) == pytest.approx(1)
        assert blend.coef[1:] == pytest.approx(sum(share * offsets[name][1:] for name, share in blend.shares.items()))
        truth = np.linalg.solve(fit.axes.basis[1:, 1:], draw.coef) - fit.axes.least_squares[1:]
        for name, own in errors.items():
            own.append(getattr(blend, name)[1:] - truth)
    variances = [blend_variance(fit.estimate.fits, fit.estimate.blend) for fit in found]
    blends, anchor, mixed = [fit.estimate.blend for fit in found], *map(np.array, errors.values())
    assert np.mean([each.anchor_variance for each in blends]) == pytest.approx(np.mean(anchor**2) * 8, rel=0.15)
    assert np.mean([each.anchor_covariance for each in blends]) == pytest.approx(np.mean(anchor * mixed) * 8, rel=0.2)
    assert np.mean(variances) == pytest.approx(np.mean(mixed**2) * 8, rel=0.2)


def test_ridge_is_the_posterior_mean(rng):
    vcov, eigenvalues = dense_covariance(rng, 6) / 5, rng.uniform(0.2, 3, 6)
    slopes, noise = 1.5 * np.sqrt(eigenvalues) * rng.standard_normal(6), steadied(vcov)

    def weighted_mean(log_tau):
        """The prior on tau has density tau^(1/2) in its logarithm."""
        prior = np.exp(log_tau) * np.diag(eigenvalues)
        belief = np.exp(log_tau / 2) * stats.multivariate_normal.pdf(slopes, cov=prior + noise)
        return belief * np.append(1, prior @ np.linalg.solve(prior + noise, slopes))

    total, *mean = integrate.quad_vec(weighted_mean, -15, 15, epsabs=0)[0]
    assert slopes - ridge(slopes, vcov, eigenvalues, np.eye(6)) == pytest.approx(
        slopes - np.array(mean) / total, rel=0.02
    )
    assert np.trace(noise) == pytest.approx(np.trace(vcov))


def test_the_floor_raises_a_starved_variance_unless_the_slope_is_sure():
    comparison = Comparison(np.eye(4), np.array([0.02, 0.1, 1, 1.2]), 0.0)
    floor = FLOOR * np.median(comparison.ratios)
    weak, strong = (floor_factors(np.full(4, slope), comparison, 1.0, 1.0, 10_000) for slope in (1e-3, 100))
    assert weak == pytest.approx([0.02 / floor, 0.1 / floor, 1, 1])
    assert strong == pytest.approx(np.ones(4))


def test_eliminations_are_refits(rng):
    X = rng.standard_normal((50, 5)) @ dense_covariance(rng, 5)
    y, left = X @ [3, 0, 1, 0, 0.2] + rng.standard_normal(50), list(range(5))
    (coef, (before,)), vcov = np.linalg.lstsq(X, y)[:2], np.linalg.inv(X.T @ X)
    for evidence, column, refit in list(eliminations(coef, vcov, np.ones(5, bool)))[:-1]:
        left.remove(column)
        wanted, (after,) = np.linalg.lstsq(X[:, left], y)[:2]
        assert [*refit[left], evidence] == pytest.approx([*wanted, after - before])
        before = after
