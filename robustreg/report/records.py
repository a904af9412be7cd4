"""A fit as JSON and as CSV."""

import csv
import io
import json
import math
import shlex
from dataclasses import asdict
from typing import Any

import numpy as np

from robustreg.io.spelling import as_text
from robustreg.result import FitResult

SCHEMA = 1
INTERCEPT = "(intercept)"


def to_json(record: Any) -> str:
    """Strict JSON: a number that is not finite becomes null."""
    return json.dumps(_plain(record), indent=2, allow_nan=False) + "\n"


def fit_record(result: FitResult, shape: str | None = None) -> dict[str, Any]:
    outcome, checks, ends = result.tournament, result.assumptions, result.intervals
    intervals = {name: _interval(pair) for name, pair in zip(result.names, ends)}
    counts = ("candidates", "survivors", "matches", "vetoes", "doublings", "r", "winner", "vetoed")
    return {
        "schema": SCHEMA,
        "rows_read": result.rows_read,
        "rows": result.rows,
        "target": result.target,
        "method": result.settings.method,
        "intercept": result.intercept,
        "coefficients": dict(zip(result.names, result.coef)),
        "references": {column.name: column.reference for column in result.columns if column.levels},
        "set": {
            "radius": None,
            **result.set,
            "standardize": result.standardized,
            "chosen": result.size_chosen,
            "binds": result.binds,
            "flags": set_flags(result, shape),
        },
        "oracle": {"source": result.solution.oracle.source, "eta": result.eta},
        "noise": {"sigma": result.sigma},
        "tournament": {key: getattr(outcome, key) for key in counts} | {"pilots": result.pilots},
        "fixed_points": asdict(result.fixed_points),
        "delta": result.settings.delta,
        "error_radius": result.error_radius,
        "intervals": intervals,
        "intercept_interval": _interval(result.intercept_interval),
        "intervals_reason": result.intervals_reason,
        "assumptions": {
            "eta": result.eta,
            "design_l4_l2": checks.design_l4_l2,
            "noise_l4_l2": checks.noise_l4_l2,
            "limited_by": result.fixed_points.limited_by,
            "influential_rows": [{"row": row + 1, "pull": pull} for row, pull in checks.influential.items()],
        },
        "set_aside": result.set_aside + 1,
        "set_aside_shift": result.set_aside_shift,
        "warnings": [asdict(notice) for notice in result.warnings],
    }


def term_rows(result: FitResult) -> list[tuple[str, float, float, float]]:
    """(term, estimate, lower, upper), with the intercept first if there is one."""
    rows = zip(
        [INTERCEPT, *result.names], [result.intercept, *result.coef], [result.intercept_interval, *result.intervals]
    )
    return [(name, float(value), float(low), float(high)) for name, value, (low, high) in rows][
        not result.settings.intercept :
    ]


def fit_csv(result: FitResult) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["term", "estimate", "lower", "upper"])
    writer.writerows([as_text(name), *_plain(numbers)] for name, *numbers in term_rows(result))
    return text.getvalue()


def set_flags(result: FitResult, shape: str | None) -> str:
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
    flags += ["--shape", shape] if shape else []
    return shlex.join(flags + ["--standardize"] * (result.standardized and about["kind"] != "none"))


def _interval(ends: Any) -> Any:
    return None if np.isnan(ends).any() else ends


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind == "i":
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
