"""The estimates in a job's status: none while they would be guesses, then a range that holds."""

import numpy as np
import pytest

import askless
from askless.forecast.calibration import calibrate


def _after(job, truth, count):
    while job.status().questions < count and (questions := job.ask(2)):
        for question in questions:
            job.tell(question.id, truth[question.rows[0]])
    return job.status()


@pytest.mark.parametrize("flips", [0.1, 0.25])
def test_the_estimate_waits_for_evidence_and_then_sees_noise(flips):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1500, 4))
    truth = (points[:, 0] > 0) ^ (rng.random(1500) < flips)
    with askless.Job(points, certify=False) as job:
        early = _after(job, truth, 24)
        assert (early.estimated_error, early.error_range) == (None, None)
        status = _after(job, truth, 200)
        error = np.mean(job.result().labels != truth)
    assert status.error_range[0] <= error <= status.error_range[1]
    assert status.estimated_error > error / 2.5


def test_ranges_hold_nine_times_in_ten_where_the_learner_is_off():
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        doubt = rng.beta(0.4, 4, 2000)
        faulty = rng.random(2000) < doubt * rng.lognormal(0, 0.5)
        calibration = calibrate(doubt[:50], faulty[:50], np.ones(50))
        count = calibration.count(doubt[50:], np.ones(1950))
        held.append(count.low <= faulty[50:].sum() <= count.high)
        assert count.high < 15 * count.low
    assert np.mean(held) >= 0.85


def test_a_search_shows_its_finds_and_estimates_recall_once_they_dry_up():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, 3))
    truth = points[:, 0] + rng.normal(0, 0.3, 2000) > 1.9
    with askless.Job(points, min_recall=0.9) as job:
        assert _after(job, truth, 40).screening.recall is None
        status = _after(job, truth, 2000)
        result = job.result()
    screening, asked = status.screening, result.source == "asked"
    assert screening.found == truth[asked].sum()
    assert screening.unread == result.labels[~asked].sum()
    assert screening.curve[0] == (0, 0) and screening.curve[-1] == (asked.sum(), screening.found)
    assert screening.low <= result.labels[truth].mean() <= screening.high
    assert screening.low > 0.8 and status.as_json()["screening"]["found"] == screening.found
    assert "is_certified" not in status.as_json()["screening"]
    assert askless.Job(points).status().screening is None
