from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import robustreg
from robustreg.core.rows import Chunk
from robustreg.core.settings import Settings
from robustreg.estimators.nets import projected_net
from robustreg.sets import Unconstrained
from robustreg.simulation.scenarios import SCENARIOS, additive, student
from robustreg.tournament.averages import AVERAGES, BlockMeans, TrimmedMeans
from robustreg.tournament.chained import ChainedOracle, crude_by_cells
from robustreg.tournament.direct import BlockOracle, DirectOracle
from robustreg.tournament.matches import margins, play
from robustreg.tournament.net import Net
from robustreg.tournament.rules import BartlMendelson, LugosiMendelson

HEAVY = replace(SCENARIOS["student"], design=partial(student, 6), respond=additive(partial(student, 5)))  # sigma = 1


def fitted(seed, rows=4000, features=3, **options):
    draw = HEAVY.draw(seed, rows, features)
    fit = robustreg.fit(draw.X, draw.y, cov=draw.cov, **options)._fit
    origin = fit.problem.design.origin
    return draw, fit, np.append(draw.intercept + origin.centre @ draw.coef - origin.y_centre, draw.coef)


def errors(draw, fit, points):
    return np.array([draw.error(point[1:], fit.problem.design.origin.intercept_of(point)) for point in points])


def played(fit, rules, first=None, shift=0.0):
    """The tournament among the fit's own candidates, shifted, after those in `first`."""
    problem = fit.problem
    own = {name: fit.axes.basis @ coef + shift for name, coef in fit.estimate.stages.items()}
    net = projected_net({**(first or {}), **own}, fit.estimate.blend.anchor_variance, problem, rules)
    return rules.play(net, problem.design, problem.oracle, problem.settings)


def around(truth, rng, count=60):
    return truth + rng.standard_normal((count, len(truth))) * np.geomspace(0.01, 2, count)[:, None]


@pytest.mark.parametrize("mean", ["trimmed", "mom"])
@pytest.mark.parametrize("rows", [2000, 20_000])
def test_crude_oracle_and_noise_estimate_meet_their_bounds(mean, rows, rng):
    for seed in range(10):
        draw, fit, truth = fitted(seed, rows, mean=mean)
        points, means = around(truth, rng), AVERAGES[mean](fit.problem.design, Settings())
        risks = 1 + errors(draw, fit, points) ** 2
        assert (np.abs(means.risks(points) - risks) <= risks / 2).all()
        assert (np.abs(crude_by_cells(means, fit.problem.oracle, 1.0, points) - risks) <= risks / 2).all()
        assert 0.5 <= fit.outcome.sigma**2 <= 2


@pytest.mark.parametrize("kind", ["direct", "direct by blocks", "chained", "blocks"])
def test_fine_oracle_meets_its_bound(kind, rng):
    for seed in range(10):
        draw, fit, truth = fitted(seed, 6000)
        design, oracle, r = fit.problem.design, fit.problem.oracle, 0.3
        fine = {
            "direct": lambda: DirectOracle(TrimmedMeans(design, Settings()), oracle, 1.2),  # noqa: B023
            "direct by blocks": lambda: DirectOracle(BlockMeans(design, Settings()), oracle, 1.2),  # noqa: B023
            "chained": lambda: ChainedOracle(Chunk.of(draw.X, draw.y), design.origin, oracle, Settings()),  # noqa: B023
            "blocks": lambda: BlockOracle(BlockMeans(design, Settings())),  # noqa: B023
        }[kind]()
        home, visitors = truth + 0.1 * rng.standard_normal(4), around(truth, rng)
        true_gaps = errors(draw, fit, visitors) ** 2 - errors(draw, fit, [home]) ** 2
        bound = np.maximum(r, oracle.distances(visitors - home)) ** 2 / 2
        assert (np.abs(fine.compare(visitors, home, r)[0] - true_gaps) <= bound).all()


def test_match_rule_is_the_papers():
    gaps, distances = np.array([-0.01, 0.01, -7.9, -8.1]), np.array([2.0, 2.0, 1.9, 1.9])
    assert (margins(gaps, distances, r=1.0, eta=2.0) >= 0).tolist() == [False, True, True, False]


@pytest.mark.parametrize("rules", [BartlMendelson(), LugosiMendelson()])
@pytest.mark.parametrize("distance", [0.6, 30.0])
def test_a_bad_candidate_placed_first_loses(rules, distance):
    draw, fit, truth = fitted(0)
    outcome = played(fit, rules, {"bad": truth + distance * np.eye(4)[1]})
    assert outcome.winner != "bad"
    assert outcome.vetoed == (("bad",) if distance < 1 else ())  # the far one does not survive the crude oracle
    assert errors(draw, fit, [outcome.point]) < 0.1


@pytest.mark.parametrize("constraint", [None, robustreg.L1Ball(50.0)], ids=["none", "l1"])
@pytest.mark.parametrize("distance", [0.5, 5.0])
def test_challengers_lead_back_from_displaced_pilots(constraint, distance):
    for seed in range(5):
        draw, fit, _ = fitted(seed, features=8, constraint=constraint)
        outcome = played(fit, BartlMendelson(), shift=distance / 3)
        assert outcome.winner == "challenger"
        assert errors(draw, fit, [outcome.point]) < fit.outcome.r


def test_r_doubles_until_some_candidate_is_unbeaten():
    class Circular:
        """Each of three points, 1 apart, loses to the next by 1."""

        eta = 1.0

        def compare(self, visitors, home, r):
            return np.where((visitors[:, 0] - home[0]) % 3 == 1, -1.0, 1.0), np.ones(len(visitors))

    net = Net(np.arange(3.0)[:, None], ["a", "b", "c"], Unconstrained(), 1)
    outcome = play(net, lambda points: np.ones(len(points)), Circular(), lambda sigma: 0.5)
    assert (outcome.winner, outcome.r, outcome.doublings, outcome.vetoes) == ("a", 2.0, 2, 6)


@pytest.mark.parametrize(
    ("features", "options"),
    [(2, {"method": "cover"}), (3, {"method": "cover"}), (2, {"method": "mom", "net": "cover"})],
)
def test_cover_lands_near_the_truth_and_improves_with_rows(features, options):
    typical = []
    for rows in (300, 3000):
        found = [
            (errors(draw, each, [each.outcome.point])[0], each.outcome.r)
            for draw, each, _ in (fitted(seed, rows, features, **options) for seed in range(12))
        ]
        assert all(error < 2 * r for error, r in found)
        typical.append(np.mean(found, axis=0)[0])
    assert typical[1] < 0.6 * typical[0]


def test_cover_reaches_a_boundary_that_binds(rng):
    X = rng.standard_normal((3000, 2))
    result = robustreg.fit(
        X, X @ [2, -1] + rng.standard_t(5, 3000), cov=np.eye(2), constraint=robustreg.Box(0, 1), method="cover"
    )
    assert result.coef == pytest.approx([1, 0], abs=0.03)


@pytest.mark.parametrize("features", [6, 200])
def test_cover_refuses_past_its_budget(features, rng):
    with pytest.raises(robustreg.InputError, match="method='adaptive'"):
        robustreg.fit(rng.standard_normal((5000, features)), rng.standard_normal(5000), method="cover")


@pytest.mark.parametrize("options", [{"method": "cover"}, {"method": "mom", "net": "cover"}])
def test_cover_reports_only_what_is_its_own(options):
    draw = HEAVY.draw(0, 600, 2)
    result = robustreg.fit(draw.X, draw.y, cov=draw.cov, **options)
    assert (result.pilots, result.error_radius) == ({}, result.eta * result.tournament.r)
    assert np.isnan(result.intervals).all()
    assert "lattice" in result.intervals_reason
