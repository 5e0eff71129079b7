"""Certifying and repairing the labels of existing models."""

import json

import numpy as np
import pandas as pd
import pytest

import askless
from tests.helpers import answer, blobs, error

SCORED = {"predicted": "model", "scores": "sure"}


def _predicted(truth, level=3.0, seed=0):
    """A model that errs less where it is surer: on one row in twelve at level 3."""
    rng, classes = np.random.default_rng(seed), truth.max() + 1
    sure = rng.normal(size=len(truth))
    wrong = rng.random(len(truth)) < 1 / (1 + np.exp(level + 1.5 * sure))
    other = (truth + rng.integers(1, classes, len(truth))) % classes
    return pd.DataFrame({"model": np.where(wrong, other, truth), "sure": sure})


def _truth(rows=600, classes=4):
    return np.random.default_rng(1).integers(classes, size=rows)


def test_before_any_answer_the_labels_are_the_models_own():
    frame = _predicted(_truth(classes=12))
    frame["model"] = frame.model.where(frame.index > 0)
    job = askless.Job(frame, **SCORED)
    result = job.result()
    assert result.labels[1:].tolist() == frame.model[1:].tolist()
    assert result.certificate is None
    assert result.confidence[frame.sure > 1].min() > result.confidence[frame.sure < -1].max()
    assert result.confidence[0] < 0.3
    assert job.classes == list(range(12))
    questions = job.ask(10)
    assert len(questions) == 10
    assert job.show(questions[0]) == [{"row": questions[0].rows[0]}]
    assert len(job.likely(questions[0])) == 9


def test_the_command_certifies_a_file_of_predictions(cli):
    truth = _truth()
    _predicted(truth).assign(label=truth).to_csv("rows.csv", index=False)
    flags = "--predicted", "model", "--scores", "sure", "--max-error", 0.05, "--json"
    code, out, _ = cli("label", "rows.csv", "--oracle", "column:label", *flags)
    outcome = json.loads(out)
    assert (code, outcome["certificate"]["max_error"]) == (0, 0.05)
    assert outcome["true_error"] <= 0.05
    assert outcome["questions"] < 300


def test_scores_count_only_by_their_order():
    truth = _truth()
    frame = _predicted(truth).assign(sure=lambda f: f.sure.round(1).clip(upper=0))
    spellings = frame.sure, frame.sure.rank(), (100 * np.exp(frame.sure)).map("{:.2f}%".format)
    asked = [answer(askless.Job(frame.assign(sure=s), **SCORED), truth, 40) for s in spellings]
    assert asked[0] == asked[1] == asked[2]
    assert np.median(frame.sure[asked[0]]) < -1


def test_a_class_that_the_model_mostly_mistakes_for_another_is_repaired(caplog):
    truth = _truth()
    frame = pd.DataFrame({"model": np.where(truth == 3, 9, truth)})
    result = askless.label(frame, truth.__getitem__, predicted="model", certify=False, budget=40)
    assert error(result, truth) == 0
    assert result.predict(pd.DataFrame({"model": [9, 1, 7]})).tolist()[:2] == [3, 1]
    assert "7 was never predicted in this job" in caplog.text


@pytest.mark.parametrize(("cells", "answers"), [(str, int), (float, int), (int, str), (str, float)])
def test_classes_that_no_answer_has_shown_come_in_the_oracles_type(cells, answers):
    truth = np.arange(200)
    frame = pd.DataFrame({"model": list(map(cells, truth))})
    result = askless.label(frame, answers, predicted="model", certify=False, budget=5)
    assert result.labels.tolist() == list(map(answers, truth))
    assert {type(label) for label in result.labels.tolist()} == {answers}


def test_several_columns_beat_the_best_of_them_and_may_abstain():
    truth = _truth(1500)
    frame = pd.DataFrame({f"m{n}": _predicted(truth, 2.2, n).model for n in range(3)})
    frame["junk"] = np.roll(truth, 1)
    frame["rule"] = np.where((truth == 2) & (frame.index % 2 == 0), "2", "")
    result = askless.label(frame, truth.__getitem__, predicted=frame, certify=False, budget=60)
    assert error(result, truth) < min(np.mean(frame[f"m{n}"] != truth) for n in range(3)) / 2.5


def test_features_and_predictions_together_beat_either_alone():
    points, truth = blobs(800, classes=12, spread=0.55)
    features, advice = pd.DataFrame(points, columns=["x", "y"]), _predicted(truth, 2.2)

    def run(frame, **options):
        return askless.label(frame, truth.__getitem__, certify=False, budget=70, **options)

    both = run(features.join(advice), **SCORED)
    alone = error(run(features), truth), error(run(advice, **SCORED), truth)
    assert error(both, truth) < 0.8 * min(alone)
    with_advice, without = (both.predict(f) == truth for f in (features.join(advice), features))
    assert with_advice.mean() > without.mean() > 0.6


def test_a_student_of_all_the_predictions_repairs_their_random_errors_after_few_answers():
    points, truth = blobs(600, classes=12, spread=0.25)
    frame = pd.DataFrame(points, columns=["x", "y"]).assign(model=_predicted(truth, 2).model)
    result = askless.label(frame, truth.__getitem__, predicted="model", certify=False, budget=5)
    assert error(result, truth) < np.mean(frame.model != truth) / 8
    assert np.mean(result.predict(frame[["x", "y"]]) == truth) > 0.95


def test_a_model_and_its_student_that_share_a_mistake_are_not_two_witnesses():
    points, truth = blobs(500, classes=8, spread=0.4)
    turned = np.arctan2(points[:, 1], points[:, 0]) + 0.15
    frame = pd.DataFrame(points, columns=["x", "y"])
    frame["model"] = np.round(turned * 4 / np.pi).astype(int) % 8
    job = askless.Job(frame, predicted="model")
    for row in np.flatnonzero(frame.model == truth)[:10].tolist():
        job.volunteer(row, truth[row])
    doubt = job.goal.snapshot().fit.judge(np.arange(500)).doubt
    assert doubt.mean() > np.mean(frame.model != truth) / 4


def test_the_changes_are_the_labels_that_differ_however_they_are_spelled():
    frame = pd.DataFrame({"model": ["1", "2", None, "2", "1"]})
    result = askless.label(frame, [1, 1, 2, None, 2].__getitem__, predicted="model", max_error=0)
    positions, old = result.changes()
    assert (positions.tolist(), old) == ([1, 4], [2, 1])


def test_useless_features_do_not_spoil_classes_that_they_have_never_seen():
    truth = _truth(classes=100)
    frame = _predicted(truth, 4).assign(noise=np.random.default_rng(2).random(len(truth)))
    result = askless.label(frame, truth.__getitem__, certify=False, budget=40, **SCORED)
    assert error(result, truth) < np.mean(frame.model != truth)


def test_a_useless_model_does_not_spoil_the_features():
    points, truth = blobs()
    frame = pd.DataFrame(points, columns=["x", "y"]).join(_predicted(np.roll(truth, 1)))
    result = askless.label(frame, truth.__getitem__, certify=False, budget=40, **SCORED)
    assert error(result, truth) < 0.01


def test_errors_hidden_among_the_surest_rows_are_found():
    truth = _truth(400)
    frame = _predicted(truth, 1.5).assign(sure=lambda f: -f.sure)
    result = askless.label(frame, truth.__getitem__, max_error=0.1, **SCORED)
    assert error(result, truth) <= 0.1 < np.mean(frame.model != truth) / 2


def test_recall_of_a_predicted_class():
    truth = (_truth(classes=5) == 0).astype(int)
    result = askless.label(_predicted(truth, 5), truth.__getitem__, min_recall=0.9, **SCORED)
    assert result.labels[truth == 1].mean() >= result.certificate.min_recall == 0.9
    assert result.questions < 450


def test_audited_labels_keep_their_meaning_when_the_predictions_change(tmp_path):
    truth = np.array(["b", "d", "f", "h"])[codes := _truth()]
    frame = _predicted(codes, 5).assign(model=lambda f: np.array([*"bdfh"])[f.model], id=range(600))
    options = {"path": tmp_path / "job", "id": "id", "max_error": 0.1}
    done = askless.label(frame, truth.__getitem__, **options, **SCORED)
    newer = frame.assign(next="a")[::-1]
    with askless.Job(newer, **options, predicted="next") as job:
        assert (job.options.scores, job.options.ignore) == (None, ["model", "sure"])
        assert job.ask() == []
        assert job.result().labels[::-1].tolist() == done.labels.tolist()


def test_rows_that_hold_only_predictions_are_told_apart(tmp_path):
    truth = _truth()
    frame = _predicted(truth)
    with askless.Job(frame, tmp_path / "job", reuse=True, **SCORED) as job:
        asked = answer(job, truth, 20)
    with askless.Job(frame[::-1].reset_index(drop=True), tmp_path / "job") as job:
        source = job.result().source[::-1]
    assert np.flatnonzero(source != "predicted").tolist() == sorted(asked)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": "sure"}, "scores needs predicted"),
        ({"predicted": "nope"}, "predicted names the column 'nope'"),
        ({"predicted": "sure"}, "holds scores such as .* out of predicted"),
        ({"predicted": "empty"}, "'empty' is empty"),
        ({"predicted": "lists"}, "does not hold classes"),
        ({"predicted": "model", "scores": "words"}, "row 0 .*'High' is not a number"),
        ({"predicted": "model", "assume": "box"}, "assume or predicted"),
        ({"predicted": "model", "features": "empty", "model": "hinge"}, "needs columns"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message, tmp_path):
    frame = _predicted(_truth(50)).assign(
        empty="", lists=[[1, 2]] * 50, words=["High", "high"] * 25
    )
    with pytest.raises(askless.AsklessError, match=message):
        askless.Job(frame, tmp_path / "job", **options)
    assert not (tmp_path / "job").exists()


@pytest.mark.parametrize("rows", [1, 3])
def test_a_tiny_pool_with_one_predicted_class(rows):
    frame = pd.DataFrame({"model": ["a"] * rows, "sure": [None] * rows})
    assert askless.label(frame, lambda _: "b", **SCORED).labels.tolist() == ["b"] * rows
