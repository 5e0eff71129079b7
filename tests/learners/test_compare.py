"""Comparison questions: exact under a halfspace, and noisy in the default learner."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import askless
from askless import InvalidAnswer, InvalidData, InvalidOption, Job
from askless.models import ranking
from tests.helpers import error

ANGLES = np.random.default_rng(0).permutation(2000) * 2 * np.pi / 2000
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SCORES = np.cos(ANGLES - ANGLES[7]) - np.cos(np.pi / 2000)
EXACT = {"assume": "halfspace", "certify": False}


def _counting(scores, calls):
    def oracle(row):
        calls.append((row,))
        return scores[row] >= 0

    def compare(a, b):
        calls.append((a, b))
        return scores[a] >= scores[b]

    return oracle, compare


def _first_comparison(job):
    while len((question := job.ask()[0]).rows) == 1:
        job.tell(question.id, False)
    return question


def test_comparisons_find_one_positive_on_a_circle_and_are_counted():
    oracle, compare = _counting(SCORES, calls := [])
    result = askless.label(CIRCLE, oracle, compare=compare, **EXACT)
    assert np.flatnonzero(result.labels).tolist() == [7]
    assert result.questions == len(calls) == len(set(calls)) <= 60
    assert (result.source == "asked").sum() == sum(len(call) == 1 for call in calls) < len(calls)


def test_an_integer_grid_with_ties_and_rows_on_the_boundary():
    points = np.random.default_rng(0).integers(-5, 6, size=(5000, 3))
    scores = points @ [1, 2, -1] - 1
    oracle, compare = _counting(scores, [])
    result = askless.label(points, oracle, compare=compare, **EXACT)
    assert (error(result, scores >= 0), result.questions <= 150) == (0, True)


def test_an_oracle_that_cannot_tell_still_finishes():
    result = askless.label(CIRCLE[:100], lambda row: row == 7, compare=lambda a, b: None, **EXACT)
    assert np.flatnonzero(result.labels).tolist() == [7]


def test_a_comparison_is_journalled_corrected_and_undone(tmp_path):
    with Job(CIRCLE, tmp_path / "job", compare=True, **EXACT) as job:
        question = _first_comparison(job)
        with pytest.raises(InvalidAnswer, match="does not answer a comparison"):
            job.tell(question.id, "left")
        assert len(job.show(question)) == 2
        job.tell(question.id, True)
        after_true, told = job.ask(), job.status().questions
    with Job(CIRCLE, tmp_path / "job") as job:
        job.tell(question.id, np.True_)
        job.tell(question.id, False)
        assert job.status().questions == told
        assert [job.undo(), job.ask()] == [True, after_true]
        assert [job.undo(), job.ask()] == [True, [question]]
    assert len(Job(CIRCLE, tmp_path / "job", compare=False).ask()[0].rows) == 1


def test_votes_that_refute_the_halfspace_are_named():
    job = Job(np.arange(9.0), assume="halfspace", votes=[(8, 0)], certify=False)
    job.volunteer(1, True)
    job.volunteer(5, False)
    assert sorted(job.result().contradiction) == [(0, 8), (1,), (5,)]


POINTS = np.random.default_rng(1).normal(size=(1500, 20))
HIDDEN = POINTS @ np.ones(20) / 20**0.5


def test_imported_votes_teach_the_default_learner_once(tmp_path):
    pairs = np.random.default_rng(0).integers(1500, size=(600, 2))
    votes = [(a, b) if HIDDEN[a] > HIDDEN[b] else (b, a) for a, b in pairs if a != b]
    pd.DataFrame(votes, columns=["winner", "loser"]).to_csv(tmp_path / "votes.csv", index=False)
    truth, options = HIDDEN > 0, {"certify": False, "budget": 40}
    without = askless.label(POINTS, truth.__getitem__, **options)
    voted = askless.label(POINTS, truth.__getitem__, votes=votes, path=tmp_path / "job", **options)
    assert (voted.questions, error(voted, truth) < 0.6 * error(without, truth)) == (40, True)
    again = Job(POINTS, tmp_path / "job", votes=tmp_path / "votes.csv")
    assert len(again._state.sheet.votes) == len(votes)


@pytest.mark.parametrize(
    ("votes", "kind", "cause"),
    [
        ([(1, 2), (3, 9999)], InvalidData, "Vote 1 .*no row has the id 9999"),
        ([1, 2], InvalidData, "must be a pair"),
        (pd.DataFrame({"a": [1], "b": [2]}), InvalidOption, "'winner'"),
    ],
)
def test_bad_votes_are_named(votes, kind, cause):
    with pytest.raises(kind, match=cause):
        Job(POINTS, votes=votes)


def test_comparisons_are_asked_only_when_they_are_worth_their_cost():
    def comparisons(cost):
        oracle, compare = _counting(HIDDEN, calls := [])
        askless.label(POINTS, oracle, compare=compare, compare_cost=cost, certify=False, budget=80)
        assert len(set(map(frozenset, calls))) == len(calls) == 80
        return sum(len(call) == 2 for call in calls)

    assert comparisons(0.2) > 30 > comparisons(5) == 0


def test_comparisons_lead_to_the_first_positive():
    scores = HIDDEN - np.sort(HIDDEN)[-3]
    oracle, compare = _counting(scores, [])
    result = askless.label(POINTS, oracle, compare=compare, certify=False, budget=120)
    assert ((result.source == "asked") & (scores >= 0)).any()


def test_the_certificate_does_not_rest_on_comparisons_being_right():
    oracle, _ = _counting(HIDDEN, [])
    result = askless.label(
        POINTS, oracle, compare=lambda a, b: HIDDEN[a] < HIDDEN[b], compare_cost=0.3, max_error=0.1
    )
    assert error(result, HIDDEN >= 0) <= 0.1


def test_named_classes_need_a_positive_one():
    with pytest.raises(InvalidOption, match="compare needs positive"):
        Job(POINTS, compare=True, classes=["dull", "funny"]).ask()


def test_the_ranking_model_matches_logistic_regression_on_differences():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 3)) / 10
    signs = rng.choice([-1.0, 1.0], 30)
    answers = sparse.hstack([sparse.diags(signs), sparse.diags(-signs)]).tocsr()
    fit = ranking.fit_ranking(points, None, answers[:0], answers)
    gaps = fit.slope * ranking.POINT_SPREAD * (points[:30] - points[30:])
    reference = LogisticRegression(fit_intercept=False, tol=1e-8).fit(gaps, signs)
    assert fit.utility.weights[:3] == pytest.approx(reference.coef_[0], abs=0.01)


def test_the_command_simulates_comparisons_from_a_column_that_is_no_feature(cli):
    frame = pd.DataFrame({"x": CIRCLE[:, 0], "y": CIRCLE[:, 1], "g": SCORES, "label": SCORES >= 0})
    frame.to_csv("a.csv", index=False)
    flags = "--oracle", "column:label", "--assume", "halfspace", "--no-certify", "--json"
    _, out, notes = cli("label", "a.csv", *flags, "--compare", "column:g")
    assert (json.loads(out)["true_error"], json.loads(out)["questions"] <= 60) == (0, True)
    assert "in x, y." in notes
    assert cli("label", "a.csv", *flags, "--compare", "terminal")[0] == 2


def test_votes_that_only_a_constant_score_would_fit_refute_the_halfspace():
    truth = np.arange(60) >= 30
    result = askless.label(np.arange(60.0), truth.__getitem__, votes=[(50, 10), (20, 40)], **EXACT)
    assert (error(result, truth), bool(result.contradiction), result.rule) == (0, True, None)


def test_comparisons_add_little_where_a_certificate_needs_most_labels_anyway():
    scores = HIDDEN[:200] + np.random.default_rng(0).normal(size=200)
    oracle, compare = _counting(scores, calls := [])
    askless.label(POINTS[:200], oracle, compare=compare, compare_cost=0.4)
    assert sum(len(call) == 2 for call in calls) <= 5 < 120 < len(calls)
