"""`askless.label` from end to end."""

import re
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits

import askless
from tests.helpers import answer, blobs, error


def test_digits_are_certified_from_a_few_hundred_answers():
    pixels, truth = load_digits(return_X_y=True)
    calls = []
    result = askless.label(pixels, lambda row: calls.append(row) or truth[row], max_error=0.02)
    assert result.questions == len(calls) == len(set(calls)) < 400
    assert error(result, truth) <= 0.02
    assert (result.certificate.max_error, result.certificate.confidence) == (0.02, 0.95)
    assert "at most 35 of the 1,797 rows (2%)" in str(result.certificate)
    assert sorted(calls) == np.flatnonzero(result.source == "asked").tolist()
    assert set(result.source) == {"asked", "predicted"}
    assert result.labels.dtype == truth.dtype
    assert np.mean(result.predict(pixels + 0.1) == truth) > 0.97


@pytest.mark.parametrize(
    "values", [["a", "b", "c"], [10, -5, 7], [True, False, False], [0.5, 1.5, 2.5], ["a", 1, 2.5]]
)
def test_labels_come_back_in_the_oracles_own_values(values):
    points, truth = blobs(spread=0.3)
    labels = askless.label(points, lambda row: values[truth[row]], max_error=0.1).labels.tolist()
    assert labels == [values[code] for code in truth]
    assert {type(label) for label in labels} == {type(value) for value in values}


@pytest.mark.parametrize("rows", [1, 2, 5, 25])
def test_a_pool_smaller_than_a_batch(rows):
    points, truth = blobs(rows)
    result = askless.label(points, truth.__getitem__)
    assert result.labels.tolist() == truth.tolist()
    assert result.certificate.max_error <= 0.05


@pytest.mark.parametrize("empty", [[], np.zeros((0, 3)), np.zeros((3, 0))])
def test_an_empty_pool_says_so(empty):
    with pytest.raises(askless.InvalidData, match="is empty"):
        askless.label(empty, lambda row: 1)


def test_one_class_only_is_certified_without_asking_everything():
    result = askless.label(blobs(2000)[0], lambda row: "same", max_error=0.05)
    assert set(result.labels) == {"same"}
    assert result.questions < 200


def test_the_default_target_does_not_let_a_rare_class_vanish():
    points = np.random.default_rng(0).normal(size=(3000, 4))
    truth = points[:, 0] > 2.05
    result = askless.label(points, truth.__getitem__)
    assert result.certificate.max_error < 0.01
    assert result.labels[truth].mean() >= 0.75


def test_the_default_target_is_five_percent_for_balanced_classes():
    points, truth = blobs()
    assert askless.label(points, truth.__getitem__).certificate.max_error == 0.05


def test_recall():
    points, truth = blobs(1500, classes=6)
    names = np.array(list("abcdef"))[truth]
    result = askless.label(points, names.__getitem__, min_recall=0.8, positive="c")
    assert np.mean(result.labels[names == "c"] == "c") >= 0.8
    assert (result.certificate.min_recall, result.certificate.max_error) == (0.8, None)
    assert "at least 80% of the rows that the oracle would call 'c'" in str(result.certificate)
    assert result.questions < 750


def test_recall_of_a_class_that_cannot_appear_is_refused():
    points, truth = blobs()
    with pytest.raises(askless.InvalidOption, match="needs positive"):
        askless.label(points, lambda row: "abc"[truth[row]], min_recall=0.9)
    with pytest.raises(askless.InvalidOption, match="not among the classes"):
        askless.label(points, str, min_recall=0.9, positive="A", classes=["a", "b"])


@pytest.mark.parametrize("budget", [0, 1, 2, 7, 90])
@pytest.mark.parametrize("options", [{}, {"max_error": 0.005}, {"min_recall": 0.99}])
def test_the_budget_is_never_exceeded(budget, options):
    points, truth = blobs(600, classes=2, spread=2)
    assert askless.label(points, truth.__getitem__, budget=budget, **options).questions == budget


def test_a_budget_alone_buys_the_best_bound_it_can():
    points, truth = blobs(1000, spread=1.2)
    result = askless.label(points, truth.__getitem__, budget=150)
    assert error(result, truth) <= result.certificate.max_error < 0.2


def test_a_target_beyond_the_budget_gives_a_weaker_certificate_that_says_so():
    points, truth = blobs(1000, spread=2)
    certificate = askless.label(points, truth.__getitem__, budget=90, max_error=0.01).certificate
    assert certificate.max_error > 0.01
    assert "did not reach the target of 1%" in str(certificate)


def test_a_target_within_the_budget_stops_early():
    points, truth = blobs(1000, spread=0.3)
    result = askless.label(points, truth.__getitem__, budget=600, max_error=0.05)
    assert result.certificate.max_error == 0.05
    assert result.questions < 200


def test_without_certifying_every_question_goes_to_learning():
    points, truth = blobs(60)
    assert askless.label(points, truth.__getitem__, certify=False, budget=30).certificate is None
    assert askless.label(points, truth.__getitem__, certify=False).questions == 60


def test_no_error_allowed_asks_every_row():
    points, truth = blobs(80)
    result = askless.label(points, truth.__getitem__, max_error=0)
    assert (result.questions, result.certificate.confidence) == (80, 1)


def test_skipped_rows_have_no_label_and_are_not_asked_again():
    points, truth = blobs()
    calls = []
    result = askless.label(points, lambda r: calls.append(r) or (truth[r] if r % 9 else None))
    skipped = [row for row in calls if row % 9 == 0]
    assert len(set(calls)) == len(calls) == result.questions
    assert np.flatnonzero(result.source == "skipped").tolist() == sorted(skipped) != []
    assert set(result.labels[skipped]) == {None}
    assert f"Skipped rows ({len(skipped)})" in str(result.certificate)


def test_skipping_everything_ends_with_no_certificate():
    result = askless.label(blobs(50)[0], lambda row: None)
    assert (result.questions, result.certificate) == (50, None)


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("named", [True, False])
def test_an_interrupted_run_keeps_its_answers_and_says_how_to_resume(
    failure, named, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    points, truth = blobs()
    calls = []

    def failing(row):
        if len(calls) == 30:
            raise failure
        calls.append(row)
        return truth[row]

    with pytest.raises(failure) as caught:
        askless.label(points, failing, path=tmp_path / "job" if named else None)
    path = re.search(r"30 answers.*path='(.*)'", caught.value.__notes__[0])[1]
    resumed = askless.label(points, lambda row: calls.append(row) or truth[row], path=path)
    whole = []
    askless.label(points, lambda row: whole.append(row) or truth[row])
    assert calls == whole
    assert resumed.questions == len(whole)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_error": 5}, "max_error is 5, but must be a share"),
        ({"max_error": float("nan")}, "max_error is nan"),
        ({"confidence": 95}, "confidence is 95"),
        ({"budget": -1}, "budget is -1"),
        ({"budget": 2.5}, "budget is 2.5"),
        ({"classes": "ab"}, "a list of labels"),
        ({"max_error": 0.1, "min_recall": 0.9}, "not both"),
        ({"known": "label"}, "An array has no named columns"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(askless.InvalidOption, match=cause):
        askless.label(blobs()[0], lambda row: 1, **options)


def test_importing_the_command_loads_no_heavy_library():
    code = "import sys, askless.cli; print({'numpy', 'sklearn', 'polars'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_last_estimate_takes_the_audits_answers_into_account():
    points, truth = blobs(1500, classes=2)
    noisy = np.where(np.random.default_rng(0).random(1500) < 0.25, 1 - truth, truth)
    with askless.Job(points, budget=60) as job:
        answer(job, truth, limit=40, batch=1)  # the learner meets no noise before the sample
        answer(job, noisy, batch=1)
        before, last = job.curve()[-2:]
        assert last == (60, job.status().estimated_error)
        assert last[1] > 3 * before[1]
        assert not job.ask()
        assert job.curve()[-2:] == [before, last]
