"""`askless reproduce`, and the routines behind its experiments."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from askless.lab.experiments import EXPERIMENTS, comparisons, inference, surrogate
from askless.lab.experiments.aggregation import Oracle, aggregate, duel_size, least_budget
from askless.lab.experiments.claims import Claim, Trial
from askless.models.losses import LOSSES
from askless.shapes.halfspace import Halfspace


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_claim_holds_and_is_drawn(name):
    outcome = EXPERIMENTS[name].run(Trial())
    assert len(outcome.claims) >= 3
    assert all(math.isfinite(claim.measured) for claim in outcome.claims)
    assert all(claim.least is not None or claim.most is not None for claim in outcome.claims)
    assert [str(claim) for claim in outcome.claims if not claim.holds] == []
    for axes in outcome.figure.axes:
        assert axes.has_data() and axes.get_xlabel() and axes.get_ylabel()


@pytest.mark.parametrize("name", ["circle", "hard-family", "bit-length", "margin"])
def test_a_learner_that_asks_about_every_row_fails(name, monkeypatch):
    monkeypatch.setattr(comparisons, "reveal", lambda points, *_, **__: (len(points), 0))
    monkeypatch.setattr(comparisons, "_published", lambda points, *_, **__: (1, 0))
    monkeypatch.setattr(comparisons, "_worst_ring", lambda n, t: comparisons.ring(n, t.rng("")))
    missed = [claim.text for claim in EXPERIMENTS[name].run(Trial()).claims if not claim.holds]
    named = {"circle": "cut in half", "hard-family": "Times fewer", "margin": "cube"}
    assert any(named.get(name, "grids") in text for text in missed)


def test_the_manual_names_every_experiment():
    page = (Path(__file__).parents[2] / "docs/sources.md").read_text()
    assert [name for name in EXPERIMENTS if f"`{name}`" not in page] == []


def test_the_command_prints_claims_and_saves_a_plot(cli):
    code, out, _ = cli("reproduce", "negative-scenario", "--out", "new/plots")
    assert code == 0
    assert "hinge: error at n = 1,000" in out and "0.999 (claimed: 0.999)" in out
    assert "7 of 7 claims hold" in out
    with Image.open("new/plots/negative-scenario.png") as plot:
        assert plot.width > 1000


def test_a_fault_in_the_product_fails_the_command(cli, monkeypatch):
    """A loss with its sign the wrong way round."""
    wrong = replace(LOSSES["squared"], value=lambda m: (1 + m) ** 2 / 2, derivative=lambda m: 1 + m)
    monkeypatch.setitem(LOSSES, "squared", wrong)
    code, out, _ = cli("reproduce", "negative-scenario", "--out", "plots")
    assert code == 1
    assert "FAILED  squared: error" in out and "ok      hinge: error" in out


def test_no_name_runs_all_and_a_failure_stops_none(cli, monkeypatch):
    outcome = EXPERIMENTS["negative-scenario"].run(Trial())
    made_up = {"bad": Claim("Unknown", math.nan, most=1), "good": Claim("Few", np.int64(1), most=1)}
    experiments = {
        name: replace(EXPERIMENTS["circle"], run=lambda _, c=claim: replace(outcome, claims=[c]))
        for name, claim in made_up.items()
    }
    monkeypatch.setattr("askless.lab.reproduce.EXPERIMENTS", experiments)
    code, out, _ = cli("reproduce", "--out", "plots", "--json")
    printed = json.loads(out)
    bad, good = printed["experiments"]
    assert (code, printed["holds"], bad["holds"], good["holds"]) == (1, False, False, True)
    assert [bad["claims"][0]["measured"], good["claims"][0]["measured"]] == [None, 1]
    assert Path(bad["plot"]).is_file() and Path(good["plot"]).is_file()


def test_an_unknown_name_lists_the_names_before_any_work(cli):
    code, out, notes = cli("reproduce", "theorem-1", "circel", "--out", "plots")
    assert (code, out, Path("plots").exists()) == (2, "", False)
    assert "Is it circle?" in notes and all(name in notes for name in EXPERIMENTS)
    assert list(json.loads(cli("reproduce", "--list", "--json")[1])) == list(EXPERIMENTS)


def test_a_file_is_not_taken_for_the_folder(cli):
    Path("taken").write_text("mine")
    code, _, notes = cli("reproduce", "--out", "taken")
    assert (code, Path("taken").read_text()) == (2, "mine")
    assert "taken cannot be written" in notes


@pytest.mark.parametrize(
    ("loss", "z", "flips", "cut"),
    [
        ("hinge", 1.2, 0.25, -0.4),
        ("logistic", 1.2, 0.25, -0.181),
        ("hinge", 4, 0.2, 0.6),
        ("logistic", 4, 0.2, 1.374),
        ("exponential", 1, 0.2, 1.144),
    ],
)
def test_the_best_cut_on_the_sources_line(loss, z, flips, cut):
    best = surrogate.Line(LOSSES[loss], 0, 4 * z, flips).best()
    assert best == pytest.approx(cut, abs=2e-3)


def test_the_inference_dimension_of_known_classes():
    def dimension(scores, compare):
        infers = inference.by_enumeration(scores, compare=compare)
        return inference.inference_dimension(scores.shape[1], infers)

    assert dimension(np.ones((1, 4)), False) == 1  # one function needs no answers
    assert dimension(np.array([[1] * 4, [-1] * 4]), False) == 2
    assert dimension(inference.thresholds(5), True) == 3
    assert dimension(inference.halfplanes(6), True) == 5
    assert dimension(inference.halfplanes(6), False) == 7


def test_the_halfspace_proves_exactly_what_enumeration_forces():
    points = np.array([[j, j * j] for j in range(4)], dtype=float)
    scores = inference.halfplanes(4)
    shape = Halfspace(points, 0, compare=True, exact_oracle=True)
    forced = inference.by_enumeration(scores, compare=True)([0, 1, 3], 2)
    assert 0 < forced.sum() < len(forced)
    assert inference.by_shape(shape, scores)([0, 1, 3], 2).tolist() == forced.tolist()


def test_a_family_that_grows_too_slowly_leaks(monkeypatch):
    assert comparisons._leaks(10) == 0
    rows, weights = comparisons.family(10)
    monkeypatch.setattr(comparisons, "family", lambda _: (rows // rows[:, :1], weights))
    assert comparisons._leaks(10) > 0


@pytest.mark.parametrize("best", range(3))
def test_the_tournament_picks_the_best_within_its_budget(best):
    rng, budgets = np.random.default_rng(best), []
    truth = rng.random(50_000) < 0.5

    def learner(error):
        return lambda budget: budgets.append(budget) or truth ^ (rng.random(len(truth)) < error)

    learners = [learner(0.02 if place == best else 0.05) for place in range(4)]
    oracle, budget = Oracle(np.where(truth, 1.0, -1.0)), least_budget(4) - 1
    winner, candidates = aggregate(learners, oracle, budget, rng)
    assert (winner, len(candidates)) == (best, 3)
    assert budgets == [budget // 4, budget // 16, budget // 36]
    assert len(oracle.asked) <= 3 * duel_size(3) <= budget - sum(budgets)
