"""The guarantee with two opinions, through slips, ambiguous rows and changes of class."""

import numpy as np
import pytest
from scipy.stats import binom

from askless import Job
from askless.certify import ladder
from askless.certify.audit import Audit
from tests.certify.test_guarantee import (
    CONFIDENCE,
    HIDDEN,
    POINTS,
    ROWS,
    false_runs,
    stubborn,  # noqa: F401
)

RUNS = 60
LIMIT = binom.ppf(0.999, RUNS, 1 - CONFIDENCE)


def _is_false(seed, path, **goal):
    """Each row has a first, a second and a third answer, whether or not they are asked for."""
    rng = np.random.default_rng(seed)
    said = np.where(rng.random((3, ROWS)) < 0.05, 1 - HIDDEN, HIDDEN)
    said[:, ::7] = rng.integers(2, size=said[:, ::7].shape)  # ambiguous rows
    options = {"classes": [0, 1], "confidence": CONFIDENCE, "seed": seed, "overlap": 0.05}
    job, asked = Job(POINTS, path, opinions=2, **options, **goal), np.zeros(ROWS, int)
    while questions := job.ask(int(rng.integers(10, 60))):
        for place in rng.permutation(len(questions))[: 1 + int(0.8 * len(questions))]:
            question, name = questions[place], f"desk {rng.integers(3)}"
            (row,) = question.rows
            if rng.random() < 0.03:
                job.tell(question.id, 1 - said[asked[row], row], by=name)
                job.undo(by=name)
            job.tell(question.id, said[asked[row], row], by=name)
            asked[row] += 1
        if rng.random() < 0.1:
            job.close()
            job = Job(POINTS, path)
    with job:
        result = job.result()
    is_wrong = (said[:2] != result.labels).all(axis=0)
    is_wrong &= result.certificate.min_recall is None or result.labels == 0
    return is_wrong.sum() > result.certificate.max_wrong


@pytest.mark.usefixtures("stubborn")
@pytest.mark.parametrize("goal", [{"max_error": 0.1}, {"min_recall": 0.5}, {"budget": 60}])
def test_false_certificates_stay_within_the_promised_rate(tmp_path, goal):
    runs = RUNS if "max_error" in goal else RUNS // 2
    false = false_runs(lambda seed: _is_false(seed, tmp_path / str(seed), **goal), runs)
    assert false <= binom.ppf(0.999, runs, 1 - CONFIDENCE)


@pytest.mark.usefixtures("stubborn")
def test_that_check_fails_when_the_audit_rates_are_halved(tmp_path, monkeypatch):
    scale = ladder.smallest_scale
    monkeypatch.setattr(ladder, "smallest_scale", lambda *shape: scale(*shape) / 2)
    assert false_runs(lambda s: _is_false(s, tmp_path / str(s), max_error=0.1), RUNS) > LIMIT


def _finish(job, truth, limit=None):
    while (questions := job.ask(50)) and job.status().questions < (limit or np.inf):
        for question in questions:
            job.tell(question.id, truth[question.rows[0]])


def _merged(seed, _):
    job = Job(POINTS, max_error=0.1, confidence=CONFIDENCE, seed=seed, classes=[0, 1, 2])
    fine = np.where(POINTS % 5 == 0, 2, HIDDEN)
    _finish(job, fine, limit=60)
    job.rename(2, 0)
    return job, fine, np.where(fine == 2, 0, fine)


def _merged_as_caught(seed, _):
    """Twenty small classes, each merged away as soon as an answer shows it."""
    truth = np.where((POINTS < 160) & (POINTS % 4 == 0), 1 + POINTS // 4 % 20, 0).astype(int)
    job = Job(POINTS, max_error=0.05, confidence=CONFIDENCE, seed=seed, classes=range(21))
    while questions := job.ask(50):
        for question in questions:
            job.tell(question.id, label := truth[question.rows[0]])
            if label:
                job.rename(label, 0)
                truth[truth == label] = 0
    return job, truth, truth


def _split(seed, _):
    job = Job(POINTS, max_error=0.1, confidence=CONFIDENCE, seed=seed, classes=[0, 1])
    _finish(job, HIDDEN)
    job.split(1)
    fine = HIDDEN * (2 + (POINTS < 50))
    return job, fine, fine


def _started_from(seed, path):
    with Job(POINTS, path, max_error=0.1, confidence=CONFIDENCE, seed=seed, classes=[0, 1]) as old:
        _finish(old, 0 * HIDDEN)
    return Job(POINTS, start_from=path, confidence=CONFIDENCE, seed=seed), HIDDEN, HIDDEN


def _with_copies(seed, _):
    truth = HIDDEN[np.arange(ROWS) // 3 * 3]
    options = {"max_error": 0.1, "confidence": CONFIDENCE, "classes": [0, 1], "reuse": True}
    return Job(POINTS // 3, seed=seed, **options), truth, truth


@pytest.mark.usefixtures("stubborn")
@pytest.mark.parametrize("begin", [_merged, _merged_as_caught, _split, _started_from, _with_copies])
def test_the_guarantee_outlasts_what_came_before(tmp_path, begin):
    false, runs = 0, 30
    for seed in range(runs):
        job, said, truth = begin(seed, tmp_path / str(seed))
        _finish(job, said)
        false += (job.result().labels != truth).sum() > job.result().certificate.max_wrong
    assert false <= binom.ppf(0.999, runs, 1 - CONFIDENCE)


@pytest.mark.usefixtures("stubborn")
@pytest.mark.parametrize("reopens", [False, True])
@pytest.mark.parametrize(("old", "new", "caught"), [(1, 0, 1), (2, 1, 0), (0, "zero", 0)])
def test_a_question_on_show_during_a_merge_counts_as_caught(tmp_path, old, new, caught, reopens):
    """Every row is predicted to be 0, so only a merge with that class can hide an error."""
    job = Job(POINTS, tmp_path / "job", max_error=0.1, classes=[0, 1, 2])
    while (questions := job.ask()) and job._state.posed[-1].reason != "audit":
        job.tell(questions[0].id, 0)
    if reopens:
        job.close()
        job = Job(POINTS, tmp_path / "job")
    job.rename(old, new)
    assert Audit(job._state).review().caught == caught


def test_copies_of_one_wrong_row_use_up_one_rung():
    coins, faults = np.zeros(6), np.ones(6, bool)
    assert ladder.climb(np.full(5, 0.5), coins, faults, np.array([7, 7, 7, 8, 7, 8]))[1] == 2
