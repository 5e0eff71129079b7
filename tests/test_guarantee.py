"""Whole jobs against a learner that hides its errors among the rows it is surest of."""

import numpy as np
import pytest
from scipy.stats import binom

from askless import Job
from askless.certify import ladder
from askless.learners.protocol import Belief
from askless.store.ledger import Ledger
from tests.helpers import answer, blobs

ROWS, CONFIDENCE = 300, 0.9
POINTS = np.arange(ROWS, dtype=float)


class Stubborn:
    """Calls every row 0, and is surest of the first ones."""

    def __init__(self, pool, seed):
        self.code = None

    def fit(self, evidence):
        return self

    def judge(self, rows):
        doubt = np.float32(1e-3 * (1 + rows / ROWS))
        return Belief(np.zeros(len(rows), int), doubt, doubt, np.zeros(len(rows), bool))

    def propose(self, rows, count):
        return rows[-count:], np.zeros((len(rows[-count:]), 0), np.float32)


@pytest.fixture
def stubborn(monkeypatch):
    monkeypatch.setattr("askless.job.Ensemble", Stubborn)
    monkeypatch.setattr("askless.pool.pool.Pool.features", None)
    connect = Ledger.__init__

    def without_waiting_for_the_disk(self, path):
        connect(self, path)
        with self.journal._failing("opened") as db:
            db.execute("PRAGMA synchronous = OFF")

    monkeypatch.setattr(Ledger, "__init__", without_waiting_for_the_disk)


def _unruly_run(truth, seed, path, **options):
    """Answers batches in part and out of order, with skips, slips put right later, and restarts."""
    rng = np.random.default_rng(seed)
    options |= {"classes": [0, 1], "confidence": CONFIDENCE, "seed": seed}
    job, slips = Job(POINTS, path, **options), []
    while (questions := job.ask(int(rng.integers(1, 60)))) or slips:
        for place in rng.permutation(len(questions))[: 1 + int(0.8 * len(questions))]:
            question, luck = questions[place], rng.random()
            label = truth[question.rows[0]]
            if luck < 0.02:
                slips.append((question.id, label))
                job.tell(question.id, 1 - label)
            elif luck < 0.04:
                job.volunteer(question.rows[0], label)
            else:
                # Hard rows are the ones that get skipped.
                job.tell(question.id, None if label == 1 and luck > 0.8 else label)
        while slips and (not questions or rng.random() < 0.3):
            job.tell(*slips.pop())
        if rng.random() < 0.1:
            job.close()
            job = Job(POINTS, path)
    with job:
        return job.result()


def _false_certificates(runs, folder, **options):
    """Faults fill the confident half, more than any ladder allows, so all of delta is at risk."""
    truth = np.zeros(ROWS, int)
    truth[: ROWS // 2] = truth[-20:] = 1
    false = 0
    for seed in range(runs):
        result = _unruly_run(truth, seed, folder / str(seed), **options)
        wrong = ((result.labels != truth) & (result.source != "skipped")).sum()
        false += wrong > result.certificate.max_wrong
    return false


def _limit(runs):
    return binom.ppf(0.999, runs, 1 - CONFIDENCE)


@pytest.mark.parametrize("options", [{"max_error": 0.1}, {"min_recall": 0.5}, {"budget": 60}])
def test_false_certificates_stay_within_the_promised_rate(stubborn, tmp_path, options):
    assert 0 < _false_certificates(120, tmp_path, **options) <= _limit(120)


def test_that_check_fails_when_the_audit_rates_are_halved(stubborn, tmp_path, monkeypatch):
    honest = ladder.smallest_scale
    monkeypatch.setattr(ladder, "smallest_scale", lambda *shape: honest(*shape) / 2)
    assert _false_certificates(120, tmp_path, max_error=0.1) > _limit(120)


def _audited(path=None, **options):
    points, truth = blobs(600, spread=0.9)
    job = Job(points, path, **options)
    answer(job, truth)
    return job, points, truth


def test_later_answers_change_no_frozen_prediction():
    job, _, truth = _audited(max_error=0.05)
    before = job.result()
    rows = np.flatnonzero((before.source == "predicted") & (truth == 0))[:80]
    for row in rows.tolist():
        job.volunteer(row, 1)
    assert np.flatnonzero(job.result().labels != before.labels).tolist() == rows.tolist()


def test_a_correction_suspends_the_certificate_until_the_top_ups_are_in():
    job, _, truth = _audited(max_error=0.05)
    audit = next(posed for posed in job._ledger.posed if posed.reason == "audit")
    for row in audit.rows.tolist():
        job.volunteer(row, "corrected")
    assert job.result().certificate is None
    assert answer(job, truth)
    assert job.result().certificate.confidence == 0.95


def test_a_skipped_audit_question_costs_as_much_as_an_error(stubborn):
    def questions(odd_answer):
        job, audits = Job(POINTS, max_error=0.1, classes=[0]), 0
        while asked := job.ask(1):
            audits += job._ledger.posed[-1].reason == "audit"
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
    assert len(job._ledger.claims) == 1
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
