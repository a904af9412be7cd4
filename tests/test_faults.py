"""Whatever goes wrong around the command, it ends in good time with no traceback, and loses nothing."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from conftest import write_table

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, descriptors and a pseudo-terminal")
IMPATIENT = "import robustreg.cli.scheduler as s, robustreg.__main__ as m; s.PATIENCE = 3; m.main()"


@pytest.fixture
def saved(cli, sample):
    shutil.copy(sample / "data.csv", "data.csv")
    assert cli("fit", "data.csv", "--save", "model.json").code == 0


@posix
@pytest.mark.usefixtures("saved")
def test_the_shells_files_are_never_replaced(command):
    words, before = [*command, "predict", "model.json"], Path("data.csv").read_bytes()
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([*words, "data.csv", "-o", "/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\nprediction\n")
    with open("data.csv") as reading, open("data.csv", "a") as appending:
        assert subprocess.run([*words, "-", "-o", "data.csv"], stdin=reading).returncode == 2
        assert subprocess.run([*words, "data.csv"], stdout=appending).returncode == 2
    assert Path("data.csv").read_bytes() == before
    closed = subprocess.run([*words, "data.csv"], preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE, text=True)
    assert (closed.returncode, closed.stderr.count("\n")) == (2, 1)


@posix
@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_draft(name, command):
    before, number = set(os.listdir()), getattr(signal, name)
    words = [*command, "predict", "model.json", "-", "-o", "out.csv"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL), **pipes) as process:
        while set(os.listdir()) == before and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.wait(30), process.stderr.read(), set(os.listdir())) == (128 + number, b"", before)


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize("value", ["1e-300", "1e-12", "1e99", "1e300", "nan", "inf"])
@pytest.mark.parametrize(
    "words",
    [
        *(
            f"fit --{option}"
            for option in ("delta", "r", "eta", "kappa", "lower", "set l1 --radius", "set simplex --sum")
        ),
        *("plan --error", "plan --error 1 --sigma", "complexity --error", "complexity --sigma"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_extreme_values_give_a_result_or_a_message(words, value, cli):
    ran = cli(*words.split(), value, "data.csv")
    assert ran.code == 0 or ran.refuses()


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize("value", [None, [], [[]], "x", 10**400, [1], {"a": 1}, [None]])
def test_an_edited_model_predicts_or_is_refused(value, cli):
    model = json.loads(Path("model.json").read_text())
    edits = [model | {key: value} for key in [*model, "span"]]
    edits += [model | {"noise_bands": model["noise_bands"] | {key: value}} for key in model["noise_bands"]]
    edits += [
        model | {"columns": [model["columns"][0] | {key: value}, *model["columns"][1:]]} for key in model["columns"][0]
    ]
    for edited in edits:
        Path("edited.json").write_text(json.dumps(edited))
        ran = cli("predict", "edited.json", "data.csv", "--interval")
        assert ran.code == 0 or ran.refuses()


@pytest.mark.usefixtures("saved")
def test_a_list_column_cannot_be_kept(cli):
    pl.read_csv("data.csv").with_columns(tags=pl.concat_list("x1", "x2")).write_parquet("data.parquet")
    assert cli("predict", "model.json", "data.parquet", "--keep", "tags").refuses("tags", "--keep")


@posix
@pytest.mark.parametrize("words", ["cov", "fit --format csv", "fit --format markdown", "fit"])
def test_control_characters_never_reach_a_terminal(words, command, cli, rng):
    write_table("data.csv", **{"a\x1b]0;title\x07": rng.random(30), "y": rng.random(30)})
    screen, terminal = os.openpty()
    subprocess.run([*command, *words.split(), "data.csv"], stdout=terminal, check=True)
    shown = os.read(screen, 100_000)
    assert b"x07" in shown
    assert b"\x07" not in shown


def assert_gives_up(process):
    _, message = process.communicate(timeout=60)
    assert (process.returncode, message.count("\n")) == (2, 1), message


def started(source, address):
    return subprocess.Popen(
        [sys.executable, "-c", IMPATIENT, "fit", source, "--scheduler", address], stderr=subprocess.PIPE, text=True
    )


def test_a_scheduler_that_never_answers(sample):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert_gives_up(started(sample / "data.csv", f"tcp://127.0.0.1:{silent.getsockname()[1]}"))


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_cluster_that_fails_during_the_fit(lost, sample):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        worker = cluster.workers[0]
        worker.state.nthreads = 0  # it takes tasks and runs none, so the fit is still waiting when the fault comes
        process = started(sample / "data.csv", cluster.scheduler_address)
        while not cluster.scheduler.tasks and process.poll() is None:
            time.sleep(0.05)
        cluster.sync(worker.close if lost == "workers" else cluster.scheduler.close)
        assert_gives_up(process)
