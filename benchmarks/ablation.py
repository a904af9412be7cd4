"""What each part contributes: the 95th percentile of excess risk without it, over that with it."""

import numpy as np
import typer

import robustreg
from benchmarks.common import geomean, in_parallel, print_table
from robustreg.core.settings import PARTS
from robustreg.simulation.scenarios import SCENARIOS

VARIANTS = {
    "nothing": {},
    "the known covariance": {"cov": None},
    "the screen": {"contamination": 0},
    **{f"the {part}": {"without": (part,)} for part in PARTS},
}


def run(name: str, draws: int) -> tuple[dict[str, float], float]:
    scenario, vetoes = SCENARIOS[name], []
    errors: dict[str, list[float]] = {key: [] for key in VARIANTS}
    for seed in range(draws if scenario.kind == "none" else draws // 4):
        draw = scenario.draw(seed)
        for key, options in VARIANTS.items():
            result = robustreg.fit(
                draw.X, draw.y, constraint=draw.constraint, **{"cov": draw.cov, "shrink": True, **options}
            )
            errors[key].append(draw.error(result.coef, result.intercept) ** 2)
            vetoes += [] if options else [result.tournament.vetoes > 0]
    risks = {key: float(np.quantile(values, 0.95)) for key, values in errors.items()}
    return {key: risk / risks["nothing"] for key, risk in risks.items()}, float(np.mean(vetoes))


def main(draws: int = 200) -> None:
    found = dict(zip(SCENARIOS, in_parallel(run, [(name, draws) for name in SCENARIOS])))
    rows = []
    for key in list(VARIANTS)[1:]:
        ratios = {name: each[key] for name, (each, _) in found.items()}
        ends = [pick(ratios, key=ratios.__getitem__) for pick in (max, min)]
        rows.append([key, geomean(ratios.values()), *(f"{ratios[name]:,.2f} ({name})" for name in ends)])
    print_table(["Without", "Geometric mean", "Largest loss", "Largest gain"], rows)
    vetoes = {name: share for name, (_, share) in found.items()}
    print(f"Fits with a veto: {np.mean(list(vetoes.values())):.2%}", {k: v for k, v in vetoes.items() if v})


if __name__ == "__main__":
    typer.run(main)
