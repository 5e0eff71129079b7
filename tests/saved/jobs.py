"""Small jobs whose models, between them, hold every class that a saved model can."""

import numpy as np
import pandas as pd

import askless
from tests.helpers import WORDS, blobs, texts, tickets


def table(seed):
    rows = tickets(60, seed)
    return rows.drop(columns="label"), rows.label, {}


def text(seed):
    return *texts(40, seed), {"text_model": "none", "classes": list(WORDS)}


def screening(seed):
    rows, truth = texts(40, seed)
    rows = [f"{row}. " * 15 for row in rows]  # as long as abstracts
    return rows, truth == "food", {"text_model": "none", "min_recall": 0.9, "positive": True}


def loss(seed):
    return *blobs(40, seed=seed), {"model": "hinge"}


def predicted(seed):
    points, truth = blobs(60, seed=seed)
    guess = np.where(np.arange(60) % 5, truth, 0)
    rows = pd.DataFrame({"x": points[:, 0], "guess": guess, "sure": np.arange(60) % 5 / 5})
    return rows, truth, {"predicted": "guess", "scores": "sure"}


def box(seed):
    points = np.random.default_rng(seed).random((60, 2))
    return points, (points > 0.4).all(axis=1), {"assume": "box"}


def halfspace(seed):
    points = np.random.default_rng(seed).random((60, 2))
    return points, points.sum(axis=1) > 1, {"assume": "halfspace"}


def compared(seed):
    points = np.random.default_rng(seed).random((60, 2))
    order = np.argsort(-points.sum(axis=1))
    return points, points.sum(axis=1) > 1, {"votes": np.column_stack([order[:30], order[30:]])}


def self_trained(seed):
    return *blobs(60, seed=seed), {}


def one_class(seed):
    return blobs(20, seed=seed)[0], ["same"] * 20, {}


JOBS = {
    job.__name__: job
    for job in (
        *(table, text, screening, loss, predicted),
        *(box, halfspace, compared, self_trained, one_class),
    )
}


def result_of(name, **more):
    rows, truth, options = JOBS[name](0)
    return askless.label(rows, truth.__getitem__, certify=False, budget=24, **options | more)
