"""The output of `robustreg complexity`."""

from dataclasses import asdict
from typing import Any

from robustreg.complexity import rademacher
from robustreg.complexity.empirical import Oscillations
from robustreg.complexity.fixed_points import FixedPoints, Geometry
from robustreg.complexity.planning import corollary_rows
from robustreg.core.numerics import Array
from robustreg.report.plots import radii_around
from robustreg.report.records import SCHEMA

RADII = 7
HEADINGS = {"width": "w(r)", "phi": "Phi_N(r)", "phi_xi": "Phi_N,xi(r)"}


def complexity_record(
    geometry: Geometry, points: FixedPoints, signs: Oscillations | None, error: float, delta: float
) -> dict[str, Any]:
    curves = {"width": geometry.width} | ({"phi": signs.quadratic, "phi_xi": signs.multiplier} if signs else {})
    curve = [{"r": r} for r in radii_around(geometry, points, RADII).tolist()]
    for row in curve:
        for name, width in curves.items():
            row |= {name: width(row["r"]), f"{name}_error": width.error(row["r"])}
    return {
        "schema": SCHEMA,
        "rows": geometry.n,
        "features": len(geometry.matrix),
        "sigma": geometry.sigma,
        "draws": len(geometry.width.pulls),
        "set": geometry.region.describe(),
        "curve": curve,
        "fixed_points": asdict(points),
        "meaning": points.meaning,
        "appendix_bounds": geometry.appendix_bounds(points.kappa),
        "rademacher": signs and signs.fixed_points(points.kappa),
        "sample_size": {
            "error": error,
            "delta": delta,
            "gaussian": corollary_rows(geometry, error, points.kappa, delta),
            "rademacher": signs and signs.rows_needed(error, points.kappa, delta),
        },
    }


def complexity_text(record: dict[str, Any]) -> str:
    from robustreg.report.terminal import table_text

    points, bounds, signs, sizes = (
        record[key] for key in ("fixed_points", "appendix_bounds", "rademacher", "sample_size")
    )
    names = [name for name in HEADINGS if name in record["curve"][0]]
    rows = [
        [f"{row['r']:.3g}", *(_about(row[name], row[f"{name}_error"]) for name in names)] for row in record["curve"]
    ]
    second = f"{bounds['logarithmic']:.3g}" if bounds["logarithmic"] else "the second bound's condition fails"
    notes = {
        "Gaussian": (
            f"r_Q = {_about(points['r_q'], points['r_q_error'])}, r_M = {_about(points['r_m'], points['r_m_error'])}, "
            f"r* = {points['r_star']:.4g}, lambda* = {points['lambda_star']:.3g} ({points['lambda_source']})\n"
            f"{record['meaning']}"
        ),
        "Lemma A.1": f"bounds on lambda*, up to a constant: {bounds['r_tilde']:.3g}; {second}",
        "Corollary 1.17": f"{sizes['gaussian']:,} rows for an error of {sizes['error']:.3g}, with every constant 1",
    }
    if signs:
        notes["Rademacher"] = (
            f"r_Q = {_about(signs['r_q'], signs['r_q_error'])}, r_M = {_about(signs['r_m'], signs['r_m_error'])}, "
            f"lambda_Q = {signs['lambda_q']:.3g}, lambda_M = {signs['lambda_m']:.3g}"
        )
        notes["Corollary 1.8"] = f"{sizes['rademacher']:,} rows for the same error"
    title = (
        f"Set {record['set']['kind']}, {record['features']:,} features, N = {record['rows']:,.0f}, sigma = "
        f"{record['sigma']:.4g}, kappa = {points['kappa']:g}, {record['draws']:,} draws"
    )
    return table_text(title, ["r", *(HEADINGS[name] for name in names)], rows, notes)


def vectors_record(vectors: Array, draws: int | None, seed: int) -> dict[str, Any]:
    average = rademacher.rademacher_average(vectors, draws or rademacher.DRAWS, seed)
    length = vectors.shape[-1]
    return {
        "schema": SCHEMA,
        "vectors": vectors.size // length,
        "length": length,
        "rademacher_complexity": average.value,
        "error": average.error,
        "exact": average.exact,
        "massart_bound": rademacher.massart_bound(vectors),
        "khinchin_bounds": rademacher.khinchin_bounds(vectors),
        "generalisation_bound": 2 * average.value / length,
    }


def vectors_text(record: dict[str, Any]) -> str:
    from robustreg.report.terminal import table_text

    low, high = record["khinchin_bounds"]
    value = record["rademacher_complexity"]
    notes = {
        "Rademacher complexity": f"{value:.6g}, exact"
        if record["exact"]
        else f"{_about(value, record['error'])}, by Monte Carlo",
        "Massart's bound": f"at most {record['massart_bound']:.6g}",
        "Khinchin's bounds": f"for the longest vector x, E |<signs, x>| is from {low:.6g} to {high:.6g}",
        "Symmetrisation": f"rows of losses have an expected gap of at most {record['generalisation_bound']:.6g}",
    }
    return table_text(f"{record['vectors']:,} vectors of length {record['length']:,}", [], [], notes)


def _about(value: float, error: float) -> str:
    return f"{value:.4g}" + (f" +- {error:.1g}" if error > 1e-9 * value else "")
