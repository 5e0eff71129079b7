"""Questions are planned while the last ones are answered, and timing changes none of them."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import askless
from askless.goals.labelling import prefetch
from askless.goals.labelling.prefetch import Prefetcher
from askless.learners.ensemble.learner import Ensemble
from askless.learners.ensemble.neighbours import NeighbourIndex
from tests.helpers import answer, blobs, error

POINTS, TRUTH = blobs(900, spread=1.0)


def test_early_late_and_restarted_plans_are_the_same(monkeypatch, tmp_path):
    early = answer(askless.Job(POINTS), TRUTH, limit=45, batch=1)
    restarted = []
    for limit in (19, 1, 3, 22):  # before, at and after the point where a plan is begun
        with askless.Job(POINTS, tmp_path / "job") as job:
            restarted += answer(job, TRUTH, limit=limit, batch=1)
    monkeypatch.setattr(Prefetcher, "prepare", lambda *_: None)
    assert early == restarted == answer(askless.Job(POINTS), TRUTH, limit=45, batch=1)


@pytest.fixture
def fits(monkeypatch):
    """Every fit's thread. A job counts as long from 16 answers, or from 20 for `ask(10)`."""
    threads, fit = [], Ensemble.fit
    monkeypatch.setattr(
        Ensemble, "fit", lambda *args: threads.append(threading.current_thread()) or fit(*args)
    )
    monkeypatch.setattr(prefetch, "ANSWERS_PER_LAG", 1)
    monkeypatch.setattr("askless.goals.labelling.planner.LEAST_BATCH", 25)
    return threads


def finish_batch(job, batch):
    asked = answer(job, TRUTH, limit=1, batch=batch) if batch == 1 else []
    while job.status().open or not asked:
        asked += answer(job, TRUTH, limit=min(batch, job.status().open or batch), batch=batch)
    return asked


@pytest.mark.parametrize("batch", [1, 10])
def test_a_resume_between_batches_takes_the_kept_plan(fits, tmp_path, batch):
    path, cache = tmp_path / "job", tmp_path / "job-cache"
    with askless.Job(POINTS, path, certify=False) as job:
        asked = finish_batch(job, batch) + finish_batch(job, batch)
    stopped, kept = path.read_bytes(), cache.read_bytes()

    def resumed(correct=lambda job: None):
        path.write_bytes(stopped)
        fits.clear()
        with askless.Job(POINTS, path) as job:
            correct(job)
            return [question.rows[0] for question in job.ask(batch)]

    first = resumed()
    assert not fits
    cache.unlink()
    assert resumed() == first and fits
    with askless.Job(POINTS, certify=False) as job:
        assert answer(job, TRUTH, limit=len(asked) + batch, batch=batch) == asked + first
    cache.write_bytes(kept)
    resumed(lambda job: job.tell(1, "another class"))
    assert fits


def test_a_raised_budget_begins_with_spare_questions(fits, tmp_path):
    with askless.Job(POINTS, tmp_path / "job", certify=False, budget=22) as job:
        assert len(answer(job, TRUTH, batch=30)) == job.status().questions == 22
        assert job.status().open == 0
    fits.clear()
    with askless.Job(POINTS, tmp_path / "job", certify=False, budget=100) as job:
        assert job.ask(30) and not fits


def test_a_resume_lists_likely_classes_without_waiting_for_a_fit(fits, tmp_path, monkeypatch):
    monkeypatch.setattr(prefetch, "ANSWERS_PER_LAG", 80)
    truth = np.argsort(np.argsort(POINTS[:, 0])) // 75
    with askless.Job(POINTS, tmp_path / "job", certify=False) as job:
        answer(job, truth, limit=60, batch=30)
        questions = job.ask(30)
        assert len(listed := job.likely(questions[0], 4)) == 4
    fits.clear()
    with askless.Job(POINTS, tmp_path / "job") as job:
        assert job.likely(questions[0], 4) == listed
        assert threading.current_thread() not in fits


def test_a_resume_does_not_import_scikit_learn():
    code = "import sys, askless.cli.labelling, askless.goals.labelling.goal; print(*sys.modules)"
    assert "sklearn" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_refits_happen_off_the_callers_thread(monkeypatch):
    threads, fit = [], Ensemble.fit
    monkeypatch.setattr(
        Ensemble, "fit", lambda *args: threads.append(threading.current_thread()) or fit(*args)
    )
    answer(askless.Job(POINTS, certify=False), TRUTH, limit=40, batch=1)
    assert len(threads) > 3
    assert threading.current_thread() not in threads[1:]


def test_a_correction_outdates_the_plan_under_way():
    def run(slip):
        job = askless.Job(POINTS, certify=False, classes=sorted(set(TRUTH)))
        for number in range(1, 21):
            row = job.ask()[0].rows[0]
            if number == 20 and slip:
                job.tell(1, TRUTH[job.question(1).rows[0]])
                job.ask()
            job.tell(number, "slip" if slip and number == 1 else TRUTH[row])
        return answer(job, TRUTH, limit=4, batch=1)

    assert run(slip=True) == run(slip=False)


@pytest.mark.parametrize("options", [{"max_error": 0.05}, {"budget": 60}])
def test_several_people_never_hold_one_row_and_keep_the_budget(options):
    job, hands, asked, idle = askless.Job(POINTS, **options), [], [], 0
    while True:
        questions = job.ask(held=[question.id for question in hands])
        hands += questions
        idle += not questions and len(hands) < 2
        if not hands:
            break
        if len(hands) == 3 or not questions:
            question = hands.pop(0)
            asked.append(question.rows[0])
            job.tell(question.id, TRUTH[asked[-1]], by=f"desk {question.id % 3}")
    result = job.result()
    assert len(set(asked)) == len(asked) == result.questions == options.get("budget", len(asked))
    assert idle <= 4
    assert error(result, TRUTH) <= result.certificate.max_error


def test_each_person_has_their_own_undo_and_history(tmp_path):
    with askless.Job(POINTS, tmp_path / "job") as job:
        for question, by in zip(job.ask(3), "aba", strict=True):
            job.tell(question.id, TRUTH[question.rows[0]], by=by)
        assert job.undo(by="b")
        assert not job.undo(by="b")
    with askless.Job(POINTS, tmp_path / "job") as job:
        assert [(each.question.id, each.by) for each in job.history()] == [(3, "a"), (1, "a")]
        assert job.answer(2) is None
        assert job.answer(1).value == TRUTH[job.question(1).rows[0]]


def test_an_audit_reads_a_large_pool_about_once(monkeypatch):
    monkeypatch.setattr("askless.pool.pool.SAMPLE", 300)
    points, truth = blobs(30_000, spread=0.5)
    order = np.argsort(truth)
    points, truth, read = points[order], truth[order], []
    attach = NeighbourIndex.attach
    monkeypatch.setattr(
        NeighbourIndex,
        "attach",
        lambda graph, views: read.append(len(views)) or attach(graph, views),
    )
    result = askless.label(points, truth.__getitem__, max_error=0.02)
    assert error(result, truth) <= result.certificate.max_error
    assert len(points) * 0.9 < sum(read) < len(points) * 2.5


def test_a_comparison_that_is_no_longer_allowed_still_counts_against_the_budget(tmp_path):
    points = np.random.default_rng(0).normal(size=(600, 5))
    score = points.sum(axis=1)
    with askless.Job(points, tmp_path / "job", budget=60, compare=True, compare_cost=0.1) as job:
        while True:
            (question,) = job.ask()
            first, *other = score[list(question.rows)]
            job.tell(question.id, first >= (other or [0])[0])
            if other and not job.status().open:
                break
        budget = job.status().questions + 15
    with askless.Job(points, tmp_path / "job", compare=False, budget=budget) as job:
        answer(job, score >= 0, batch=1)
        assert job.status().questions == budget
        assert job.status().certificate is not None


def test_a_second_person_does_not_replace_a_certificate_that_an_undo_suspends(tmp_path):
    with askless.Job(POINTS, tmp_path / "job", max_error=0.08) as job:
        answer(job, TRUTH)
        certificate = job.status().certificate
    with askless.Job(POINTS, tmp_path / "job", max_error=0.2) as job:
        job.undo()
        (question,) = job.ask()
        assert not job.ask(held=[question.id])
        job.tell(question.id, TRUTH[question.rows[0]])
        assert (job.ask(), job.status().certificate) == ([], certificate)
