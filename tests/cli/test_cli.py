"""The commands, with a column as the oracle."""

import json
from io import BytesIO, TextIOWrapper
from pathlib import Path

import pandas as pd
import pytest

import askless
from askless import Job
from tests.helpers import answer, blobs, tickets

SIMULATE = ("label", "rows.csv", "--oracle", "column:label")


@pytest.fixture
def rows(tmp_path):
    tickets().to_csv(tmp_path / "rows.csv", index=False)
    return tickets()


def test_demo(cli):
    code, out, _ = cli("demo")
    assert code == 0
    assert "Certified. With 95% confidence" in out
    assert "True error" in out


def test_a_simulation_writes_the_labels_and_no_job_file(cli, rows, tmp_path):
    code, out, notes = cli(*SIMULATE, "--max-error", "0.1", "--out", "out.csv", "--json")
    outcome, written = json.loads(out), pd.read_csv("out.csv")
    assert (code, outcome["rows"], outcome["certificate"]["max_error"]) == (0, 300, 0.1)
    assert outcome["questions"] == (written.askless_source == "asked").sum() < 150
    assert outcome["true_error"] == (written.askless_label != rows.label).mean()
    assert "Using amount as numbers; region as categories; opened as dates. Leaving" in notes
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "rows.csv"]


def test_the_oracles_column_is_never_a_feature(cli, rows):
    noise = rows.assign(label=rows.label.sample(frac=1, random_state=0).to_numpy())
    noise.to_csv("rows.csv", index=False)
    assert json.loads(cli(*SIMULATE, "--budget", 60, "--json")[1])["true_error"] > 0.25


def test_recall_matches_the_class_by_its_text(cli, rows):
    rows.assign(label=(rows.label == "hi").astype(int)).to_csv("rows.csv", index=False)
    outcome = json.loads(cli(*SIMULATE, "--min-recall", 0.8, "--id", "ticket", "--json")[1])
    assert outcome["true_recall"] >= outcome["certificate"]["min_recall"] == 0.8


def test_the_same_command_resumes_and_status_needs_only_the_job_file(cli, rows):
    first = cli(*SIMULATE, "--job", "job", "--out", "first.csv", "--json")[1]
    assert cli(*SIMULATE, "--job", "job", "--json")[1] == first
    assert cli("export", "job", "--out", "second.csv")[0] == 0
    assert Path("first.csv").read_text() == Path("second.csv").read_text()
    Path("rows.csv").unlink()
    expected = json.loads(first)
    del expected["true_error"]
    assert json.loads(cli("status", "job", "--json")[1]) == expected


def test_answers_export_when_the_input_has_moved(cli, rows):
    cli(*SIMULATE, "--job", "job", "--id", "ticket", "--no-certify", "--budget", 25)
    Path("rows.csv").rename("moved.csv")
    code, _, notes = cli("export", "job", "--out", "out.csv")
    asked = pd.read_csv("out.csv").dropna().merge(rows, left_on="id", right_on="ticket")
    assert (code, len(asked), "--data" in notes) == (0, 25, True)
    assert (asked.askless_label == asked.label).all()
    assert cli("export", "job", "--out", "out.csv")[0] == 2  # a full file is not replaced by ids
    cli("export", "job", "--out", "out.csv", "--data", "moved.csv")
    assert pd.read_csv("out.csv").askless_label.notna().all()


def test_a_finished_job_from_python_exports_every_label(cli):
    points, truth = blobs()
    with Job(points, "job") as job:
        answer(job, truth)
    cli("export", "job", "--out", "out.csv")
    assert pd.read_csv("out.csv").askless_label.tolist() == job.result().labels.tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("label", "none.csv"), "There is no file none.csv"),
        (("label", "rows.csv", "--oracle", "me"), "terminal"),
        (("label", "rows.csv", "--oracle", "column:truth"), "Its columns: ticket, amount"),
        ((*SIMULATE, "--max-error", "5"), "such as 0.05"),
        ((*SIMULATE, "--budget", "many"), "--budget"),
        ((*SIMULATE, "--oracle=command:cat"), "--helper"),
        ((*SIMULATE, "--nonsense"), "--nonsense"),
        ((*SIMULATE, "--features", "label"), "cannot be a feature"),
        ((*SIMULATE, "--id", "region"), "Ids must differ"),
        ((*SIMULATE, "--min-recall", "0.9", "--positive", "HI"), "never holds"),
        ((*SIMULATE, "--out", "rows.csv"), "is the input"),
        ((*SIMULATE, "--out", "no/such.csv"), "cannot be written"),
        ((*SIMULATE, "--out", "out.txt"), "must end in"),
        ((*SIMULATE, "--job", "rows.csv"), "not an askless job file"),
        ((*SIMULATE, "--job", "no/job"), "cannot be made"),
        (("status", "none"), "There is no job file none"),
        (("status", "rows.csv"), "not an askless job file"),
    ],
)
def test_a_mistake_is_a_line_or_two_and_exit_status_2(cli, rows, arguments, cause):
    before = Path("rows.csv").read_bytes()
    code, out, notes = cli(*arguments)
    assert (code, out) == (2, "")
    assert cause in notes
    assert len(notes.splitlines()) <= 2
    assert Path("rows.csv").read_bytes() == before


def test_a_process_that_has_fallen_behind_writes_no_labels(cli, monkeypatch, tmp_path):
    tickets().drop(columns="label").to_csv("rows.csv", index=False)

    def while_another_answers(_, job, __):
        job.tell(job.ask()[0].id, "hi")
        with askless.Job("rows.csv", "rows.askless") as other:
            other.tell(other.ask()[0].id, "lo")
            other.result().save("out.csv")
        return False

    monkeypatch.setattr("askless.oracles.terminal.Terminal.run", while_another_answers)
    code, _, notes = cli("label", "rows.csv", "--out", "out.csv")
    assert (code, "another process" in notes) == (2, True)
    assert (tmp_path / "out.csv").read_text().count("asked") == 2


def test_a_simulation_slips_as_often_as_asked_and_alike_after_a_restart(cli, rows):
    slipping = (*SIMULATE, "--slips", 0.3, "--no-certify", "--model", "squared")
    cli(*slipping, "--budget", 60, "--out", "whole.csv")
    cli(*slipping, "--budget", 20, "--job", "job")
    cli(*slipping, "--budget", 60, "--job", "job", "--out", "resumed.csv")
    assert Path("whole.csv").read_text() == Path("resumed.csv").read_text()
    asked = pd.read_csv("whole.csv").query("askless_source == 'asked'")
    assert 9 <= (asked.askless_label != asked.label).sum() <= 28


def test_output_survives_a_legacy_code_page(cli, rows, monkeypatch):
    rows.assign(a=rows.label, b="lo").to_csv("rows.csv", index=False)
    monkeypatch.setattr("sys.stdout", stdout := TextIOWrapper(BytesIO(), "cp1252"))
    assert cli("pick", *SIMULATE[1:], "--models", "a,b")[0] == 0
    stdout.seek(0)
    assert "\\u03b6" in stdout.read()


def test_a_resume_with_another_task_is_refused_unless_it_is_the_same(cli, rows):
    rows.assign(other=rows.label).to_csv("rows.csv", index=False)
    few = ("--job", "job", "--no-certify", "--budget", 4, "--ignore", "label,other")
    assert cli(*SIMULATE, *few)[0] == 0
    for command in (
        ("label", "rows.csv", "--oracle", "column:other", *few),
        ("questions", "job", "--out", "q.csv"),
    ):
        code, _, notes = cli(*command)
        assert (code, "--same-task" in notes) == (2, True)
        assert cli(*command, "--same-task")[0] == 0


def test_reading_a_job_never_writes_to_it(cli, rows):
    cli(*SIMULATE, "--job", "job", "--no-certify", "--budget", 8)
    before = Path("job").read_bytes()
    pd.concat([rows, rows[:1].assign(ticket="new")]).to_csv("rows.csv", index=False)
    for command in ("status",), ("export", "--out", "o.csv"), ("report", "--out", "o.html"):
        assert cli(*command, "job")[0] == 0
    assert (Path("job").read_bytes(), len(pd.read_csv("o.csv"))) == (before, 301)


def test_the_encoding_is_remembered_and_skips_can_be_asked_again(cli):
    Path("rows.csv").write_text("x,label\n1,да\n2,\n3,нет\n", encoding="koi8-r")
    every = (*SIMULATE, "--job", "job", "--max-error", 0, "--json")
    assert json.loads(cli(*every, "--encoding", "koi8-r")[1])["skipped"] == 1
    Path("rows.csv").write_text("x,label\n1,да\n2,да\n3,нет\n", encoding="koi8-r")
    assert json.loads(cli(*every, "--retry-skipped")[1])["classes"] == {"да": 2, "нет": 1}
