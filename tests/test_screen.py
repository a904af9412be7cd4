import numpy as np
import pytest

import robustreg

TARGETS = {  # from a generator and a standard normal signal
    **{f"lognormal noise {s}": lambda g, m, s=s: m + g.lognormal(0, s, len(m)) for s in (1, 2)},
    **{f"Pareto noise {a}": lambda g, m, a=a: m + g.pareto(a, len(m)) for a in (2.5, 1.2)},
    "lognormal target": lambda g, m: g.lognormal(m / 2, 2),
    "mostly zero": lambda g, m: (g.random(len(m)) < 0.1) * g.lognormal(7, 2, len(m)),
    "counts": lambda g, m: g.poisson(np.exp(m / 2)),
    "events": lambda g, m: m + g.standard_normal(len(m)) > 1.5,
}


def linear(rng, rows):
    X = rng.standard_normal((rows, 4))
    return X, X.sum(1) + 10 + rng.standard_normal(rows)


@pytest.mark.parametrize("rows", [200, 30_000])
@pytest.mark.parametrize("share", [0.02, 0.25])
@pytest.mark.parametrize("fault", ["sentinel", "unit slip", "leverage", "sentinel in a feature"])
def test_corrupt_rows_are_set_aside(fault, share, rows, rng):
    X, y = linear(rng, rows)
    bad = np.sort(rng.choice(rows, int(share * rows), replace=False))
    if fault == "sentinel in a feature":
        X[bad, 0] = -999
    elif fault == "leverage":
        X[bad] += 15
    else:
        y[bad] = 9999 if fault == "sentinel" else 100 * y[bad]
    result = robustreg.fit(X, y, cov=np.eye(4))
    assert result.set_aside.tolist() == bad.tolist()
    assert result.rows == rows - len(bad)
    assert result.coef == pytest.approx(np.ones(4), abs=4 / np.sqrt(rows))
    kept = robustreg.fit(X, y, contamination=0)
    assert len(kept.set_aside) == 0
    moved = np.delete(kept.predict(X) - result.predict(X), bad)
    assert result.set_aside_shift == pytest.approx(np.sqrt(np.mean(moved**2)))


def test_a_few_sentinels_among_many_rows_are_found(rng):
    X, y = linear(rng, 200_000)
    y[[5, 77_777, 150_000]] = -9999
    assert robustreg.fit(X, y).set_aside.tolist() == [5, 77_777, 150_000]


def test_errors_of_every_size_leave_no_gap_but_are_caught(rng):
    X, y = linear(rng, 600)
    y[:60] += 200 * rng.standard_normal(60)
    aside = robustreg.fit(X, y).set_aside
    assert len(aside) > 50
    assert np.mean(aside < 60) > 0.95


def test_sentinels_among_mostly_zero_claims(rng):
    X, y = rng.standard_normal((2000, 3)), (rng.random(2000) < 0.1) * rng.lognormal(7, 1, 2000)
    y[:15] = 99_999_999
    assert robustreg.fit(X, y).set_aside.tolist() == list(range(15))


@pytest.mark.parametrize("name", TARGETS)
def test_real_tails_are_kept(name, rng):
    samples = (rng.standard_normal((rows, 4)) for rows in (200, 1000) for _ in range(50))
    assert sum(len(robustreg.fit(X, TARGETS[name](rng, X.sum(1) / 2)).set_aside) > 0 for X in samples) <= 2


@pytest.mark.parametrize("rows", [300, 100_000])
def test_a_rare_level_with_a_huge_effect_is_population(rows, rng):
    X, y = linear(rng, rows)
    rare = np.arange(rows) < 6
    result = robustreg.fit(np.column_stack([X, rare]), y + 500 * rare)
    assert len(result.set_aside) == 0
    assert result.coef[-1] == pytest.approx(500, abs=2)


def test_a_level_with_a_spread_of_its_own_is_population(rng):
    X, y = linear(rng, 1000)
    large = np.arange(1000) < 100
    assert len(robustreg.fit(np.column_stack([X, large]), y + large * rng.normal(500, 300, 1000)).set_aside) == 0


def test_a_minority_of_zeros_is_population(rng):
    X, y = linear(rng, 1000)
    y = np.where(np.arange(1000) < 150, 0, y + 90)
    result = robustreg.fit(X, y)
    assert len(result.set_aside) == 0
    assert result.predict(X).mean() == pytest.approx(y.mean(), abs=1)


def test_a_declared_fraction_needs_less_evidence_and_is_a_cap(rng):
    X, y = linear(rng, 1000)
    y[:80] += 4 + rng.exponential(6, 80)
    auto, declared = robustreg.fit(X, y), robustreg.fit(X, y, contamination=0.1)
    assert abs(declared.intercept - 10) < 0.25 < abs(auto.intercept - 10)
    y[:200] = 9999
    assert len(robustreg.fit(X, y, contamination=0.1).set_aside) <= 100


@pytest.mark.parametrize(
    "options",
    [
        {"contamination": 0.6},
        {"contamination": "some"},
        {"contamination": 0.1, "method": "erm"},
        {"contamination": 0.1, "method": "cover"},
    ],
)
def test_bad_fractions_are_refused(options, rng):
    with pytest.raises(robustreg.InputError, match="contamination"):
        robustreg.fit(*linear(rng, 100), **options)


def test_a_stray_row_in_the_gap_does_not_hide_a_cluster(rng):
    X, y = linear(rng, 400)
    y[:60] += 20
    y[60:62] += [6.5, 12]
    assert set(range(60)) <= set(robustreg.fit(X, y).set_aside) <= set(range(62))


def test_claims_capped_by_a_policy_limit_are_population(rng):
    X = rng.standard_normal((5000, 3))
    assert len(robustreg.fit(X, np.minimum(rng.lognormal(0, 2, 5000), 40)).set_aside) == 0
