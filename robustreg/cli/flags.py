"""The library speaks in Python's keywords. This says the same in the command's options."""

import ast
import math
import shlex
from pathlib import Path

from robustreg.core.errors import reworded
from robustreg.results.findings import Findings

RENAMED = {"sample_weight": "--weights", "total": "--sum", "constraint=L1Ball()": "--set l1"}


def in_flags(message: str) -> str:
    return reworded(message, _flag)


def set_flags(result: Findings, shape: Path | None) -> str:
    """The options that name the fit's set again."""
    about = result.set
    flags = ["--set", about["kind"]]
    for key in ("radius", "sum"):
        flags += [f"--{key}", repr(float(about[key]))] if about.get(key) is not None else []
    for key, open_end in (("lower", -math.inf), ("upper", math.inf)):
        if isinstance(bound := about.get(key), list):
            pairs = zip(result.names, bound)
            flags += [f"--{key}={name}={open_end if value is None else value!r}" for name, value in pairs]
        elif bound is not None and about.get("radius") is None:
            flags.append(f"--{key}={bound!r}")
        elif key == "lower" and about["kind"] == "simplex":
            flags.append("--lower=-inf")
    flags += ["--shape", str(shape)] if shape else []
    flags += ["--shrink"] * result.shrink
    return shlex.join(flags + ["--standardize"] * (about["standardize"] and about["kind"] != "none"))


def _flag(keyword: str) -> str:
    if keyword in RENAMED:
        return RENAMED[keyword]
    name, given, literal = keyword.partition("=")
    name = name.replace("_", "-")
    if not given:
        return f"--{name}"
    value = ast.literal_eval(literal)
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name} {shlex.quote(str(value))}"
