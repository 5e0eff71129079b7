"""Commands that change a job's classes, and jobs with a helper or an earlier job."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

X = np.arange(150) * 1.5
ROWS = pd.DataFrame({"x": X, "label": np.array(["a", "b", "c"])[(X // 75).astype(int)]})
LABEL = ("label", "rows.csv", "--oracle", "column:label", "--job", "job", "--json")


@pytest.fixture
def classes(cli):
    ROWS.to_csv("rows.csv", index=False)
    cli(*LABEL, "--no-certify", "--budget", 20)
    return lambda *flags: json.loads(cli("classes", "job", "--json", *flags)[1])["classes"]


def test_a_merge_can_be_undone_and_undo_takes_back_no_answer(cli, classes):
    before = classes()
    assert classes("--rename", "a=b") == {"b": before["a"] + before["b"], "c": before["c"]}
    assert classes("--undo") == before
    assert "no --rename" in cli("classes", "job", "--undo")[2]
    assert classes() == before


def test_a_simulation_measures_its_error_under_the_new_names(cli, classes):
    classes("--rename", "a=z")
    assert json.loads(cli(*LABEL)[1])["true_error"] < 0.1


def test_one_bad_name_changes_nothing(cli, classes):
    before = Path("job").read_bytes()
    code, _, notes = cli("classes", "job", "--rename", "a=z", "--split", "d")
    assert (code, "no class 'd'" in notes, Path("job").read_bytes()) == (2, True, before)


def test_a_split_tells_its_cost_first_and_can_be_declined(cli, classes, monkeypatch):
    with monkeypatch.context() as terminal:
        terminal.setattr("sys.stdin.isatty", lambda: True)
        terminal.setattr("typer.confirm", lambda *_, **__: False)
        assert f"about {classes()['c']} more questions" in cli("classes", "job", "--split", "c")[2]
    assert "c" in classes()
    assert "c" not in classes("--split", "c")


def test_a_job_starts_from_another_and_a_helper_is_never_shown(cli, classes):
    ROWS.assign(x=X + 0.5, cheap=ROWS.label).to_csv("new.csv", index=False)
    more = ("--start-from", "job", "--helper", "column:cheap", "--helper-budget", 30)
    code, out, notes = cli("label", "new.csv", "--oracle", "column:label", "--json", *more)
    assert code == 0, notes
    assert 0 < json.loads(out)["helper_questions"] <= 30
    assert "Using x as numbers." in notes
    assert "must be llm:MODEL" in cli(*LABEL, "--helper", "terminal")[2]
