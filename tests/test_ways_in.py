"""No row, column or label is lost or mismatched on the way in."""

import gzip
import pickle
from pathlib import Path

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

import robustreg
from robustreg.io import delimited


def random_table(rng):
    n = int(rng.integers(150, 400))
    frame = pd.DataFrame(
        {
            "size": rng.lognormal(0, 2, n).round(4),
            "rooms": rng.integers(1, 9, n) * 1.0,
            "town": rng.choice(["Genève", "None", "St_Gallen", "Zug"][: rng.integers(2, 5)], n),
            "firm": rng.choice([f"f{k}" for k in range(20)], n),
            "w": rng.integers(0, 4, n),
        }
    )
    frame["y"] = (frame.rooms + 3 * (frame.town == "None") + rng.standard_t(3, n)).round(3)
    for name in ("rooms", "town", "firm", "y"):
        frame[name] = frame[name].mask(rng.random(n) < 0.02)
    return frame.set_axis(rng.permutation(n))


@pytest.mark.parametrize("seed", range(6))
def test_one_table_gives_one_fit_through_every_way_in(seed, cli):
    frame = random_table(np.random.default_rng(seed))
    wanted = robustreg.fit(frame[["size", "rooms", "town"]], frame.y, sample_weight=frame.w, cluster=frame.firm)
    for table in (frame, pl.from_pandas(frame), dd.from_pandas(frame, npartitions=3, sort=False)):
        fit = robustreg.fit(table, "y", sample_weight="w", cluster="firm")
        assert (fit.names, fit.rows) == (wanted.names, wanted.rows)
        assert fit.intervals == pytest.approx(wanted.intervals)
        assert np.asarray(fit.predict(table)) == pytest.approx(wanted.predict(frame), nan_ok=True)
    frame.to_csv("plain.csv")
    frame.rename_axis("serial").to_parquet("indexed.parquet")
    Path("zipped").write_bytes(gzip.compress(frame.to_csv(sep=";", decimal=",", index=False).encode()))
    Path("parts").mkdir()
    Path("parts/0").touch()
    frame[:70].to_parquet("parts/1")
    frame[:0].iloc[:, :2].to_csv("parts/2.csv", index=False)
    frame[70:][frame.columns[::-1]].to_csv("linked.dat", sep="\t", index=False)
    Path("parts/3").symlink_to("../linked.dat")
    for source in ("plain.csv", "indexed.parquet", "zipped", "parts"):
        fit = cli("fit", source, "--weights", "w", "--cluster", "firm", "--format", "json").json
        assert (list(fit["intervals"]), fit["rows"]) == (wanted.names, wanted.rows)
        assert np.array(list(fit["intervals"].values())) == pytest.approx(wanted.intervals)


@pytest.fixture
def frame(rng):
    frame = pd.DataFrame({"u": rng.standard_normal(300).round(3), "v": rng.integers(1, 900, 300)})
    return frame.assign(y=(3 * frame.u + frame.v / 100 + 0.1 * rng.standard_normal(300)).round(3))


@pytest.mark.parametrize("role", ["y", "sample_weight", "frequency", "cluster", "time"])
@pytest.mark.parametrize("lazy", [False, True])
def test_indexes_that_differ_are_refused(role, lazy, frame):
    X = dd.from_pandas(frame[["u"]], npartitions=2) if lazy else frame[["u"]]
    with pytest.raises(robustreg.InputError, match="different indexes"):
        robustreg.fit(X, **{"y": frame.y, role: frame.v[::-1]})


def test_dask_pairs_the_columns_of_one_frame_and_refuses_the_rest(frame):
    keyed = frame.reset_index(names="key")
    left, right = (
        dd.from_pandas(each, npartitions=3)
        for each in (keyed[["key", "u", "y"]], keyed[["key", "v"]][::-1].reset_index(drop=True))
    )
    joined = left.merge(right, on="key")
    assert robustreg.fit(joined[["u", "v"]], joined.y).coef == pytest.approx(robustreg.fit(frame, "y").coef)
    for X, y in [(joined[["u"]], joined.y.values), (joined[["u"]].values, joined.y.values), (joined[["u"]], left.y)]:
        with pytest.raises(robustreg.InputError, match="Dask"):
            robustreg.fit(X, y)


def test_integer_labels_name_columns_bounds_and_covariances(frame):
    X = frame[["u", "v"]].set_axis([0, 1], axis=1)
    fit = robustreg.fit(X[[1, 0]], frame.y, cov=X.cov(), constraint=robustreg.Box(upper={0: 2.0}))
    assert (fit.names, fit.eta, fit.coef[1]) == (["1", "0"], 1, pytest.approx(2))
    assert fit.predict(X) == pytest.approx(fit.predict(X[[1, 0]]))
    assert robustreg.fit(frame, "y", cov=pd.DataFrame(X.cov().to_numpy())).eta == 1


@pytest.mark.parametrize("gap", [None, np.nan, "NA", "null"])
def test_rows_with_no_cluster_are_dropped(gap, frame):
    firm = [gap if k < 40 else f"firm {k % 9}" for k in range(300)]
    fit = robustreg.fit(frame[["u", "v"]].to_numpy(), frame.y, cluster=np.array(firm, object))
    assert (fit.rows, fit.dependence["clusters"]) == (260, [9])


def test_gaps_are_reported_where_they_are(frame):
    frame = frame.assign(town=["rare", *["p", "q"] * 149, "p"], pool=["yes"] * 290 + [None] * 10)
    frame.loc[0, "u"] = np.nan
    message = robustreg.fit(frame, "y").warnings[0].message
    assert "11 of 300 rows have a missing cell, in u (1), pool (10):" in message
    with pytest.raises(robustreg.InputError, match=r"300 of 300 .* in u \(1\), pool \(10\), lane \(290\)"):
        robustreg.fit(frame.assign(lane=[None] * 290 + ["a", "b"] * 5), "y")


def test_with_no_intercept_the_first_text_column_keeps_every_level(frame):
    frame = frame.assign(g=["p", "q"] * 150, h=["r", "s", "t"] * 100)
    free, usual = (robustreg.fit(frame, "y", intercept=each, method="erm") for each in (False, True))
    assert (free.names[2:], free.references) == (["g[p]", "g[q]", "h[s]", "h[t]"], {"h": "r"})
    assert free.predict(frame) == pytest.approx(usual.predict(frame))


def test_parts_that_differ_are_named(frame, cli):
    Path("parts").mkdir()
    frame[["u", "y"]].to_csv("parts/a.csv", index=False)
    frame.to_csv("parts/b.csv", index=False)
    assert cli("fit", "parts").refuses("a.csv lacks the column v")
    assert cli("fit", "parts", "--features", "u", "--format", "json").json["rows"] == 600
    assert cli("fit", "parts/b.csv", "--target", "nothing").refuses("--target names nothing")
    Path("parts/c").symlink_to("nowhere")
    assert cli("fit", "parts", "--features", "u").refuses("parts/c")


def savetxt(frame, **options):
    np.savetxt("saved", frame, header=options["delimiter"].join(frame.columns), **options)
    return Path("saved").read_text()


TEXTS = {
    "lined up": lambda f: f.to_string(index=False),
    "lined up, with an index": lambda f: f.to_string(),
    "spaces and tabs": lambda f: f.to_csv(index=False).replace(",", "  ", 1).replace(",", " \t ").replace("\n", " \n"),
    "comments": lambda f: '# site 4, "north, 2\n#\n\n# a, b, c\n' + f.to_csv(index=False),
    "numpy, commas": lambda f: "# a run\n" + savetxt(f, delimiter=","),
    "numpy, spaces": lambda f: savetxt(f, delimiter=" ", fmt="%10.3f"),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_more_forms_of_text(text, frame, cli):
    Path("data").write_text(text(frame))
    fit = cli("fit", "data", "--format", "json").json
    assert fit["coefficients"] == pytest.approx(dict(zip("uv", robustreg.fit(frame, "y").coef)))


@pytest.mark.parametrize("block", [800, 2**24])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_what_comes_late_is_read_or_refused(separator, block, cli, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    early = "".join(f"{k % 7}{separator}{2 * (k % 7)}\n" for k in range(500))
    for late, slope in [("1,5", 2), ("1.5", 2), ("1,500", None)]:
        Path("data").write_text(f"x{separator}y\n{early}" + f"{late}{separator}3\n" * 20)
        ran = cli("fit", "data", "--method", "erm", "--format", "json")
        assert ran.json["coefficients"]["x"] == pytest.approx(slope) if slope else ran.refuses("--decimal")
    Path("data").write_text(
        f"x{separator}y{separator}\n" + early.replace("\n", f"{separator}\n") + f"1{separator}2{separator}7\n"
    )
    assert cli("fit", "data").refuses("line 502", "no name")


@pytest.mark.parametrize("footer", ["Source: the census\n", "\nu,v,y\n1,2,3\n", "\ntown,count,area,rank\nZug,1,2,3\n"])
def test_a_footer_names_its_line_and_the_option(footer, frame, cli):
    Path("data.csv").write_text(frame.to_csv(index=False) + footer)
    assert cli("fit", "data.csv").refuses("line 30", "--last-line")
    assert cli("fit", "data.csv", "--last-line", 301, "--format", "json").json["rows_read"] == 300


def test_two_spellings_of_a_code_are_pointed_out(frame, cli):
    frame.assign(code=["7.0", "7.00", "8.1"] * 100).to_csv("data.csv", index=False)
    assert "7.0 and 7.00" in cli("fit", "data.csv", "--categorical", "code").err


def test_a_saved_model_refuses_rows_that_the_fit_cannot_know(frame, cli):
    frame.assign(total=frame.u + frame.v, never=0).to_csv("data.csv", index=False)
    cli("fit", "data.csv", "--save", "model.json")
    Path("new.csv").write_text("u,v,total,never\n50,1e6,1000050,0\n1,2,4,0\n1,2,3,1\n")
    ran = cli("predict", "model.json", "new.csv")
    assert (ran.out.split()[2:], "outside-the-fit" in ran.err) == (['""', '""'], True)
    assert float(ran.out.split()[1]) == pytest.approx(10_150, rel=0.01)


@pytest.mark.parametrize("rows", [500, 20_000])
def test_powers_of_a_year_give_the_fit_of_centred_powers(rows, rng):
    year = rng.uniform(1980, 2025, rows)
    y = np.sin(year / 6) + 0.1 * rng.standard_normal(rows)
    raw, centred = (np.vander(each, 5)[:, :-1] for each in (year, year - 2000))
    for method in ("erm", "adaptive"):
        ours, wanted = robustreg.fit(raw, y, method=method), robustreg.fit(centred, y, method=method)
        assert ours.predict(raw) == pytest.approx(wanted.predict(centred), abs=1e-4)
        assert ours.standard_errors[0] == pytest.approx(wanted.standard_errors[0], rel=0.01)


@pytest.mark.parametrize("units", [[1, 1], [1e-4, 1e5], [1e6, 1e6]])
@pytest.mark.parametrize("y_unit", [1e-6, 1, 1e7])
def test_cvxpy_sets_have_no_units(units, y_unit, frame):
    X, y, top = frame[["u", "v"]] * units, frame.y * y_unit, np.array([2, 1]) * y_unit / np.array(units)
    written, built_in = (
        robustreg.fit(X, y, constraint=each) for each in (lambda t: [t >= 0, t <= top], robustreg.Box(0, top))
    )
    assert written.coef == pytest.approx(built_in.coef, rel=1e-4, abs=0)


@pytest.mark.parametrize("y_unit", [1e-6, 1e7])
@pytest.mark.parametrize(("norm", "ball"), [(1, robustreg.L1Ball), (2, robustreg.Ellipsoid)])
def test_cvxpy_norms_have_no_units(norm, ball, y_unit, frame):
    X, y, radius = frame[["u", "v"]] * [1e-4, 1e3], frame.y * y_unit, 2e4 * y_unit
    written, built_in = (
        robustreg.fit(X, y, constraint=each) for each in (lambda t: [cp.norm(t, norm) <= radius], ball(radius))
    )
    assert written.coef == pytest.approx(built_in.coef, rel=1e-3, abs=0)


def test_whole_number_variables_are_refused(frame):
    for constraint in ([cp.Variable(2, integer=True) >= 0], lambda t: [t <= cp.Variable(2, boolean=True)]):
        with pytest.raises(robustreg.InputError, match="integer or boolean"):
            robustreg.fit(frame, "y", constraint=constraint)


def test_the_regressor_takes_every_keyword_clones_and_pickles_no_rows(rng):
    X = pd.DataFrame(
        {"a": rng.random(50_000), "g": rng.choice(["p", "q"], 50_000), "firm": rng.integers(30, size=50_000)}
    )
    X.loc[0, "a"], t = np.nan, cp.Variable(2)
    keywords = {"cluster": "firm", "reference": {"g": "q"}, "missing": "drop", "constraint": [t >= -9, cp.sum(t) <= 9]}
    y = X.a + rng.lognormal(size=50_000)
    model = clone(robustreg.TournamentRegressor(**keywords)).fit(X, y)
    assert model.result_.intervals == pytest.approx(robustreg.fit(X, y, shrink=True, **keywords).intervals)
    saved = pickle.dumps(model)
    again = pickle.loads(pickle.dumps(pickle.loads(saved)))
    assert len(saved) < 30_000
    assert str(again.result_.summary("a")) == str(model.result_.summary("a"))
    assert again.predict(X[1:9]) == pytest.approx(model.predict(X[1:9]))
