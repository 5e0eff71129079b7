"""No acknowledged answer is lost, and none lands on another row."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import askless
from askless import InvalidData, InvalidOption, Job, JobFileError
from askless.store import journal
from tests import crashing
from tests.helpers import answer, blobs, error, texts, tickets


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.askless"


def test_restarts_change_no_question(path):
    points, truth = blobs(spread=1.2)
    asked = []
    while True:
        with Job(points, path, max_error=0.05) as job:
            if not (rows := answer(job, truth, limit=13, batch=1)):
                break
            asked += rows
    whole = Job(points, max_error=0.05)
    assert asked == answer(whole, truth, batch=1)
    assert job.result().labels.tolist() == whole.result().labels.tolist()
    assert job.result().certificate == whole.result().certificate is not None


def test_a_question_can_be_answered_and_undone_after_a_restart(path):
    points, _ = blobs()
    with Job(points, path) as job:
        first, second = job.ask(2)
        job.tell(first.id, "a")
    with Job(points, path) as job:
        assert job.undo()
        job.tell(second.id, "b")
        assert job.status().classes == {"b": 1}


def test_kills_at_random_moments_change_neither_questions_nor_certificate(tmp_path):
    for name in ("killed", "whole"):
        (tmp_path / name).mkdir()
    command = [sys.executable, "-m", "tests.crashing", tmp_path / "killed"]
    root = Path(__file__).parents[2]
    lines = subprocess.run(command, cwd=root, check=True, capture_output=True).stdout.split()
    told = [int(line) for line in lines if line != b"killed"]
    assert len(lines) - len(told) >= 10
    assert len(set(told)) == len(told)  # an acknowledged answer was never asked for again
    assert (tmp_path / "killed/out.csv").exists()
    killed, whole = (crashing.session(tmp_path / name) for name in ("killed", "whole"))
    assert set(killed.source[told]) == {"asked"}
    assert killed.certificate == whole.certificate is not None
    assert (tmp_path / "killed/out.csv").read_text() == (tmp_path / "whole/out.csv").read_text()


def test_a_full_disk_refuses_the_answer_and_keeps_the_others(path):
    points, _ = blobs()
    with Job(points, path) as job:
        first, second = job.ask(2)
        job.tell(first.id, "a")
        job._state.journal._db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(JobFileError, match="full"):
            job.tell(second.id, "b", by="b" * 20_000)
        assert job.ask(1) == [second]
    assert Job(points, path).status().classes == {"a": 1}


def test_two_writers_cannot_mix_their_answers(path):
    points, _ = blobs()
    one = Job(points, path)
    (question,) = one.ask(1)
    other = Job(points, path)
    one.tell(question.id, "a")
    with pytest.raises(JobFileError, match="another process"):
        other.tell(question.id, "b")
    assert Job(points, path).status().classes == {"a": 1}


@pytest.mark.parametrize("statement", ["DELETE FROM journal", "UPDATE journal SET kind = ''"])
def test_the_journal_is_append_only(path, statement):
    Job(blobs()[0], path).close()
    with closing(sqlite3.connect(path)) as db, pytest.raises(sqlite3.Error, match="append-only"):
        db.execute(statement)


def _refused(path, cause):
    before = path.read_bytes()
    with pytest.raises(JobFileError, match=cause):
        Job(blobs()[0], path)
    assert path.read_bytes() == before


def test_foreign_files_are_refused_by_name_and_left_alone(path):
    path.write_text("my notes\n")
    _refused(path, "rows.askless is not an askless job file")
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE mine (x)")
    _refused(path, "rows.askless is not an askless job file")


def test_a_newer_file_is_refused(path):
    Job(blobs()[0], path).close()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    _refused(path, "format 99.*Upgrade askless")


def test_a_migration_keeps_the_answers_and_a_failed_one_changes_nothing(path, monkeypatch):
    points, truth = blobs()
    with Job(points, path) as job:
        answer(job, truth, limit=5)
    steps = journal.STEPS
    monkeypatch.setattr(journal, "STEPS", [*steps, "CREATE TABLE more (x)", "NOT SQL"])
    before = path.read_bytes()
    with Job(points, path) as job, pytest.raises(JobFileError, match="cannot be written"):
        answer(job, truth, limit=1)
    assert path.read_bytes() == before
    monkeypatch.setattr(journal, "STEPS", [*steps, "CREATE TABLE more (x)"])
    with Job(points, path) as job:
        answer(job, truth, limit=1)
    assert Job(points, path).status().questions == 6


def test_bad_input_leaves_no_job_file(path):
    with pytest.raises(InvalidData):
        Job(np.array([1, np.inf]), path)
    assert not path.exists()


@pytest.mark.parametrize("ids", ["column", "index", "positions"])
def test_reordered_and_appended_rows_carry_on(path, ids):
    full = tickets(330)
    options = {"id": "ticket"} if ids == "column" else {}

    def job_on(frame):
        frame = frame if ids == "index" else frame.reset_index(drop=True)
        truth = frame.set_index("ticket").label if ids == "column" else frame.label
        return Job(frame, path, ignore="label", **options), truth

    job, truth = job_on(full[:300])
    answer(job, truth)
    before = set(full.ticket[:300][job.result().source == "asked"])
    job, truth = job_on(full.sample(frac=1, random_state=0))
    frame = job.result().to_frame()
    asked = frame[frame.askless_source == "asked"]
    assert set(asked.ticket) == before
    assert (asked.askless_label == asked.label).all()
    assert job.result().certificate is None
    answer(job, truth)
    assert (job.result().certificate.rows, job.result().certificate.confidence) == (330, 0.95)


def test_a_frame_and_its_file_are_the_same_rows(path, tmp_path):
    frame = tickets()
    with Job(frame, path, ignore="label") as job:
        answer(job, frame.label, limit=5)
    frame.assign(note="new").to_csv(tmp_path / "rows.csv", index=False, float_format="%.3f")
    assert Job(tmp_path / "rows.csv", path).status().questions == 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: f.drop(7), "id 'T0007' is gone"),
        (lambda f: f.assign(amount=f.amount.mask(f.index == 7, -1)), "'T0007' has been edited"),
        (lambda f: f.assign(ticket=f.ticket[::-1].to_numpy()), "299 more are edited or gone"),
        (lambda f: f.drop(columns="region"), "no longer has the column 'region'"),
    ],
)
def test_any_other_change_is_named(path, change, cause):
    Job(tickets(), path, id="ticket").close()
    with pytest.raises(JobFileError, match=cause):
        Job(change(tickets()), path)


def test_a_resumed_job_keeps_its_options(path):
    frame = tickets()
    Job(frame, path, max_error=0.02, budget=50, ignore="label", seed=3).close()
    kept = Job(frame, path, ignore="opened").options
    assert (kept.max_error, kept.budget, kept.ignore) == (0.02, 50, ["label", "opened"])
    assert Job(frame, path, budget=80).options.max_error == 0.02
    assert Job(frame, path, max_error=0.02).options.budget is None
    with pytest.raises(InvalidOption, match="began with seed=3"):
        Job(frame, path, seed=4)


def test_known_labels_are_imported_once_and_again_when_they_change(path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "have": ["a", "a", None]})
    Job(frame, path, known="have").volunteer(0, "corrected")
    frame.loc[1:, "have"] = "b"
    assert Job(frame, path).result().labels.tolist() == ["corrected", "b", "b"]


@pytest.mark.parametrize("damage", [lambda b: b[:100], lambda b: b[:4000] + b"????" + b[4004:]])
def test_a_damaged_cache_is_rebuilt(path, text_model, damage):
    rows, truth = texts()
    with Job(rows, path, text_model=text_model) as job:
        answer(job, truth, limit=20)
    cache = path.with_name("rows.askless-cache")
    whole = Job(rows, path).result().confidence
    cache.write_bytes(damage(cache.read_bytes()))
    assert np.array_equal(Job(rows, path).result().confidence, whole)
    assert cache.stat().st_size > 100


def test_equal_rows_that_may_have_swapped_are_refused(path):
    frame = pd.DataFrame({"x": np.arange(60) % 6 / 2, "label": np.arange(60)})
    with Job(frame, path, ignore="label") as job:
        answer(job, frame.label, limit=3)
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.raises(JobFileError, match="could land on the wrong one"):
        Job(shuffled.reset_index(drop=True), path)
    kept = Job(shuffled, path).result().to_frame().query("askless_source == 'asked'")
    assert kept.askless_label.tolist() == kept.label.tolist() != []
    assert Job(pd.concat([frame, frame], ignore_index=True), path).status().rows == 120


@pytest.mark.parametrize("way", ["volunteer", "known"])
def test_a_correction_reaches_the_copies_in_any_later_session(path, way):
    frame = pd.DataFrame({"colour": ["red", "blue"] * 10, "have": None})
    with Job(frame, path, known="have", reuse=True) as job:
        (question,) = job.ask(1)
        job.tell(question.id, "slip")
    if way == "known":
        frame.loc[question.rows[0], "have"] = "right"
    else:
        Job(frame, path).volunteer(question.rows[0], "right")
    assert Job(frame, path).status().classes == {"right": 10}


def test_a_format_1_file_opens_whole_and_goes_on(tmp_path):
    """The file holds a whole job. It stands for users' files, so it is never remade."""
    shutil.copytree(Path(__file__).parents[1] / "frozen", tmp_path, dirs_exist_ok=True)
    rows, path = tmp_path / "rows.csv", tmp_path / "format-1.askless"
    expected = pl.read_csv(tmp_path / "format-1-labels.csv")
    with Job(rows, path) as job:
        result = job.result()
        assert result.to_frame().select(expected.columns).equals(expected)
        assert (job.ask(), result.questions, result.certificate.max_wrong) == ([], 216, 50)
    truth = pd.read_csv(rows, index_col="key").truth
    assert askless.label(rows, truth.get, path=path, max_error=0.1).certificate.max_error <= 0.1


@pytest.mark.parametrize(
    ("name", "questions", "bound", "tighter"),
    [("format-2", 139, 30, {"max_error": 0.05}), ("format-2-pick", 51, 6, {"within": 0})],
)
def test_a_format_2_file_opens_whole_and_goes_on(tmp_path, name, questions, bound, tighter):
    """These are never remade either."""
    shutil.copytree(Path(__file__).parents[1] / "frozen", tmp_path, dirs_exist_ok=True)
    rows, path = tmp_path / "models.csv", tmp_path / f"{name}.askless"
    expected, before = pl.read_csv(tmp_path / f"{name}-labels.csv"), path.read_bytes()
    with Job(rows, path) as job:
        result = job.result()
        assert result.to_frame().select(expected.columns).equals(expected)
        assert (job.ask(), result.questions, result.certificate.max_wrong) == ([], questions, bound)
        assert {answer.by for answer in job.history(1000)} == {"desk 1"}
    assert path.read_bytes() == before
    truth = pd.read_csv(rows, index_col="key").truth
    assert askless.label(rows, truth.get, path=path, **tighter).certificate.max_wrong < bound


def test_a_reordering_that_was_accepted_is_the_order_from_then_on(path):
    points, truth = np.repeat(np.arange(10.0), 2), np.tile([0, 1], 10)
    Job(points, path, max_error=0).close()
    answer(Job(points[::-1], path), truth)
    assert error(Job(points[::-1], path).result(), truth) == 0
    with pytest.raises(JobFileError, match="could land on the wrong one"):
        Job(points, path)


def test_a_write_waits_for_the_disk_and_its_folder(path):
    with Job(blobs()[0], path) as job:
        db = job._state.journal._db
        settings = db.execute("SELECT * FROM pragma_synchronous, pragma_journal_mode").fetchone()
    assert settings == (3, "delete")  # EXTRA also syncs the removal of the rollback journal
