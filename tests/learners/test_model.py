"""A loss name or a scikit-learn classifier in place of the default models."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import ExtraTreeClassifier

import askless
from askless.models.losses import LOSSES
from tests.helpers import answer, blobs, error, texts, tickets


class Nearest(ClassifierMixin, BaseEstimator):
    """Has only `predict`, and fails once it has `limit` rows, the trial's 100 aside."""

    def __init__(self, limit=None):
        self.limit = limit

    def fit(self, X, y):
        if self.limit and self.limit <= len(y) != 100:
            raise RuntimeError("too many rows")
        self.rows_, self.labels_ = X, y
        return self

    def predict(self, X):
        return self.labels_[((X[:, None] - self.rows_) ** 2).sum(axis=2).argmin(axis=1)]


@pytest.mark.parametrize(
    "model",
    [*LOSSES, make_pipeline(StandardScaler(), SVC()), CalibratedClassifierCV(), Nearest()],
    ids=str,
)
def test_any_classifier_labels_the_pool(model):
    points, truth = blobs(300)
    if model != "squared":  # which loses a class that lies between two others
        points[0], truth[0] = (0, 9), 3  # a class of one row
    result = askless.label(points, truth.__getitem__, model=model, certify=False, budget=30)
    assert error(result, truth) <= 0.01
    assert np.mean(result.predict(points) == truth) >= 0.97
    assert not [name for name in getattr(model, "__dict__", {}) if name.endswith("_")]


def test_the_model_replaces_the_default_ones_and_the_certificate_still_holds():
    points = np.random.default_rng(0).normal(size=(300, 2))
    ring = np.linalg.norm(points, axis=1) > 1.2
    line = askless.label(points, ring.__getitem__, model="hinge", max_error=0.1)
    assert np.mean(line.predict(points) != ring) > 0.25
    assert error(line, ring) <= line.certificate.max_error == 0.1


def test_text_and_categories_arrive_as_numbers():
    rows, truth = texts()
    options = {"certify": False, "budget": 40, "text_model": "none"}
    assert error(askless.label(rows, truth.__getitem__, model=LinearSVC(), **options), truth) < 0.05
    frame = tickets()
    truth = frame.pop("label")
    assert error(askless.label(frame, truth.get, model="logistic", **options), truth) < 0.1


def test_a_random_model_follows_the_seed():
    points, truth = blobs(spread=1.5)
    first, second = (
        answer(askless.Job(points, model=ExtraTreeClassifier()), truth, 40) for _ in range(2)
    )
    assert first == second


@pytest.mark.parametrize(
    ("model", "kind", "message"),
    [
        ("hing", askless.InvalidOption, "'hing', but must be one of squared, hinge"),
        ("SVC()", askless.InvalidOption, "must be one of"),
        (3, askless.InvalidOption, "a scikit-learn classifier"),
        (LinearRegression(), askless.InvalidOption, "a scikit-learn classifier"),
        (SVC, askless.InvalidOption, r"Give SVC\(\)"),
        (LogisticRegression(C=-1), askless.ModelError, "'C' parameter"),
        (make_pipeline(TfidfVectorizer(), SVC()), askless.ModelError, "a matrix of numbers"),
    ],
)
def test_a_bad_model_is_refused_before_any_question(model, kind, message, tmp_path):
    with pytest.raises(kind, match=message):
        askless.Job(blobs()[0], tmp_path / "job", model=model)
    assert not (tmp_path / "job").exists()


def test_a_fit_that_fails_later_loses_no_answer(tmp_path):
    points, truth = blobs()
    with askless.Job(points, tmp_path / "job", model=Nearest(limit=10)) as job:
        with pytest.raises(askless.ModelError, match=r"Nearest\(\) failed to fit: too many rows"):
            answer(job, truth)
        told = job.status().questions
    with askless.Job(points, tmp_path / "job", model="default") as job:
        assert job.status().questions == told >= 20
        assert error(job.result(), truth) < 0.02


def test_a_job_opens_without_its_classifier_and_says_so(cli, tmp_path, caplog):
    points, truth = blobs()
    pd.DataFrame(points, columns=["x", "y"]).to_csv("rows.csv", index=False)
    done = askless.label("rows.csv", truth.__getitem__, path="job", model=SVC(), max_error=0.1)
    with askless.Job("rows.csv", "job") as job:
        assert "used the classifier SVC()" in caplog.text
        assert job.options.model == "SVC()"
        assert job.result().certificate == done.certificate
    assert cli("export", "job", "--out", "out.csv")[0] == 0
    assert pd.read_csv("out.csv").askless_label.tolist() == done.labels.tolist()
