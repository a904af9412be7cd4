"""Frames, and the scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import robustreg
from robustreg.simulation.scenarios import SCENARIOS

DRAW = SCENARIOS["lognormal"].draw(0, 300, 3)
COLUMNS = dict(zip("abc", DRAW.X.T))


@parametrize_with_checks(
    [robustreg.TournamentRegressor()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "A heavy row is clipped as one row."
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(StandardScaler(), robustreg.TournamentRegressor())
    search = GridSearchCV(
        pipeline, {"tournamentregressor__constraint": [robustreg.L1Ball(0.05), robustreg.L1Ball(9.0)]}
    )
    assert search.fit(DRAW.X, DRAW.y).best_params_["tournamentregressor__constraint"].radius == 9
    assert pickle.loads(pickle.dumps(search)).predict(DRAW.X) == pytest.approx(search.predict(DRAW.X))


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_keep_their_names(library):
    frame, cov = (
        library.DataFrame(COLUMNS),
        pd.DataFrame(DRAW.cov * np.outer([1, 2, 1], [1, 2, 1]), list("abc"), list("abc")),
    )
    result = robustreg.fit(
        frame, library.Series(DRAW.y), cov=cov.loc[list("cab"), list("bca")], constraint=robustreg.Box({"b": 2.0})
    )
    wanted = robustreg.fit(DRAW.X, DRAW.y, cov=cov.to_numpy(), constraint=robustreg.Box([-np.inf, 2, -np.inf]))
    assert result.names == ["a", "b", "c"]
    assert result.predict(frame[["c", "a", "b"]]) == pytest.approx(wanted.predict(DRAW.X))
    with pytest.raises(robustreg.InputError, match="lacks the column c"):
        result.predict(frame[["a", "b"]])
    estimator = robustreg.TournamentRegressor(cov, robustreg.Box({"b": 2.0}), shrink=False).fit(frame, DRAW.y)
    assert list(estimator.feature_names_in_) == estimator.result_.names == ["a", "b", "c"]
    assert estimator.coef_ == pytest.approx(wanted.coef)


@pytest.mark.parametrize("library", [pd, pl])
def test_text_columns_and_gaps_in_frames(library, rng, tmp_path):
    kind = rng.choice(["p", "q"], 300)
    frame, y = library.DataFrame({**COLUMNS, "kind": [None, *kind[1:].tolist()]}), DRAW.y + 4 * (kind == "q")
    result = robustreg.fit(frame, y)
    assert (result.names[-1], result.rows, result.warnings[0].code) == ("kind[q]", 299, "rows-dropped")
    assert result.coef[-1] == pytest.approx(4, abs=0.2)
    result.save(tmp_path / "model.json")
    predictions = robustreg.load_model(tmp_path / "model.json").predict(frame)
    assert np.isnan(predictions[0])
    assert predictions[1:] == pytest.approx(np.column_stack([DRAW.X, kind == "q"])[1:] @ result.coef + result.intercept)


def test_inputs_are_left_as_they_were():
    X, y, cov = (np.array(each) for each in (DRAW.X, DRAW.y, DRAW.cov))
    for each in (X, y, cov):
        each.flags.writeable = False
    assert robustreg.fit(X, y, cov=cov, constraint=robustreg.L1Ball()).error_radius > 0


def test_a_pickled_result_claims_no_more_for_a_joint_test(rng):
    frame = pd.DataFrame({"g": rng.choice(list("abcdefghijkl"), 2_000), "t": rng.integers(100, size=2_000)})
    result = robustreg.fit(frame.assign(y=rng.standard_normal(2_000)), "y", time="t")
    assert pickle.loads(pickle.dumps(result)).wald_test("g").df == pytest.approx(result.wald_test("g").df)
