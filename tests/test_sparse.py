"""Indicators and scipy's matrices are held sparse. The dense table is the independent answer."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse

import robustreg
from robustreg.core.numerics import dots, gram, mapped, medians
from robustreg.core.sparse import Sparse
from robustreg.io.arrays import as_table

LEVELS = 120


def table(rng, n, levels=LEVELS, noise="skewed"):
    g, x = rng.integers(levels, size=n), rng.standard_normal(n)
    errors = np.exp(0.4 * x) * (rng.lognormal(-0.4, 0.9, n) - 1) if noise == "skewed" else rng.standard_t(3, n)
    return pd.DataFrame(
        {
            "x": x,
            "stamp": 1.7e9 + rng.integers(1000, size=n),
            "g": [f"g{k:04}" for k in g],
            "y": x + rng.standard_normal(levels)[g] + errors,
        }
    )


def indicators(frame):
    return pd.get_dummies(frame.drop(columns="y"), drop_first=True).to_numpy(float)


def assert_same(ours, dense):
    errors = np.nan_to_num(dense.standard_errors, nan=1.0)
    assert np.abs((ours.coef - dense.coef) / errors).max() < 1e-4
    assert np.abs(np.nan_to_num((ours.intervals - dense.intervals) / errors[:, None])).max() < 1e-4
    assert np.array_equal(np.isnan(ours.intervals), np.isnan(dense.intervals))
    assert np.array_equal(ours.set_aside, dense.set_aside)
    assert ours.sigma == pytest.approx(dense.sigma) and ours.error_radius == pytest.approx(dense.error_radius, rel=0.02)


def test_a_sparse_table_acts_as_its_dense_copy(rng):
    X = np.where(rng.random((200, 50)) < 0.05, rng.standard_normal((200, 50)), 0.0)
    X[:, 0] = 1e9 + rng.standard_normal(200)
    held, w, basis = as_table(sparse.coo_array(X)), rng.random(200), rng.standard_normal((50, 40))
    assert medians(held) == pytest.approx(np.sort(X, axis=0)[100])

    def worked(X):
        Z = mapped(X - np.asarray(X).mean(0), basis)
        both = Z * w[:, None] + Z * basis[0] + Z
        return both, [gram(Z, w), gram(both, w), dots(Z, Z * w[:, None]), dots(both, both), w @ both, np.abs(Z[3])]

    (both, ours), (wanted, theirs) = worked(held), worked(X)
    assert isinstance(both, Sparse) and np.asarray(both[5:9, 2:]) == pytest.approx(wanted[5:9, 2:])
    for own, other in zip(ours, theirs):
        assert own == pytest.approx(other, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    ("rows", "noise", "options"),
    [
        (3_000, "skewed", {}),
        (3_000, "even", {}),
        (9_000, "skewed", {"shrink": True}),
        (9_000, "even", {"sample_weight": "w", "intercept": False}),
        (9_000, "even", {"cluster": "c"}),
        (3_000, "skewed", {"time": "c", "frequency": "f"}),
        (9_000, "skewed", {"method": "mom"}),
        (3_000, "skewed", {"absorb": "c"}),
        (3_000, "skewed", {"constraint": robustreg.L1Ball()}),
        (150, "skewed", {"constraint": robustreg.L1Ball()}),
    ],
)
def test_a_sparse_matrix_gives_the_dense_fit(rows, noise, options, rng):
    frame = table(rng, rows, noise=noise)
    X, y = indicators(frame), np.where(rng.random(rows) < 0.01, 9999, frame.y)
    X[7, 0] = np.nan
    vectors = {"w": rng.uniform(0.5, 2, rows), "c": rng.integers(40, size=rows), "f": rng.integers(3, size=rows)}
    options = {name: vectors.get(each, each) if isinstance(each, str) else each for name, each in options.items()}
    ours, dense = (robustreg.fit(each, y, **options) for each in (sparse.csc_matrix(X), X))
    assert_same(ours, dense)
    assert [each.code for each in ours.warnings] == [each.code for each in dense.warnings]
    groups = {"absorb": vectors["c"]} if "absorb" in options else {}
    new = sparse.csr_array(X)
    wanted = dense.predict_interval(X, **groups)
    assert ours.predict_interval(new, **groups) == pytest.approx(wanted, abs=1e-3, nan_ok=True)
    assert ours.score(new, y, **groups).rmse == pytest.approx(dense.score(X, y, **groups).rmse)


def test_many_levels_give_what_statsmodels_gives(rng):
    frame = table(rng, 8_000).assign(h=rng.choice(["a", "b", "c"], 8_000))
    frame.loc[3, "g"], frame.loc[5, "x"] = None, np.nan
    ours = robustreg.fit(frame, formula="y ~ g + x:g + h", method="erm")
    theirs = smf.ols("y ~ g + h + x:g", frame).fit(cov_type="HC3")
    assert ours.model.spec.is_sparse and ours.rows == theirs.nobs
    assert np.sort(ours.coef) == pytest.approx(np.sort(theirs.params[1:]))
    assert np.sort(ours.standard_errors) == pytest.approx(np.sort(theirs.bse[1:]))
    assert "g (1)" in ours.warnings[0].message
    found = ours.predict(frame.replace("g0001", "unseen"))
    assert np.array_equal(np.isnan(found), frame.isna().any(axis=1) | (frame.g == "g0001"))
    assert found[~np.isnan(found)] == pytest.approx(theirs.fittedvalues[frame.g != "g0001"])


def test_nested_levels_are_named_and_leave_predictions_alone(rng):
    frame = table(rng, 7_000)
    nested = robustreg.fit(frame.assign(region=frame.g.str[:4]), "y", method="erm")
    assert "not-identified" in [each.code for each in nested.warnings]
    wanted = robustreg.fit(frame, "y", method="erm").predict(frame)
    assert nested.predict(frame.assign(region=frame.g.str[:4])) == pytest.approx(wanted, abs=1e-6)


def test_a_population_may_have_many_levels(rng):
    frame = table(rng, 3_000)
    X, sample = indicators(frame), frame[:1_500]
    ours = robustreg.fit(sample, "y", population=frame.drop(columns="y"))
    assert_same(ours, robustreg.fit(X[:1_500], sample.y, population=X))


@pytest.mark.parametrize("kind", [sparse.lil_matrix, sparse.csr_array, sparse.dok_array])
def test_a_narrow_or_filled_sparse_matrix_is_taken_and_left_unchanged(kind, rng):
    X, y = rng.integers(3, size=(300, 4)), rng.standard_normal(300)
    given = kind(X)
    assert robustreg.fit(given, y).coef == pytest.approx(robustreg.fit(X, y).coef)
    assert np.array_equal(given.toarray(), X)


def test_a_wild_cell_of_a_sparse_matrix_is_named(rng):
    X = indicators(table(rng, 2_000))
    X[41, 9] = np.inf
    with pytest.raises(robustreg.InputError, match="Row 42, column x10"):
        robustreg.fit(sparse.csr_array(X), rng.standard_normal(2_000))


def test_memory_follows_the_rows_and_not_the_levels(rng):
    frame = table(rng, 200_000, 400)
    tracemalloc.start()
    result = robustreg.fit(frame, "y")
    assert np.isfinite(result.intervals).all() and np.isfinite(result.predict(frame)).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 200_000 * 400 / 5


@pytest.mark.parametrize("rows", [3_000, 9_000])
def test_nearly_dependent_columns_beside_many_levels_keep_their_digits(rows, rng):
    frame = table(rng, rows)
    year = rng.integers(1990, 2020, rows).astype(float)
    X = np.column_stack([indicators(frame), *(year**k for k in range(1, 5))])
    centred = np.column_stack([indicators(frame), *((year - 2005) ** k for k in range(1, 5))])
    ours, wanted = (robustreg.fit(each, frame.y, method="erm") for each in (sparse.csr_array(X), centred))
    assert ours.coef[-1] == pytest.approx(wanted.coef[-1], rel=1e-4)
    assert ours.standard_errors[-1] == pytest.approx(wanted.standard_errors[-1], rel=1e-4)
