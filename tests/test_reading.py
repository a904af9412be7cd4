"""A file as people save it gives the clean file's fit, or a message that names the cause."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import write_table

from robustreg.core.rows import spool
from robustreg.io import delimited

ROWS = 60


@pytest.fixture
def frame(rng):
    size, age, region = (
        rng.uniform(500, 4000, ROWS).round(2),
        rng.integers(18, 80, ROWS),
        rng.choice(["Genève", "None", "Zug"], ROWS),
    )
    y = (size + 30 * age + 400 * (region == "Zug") + rng.lognormal(5, 1, ROWS)).round(2)
    return pd.DataFrame({"größe": size, "age": age, "region": region, "y": y})


def answer(ran):
    return {key: ran.json[key] for key in ("coefficients", "intercept", "rows")}


def plain(frame, **options):
    return frame.to_csv(index=False, **options)


SAVES = {
    "semicolons and decimal commas": lambda f: plain(f, sep=";", decimal=","),
    "decimal commas in quotes": lambda f: plain(f, decimal=","),
    "dots for thousands": lambda f: plain(
        f, sep=";", float_format=lambda v: f"{v:_.2f}".replace(".", ",").replace("_", ".")
    ),
    "quoted thousands": lambda f: plain(f, float_format="{:,.2f}".format),
    "currency": lambda f: plain(f, float_format="${:,.2f}".format),
    "tabs": lambda f: plain(f, sep="\t"),
    "bom and crlf": lambda f: "\ufeff" + plain(f, lineterminator="\r\n"),
    "decomposed accents": lambda f: plain(f).replace("è", "e\u0300").replace("ö", "o\u0308"),
    "spaces": lambda f: plain(f).replace(",", " , "),
    "all quoted": lambda f: plain(f, quoting=1),
    "blank rows": lambda f: "\n" + plain(f).replace("\n", "\n\n", 3).replace("\n", "\n,,,\n", 2) + "\n\n",
    "titles": lambda f: 'Costs, by region\n"Exported 2024"\n\n' + plain(f),
    "padded titles": lambda f: "Costs,,,\nYear,2024,,\n,,,\n" + plain(f),
    "excel's separator line": lambda f: "sep=;\n" + plain(f, sep=";", decimal=","),
    "pandas index": lambda f: f.to_csv(),
    "pandas index, saved twice": lambda f: f.reset_index(names="Unnamed: 0").to_csv(),
    "R write.csv": lambda f: f.set_axis((f.index + 1).astype(str)).to_csv(quoting=2),
    "R write.table": lambda f: f.set_axis((f.index + 1).astype(str)).to_csv(index_label=False, sep=" ", quoting=2),
    "trailing separators": lambda f: plain(f).replace("\n", ",\n"),
    "no last newline": lambda f: plain(f).rstrip(),
}


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_same_fit_as_the_clean_file(save, frame, cli):
    Path("clean.csv").write_text(plain(frame), encoding="utf-8")
    Path("saved.csv").write_bytes(save(frame).encode())
    clean = answer(cli("fit", "clean.csv", "--format", "json"))
    assert list(clean["coefficients"]) == ["größe", "age", "region[None]", "region[Zug]"]
    assert answer(cli("fit", "saved.csv", "--format", "json")) == clean


def test_other_containers(frame, cli, monkeypatch):
    Path("parts").mkdir()
    frame.to_csv("clean.csv", index=False)
    frame.set_axis(frame.index * 2 + frame.index % 2).to_parquet("one.parquet")
    frame[:25].to_parquet("parts/a.parquet")
    frame[25:][frame.columns[::-1]].to_csv("parts/b.csv", index=False, sep=";")
    Path("parts/_SUCCESS").touch()
    Path("zipped").write_bytes(gzip.compress(plain(frame).encode()))
    Path("old.csv").write_bytes(plain(frame).encode("cp1252"))
    clean = answer(cli("fit", "clean.csv", "--format", "json"))
    for words in (["one.parquet"], ["parts"], ["parts/[ab].*"], ["zipped"], ["old.csv", "--encoding", "cp1252"]):
        assert cli("fit", *words, "--format", "json").json["coefficients"] == pytest.approx(
            clean["coefficients"], 1e-12
        )
    assert cli("fit", "old.csv").refuses("--encoding")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 700)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    assert cli("fit", "clean.csv", "--format", "json").json["coefficients"] == pytest.approx(clean["coefficients"])


def test_no_header(frame, cli):
    frame.to_csv("clean.csv", index=False)
    frame.to_csv("bare.csv", index=False, header=False)
    clean, bare = (cli("fit", name, "--format", "json") for name in ("clean.csv", "bare.csv"))
    assert list(bare.json["coefficients"].values()) == list(clean.json["coefficients"].values())
    assert bare.warnings == {"target-guessed"}
    frame.drop(columns="region").set_axis(range(3), axis=1).to_csv("numbered.csv", index=False)
    assert cli("fit", "numbered.csv", "--format", "json").json["rows"] == ROWS


@pytest.mark.parametrize("word", ["", "NA", "N/A", "nan", "NULL", "#N/A", "None", ".", "?", "-"])
def test_spellings_of_missing(word, frame, cli):
    frame.drop(index=[0, 9]).to_csv("clean.csv", index=False)
    frame.assign(age=frame["age"].mask(frame.index.isin([0, 9]))).to_csv("gaps.csv", index=False, na_rep=word)
    ran = cli("fit", "gaps.csv", "--format", "json")
    assert ran.json["coefficients"] == pytest.approx(cli("fit", "clean.csv", "--format", "json").json["coefficients"])
    assert (ran.json["rows_read"], ran.json["rows"]) == (ROWS, ROWS - 2)
    assert "age (2): row 1, 10" in ran.err
    assert cli("fit", "gaps.csv", "--missing", "error").refuses("age")
    assert cli("fit", "gaps.csv", "--strict").code == 1


def test_gaps_that_matter(frame, cli):
    frame.assign(age=frame["age"].mask(frame["y"] > frame["y"].quantile(0.7))).to_csv("top.csv", index=False)
    assert "dropped-rows-differ" in cli("fit", "top.csv", "--format", "json").warnings
    frame.assign(age=frame["age"].mask(frame.index > 20)).to_csv("most.csv", index=False)
    assert cli("fit", "most.csv").refuses("--missing drop", "age")
    assert cli("fit", "most.csv", "--missing", "drop", "--format", "json").json["rows"] == 21
    assert cli("fit", "most.csv", "--drop", "age", "--format", "json").json["rows"] == ROWS


def test_na_adds_spellings_to_numbers_and_text(frame, cli):
    frame.loc[3, "age"] = -999
    frame.to_csv("data.csv", index=False)
    ran = cli("fit", "data.csv", "--na", "-999", "--na", "None", "--format", "json")
    assert ran.json["rows"] == ((frame["region"] != "None") & (frame["age"] > 0)).sum()


def test_rows_set_aside_are_numbered_as_in_the_file(frame, cli):
    frame.loc[2, "größe"], frame.loc[[10, 20, 30], "y"] = np.nan, 99_999_999
    Path("data.csv").write_text("Title\n" + plain(frame).replace("\n", "\n\n", 5), encoding="utf-8")
    assert cli("fit", "data.csv", "--format", "json").json["set_aside"] == [11, 21, 31]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("12x,30,Zug,5", ["line 42", "größe", "'12x'"]),
        ("1,inf,Zug,5", ["line 42", "age", "infinite"]),
        ("1,30,Zug,1e999", ["line 42", "y", "infinite"]),
        ('"1,5",30,Zug,5', ["line 42", "--decimal"]),
        ("1,30,Zug", ["line 42", "3 fields"]),
        ("1,30,Zug,5,6", ["line 42", "5 fields"]),
        ('1,30,"Zug,5', ["line 42"]),
        ("größe,age,region,y", ["line 42"]),
    ],
)
@pytest.mark.parametrize("block", [500, 2**24])
def test_a_bad_line_is_named(line, words, block, frame, cli, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    lines = plain(frame).split("\n")
    Path("data.csv").write_text("\n".join([*lines[:5], "", *lines[5:40], line, *lines[40:]]), encoding="utf-8")
    assert cli("fit", "data.csv").refuses(*words)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("", "empty"),
        ("a,y\n", "Too few rows"),
        ("y\n1\n2\n3\n", "no features"),
        ("a;y\n1,234;2\n2,345;3\n3,456;5\n", "--decimal"),
        ("0,1\n4,7\n3,9\n8,8\n", "--header"),
        ("7,n.d,3\n4,7,1\n3,9,2\n8,8,5\n", "--header"),
        ("a;b;y\n1,5;0.5;2,5\n2,5;0.5;3,5\n1,5;1.5;7,5\n", "--decimal"),
        ("a,a,y\n1,2,3\n", "more than one column named a"),
        ("a,,y\n1,2.5,3\n", "no name"),
        ("a,y\n1.5,2,3\n2.5,3,4\n0.5,1,1\n", "line 2"),
        ("PK\x03\x04 and so on", "workbook"),
        ("PAR1 and so on", "damaged"),
    ],
)
def test_files_that_cannot_be_read(text, word, cli):
    Path("data.csv").write_text(text)
    assert cli("fit", "data.csv").refuses(word)


@pytest.mark.parametrize(
    "cells",
    [lambda n: f"P-{n}", lambda n: f"2024-01-{n % 5 + 10}", lambda n: f"{n % 20}.5%"],
    ids=["ids", "dates", "percent"],
)
def test_identifiers_dates_and_units_name_drop(cells, frame, cli):
    frame.assign(extra=[cells(n) for n in range(ROWS)]).to_csv("data.csv", index=False)
    assert cli("fit", "data.csv").refuses("--drop extra")
    assert cli("fit", "data.csv", "--drop", "extra").code == 0


def test_a_numeric_identifier_and_a_leaked_target_are_warned_of(frame, cli):
    frame.assign(policy_id=range(ROWS), total=frame["y"] * 1.2).to_csv("data.csv", index=False)
    ran = cli("fit", "data.csv", "--format", "json")
    assert ran.warnings == {"identifier-column", "near-perfect-fit"}
    assert "through total" in ran.err


def test_truth_values_codes_and_references(cli, rng):
    flag, grade = rng.random(400) < 0.5, rng.choice([1, 2, 10], 400)
    spelled = np.where(flag, rng.choice(["TRUE", "true"], 400), "FALSE")
    write_table(
        "data.csv",
        flag=np.where(np.arange(400) == 5, "NA", spelled),
        grade=grade,
        y=3 * flag + 2 * (grade == 2) + 0.1 * rng.standard_normal(400),
    )
    fit = cli("fit", "data.csv", "--categorical", "grade", "--reference", "grade=2", "--format", "json").json
    assert {name.lower(): value for name, value in fit["coefficients"].items()} == pytest.approx(
        {"flag[true]": 3, "grade[1]": -2, "grade[10]": -2}, abs=0.05
    )
    assert fit["rows"] == 399
    assert cli("fit", "data.csv", "--categorical", "grade", "--reference", "grade=7").refuses("1, 2, 10")
    assert cli("fit", "data.csv", "--target", "flag", "--format", "json").json["rows"] == 399


def test_too_many_levels(cli, rng):
    write_table("data.csv", town=[f"t{n % 1200}" for n in range(4000)], y=rng.random(4000))
    assert cli("fit", "data.csv").refuses("1,000 levels", "--drop town")


def test_levels_that_differ_only_in_spelling_are_warned_of(frame, cli):
    frame.loc[4, "region"] = "zug."
    frame.to_csv("data.csv", index=False)
    ran = cli("fit", "data.csv", "--format", "json")
    assert ran.warnings == {"similar-levels"}
    assert "'Zug' and 'zug.'" in ran.err


def test_a_row_of_totals_is_refused(frame, cli):
    totals = frame.drop(columns="region").sum().round(2)
    pd.concat([frame, pd.DataFrame([{**totals, "region": "Total"}])]).to_csv("data.csv", index=False)
    assert cli("fit", "data.csv", "--drop", "region").refuses("Row 61", "totals")
