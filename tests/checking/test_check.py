"""Finding wrong labels without a question."""

import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest

import askless
from askless.learners.predicted import student, student_models
from tests.helpers import blobs, texts


def _flipped(rows=400, share=0.1):
    points, truth = blobs(rows, classes=4, spread=0.5)
    rng = np.random.default_rng(1)
    given = np.where(rng.random(rows) < share, (truth + rng.integers(1, 4, rows)) % 4, truth)
    return pd.DataFrame(points, columns=["x", "y"]).assign(label=given), truth


def test_flipped_labels_come_first_with_their_true_class():
    frame, truth = _flipped()
    frame.index = frame.index[::-1] + 1000
    checked, wrong = askless.check(frame), frame.label != truth
    assert checked[frame.columns].equals(frame)
    assert checked.askless_doubt[wrong].min() > checked.askless_doubt[~wrong].quantile(0.99)
    assert np.mean(checked.askless_label != truth) < 0.01
    assert checked.askless_doubt.sum() == pytest.approx(wrong.sum(), rel=0.15)


def test_features_that_could_only_memorise_the_labels_are_called_useless(caplog):
    rng = np.random.default_rng(0)
    points, given = rng.normal(size=(200, 150)), rng.integers(2, size=200)
    assert askless.check(points, given)["askless_label"].to_list() == given.tolist()
    assert "hardly predict these labels" in caplog.text


def test_rows_beyond_one_expert_and_beyond_the_training_set_are_judged_as_well(monkeypatch):
    for name, rows in {"ONE_EXPERT": 100, "CELL_ROWS": 100, "EXPERT_ROWS": 90}.items():
        monkeypatch.setattr(student_models, name, rows)
    monkeypatch.setattr(student_models, "FOREST_CELLS", 0)
    monkeypatch.setattr(student, "MOST_ROWS", 400)
    points = np.random.default_rng(0).normal(size=(700, 2))
    truth = np.hypot(*points.T) > 1.2  # which the linear model cannot learn
    checked = askless.check(points, truth ^ (np.arange(700) % 8 == 0))
    assert np.mean(checked["askless_label"].to_numpy() != truth) < 0.05


def test_an_empty_label_gets_a_suggestion_and_a_typo_is_doubted():
    rows, truth = texts(90)
    given = [[], ["fod"], *([label] for label in truth[2:].tolist())]
    checked = askless.check(
        pl.DataFrame({"text": rows, "topic": given}), "topic", text_model="none"
    )
    assert checked["askless_label"].to_list() == truth.tolist()
    assert (checked["askless_doubt"][0], checked["askless_doubt"].arg_max()) == (None, 1)


def test_the_command_names_the_confused_pair_and_a_repair_that_runs(cli):
    frame, truth = _flipped(300, share=0)
    names = np.array(["ant", "bee", "cow", "dog"])
    given = names[np.where((truth == 0) & (frame.index % 5 == 0), 2, truth)]
    frame.assign(label=given, real=names[truth]).to_csv("my rows.csv", index=False)
    code, out, _ = cli("check", "my rows.csv", "--ignore", "real", "--out", "out.csv", "--json")
    found, flips = json.loads(out), int((given != names[truth]).sum())
    assert (code, found["confused"]) == (0, [{"given": "cow", "suggested": "ant", "rows": flips}])
    assert given[found["doubtful"][0]["row"] - 1] == found["doubtful"][0]["given"] == "cow"
    assert pd.read_csv("out.csv").askless_label.tolist() == names[truth].tolist()
    code, out, _ = cli("check", "my rows.csv", "--ignore", "real")
    assert f"cow    ant        {flips}" in out
    assert cli(*shlex.split(out.splitlines()[-1])[1:], "--oracle", "column:real")[0] == 0
    assert pd.read_csv("repaired.csv").askless_label.tolist() == names[truth].tolist()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ("nope", {}, "labels names the column 'nope'"),
        ("same", {}, "needs two classes"),
        ("key", {}, "two rows for each"),
        ([0, 1], {}, "all 40 rows"),
        ("label", {"ignore": ["x", "y", "key"]}, "no column to check"),
    ],
)
def test_bad_input_is_refused(labels, options, message):
    frame = _flipped(40)[0].assign(same="a", key=[f"k{n}" for n in range(40)])
    with pytest.raises(askless.AsklessError, match=message):
        askless.check(frame, labels, **options)
