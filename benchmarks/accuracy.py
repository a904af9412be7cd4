"""The 95th percentile of excess risk, against each peer on the same draws."""

from pathlib import Path

import numpy as np
import typer

import robustreg
from benchmarks.common import geomean, in_parallel, print_table
from benchmarks.peers import UNCONSTRAINED, Fit, Peer, peers_for
from robustreg.report.plots import BLUE, GREY, new_figure, save_figure
from robustreg.simulation.scenarios import SCENARIOS, Draw

OURS = "robustreg"


def ours(draw: Draw) -> Fit:
    result = robustreg.fit(draw.X, draw.y, cov=draw.cov, constraint=draw.constraint, shrink=True)
    return result.coef, result.intercept


def risks(name: str, draws: int) -> dict[str, float]:
    scenario = SCENARIOS[name]
    problems = [
        scenario.draw(seed) for seed in range(draws if scenario.kind == "none" and not scenario.corrupt else draws // 2)
    ]
    fits: dict[str, Peer] = {OURS: ours, **peers_for(problems[0], bool(scenario.corrupt))}
    return {
        key: float(np.quantile([each.error(*fit(each)) ** 2 for each in problems], 0.95)) for key, fit in fits.items()
    }


def main(draws: int = 200, plot: Path | None = None) -> None:
    found = dict(zip(SCENARIOS, in_parallel(risks, [(name, draws) for name in SCENARIOS])))
    leads = {
        name: {peer: risk / row[OURS] for peer, risk in row.items() if peer != OURS} for name, row in found.items()
    }
    best = {name: min(row, key=row.__getitem__) for name, row in leads.items()}
    rows = [[name, SCENARIOS[name].about, 1 / leads[name][peer], peer] for name, peer in best.items()]
    print_table(["Scenario", "Data", "Ours / best peer", "Best peer"], rows)
    print(f"Geometric mean against the best peer: {geomean(row[2] for row in rows):.2f}\n")
    clean = [row for name, row in leads.items() if SCENARIOS[name].kind == "none" and not SCENARIOS[name].corrupt]
    rows = [
        [peer, geomean(1 / row[peer] for row in clean), max(1 / row[peer] for row in clean)] for peer in UNCONSTRAINED
    ]
    print_table(["Peer, on the clean unconstrained scenarios", "Ours / theirs: geometric mean", "Worst scenario"], rows)
    if plot:
        figure, axes = new_figure(7.0, 5.2)
        for place, row in enumerate(leads.values()):
            axes.plot(np.minimum(list(row.values()), 300), [place] * len(row), "o", color=GREY, alpha=0.6)
        axes.axvline(1, color=BLUE)
        axes.set(xscale="log", yticks=range(len(leads)), yticklabels=list(leads), title="Each dot is a peer")
        axes.set_xlabel("peer's excess risk over ours (cut at 300); left of the line, we lose")
        axes.invert_yaxis()
        save_figure(figure, plot)


if __name__ == "__main__":
    typer.run(main)
