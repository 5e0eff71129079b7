"""An audit that runs out of rungs is given up, and restarted with the delta that it reserved."""

import numpy as np
import pytest
from scipy.stats import binom

from askless import Job, label
from askless.certify import ladder
from askless.certify.claims import audit_in_force
from askless.forecast import pacing
from askless.learners.protocol import Belief, Proposal
from tests.certify.test_guarantee import CONFIDENCE, Stubborn, false_runs, stubborn  # noqa: F401
from tests.helpers import answer

ROWS, ALLOWED, RUNS = 300, 30, 150
POINTS = np.arange(ROWS, dtype=float)
OPTIONS = {"max_error": 0.1, "classes": [0, 1], "confidence": CONFIDENCE}


class JustTooWrong(Stubborn):
    """Every row is 0. Whatever has been asked, it has one wrong label more than is allowed."""

    def fit(self, evidence):
        fit = JustTooWrong()
        fit.wrong = np.setdiff1d(np.arange(ROWS), evidence.rows)[: ALLOWED + 1]
        return fit

    def judge(self, rows):
        doubt = np.float32(1e-3 * (1 + rows / ROWS))
        return Belief(np.isin(rows, self.wrong).astype(int), doubt, doubt)


@pytest.fixture
def reckless(monkeypatch):
    """Each ladder has one rung and one block, and is restarted whenever it can be."""
    monkeypatch.setattr("askless.goals.labelling.goal.learner_for", lambda *_: JustTooWrong())
    monkeypatch.setattr(pacing, "plan_claim", lambda *_: pacing.Plan(1, ready=True, delay=0))
    monkeypatch.setattr(pacing.Prospect, "cheapest", lambda *_: (1, (1, 0)))
    monkeypatch.setattr(pacing, "block_share", lambda *_: 1)


def _is_false(seed):
    job = Job(POINTS, seed=seed, **OPTIONS)
    answer(job, np.zeros(ROWS, int), batch=ROWS)
    result = job.result()
    assert result.certificate.confidence in (CONFIDENCE, 1)
    return result.labels.sum() > result.certificate.max_wrong


def test_restarts_keep_false_certificates_within_the_promised_rate(reckless):
    assert 0 < false_runs(_is_false, RUNS) <= binom.ppf(0.999, RUNS, 1 - CONFIDENCE)


def test_that_check_fails_if_each_restart_has_all_of_delta(reckless, monkeypatch):
    monkeypatch.setattr("askless.goals.labelling.planner.next_delta", lambda _: 1 - CONFIDENCE)
    assert false_runs(_is_false, RUNS) > binom.ppf(0.999, RUNS, 1 - CONFIDENCE)


def test_the_ladders_of_a_job_spend_no_more_than_its_delta(reckless, tmp_path):
    while (job := Job(POINTS, tmp_path / "job", seed=1, **OPTIONS)).ask():
        with job:
            answer(job, np.ones(ROWS, int), limit=40, batch=40)
    claims = job._state.claims
    spent = sum(ladder.tail(np.array(claim.rates), claim.allowed) for claim in claims)
    assert len(claims) > 3
    assert len({claim.number for claim in claims}) == len(claims)
    assert 1 - CONFIDENCE - 1e-4 < spent <= 1 - CONFIDENCE


class Blind(Stubborn):
    """Sure that every row is 0, until three answers have shown it that every fifth is 1."""

    def fit(self, evidence):
        fit = Blind()
        fit.knows = evidence.labels.sum() >= 3
        return fit

    def judge(self, rows):
        doubt = np.full(len(rows), 1e-4, np.float32)
        return Belief((rows % 5 == 0) * int(self.knows), doubt, doubt)

    def propose(self, rows, count):
        rows = rows[rows % 5 > 0][:count]
        return Proposal(rows, np.zeros((len(rows), 0), np.float32))


@pytest.fixture
def blind(monkeypatch):
    monkeypatch.setattr("askless.goals.labelling.goal.learner_for", lambda *_: Blind())
    return np.arange(6000.0), (np.arange(6000) % 5 == 0).astype(int)


def test_a_blind_spot_that_uses_up_the_rungs_does_not_cost_the_whole_pool(blind, caplog):
    points, truth = blind
    result = label(points, truth.__getitem__, max_error=0.05, classes=[0, 1])
    certificate = result.certificate
    assert (certificate.claims, certificate.confidence, certificate.max_wrong) == (2, 0.95, 300)
    assert result.questions < 1000
    assert caplog.text.count("audits afresh") == 1
    assert (result.labels == truth).all()


def test_a_restart_costs_a_later_claim_none_of_its_share(blind, tmp_path):
    points, truth = blind
    label(points, truth.__getitem__, path=tmp_path / "job", max_error=0.05, classes=[0, 1])
    again = label(points, truth.__getitem__, path=tmp_path / "job", max_error=0.03)
    assert (again.certificate.claims, again.certificate.confidence) == (3, 0.94)


@pytest.mark.parametrize(("budget", "claims"), [(1000, 2), (5999, 1), (6000, 2)])
def test_no_restart_risks_what_the_budget_is_sure_to_buy(blind, monkeypatch, budget, claims):
    monkeypatch.setattr(pacing, "FINE", ((3, 0),))
    points, truth = blind
    with Job(points, max_error=0.05, budget=budget, classes=[0, 1]) as job:
        answer(job, truth, limit=1000, batch=100)
        assert len(job._state.claims) == claims


@pytest.mark.usefixtures("stubborn")
def test_an_audit_whose_every_answer_became_a_skip_goes_on():
    job = Job(POINTS, **OPTIONS)
    for number in range(1, len(answer(job, np.zeros(ROWS, int))) + 1):
        job.skip(number)
    assert job.ask(10)


def test_a_resume_just_before_giving_up_changes_no_question(blind, monkeypatch, tmp_path):
    """The audit's very last question uses up the rungs, after an empty plan was made ahead."""
    monkeypatch.setattr(pacing, "FINE", ((1, 0),))

    def run(path, reopens):
        job = Job(np.arange(1500.0), path, max_error=0.1, classes=[0, 1], seed=3)
        while (questions := job.ask()) and not job._state.given_up:
            audit = audit_in_force(job._state)
            is_last = audit is not None and not len(audit.free) and len(job._state.open) == 1
            job.tell(questions[0].id, int(is_last))
            if is_last and reopens:
                job.close()
                job = Job(np.arange(1500.0), path)
        with job:
            assert job._state.given_up
            return answer(job, np.zeros(1500, int), limit=25, batch=1)

    assert run(tmp_path / "a", reopens=False) == run(tmp_path / "b", reopens=True)
