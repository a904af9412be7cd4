"""One table gives one set of features, whichever way it comes in."""

import io
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import robustreg
from robustreg.design.spec import Column, ModelSpec

WAYS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": lambda frame: pl.from_pandas(frame).to_arrow(),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(
        {
            "size": rng.random(300),
            "rooms": pd.array([None, *rng.integers(1, 5, 299)], "Int64"),
            "town": [*rng.choice(["a", "b", "c"], 299), None],
            "new": rng.random(300) < 0.3,
            "grade": pd.Categorical(rng.choice([1, 2, 10], 300)),
        }
    )
    return frame.assign(y=frame["size"] + (frame.town == "b") + frame.new + rng.lognormal(size=300))


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_frames_give_the_fit_and_predictions_of_a_file(way, table, cli):
    table.to_csv("data.csv", index=False)
    wanted = cli("fit", "data.csv", "--categorical", "grade", "--save", "model.json", "--format", "json").json
    predicted = pd.read_csv(io.StringIO(cli("predict", "model.json", "data.csv", "--interval").out)).to_numpy()
    X = way(table.drop(columns="y").astype({"grade": str}))
    result = robustreg.fit(X, table.y.to_numpy(), categorical="grade")
    assert [name.lower() for name in result.names] == [name.lower() for name in wanted["coefficients"]]
    assert result.coef == pytest.approx(list(wanted["coefficients"].values()))
    for model in (result, robustreg.load_model("model.json")):
        shuffled = way(table[table.columns[::-1]])
        found = np.column_stack([np.asarray(model.predict(shuffled)), np.asarray(model.predict_interval(shuffled))])
        assert found == pytest.approx(predicted, nan_ok=True)
    assert np.flatnonzero(np.isnan(predicted[:, 0])).tolist() == [0, 299]


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_frame_of_numbers_and_truth_values_is_its_own_features(way, table, cli):
    result = robustreg.fit(way(table[["size", "rooms", "new"]]), table.y.to_numpy())
    assert result.names == ["size", "rooms", "new"]
    result.save("model.json")
    table.to_csv("data.csv", index=False)
    from_file = pd.read_csv(io.StringIO(cli("predict", "model.json", "data.csv").out), skip_blank_lines=False)
    assert np.asarray(result.predict(way(table))) == pytest.approx(from_file.prediction.to_numpy(), nan_ok=True)


def test_keywords_choose_a_frames_columns(table):
    result = robustreg.fit(table, table.y, features=["town", "grade", "rooms"], reference={"town": "c"}, na=4)
    assert result.names == ["town[a]", "town[b]", "grade[2]", "grade[10]", "rooms"]
    assert result.rows == (table.dropna().rooms != 4).sum()
    with pytest.raises(robustreg.InputError, match="needs a frame"):
        robustreg.fit(table[["size"]].to_numpy(), table.y, drop="x1")


def test_a_term_multiplies_its_columns():
    spec = ModelSpec((Column("x"), Column("g", ("p", "q", "r"), "p")), ((0,), (0, 1)))
    assert (spec.names, spec.sources) == (["x", "x:g[q]", "x:g[r]"], ["x", "x:g", "x:g"])
    coded = np.array([[2, 0], [3, 1], [4, 2]], float)
    features = spec.features(coded, spec.positions({1: ["r", "p", "unseen"]}))
    assert features == pytest.approx(np.array([[2, 0, 2], [3, 0, 0], [4, np.nan, np.nan]]), nan_ok=True)


def test_python_names_keywords_where_the_command_names_options(table, cli):
    table = table.assign(**{"--id `x`": [f"P-{n}" for n in range(300)]})
    with pytest.raises(robustreg.InputError, match="with drop='--id `x`', or pass categorical=") as caught:
        robustreg.fit(table.drop(columns="y"), table.y)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    table.to_csv("data.csv", index=False)
    assert cli("fit", "data.csv").refuses("with --drop '--id `x`', or pass --categorical")
    table.loc[5:9, "y"] = 1e9
    table.to_csv("data.csv", index=False)
    assert "contamination=0" in robustreg.fit(table[["size"]], table.y).warnings[0].message
    ran = cli("fit", "data.csv", "--features", "size", "--format", "json")
    assert "--contamination 0" in ran.json["warnings"][0]["message"] in ran.err
