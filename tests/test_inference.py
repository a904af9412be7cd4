"""Standard errors and tests: least squares against statsmodels, and the default against known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

import robustreg
from robustreg.inference.dependent import bartlett


def panel(rng, rows):
    frame = pd.DataFrame({"a": rng.standard_normal(rows), "b": rng.lognormal(size=rows), "c": rng.random(rows)})
    frame = frame.assign(firm=rng.integers(37, size=rows), year=np.arange(rows) % 25, row=np.arange(rows))
    shared = rng.standard_normal(37)[frame.firm] + rng.standard_normal(25)[frame.year]
    return frame.assign(y=frame.a + shared + (1 + frame.c) * rng.standard_t(4, rows), w=rng.uniform(0.5, 2, rows))


KINDS = {
    "independent": ({}, "HC3", lambda f: None),
    "one way": ({"cluster": "firm"}, "cluster", lambda f: {"groups": f.firm}),
    "two ways": ({"cluster": ["firm", "year"]}, "cluster", lambda f: {"groups": f[["firm", "year"]].to_numpy()}),
    "series": ({"time": "row", "lags": 4}, "HAC", lambda f: {"maxlags": 4}),
    "panel": (
        {"time": "year", "lags": 2},
        "hac-groupsum",
        lambda f: {"time": f.year.to_numpy(), "maxlags": 2, "df_correction": False},
    ),
}


@pytest.mark.parametrize("rows", [400, 30_000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_least_squares_agrees_with_statsmodels(kind, weighted, rows, rng):
    frame, (keywords, cov_type, options) = panel(rng, rows), KINDS[kind]
    model = sm.WLS(frame.y, sm.add_constant(frame[["a", "b", "c"]]), frame.w if weighted else 1.0)
    theirs = model.fit(cov_type=cov_type, cov_kwds=options(frame), use_t=True)
    weights = "w" if weighted else None
    ours = robustreg.fit(
        frame.sample(frac=1, random_state=0), "y", features=list("abc"), method="erm", sample_weight=weights, **keywords
    )
    assert ours.vcov == pytest.approx(theirs.cov_params().to_numpy(), rel=1e-7)
    assert ours.r_squared == pytest.approx(theirs.rsquared)
    if kind != "panel":
        assert ours.p_values == pytest.approx(theirs.pvalues[1:].to_numpy(), rel=1e-5)
        assert ours.intervals == pytest.approx(theirs.conf_int()[1:].to_numpy())
        test, wanted = ours.wald_test("a = 2*b + 1, c = 0"), theirs.f_test("a = 2*b + 1, c = 0")
        assert [test.statistic, *test.df, test.p_value] == pytest.approx(
            [wanted.fvalue, 2, wanted.df_denom, wanted.pvalue]
        )


@pytest.mark.parametrize("keywords", [{}, {"method": "erm"}, {"cluster": "firm"}, {"time": "year"}], ids=str)
@pytest.mark.parametrize("most", [6, 300])
def test_a_frequency_is_a_repeated_row(keywords, most, rng):
    frame = panel(rng, 400).assign(n=rng.integers(most, size=400))
    frame.loc[:7, "y"] = frame.y[:8] if "method" in keywords else 99_999
    counted = robustreg.fit(frame, "y", features=list("abc"), frequency="n", **keywords)
    repeated = robustreg.fit(frame.loc[frame.index.repeat(frame.n)], "y", features=list("abc"), **keywords)
    assert counted.rows == repeated.rows == frame.n[frame.y < 99_999].sum()
    slack = 1e-7 if most < 10 or "method" in keywords else 0.3  # many rows are sampled, whichever way they come
    assert np.all(np.abs(counted.coef - repeated.coef) < slack * repeated.standard_errors)
    assert counted.standard_errors == pytest.approx(repeated.standard_errors, rel=slack / 3)


def test_huge_frequencies_cost_nothing_and_bad_ones_are_refused(rng):
    x, y = rng.random((2, 50))
    assert robustreg.fit(x, y, frequency=np.full(50, 10**10)).coef == pytest.approx(np.polyfit(x, y, 1)[0], abs=1e-4)
    with pytest.raises(robustreg.InputError, match="whole number"):
        robustreg.fit(x, y, frequency=x)


def test_bartlett_is_its_double_sum(rng):
    terms, times = rng.standard_normal((30, 2)), np.arange(30)
    assert bartlett(terms, 5) == pytest.approx(terms.T @ np.maximum(1 - np.abs(times - times[:, None]) / 5, 0) @ terms)


def test_the_default_for_clusters_is_the_jackknife(rng):
    frame = panel(rng, 400)
    fit = robustreg.fit(frame[list("abc")], np.exp(frame.a + frame.y / 3), cluster=frame.firm, contamination=0)
    Z, y = sm.add_constant(frame[list("abc")]).to_numpy(), np.exp(frame.a + frame.y / 3)
    moves = [np.linalg.lstsq(Z[frame.firm != k], y[frame.firm != k])[0] - fit.least_squares for k in range(37)]
    basis = fit._fit.axes.basis[1:]
    assert basis @ fit._normal.sandwich.vcov @ basis.T == pytest.approx((36 / 37 * np.transpose(moves) @ moves)[1:, 1:])


def skewed(rng, size):
    return rng.lognormal(-0.32, 0.8, size) - 1


def null_problem(kind, rng, n=300):
    x, group = rng.standard_normal(n), np.arange(n) // 15
    if kind == "clustered":
        return x + rng.standard_normal(20)[group], skewed(rng, 20)[group] + skewed(rng, n), {"cluster": group}
    if kind == "autocorrelated":
        return *lfilter([1], [1, -0.7], [x, skewed(rng, n)]), {"time": np.arange(n)}
    return x, np.exp(0.3 * x * (kind == "uneven")) * skewed(rng, n), {}


@pytest.mark.parametrize("kind", ["skewed", "uneven", "clustered", "autocorrelated"])
def test_a_true_hypothesis_is_seldom_rejected_and_a_false_one_often(kind, rng):
    problems = [null_problem(kind, rng) for _ in range(500)]
    fits = [robustreg.fit(x, y, **keywords) for x, y, keywords in problems]
    assert np.mean([fit.p_values[0] < 0.05 for fit in fits]) <= 0.075
    assert np.mean([fit.wald_test("x1 = 0.5").p_value < 0.05 for fit in fits]) > 0.8


def test_what_rests_on_one_row_or_one_cluster_has_no_interval(rng):
    x, rows = rng.standard_normal(300), np.arange(300)
    y = x + rng.standard_normal(300)
    for fit in (robustreg.fit(np.c_[x, rows == 0], y), robustreg.fit(np.c_[x, rows < 10], y, cluster=rows // 10)):
        assert np.isnan(fit.intervals[:, 0]).tolist() == np.isnan(np.diag(fit.vcov))[1:].tolist() == [False, True]
        assert "one row, one cluster" in fit.intervals_reason
        with pytest.raises(robustreg.InputError, match="cannot be tested"):
            fit.wald_test("x2")


@pytest.fixture
def towns(rng):
    frame = pd.DataFrame(
        {"floor area": rng.random(400), "a,b": rng.random(400), "town": rng.choice(["p", "q-1", "r"], 400)}
    )
    return frame.assign(y=2 * frame["floor area"] + (frame.town == "r") + rng.lognormal(size=400))


@pytest.mark.parametrize("shrink", [False, True])
def test_tests_do_not_depend_on_the_reference_level(shrink, towns):
    first, second = (robustreg.fit(towns, "y", reference={"town": level}, shrink=shrink) for level in "pr")
    assert first.predict(towns) == pytest.approx(second.predict(towns))
    assert first.wald_test("town").statistic == pytest.approx(
        second.wald_test("town[p] = town[q-1] = town[r]").statistic, rel=0.02
    )
    contrast = first.wald_test("town[q-1] - town[r]")
    assert [contrast.estimate, *contrast.interval, contrast.p_value] == pytest.approx(
        [second.coef[-1], *second.intervals[-1], second.p_values[-1]]
    )
    assert first.intervals.mean(1) == pytest.approx(first.coef)


def test_hypotheses_take_any_name(towns):
    fit = robustreg.fit(towns, "y")
    test = fit.wald_test("-(floor area + 2 * `a,b`) / 4 + (intercept) == 1e-1")
    weights = np.array([1, -0.25, -0.5, 0, 0])
    assert test.estimate == pytest.approx(weights @ [fit.intercept, *fit.coef] - 0.1)
    assert test.standard_error**2 == pytest.approx(weights @ fit.vcov @ weights)
    assert fit.wald_test("a,b, 2 * a,b = 0").df[0] == 1
    for text, word in {
        "size": "Choose from",
        "a,b * a,b": "not linear",
        "": "not linear",
        "a,b = 1, a,b = 2": "contradict",
        "town + 1": "not linear",
    }.items():
        with pytest.raises(robustreg.InputError, match=word):
            fit.wald_test(text)


def test_times_may_be_dates(cli, rng):
    frame = panel(rng, 200)[["a", "y", "row"]]
    wanted = robustreg.fit(frame[["a"]], frame.y, time=frame.row)
    days = pd.Timestamp("1999-11-20") + pd.to_timedelta(frame.row, "D")
    for time in (days, days.to_numpy(), pd.period_range("1990Q1", periods=200, freq="Q").astype(str)):
        assert robustreg.fit(frame[["a"]], frame.y, time=time).vcov == pytest.approx(wanted.vcov)
    frame.assign(row=days).sample(frac=1, random_state=0).to_csv("data.csv", index=False)
    found = cli("fit", "data.csv", "--time", "row", "--format", "json").json
    assert (found["standard_errors"]["a"], found["dependence"]) == (
        pytest.approx(wanted.standard_errors[0]),
        wanted.dependence,
    )
    frame.assign(row=days.dt.strftime("%d/%m/%Y")).to_csv("data.csv", index=False)
    assert cli("fit", "data.csv", "--time", "row").refuses("year first")
    assert cli("fit", "data.csv", "--drop", "row", "--lags", 3).refuses("--time")


def test_the_table_in_each_format(towns, cli):
    towns = towns.rename(columns={"a,b": "<b>_50%|$"})
    towns.loc[:5, "y"] = 9999
    towns.to_csv("data.csv", index=False)
    fit, shown = robustreg.fit(towns, "y"), cli("fit", "data.csv", "--test", "town").out
    assert str(fit.summary("town")) == shown
    assert all(word in shown for word in ["std error", "least squares", "R squared", "actual total", "town: F(2,"])
    assert "Tails" not in shown
    assert "Tails" in cli("fit", "data.csv", "--verbose").out
    assert fit.least_squares[1:] == pytest.approx(robustreg.fit(towns, "y", method="erm").coef)
    assert "&lt;b&gt;" in fit.summary()._repr_html_()
    assert r"| \<b\>\_50%\|\$ |" in cli("fit", "data.csv", "--format", "markdown").out
    assert r"\textless{}b\textgreater{}\_50\%\textbar{}\$ &" in cli("fit", "data.csv", "--format", "latex").out
    assert cli("fit", "data.csv", "--format", "csv").out.startswith("term,estimate,lower,upper,std_error,p_value\n")
    (test,) = cli("fit", "data.csv", "--test", "town[r] = 1", "--format", "json").json["tests"]
    assert test["estimate"] == pytest.approx(fit.coef[-1] - 1)


def test_the_noise_level_is_not_low_under_skew(rng):
    X = rng.standard_normal((100, 500, 3))
    sigmas = [robustreg.fit(each, rng.lognormal(size=500)).sigma for each in X]
    assert np.median(sigmas) == pytest.approx(np.sqrt(np.e * (np.e - 1)), rel=0.08)


def codes(*arrays, **keywords):
    return {notice.code for notice in robustreg.fit(*arrays, **keywords).warnings}


@pytest.mark.parametrize("rows", [400, 20_000])
def test_dependent_rows_are_pointed_out_unless_that_is_allowed_for(rows, rng):
    x, noise = rng.standard_normal((2, rows))
    y, order = x + lfilter([1], [1, -0.6], noise), np.argsort(x + noise)
    assert codes(x, y) == {"rows-dependent"}
    assert codes(x, y, time=np.arange(rows)) == codes(x[order], (x + noise)[order]) == set()


def test_zeros_are_pointed_out_only_if_they_stand_apart(rng):
    x, paid = rng.standard_normal(500), rng.random(500) > 0.1
    assert codes(x, paid * rng.normal(70, 9, 500)) == {"zeros-stand-apart"}
    assert codes(x, paid * rng.gamma(2, size=500)) == codes(x, paid) == set()


def test_a_total_that_falls_short_is_announced(rng):
    x, y = rng.standard_normal(300), np.append(rng.exponential(size=299), 60)
    fit = robustreg.fit(x, y, contamination=0)
    assert fit.total_ratio == pytest.approx(fit.predict(x).sum() / y.sum())
    assert "mean-differs" in codes(x, y, contamination=0)
    assert np.isnan(robustreg.fit(x, x + rng.standard_normal(300)).total_ratio)
