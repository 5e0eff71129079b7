"""Distant noisy rows must not drag the default learner."""

import numpy as np
from sklearn.linear_model import LogisticRegression

import askless
from askless.learners.ensemble import memos
from askless.learners.protocol import Evidence, Recollection
from askless.models.localised import fit_localised
from askless.schema.questions import ALONE
from tests.helpers import error


def _noisy(rows, columns, flips, beyond):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(rows, columns))
    margins = points.sum(axis=1) / np.sqrt(columns)
    return points, margins > 0, (margins > 0) ^ ((margins > beyond) & (rng.random(rows) < flips))


def test_the_localised_fit_ignores_what_drags_a_convex_one():
    points, bayes, noisy = _noisy(2000, 5, 0.3, 1)
    model = fit_localised(points, noisy)
    assert np.mean(LogisticRegression().fit(points, noisy).predict(points) != bayes) > 0.04
    assert np.mean((model.margins(points) > 0) != bayes) < 0.004
    far = points.sum(axis=1) / np.sqrt(5)
    assert abs(model.chances(points[far > 1.3]).mean() - 0.7) < 0.06
    assert model.chances(points[far < -0.5]).mean() < 0.02


def test_a_band_is_found_when_most_answers_are_from_the_noisy_rows():
    points, bayes, noisy = _noisy(8000, 2, 0.3, 1)
    asked = (points.sum(axis=1) > np.sqrt(2)) | (np.abs(points.sum(axis=1)) < 0.05)
    asked[:20] = True
    model = fit_localised(points[asked], noisy[asked])
    assert np.mean((model.margins(points) > 0) != bayes) < 0.002
    assert np.linalg.norm(model.weights) > 50


def test_the_band_stays_wide_where_the_boundary_is_soft():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3000, 3))
    chances = 1 / (1 + np.exp(-2 * points[:, 0] - 1))
    model = fit_localised(points, rng.random(3000) < chances)
    assert np.abs(model.chances(points) - chances).mean() < 0.03


def test_the_default_learner_finds_the_boundary_under_noise():
    points, bayes, noisy = _noisy(3000, 4, 0.15, -np.inf)
    result = askless.label(points, noisy.__getitem__, certify=False, budget=400)
    assert np.mean(result.predict(points) != bayes) < 0.008


def test_an_island_is_not_put_down_to_noise():
    points, truth, _ = _noisy(2000, 2, 0, 0)
    island = np.linalg.norm(points - 1.1, axis=1) < 0.55
    truth = truth & ~island
    result = askless.label(points, truth.__getitem__, certify=False, budget=200)
    assert error(result, truth) < island.mean() / 5


def test_memos_that_know_fewer_models_still_count():
    scores = np.zeros((50, memos.CONTENDERS, 6), np.float32)
    scores[:, 0, 1] = scores[:, 1, 0] = 0.5
    old = np.hstack([np.tile([0, 1, -1, -1], (50, 1)), scores.reshape(50, -1)], dtype=np.float32)
    log = np.column_stack([np.arange(50), np.full(50, ALONE), np.zeros(50, int)])
    evidence = Evidence(log, [Recollection(old, log[:, 2], 50, log[:, 0])])
    assert memos.weigh(["graph", "kernel"], evidence)[0]["kernel"] > 0.8
