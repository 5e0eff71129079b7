"""Jobs that infer labels from an assumed shape."""

import json

import numpy as np
import pandas as pd
import pytest

import askless
from askless import InvalidData, InvalidOption, Job
from askless.goals.labelling.prefetch import ShapePrefetcher
from askless.pool.pool import Pool
from tests.helpers import answer, error

X = np.random.default_rng(0).random(5000)
XY = np.random.default_rng(1).random((5000, 2))
CASES = {
    "threshold": (X, X >= 0.4172),
    "interval": (X, (X > 0.3) & (X < 0.4)),
    "intervals": (X, np.sin(20 * X) > 0.5),
    "box": (XY, (np.abs(XY - 0.5) < 0.22).all(axis=1)),
    "tree": (XY, (XY[:, 0] > 0.5) ^ (XY[:, 1] > 0.3)),
    "halfspace": (XY, XY @ [1, 2] >= 1.2),
}


def _label(shape, truth=None, **options):
    points, own = CASES[shape]
    truth = own if truth is None else truth
    return askless.label(points, truth.__getitem__, assume=shape, **options), truth


@pytest.mark.parametrize(
    ("shape", "most"), [("threshold", 14), ("interval", 45), ("box", 90), ("halfspace", 45)]
)
def test_a_trusted_shape_infers_every_other_row(shape, most):
    result, truth = _label(shape, certify=False)
    assert (error(result, truth), result.certificate) == (0, None)
    assert set(result.source) == {"asked", "inferred"}
    assert result.questions <= most
    assert result.predict(CASES[shape][0]).tolist() == truth.tolist()


@pytest.mark.parametrize("shape", ["intervals", "tree"])
def test_a_shape_of_unknown_size_forces_nothing(shape):
    result, truth = _label(shape, certify=False, budget=200)
    assert error(result, truth) < 0.002
    assert set(result.source) == {"asked", "predicted"}


@pytest.mark.parametrize("shape", CASES)
def test_the_audit_runs_by_default(shape):
    result, truth = _label(shape, max_error=0.05)
    assert error(result, truth) <= 0.05
    assert (result.certificate.max_error, result.contradiction) == (0.05, [])
    assert 59 < result.questions < 450


def test_a_row_is_inferred_only_if_the_answers_force_it():
    job = Job(X, assume="threshold", certify=False)
    asked = X[answer(job, CASES["threshold"][1], limit=5)]
    low, high = asked[asked < 0.4172].max(), asked[asked >= 0.4172].min()
    assert ((job.result().source == "predicted") == ((low < X) & (high > X))).all()


def test_the_rule_is_in_the_columns_own_words_and_units():
    frame = pd.DataFrame({"name": [f"part {n % 7}" for n in range(5000)], "score": X})
    truth = np.where(X >= 0.4172, "pass", "fail")
    result = askless.label(frame, truth.__getitem__, assume="threshold", certify=False)
    assert result.positive == "pass"
    assert result.rule.startswith("score >= 0.417")
    assert (frame.eval(result.rule) == (truth == "pass")).all()


def test_an_empty_interval_is_believed_at_once_and_certified_long_before_it_is_proved():
    result, _ = _label("interval", np.zeros(5000, bool), max_error=0.05)
    assert (result.rule, result.certificate.max_error) == ("no rows", 0.05)
    assert result.questions < 400
    assert "inferred" not in result.source


@pytest.mark.parametrize("shape", ["threshold", "interval"])
def test_wrong_answers_are_tolerated_unless_answers_are_trusted(shape):
    clean, misplaced = CASES[shape][1], {"trusting": [], "tolerant": []}
    for seed in range(8):
        noisy = clean ^ (np.random.default_rng(seed).random(5000) < 0.1)
        for name, budget in ("trusting", None), ("tolerant", 150):
            result, _ = _label(shape, noisy, certify=False, budget=budget, seed=seed)
            misplaced[name].append(np.mean(result.predict(X) != clean))
    assert np.median(misplaced["tolerant"]) < 0.001 < np.mean(misplaced["trusting"])


@pytest.mark.parametrize("shape", ["threshold", "interval", "box", "halfspace"])
def test_a_false_assumption_is_named_and_gives_no_false_certificate(shape, caplog):
    points = CASES[shape][0]
    truth = np.sin(12 * points.reshape(5000, -1)[:, 0]) > 0
    result, _ = _label(shape, truth, max_error=0.05)
    assert error(result, truth) <= result.certificate.max_error
    assert result.questions < 1000
    assert (result.rule, "inferred" in result.source) == (None, False)
    assert f"No {shape} fits the answers about the rows" in caplog.text
    rows = [row for (row,) in result.contradiction]
    assert set(result.source[rows]) == {"asked"}
    frame = pd.DataFrame(points[rows]).assign(have=truth[rows])
    assert Job(frame, assume=shape, known="have", certify=False).result().contradiction


def test_a_third_class_refutes_any_shape():
    job = Job(X, assume="threshold", certify=False)
    for row, label in enumerate("abc"):
        job.volunteer(row, label)
    assert job.result().contradiction == [(0,), (1,), (2,)]


def test_correcting_a_slip_brings_the_assumption_and_its_inferences_back():
    truth = CASES["threshold"][1]
    job = Job(X, assume="threshold", certify=False)
    answer(job, truth)
    row = int(np.abs(X - 0.9).argmin())
    job.volunteer(row, False)
    job.volunteer(int(X.argmax()), True)
    assert (row,) in job.result().contradiction
    job.volunteer(row, True)
    assert (job.ask(), error(job.result(), truth), job.result().contradiction) == ([], 0, [])


@pytest.mark.parametrize("shape", ["threshold", "box", "halfspace"])
def test_restarts_and_skips_change_no_question(shape, tmp_path):
    points, truth = (part[:1000] for part in CASES[shape])
    truth = [None if row % 7 == 0 else label for row, label in enumerate(truth)]
    asked, options = [], {"assume": shape, "max_error": 0.3}
    while rows := answer(Job(points, tmp_path / "job", **options), truth, limit=31, batch=1):
        asked += rows
    assert asked == answer(Job(points, **options), truth, batch=1)
    assert len(set(asked)) == len(asked) < 300  # the ladder allows for the skips


def test_tied_rows_that_share_answers_are_not_asked_for_ever():
    frame = pd.DataFrame({"grade": np.arange(400) % 20})
    job = Job(frame, assume="threshold", reuse=True)
    assert len(answer(job, frame.grade >= 7)) <= 20
    assert job.result().rule == "grade >= 7"


@pytest.mark.parametrize(
    ("data", "options", "kind", "cause"),
    [
        (XY, {"assume": "threshold"}, InvalidOption, "needs one column of numbers; .* has x0, x1"),
        (["some text", "more"], {"assume": "box"}, InvalidOption, "has none"),
        (np.array([1, np.nan]), {"assume": "box"}, InvalidData, "row 1 .* needs a finite number"),
        (np.arange(9) + 17 * 10**17, {"assume": "box"}, InvalidData, "cannot tell whole numbers"),
        (X, {"assume": "box", "classes": [1, 2]}, InvalidOption, "needs positive"),
        (X, {"assume": "line"}, InvalidOption, "one of threshold, interval"),
        (X, {"assume": "interval", "classes": ["in", "out"]}, InvalidOption, "needs positive"),
    ],
)
def test_what_a_shape_cannot_use_is_named(data, options, kind, cause):
    with pytest.raises(kind, match=cause):
        Job(data, **options).ask()


def test_the_command_prints_the_rule(cli):
    pd.DataFrame({"dose": X, "label": np.where(X < 0.25, "safe", "toxic")}).to_csv(
        "a.csv", index=False
    )
    command = "label", "a.csv", "--oracle", "column:label", "--assume", "threshold", "--no-certify"
    assert "Rule for 'safe': dose <= 0.2" in cli(*command, "--positive", "safe")[1]
    outcome = json.loads(cli(*command, "--json")[1])
    assert (outcome["rule"][:11], outcome["true_error"]) == ("dose >= 0.2", 0)


def test_a_mistyped_positive_class_is_not_taken_for_a_false_assumption():
    with pytest.raises(InvalidOption, match="'Yes', but the answers say 'yes'"):
        _label("threshold", np.where(X > 0.5, "yes", "no"), positive="Yes", certify=False)


@pytest.mark.parametrize("flaw", [0, 0.2])
def test_a_large_pools_audit_is_planned_ahead_and_timing_changes_nothing(flaw, monkeypatch):
    monkeypatch.setattr(Pool, "sample_size", lambda self, answers: 1000)
    truth = (X > 0.5) ^ (flaw > X)

    def run():
        asked = []
        result = askless.label(
            X, lambda row: asked.append(row) or truth[row], assume="intervals", max_error=0.05
        )
        assert np.mean(result.labels != truth) <= 0.05
        return asked

    take, plans = ShapePrefetcher.take, []
    monkeypatch.setattr(ShapePrefetcher, "take", lambda *a: plans.append(take(*a)) or plans[-1])
    ahead = run()
    assert any(plans)
    monkeypatch.setattr(ShapePrefetcher, "prepare", lambda *_: None)
    assert run() == ahead
