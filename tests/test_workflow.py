"""cov, fit, save and predict, through the command."""

import csv
import io
import json
import os
import pickle
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, write_table

import robustreg
from robustreg.report import terminal


def table(ran):
    assert ran.code == 0, ran.err
    return list(csv.DictReader(io.StringIO(ran.out)))


@pytest.fixture
def people(rng, cli):
    frame = pd.DataFrame(
        {"age": rng.uniform(20, 70, 3000), "town": rng.choice(["a", "b", "c"], 3000), "kg": rng.normal(70, 9, 3000)}
    )
    frame.to_csv("people.csv", index=False)
    frame["y"] = frame["age"] + 10 * (frame["town"] == "c") + rng.lognormal(size=3000)
    frame[:400].to_csv("data.csv", index=False)
    return frame


def test_the_main_job(cli, sample):
    words = ["fit", sample / "data.csv", "--cov", sample / "A.npy", "--set", "l1"]
    fit, truth = cli(*words, "--format", "json").json, json.loads((sample / "truth.json").read_text())
    gap = np.array([fit["coefficients"][name] - value for name, value in truth["coefficients"].items()])
    assert (
        np.sqrt(gap @ np.load(sample / "A.npy") @ gap + (fit["intercept"] - truth["intercept"]) ** 2)
        < fit["error_radius"]
        < 0.2
    )
    assert (fit["schema"], fit["rows"], fit["oracle"]["source"], fit["set"]["kind"]) == (1, 500, "given", "l1")
    assert {"kappa", "r_q", "r_m", "r_star", "lambda_star"} <= set(fit["fixed_points"])
    assert {"candidates", "survivors", "matches", "vetoes", "doublings", "r"} <= set(fit["tournament"])
    assert all(word in cli(*words).out for word in ["x8", "radius", "sigma", "matches", "r_M", "Noise is the limit"])
    assert [float(row["estimate"]) for row in table(cli(*words, "--format", "csv"))] == [
        fit["intercept"],
        *fit["coefficients"].values(),
    ]


@pytest.mark.parametrize(
    "options",
    ["--set l1", "--set ellipsoid", "--set box", "--lower 0 --upper x1=0.1", "--set simplex --sum 2 --lower=-inf"],
)
def test_the_printed_flags_name_the_same_set(options, cli, sample):
    first = cli("fit", sample / "data.csv", *options.split(), "--format", "json").json
    again = cli("fit", sample / "data.csv", *shlex.split(first["set"]["flags"]), "--format", "json").json
    assert again["coefficients"] == pytest.approx(first["coefficients"], abs=1e-7)
    assert again["fixed_points"]["r_m"] == pytest.approx(first["fixed_points"]["r_m"])


def test_cov_is_pandas_covariance_and_is_matched_by_label(people, cli):
    assert cli("cov", "people.csv", "-o", "A.csv").code == cli("cov", "people.csv", "-o", "A.npy").code == 0
    wanted = pd.get_dummies(people.drop(columns="y")).rename(columns={f"town_{t}": f"town[{t}]" for t in "abc"}).cov()
    pd.testing.assert_frame_equal(pd.read_csv("A.csv", index_col=0), wanted, check_like=True)
    wanted.iloc[::-1].to_csv("shuffled.csv")
    wanted.to_csv("header.csv", index=False, sep=";", decimal=",")
    wanted.to_csv("r.csv", quoting=2)
    np.savetxt("bare.txt", np.load("A.npy"))
    fits = [
        cli("fit", "data.csv", "--cov", name, "--format", "json").json
        for name in ("A.csv", "A.npy", "shuffled.csv", "header.csv", "r.csv", "bare.txt")
    ]
    for fit in fits:
        assert fit["coefficients"] == pytest.approx(fits[0]["coefficients"])
        assert fit["oracle"] == {"source": "given", "eta": 1.0}


@pytest.mark.parametrize("absent", ["a", "b"])
def test_cov_serves_a_sample_that_lacks_a_level(absent, people, cli):
    people[people["town"] != absent][:300].to_csv("data.csv", index=False)
    cli("cov", "people.csv", "-o", "A.csv")
    ran = cli("fit", "data.csv", "--cov", "A.csv", "--format", "json")
    assert ran.json["coefficients"]["town[c]"] == pytest.approx(10, abs=0.5)
    assert ran.json["intervals"][f"town[{absent}]"] is None
    assert "not-identified" in ran.warnings


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (np.eye(3), ["3 x 3", "2 features"]),
        (np.array([[200, 9], [0, 81]]), ["not symmetric"]),
        (np.array([[200, 400], [400, 81]]), ["positive"]),
        (np.diag([200, 81e6]), ["column kg", "--eta"]),
        (np.eye(2), ["column age", "correlation"]),
        (np.array([[np.nan, 0], [0, 1]]), ["missing"]),
        (np.array([{}, {}]), ["pickled"]),
    ],
)
def test_a_bad_covariance_is_refused(matrix, words, people, cli):
    np.save("A.npy", matrix)
    assert cli("fit", "data.csv", "--drop", "town", "--cov", "A.npy").refuses(*words)


def test_eta_overrides_a_contradiction(people, cli):
    np.save("A.npy", np.eye(2))
    assert cli("fit", "data.csv", "--drop", "town", "--cov", "A.npy", "--eta", 20, "--format", "json").warnings == {
        "cov-crude"
    }


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--cov nowhere.npy", "nowhere.npy"),
        ("--set l1 --radius -1", "negative"),
        ("--radius 1", "--set"),
        ("--lower 1 --upper 0", "empty"),
        ("--lower age", "NAME=number"),
        ("--set l1 --upper 1", "--set box"),
        ("--target cost", "age, town, kg, y"),
        ("--features y", "--target"),
        ("--target town", "not a number"),
        ("--reference age=3", "--categorical"),
        ("--save data.csv", "overwrite"),
        ("--save no/folder.json", "folder"),
        ("--cluster town", "3 groups"),
    ],
)
def test_bad_options_are_refused(options, word, people, cli):
    assert cli("fit", "data.csv", *options.split()).refuses(word)


def test_a_missing_file_is_refused(cli):
    assert cli("fit", "nowhere.csv").refuses("nowhere.csv")


def test_weights_and_clusters_reach_the_fit(people, cli, rng):
    people.assign(w=rng.uniform(0.1, 2, 3000), firm=[f"f{n % 30:02}" for n in range(3000)]).to_csv(
        "data.csv", index=False
    )
    frame, fit = (
        pd.read_csv("data.csv"),
        cli("fit", "data.csv", "--weights", "w", "--cluster", "firm", "--format", "json").json,
    )
    wanted = robustreg.fit(frame[["age", "town", "kg"]], frame["y"], sample_weight=frame["w"], cluster=frame["firm"])
    assert np.array(list(fit["intervals"].values())) == pytest.approx(wanted.intervals)


def test_predict_keeps_a_row_for_each_row(people, cli):
    fit = cli("fit", "data.csv", "--save", "model.json", "--format", "json").json
    Path("new.csv").write_text("town,id,kg,age\nc,007,70,30\nz,008,70,30\n\n,,,\na,=1+1,70,NA\nb,-5,80,40\n")
    ran = cli("predict", "model.json", "new.csv", "--keep", "id", "--interval")
    rows, coef = table(ran), fit["coefficients"]
    assert [row["id"] for row in rows] == ["007", "008", "", "'=1+1", "-5"]
    assert [bool(row["prediction"]) for row in rows] == [True, False, False, False, True]
    assert float(rows[0]["prediction"]) == pytest.approx(
        fit["intercept"] + 30 * coef["age"] + 70 * coef["kg"] + coef["town[c]"]
    )
    assert float(rows[0]["lower"]) < float(rows[0]["prediction"]) < float(rows[0]["upper"])
    assert all(word in ran.err for word in ["town[z]", "3 of 5", "age (2)"])
    assert len(table(cli("predict", "model.json", "new.csv"))) == 5
    assert cli("predict", "model.json", "new.csv", "--strict").code == 1
    Path("new.csv").write_text("town,age\nc,30\n")
    assert cli("predict", "model.json", "new.csv").refuses("lacks the column kg")


def test_predict_keeps_the_gaps_of_a_single_column(people, cli):
    cli("fit", "data.csv", "--features", "age", "--save", "model.json")
    Path("new.csv").write_text('age\n30\n\n""\n40\n')
    assert [bool(row["prediction"]) for row in table(cli("predict", "model.json", "new.csv"))] == [
        True,
        False,
        False,
        True,
    ]


def test_a_version_1_model_still_predicts(cli):
    shutil.copy(ROOT / "tests/fixtures/model-v1.json", "model.json")
    Path("new.csv").write_text("age,plan\n40,plus\n")
    saved = json.loads(Path("model.json").read_text())
    wanted = saved["intercept"] + 40 * saved["coefficients"]["age"] + saved["coefficients"]["plan[plus]"]
    assert float(table(cli("predict", "model.json", "new.csv", "--interval"))[0]["prediction"]) == pytest.approx(wanted)
    robustreg.load_model("model.json").save("again.json")
    terms = [{"columns": [0], "full": []}, {"columns": [1], "full": []}]
    assert json.loads(Path("again.json").read_text()) == saved | {"version": 2, "terms": terms}
    assert cli("predict", "again.json", "new.csv", "--interval") == cli(
        "predict", "model.json", "new.csv", "--interval"
    )


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (pickle.dumps({}), "not a robustreg model"),
        (b"[1]", "not a robustreg model"),
        (b'{"format": "robustreg-model", "version": 1}', "damaged"),
        (b'{"format": "robustreg-model", "version": 9}', "Upgrade"),
    ],
)
def test_bad_models_are_refused(content, word, people, cli):
    Path("model.json").write_bytes(content)
    assert cli("predict", "model.json", "data.csv").refuses(word)


@pytest.mark.parametrize(
    "fault", [OSError(28, "No space left on device"), KeyboardInterrupt()], ids=["full disk", "ctrl-c"]
)
@pytest.mark.parametrize("option", ["--save", "--report"])
def test_a_failed_write_leaves_the_old_file_and_no_other(fault, option, people, cli, monkeypatch):
    def fail(_):
        raise fault

    Path("out").write_text("old")
    before = sorted(os.listdir())
    monkeypatch.setattr(os, "fsync", fail)
    assert cli("fit", "data.csv", option, "out").code == (2 if isinstance(fault, OSError) else 130)
    assert (Path("out").read_text(), sorted(os.listdir())) == ("old", before)


def test_names_stay_text(cli, rng):
    names = ["[bold]a[/x]", "=cmd()", "<script>$\\x$", "\x1b[2Jb", "^c$"]
    write_table("data.csv", **{name: rng.random(80) for name in [*names, "y"]})
    shown = cli("fit", "data.csv", "--report", "page.html").out
    assert "[bold]a[/x]" in shown
    assert "\x1b" not in shown
    assert "'=cmd()" in [row["term"] for row in table(cli("fit", "data.csv", "--format", "csv"))]
    page = Path("page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert page.count("src=") == page.count('src="data:image/png') == 5
    cli("cov", "data.csv", "-o", "A.csv")
    assert ",=cmd" not in Path("A.csv").read_text()
    assert list(cli("fit", "data.csv", "--cov", "A.csv", "--format", "json").json["coefficients"]) == names


@pytest.mark.parametrize("scenario", ["sparse", "sentinels"])
def test_reports_of_wide_and_corrupt_tables(scenario, cli):
    cli("simulate", scenario)
    assert cli("fit", "data.csv", "--set", "l1", "--report", "page.html").code == 0
    assert ("Set aside" in Path("page.html").read_text(encoding="utf-8")) == (scenario == "sentinels")


def test_plan_from_options_and_from_a_pilot(cli):
    cli("simulate", "gaussian", "--rows", 2000)
    given = cli("plan", "--cov", "A.npy", "--sigma", 1, "--error", 0.1, "--format", "json").json["rows"]
    assert given == pytest.approx(100 * 16.92, rel=0.45)  # the chi-square quantile with 9 degrees of freedom
    assert cli("plan", "data.csv", "--error", 0.1, "--format", "json").json["rows"] == pytest.approx(given, rel=0.15)
    assert (
        cli(
            "plan", "--cov", "A.npy", "--sigma", 1, "--error", 0.1, "--set", "l1", "--radius", 0.05, "--format", "json"
        ).json["rows"]
        < given
    )
    assert cli("plan", "--error", 0.1).refuses("--cov", "--sigma")
    assert cli("plan", "--cov", "A.npy", "--sigma", 1, "--error", 0.1, "--set", "l1").refuses("--radius")


def test_complexity_of_a_set_of_rows_and_of_vectors(cli):
    cli("simulate", "gaussian")
    alone = cli("complexity", "--cov", "A.npy", "--rows", 800, "--sigma", 2, "--format", "json").json
    assert alone["fixed_points"]["r_m"] == pytest.approx(2 * (7.5 / 800) ** 0.5, rel=0.01)
    both = cli("complexity", "data.csv", "--cov", "A.npy", "--plot", "curve.svg", "--format", "json").json
    assert both["rademacher"]["r_m"] == pytest.approx(both["fixed_points"]["r_m"], rel=0.15)
    assert Path("curve.svg").stat().st_size > 1000
    assert all(
        word in cli("complexity", "data.csv", "--set", "l1").out
        for word in ["Phi_N,xi", "Corollary 1.8", "Corollary 1.17", "+-"]
    )
    Path("vectors.csv").write_text("1,2\n-1,-2\n")
    assert cli("complexity", "--vectors", "vectors.csv", "--format", "json").json["rademacher_complexity"] == 2


def test_simulate_and_compare(cli):
    assert cli("simulate", "curved", "--rows", 20_000).code == 0
    assert cli("simulate", "curved").refuses("--force")
    assert cli("simulate", "nothing").refuses("gaussian")
    fit = cli("fit", "data.csv", "--method", "erm", "--format", "json").json
    assert fit["coefficients"] == pytest.approx(json.loads(Path("truth.json").read_text())["coefficients"], abs=0.06)
    errors = cli("compare", "lognormal", "--draws", 20, "--plot", "errors.png", "--format", "json").json["errors"]
    assert list(errors) == ["adaptive", "cover", "mom", "erm"]
    assert errors["adaptive"][0] < errors["erm"][0]
    assert "cover is left out" in cli("compare", "bounded", "--draws", 2).err


def test_a_long_table_is_padded_as_rich_draws_it(monkeypatch):
    parts = "Title", ["term", "estimate", "p"], [[f"g[漢{k}]", 1.5 * k, None] for k in range(120)], {"Note": "text"}
    padded = terminal.table_text(*parts)
    monkeypatch.setattr(terminal, "MANY_ROWS", 1_000)
    assert padded == terminal.table_text(*parts)
