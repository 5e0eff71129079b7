"""Whole jobs against a learner that hides its errors among the rows it is surest of."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from askless import Job, label
from askless.certify import ladder, sample
from askless.certify.audit import Audit
from askless.forecast import pacing
from askless.learners.protocol import Belief, Proposal
from askless.store.state import State
from tests.helpers import answer, blobs

ROWS, CONFIDENCE, RUNS = 300, 0.8, 150
POINTS = np.arange(ROWS, dtype=float)


class Stubborn:
    """Calls every row 0, and is surest of the first ones."""

    theory = None

    def check(self):
        pass

    def fit(self, evidence):
        return self

    def judge(self, rows):
        doubt = np.float32(1e-3 * (1 + rows / ROWS))
        return Belief(np.zeros(len(rows), int), doubt, doubt)

    def propose(self, rows, count):
        return Proposal(rows[-count:], np.zeros((len(rows[-count:]), 0), np.float32))


@pytest.fixture
def stubborn(monkeypatch):
    monkeypatch.setattr("askless.goals.labelling.goal.learner_for", lambda *_: Stubborn())
    # Validity must not depend on the forecasts, so a crude one, which is quicker, will do.
    monkeypatch.setattr(pacing.Prospect, "best_delay", lambda self, cost: (self.free, self.free))
    connect = State.__init__

    def without_waiting_for_the_disk(self, path):
        connect(self, path)
        with self.journal._failing("opened") as db:
            db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")

    monkeypatch.setattr(State, "__init__", without_waiting_for_the_disk)


def _unruly_run(truth, seed, path, **options):
    """Answers batches in part and out of order, by two people, with every kind of mishap."""
    rng = np.random.default_rng(seed)
    options |= {"classes": [0, 1], "confidence": CONFIDENCE, "seed": seed}
    job, slips = Job(POINTS, path, **options), []
    while (questions := job.ask(int(rng.integers(1, 60)))) or slips:
        if rng.random() < 0.3:  # someone else takes a question, which is planned ahead
            questions += job.ask(held=[question.id for question in questions])
        for place in rng.permutation(len(questions))[: 1 + int(0.8 * len(questions))]:
            question, luck = questions[place], rng.random()
            right = truth[question.rows[0]]
            if luck < 0.02:
                slips.append((question.id, right))
                job.tell(question.id, 1 - right)
            elif luck < 0.03:
                job.tell(question.id, 1 - right)
                job.undo()
            elif luck < 0.05:
                job.volunteer(question.rows[0], right)
            else:
                # Hard rows are the ones that get skipped.
                job.tell(question.id, None if right == 1 and luck > 0.8 else right)
        while slips and (not questions or rng.random() < 0.3):
            job.tell(*slips.pop())
        if rng.random() < 0.1:
            job.close()
            job = Job(POINTS, path)
    with job:
        return job.result()


# Faults fill the confident half, more than any ladder allows, so all of delta is at risk.
HIDDEN = ((POINTS < ROWS // 2) | (POINTS >= ROWS - 20)).astype(int)
GOALS = [{"max_error": 0.1}, {"min_recall": 0.5}, {"budget": 60}]
LIMIT = binom.ppf(0.999, RUNS, 1 - CONFIDENCE)


def _is_false(result):
    certificate, labelled = result.certificate, result.source != "skipped"
    wrong = ((result.labels != HIDDEN) & labelled).sum()
    if certificate.min_recall is None:
        return wrong > min(certificate.max_wrong, certificate.max_error * ROWS + 1e-9)
    recall = np.mean(result.labels[labelled & (HIDDEN == 1)] == 1)
    return wrong > certificate.max_wrong or recall < certificate.min_recall


def false_runs(is_false, runs):
    """How many of the seeds give a false certificate, or as many as it takes to tell whether that
    is none, within the promised rate, or beyond it."""
    false, limit = 0, binom.ppf(0.999, runs, 1 - CONFIDENCE)
    for seed in range(runs):
        if false > limit or 0 < false <= limit - (runs - seed):
            break
        false += is_false(seed)
    return false


def _false_certificates(folder, goal):
    return false_runs(lambda s: _is_false(_unruly_run(HIDDEN, s, folder / str(s), **goal)), RUNS)


@pytest.mark.parametrize("goal", GOALS)
def test_false_certificates_stay_within_the_promised_rate(stubborn, tmp_path, goal):
    assert 0 < _false_certificates(tmp_path, goal) <= LIMIT


@pytest.mark.parametrize("goal", GOALS)
def test_that_check_fails_when_the_audit_rates_are_halved(stubborn, tmp_path, monkeypatch, goal):
    """A sample has no rates; there, half of the faults that it finds are overlooked."""
    scale, bound = ladder.smallest_scale, sample.most_faults
    monkeypatch.setattr(ladder, "smallest_scale", lambda *shape: scale(*shape) / 2)
    monkeypatch.setattr(
        sample, "most_faults", lambda n, size, found, d: bound(n, size, found // 2, d)
    )
    assert _false_certificates(tmp_path, goal) > LIMIT


def test_a_second_job_that_is_given_the_first_ones_answers_audits_afresh(stubborn):
    false = 0
    for seed in range(30):
        options = {"classes": [0, 1], "seed": seed, "confidence": CONFIDENCE}
        first = label(POINTS, HIDDEN.__getitem__, budget=150, **options)
        frame = pd.DataFrame(
            {"x": POINTS + 0.5, "have": np.where(first.source == "asked", HIDDEN, None)}
        )
        false += _is_false(label(frame, HIDDEN.__getitem__, known="have", max_error=0.2, **options))
    assert false <= binom.ppf(0.999, 30, 1 - CONFIDENCE)


def test_a_new_claim_draws_new_coins_for_the_same_rows():
    job, _, _ = _audited(budget=60)
    state = job._state.without(range(1, 61))
    first = Audit(state).review().due
    state.claims = [replace(state.claims[0], number=2)]
    assert len(np.intersect1d(first, Audit(state).review().due)) < len(first) / 2


def _audited(path=None, **options):
    points, truth = blobs(600, spread=0.9)
    job = Job(points, path, **options)
    answer(job, truth)
    return job, points, truth


def test_later_answers_change_no_frozen_prediction():
    job, _, _ = _audited(max_error=0.05)
    before = job.result()
    rows = np.flatnonzero((before.source == "predicted") & (before.labels == 0))[:80]
    for row in rows.tolist():
        job.volunteer(row, 1)
    assert np.flatnonzero(job.result().labels != before.labels).tolist() == rows.tolist()


def test_a_correction_suspends_the_certificate_until_the_top_ups_are_in():
    job, _, truth = _audited(max_error=0.05)
    audit = next(posed for posed in job._state.posed if posed.reason == "audit")
    for row in audit.rows.tolist():
        job.volunteer(row, "corrected")
    assert job.result().certificate is None
    assert answer(job, truth)
    assert job.result().certificate.confidence == 0.95


def test_a_skipped_audit_question_costs_as_much_as_an_error(stubborn):
    def questions(odd_answer):
        job, audits = Job(POINTS, max_error=0.06, classes=[0]), 0  # too few faults to restart
        while asked := job.ask(1):
            audits += job._state.posed[-1].reason == "audit"
            job.tell(asked[0].id, odd_answer if audits in (1, 2) else 0)
        return job.result().questions

    assert questions(None) == questions(1) > questions(0)


def test_a_new_target_is_a_new_claim_and_the_confidence_covers_both(tmp_path):
    _, points, truth = _audited(tmp_path / "job", max_error=0.1)
    job = Job(points, tmp_path / "job", max_error=0.03)
    assert job.result().certificate is None
    answer(job, truth)
    certificate = job.result().certificate
    assert (certificate.max_error, certificate.confidence) == (0.03, 0.94)
    assert "all 2 audits" in str(certificate)
    looser = Job(points, tmp_path / "job", max_error=0.2)
    assert (looser.ask(1), looser.result().certificate) == ([], certificate)


def test_more_budget_for_an_unfinished_ladder_is_the_same_claim(stubborn, tmp_path):
    truth = (POINTS < 100).astype(int)
    job = Job(POINTS, tmp_path / "job", max_error=0.1, budget=120, classes=[0, 1])
    answer(job, truth)
    assert (job.result().questions, job.result().certificate) == (120, None)
    assert "The budget is spent" in str(job.status())
    job = Job(POINTS, tmp_path / "job", budget=ROWS)
    answer(job, truth)
    assert len(job._state.claims) == 1
    assert job.result().certificate.max_error <= 0.1


def test_a_larger_sample_is_a_new_claim(tmp_path):
    first, points, truth = _audited(tmp_path / "job", budget=60)
    assert (
        Job(points, tmp_path / "job", budget=62).result().certificate == first.result().certificate
    )
    job = Job(points, tmp_path / "job", budget=200)
    answer(job, truth)
    assert (job.result().questions, job.result().certificate.confidence) == (200, 0.94)


def test_recall_is_rechecked_when_corrections_lower_the_positives_found(stubborn):
    truth = (POINTS >= ROWS - 20).astype(int)
    job = Job(POINTS, min_recall=0.5, classes=[0, 1])
    answer(job, truth)
    assert job.result().certificate.max_wrong == 20
    for row in range(ROWS - 12, ROWS):
        job.volunteer(row, 0)
    assert job.result().certificate is None
    answer(job, truth)
    assert job.result().certificate.max_wrong <= 8
