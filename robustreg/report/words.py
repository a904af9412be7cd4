"""A fit's diagnostics in plain words, for the terminal and the page alike."""

from robustreg.core.text import listing, rounded
from robustreg.results.findings import Findings

GAUSSIAN = 3**0.25  # ratios of the L4 to the L2 norm
HEAVY, VERY_HEAVY = 1.7, 3.0


def headline(result: Findings) -> str:
    rows = f"{result.rows:,}" + (f" of {result.rows_read:,}" if result.rows < result.rows_read else "")
    return f"Mean of {result.target}: {rows} rows, {len(result.names):,} features, method {result.method}"


def confidence_level(result: Findings) -> str:
    return f"{100 * (1 - result.delta):g}%"


def findings(result: Findings, flags: str = "") -> dict[str, str]:
    points, checks, outcome = result.fixed_points, result.assumptions, result.tournament
    references = listing(f"{name}={level}" for name, level in result.references.items())
    lines = {
        "References": references,
        "Intervals": result.intervals_reason or "",
        "Set": _about_set(result, flags),
        "Noise": f"sigma = {rounded(result.sigma, 4)}",
        "Error radius": (
            f"{rounded(result.error_radius)}: with {confidence_level(result)} confidence, the predictions are this "
            "near the best linear ones (root mean square)"
        ),
        "Tournament": (
            f"{outcome.candidates:,} candidates, {outcome.survivors:,} survivors, {outcome.matches:,} matches, "
            f"{outcome.vetoes} vetoes, {outcome.doublings} doublings, r = {rounded(outcome.r)}"
        ),
        "Winner": _about_winner(result),
        "Fixed points": (
            f"r_Q = {rounded(points.r_q)}, r_M = {rounded(points.r_m)}, r* = {rounded(points.r_star)}, lambda* = "
            f"{rounded(points.lambda_star)} ({points.lambda_source}), at kappa = {points.kappa:g}\n{points.meaning}"
        ),
        "Covariance": _about_covariance(result),
        "Tails": (
            f"features: L4/L2 = {checks.design_l4_l2:.2f}, {_tail_in_words(checks.design_l4_l2)}\n"
            f"noise: L4/L2 = {checks.noise_l4_l2:.2f}, {_tail_in_words(checks.noise_l4_l2)} (Gaussian: {GAUSSIAN:.2f})"
        ),
        "Influence": (
            f"rows {listing(row + 1 for row in checks.influential)} pull hardest; the first alone moves least squares "
            f"by about {rounded(max(checks.influential.values()))}"
        ),
    }
    if len(aside := result.set_aside):
        lines["Set aside"] = (
            f"row {listing(aside + 1, len(aside), 20)}; keeping them would move the predictions by "
            f"{rounded(result.set_aside_shift)}"
        )
    return {label: text for label, text in lines.items() if text}


def _about_set(result: Findings, flags: str) -> str:
    if result.set["kind"] == "none":
        return "none"
    state = "size chosen from the data" if result.set["chosen"] else "it binds" if result.binds else "it does not bind"
    radius = f", radius {rounded(result.set['radius'], 4)}" if result.set.get("radius") is not None else ""
    return f"{result.set['kind']}{radius}, {state}\n{flags}".rstrip()


def _about_winner(result: Findings) -> str:
    outcome = result.tournament
    if not outcome.matches:
        return f"{outcome.winner}; no matches were played"
    mix = ", ".join(f"{share:.0%} {name}" for name, share in result.pilots.items() if share >= 0.005)
    after = f"after {listing(outcome.vetoed)} lost" if outcome.vetoed else "the first in order of preference"
    return f"{outcome.winner}{f' of {mix}' if 'blend' in outcome.winner else ''}: {after}, it won every home match"


def _about_covariance(result: Findings) -> str:
    if result.cov_source == "estimated":
        return "estimated from the rows, since none was given"
    if result.eta_source == "given":
        return f"given, with eta = {rounded(result.eta)} as you stated"
    verdict = (
        "the rows agree with it" if result.eta < 1.05 else "it is off by this factor beyond what sampling explains"
    )
    return f"given, eta = {rounded(result.eta)}: {verdict}"


def _tail_in_words(ratio: float) -> str:
    if ratio < HEAVY:
        return "light tails"
    return "heavy tails" if ratio < VERY_HEAVY else "very heavy tails: error bars may be too narrow"
