import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special

from robustreg.cli import run

ROOT = Path(__file__).parent.parent


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def warnings(self):
        return {notice["code"] for notice in self.json["warnings"]}

    def refuses(self, *words):
        """Exit 2, nothing on standard output, and one line that has all the words."""
        assert (self.code, self.out, self.err.count("\n")) == (2, "", 1), self.err
        for word in words:
            assert word in self.err
        return True


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*words):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            code = run([str(word) for word in words])
        return Ran(code, out.getvalue(), err.getvalue())

    return invoke


@pytest.fixture
def command():
    """The words that start the command in a process of its own."""
    return [sys.executable, "-m", "robustreg"]


@pytest.fixture
def sample():
    return ROOT / "sample_data"


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def write_table(path, **columns):
    rows = zip(*(np.asarray(cells).tolist() for cells in columns.values()))
    Path(path).write_text("\n".join(",".join(map(str, row)) for row in [columns, *rows]) + "\n", encoding="utf-8")
    return path


def dense_covariance(rng, d):
    factor = rng.standard_normal((d, d + 3)) * rng.uniform(0.5, 2, (d, 1))
    return factor @ factor.T / d


def gaussian_maximum(d):
    """E max |g_j| over d coordinates."""
    return integrate.quad(lambda t: 1 - special.erf(t / np.sqrt(2)) ** d, 0, 12)[0]


def least_squares(X, y, w=None):
    """(intercept, coefficients...)"""
    roots = np.ones(len(y)) if w is None else np.sqrt(w)
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]) * roots[:, None], y * roots)[0]
