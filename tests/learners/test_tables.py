"""Each model for tables finds what it is there for."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from askless.models import network
from askless.models.boosting import fit_boosted
from askless.models.discriminant import fit_discriminant, whitened_axes
from askless.models.tables import TableModels


def _hot(labels):
    return np.eye(labels.max() + 1, dtype="f4")[labels * 1]


def _error(model, rows, truth):
    return np.mean(model.predict_proba(rows).argmax(axis=1) != truth)


def test_boosting_finds_a_nested_rule_among_irrelevant_columns():
    rng = np.random.default_rng(0)
    rows = (rng.random((2000, 20)) < 0.5).astype("f4")
    truth = np.where(rows[:, 0], rows[:, 1] * rows[:, 2], 2 * rows[:, 3]).astype(int)
    assert _error(fit_boosted(rows[:150], _hot(truth[:150]), rng), rows, truth) == 0


def test_the_network_learns_a_product_and_ignores_other_columns():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 12)).astype("f4") + 50
    truth = ((rows[:, 0] - 50) * (rows[:, 1] - 50) > 0) * 1
    for answers in (300, 1000):  # in one batch, and in several
        model = network.fit_network(rows[:answers], _hot(truth[:answers]), rows, rng)
        sizes = np.linalg.norm(model.hidden[:-1], axis=1)
        assert _error(model, rows, truth) < 0.07
        assert sizes[2:].max() < sizes[:2].min() / 3


def test_the_networks_gradient_is_that_of_its_loss():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(9, 4)), np.eye(3)[rng.integers(3, size=9)]
    hidden, output, bias = rng.normal(size=(4, 5)), rng.normal(size=(5, 3)), rng.normal(size=3)

    def loss(flat):
        hidden = flat.reshape(4, 5)
        odds = np.maximum(inputs @ hidden, 0) @ output + bias
        lasso = network.GROUP_LASSO * np.linalg.norm(hidden[:-1], axis=1).sum()
        decay = network.WEIGHT_DECAY * flat @ flat / 2
        return lasso + decay - (targets * log_softmax(odds, axis=1)).sum()

    gradient, *others = map(np.empty_like, (hidden, output, bias))
    network._differentiate([hidden, output, bias], inputs, targets.T, 1, [gradient, *others])
    assert gradient.ravel() == pytest.approx(approx_fprime(hidden.ravel(), loss), abs=0.01)


def test_unlabelled_rows_teach_the_discriminant_two_nested_clouds():
    rng = np.random.default_rng(0)
    truth = np.arange(1500) % 2
    rows = (rng.normal(size=(1500, 12)) * (1 + 2 * truth[:, None])).astype("f4")
    guesses = np.full((1500, 2), 0.5, "f4")
    model = fit_discriminant(rows[:10], _hot(truth[:10]), rows, guesses, whitened_axes(rows))
    assert _error(model, rows, truth) < 0.03


@pytest.mark.parametrize("columns", [np.zeros((40, 2), "f4"), np.eye(40, dtype="f4")])
def test_columns_that_tell_nothing_give_finite_scores(columns):
    models = TableModels(columns, 0).fit(columns[:3], np.array([0, 1, 1]), np.full((40, 2), 0.5))
    assert len(models) == 6
    assert all(np.isfinite(model.scores(columns)).all() for model in models.values())
