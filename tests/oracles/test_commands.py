"""Oracles that are a command, or a function of a list."""

import json
import os
import select
import shlex
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import askless
from askless import Job
from askless.errors import OracleError
from askless.oracles import process
from askless.oracles.command import Command
from askless.oracles.protocol import run
from tests.helpers import blobs

ROWS = pd.DataFrame({"x": np.arange(200) * 1.5})
TRUTH = np.where(ROWS.x > 120, "hi", "lo")
FEW = {"classes": ["lo", "hi"], "certify": False, "budget": 6}
SCRIPT = """
import json, os, subprocess, sys, time
for n, line in enumerate(sys.stdin):
    q = json.loads(line)
    label = "hi" if float(q.get("row", {}).get("x", 0)) > 120 else "lo"
    %s
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(body):
        Path("oracle.py").write_text(SCRIPT % body)
        return f"{shlex.quote(sys.executable)} oracle.py"

    return write


def right_answers(job):
    history = job.history(1000)
    assert all(a.value == TRUTH[a.question.rows[0]] for a in history)
    return len(history)


def test_a_whole_job_keeps_no_argument_and_runs_no_row(cli, script):
    note = "$(touch run); `touch run`\n\"'\u2028é"
    ROWS.assign(note=note).to_csv("rows.csv", index=False)
    command = script(f"assert q['row']['note'] == {note!a}; print(json.dumps(label))")
    oracle = f"command:{command} --token hunter2"
    code, out, notes = cli("label", "rows.csv", "--oracle", oracle, "--out", "out.csv", "--json")
    assert (code, json.loads(out)["questions"] < 150) == (0, True)
    assert np.mean(pd.read_csv("out.csv").askless_label != TRUTH) <= 0.05
    stored = Path("rows.askless").read_bytes()
    assert (b"oracle.py" in stored, b"hunter2" in stored + notes.encode()) == (True, False)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "body",
    [
        "print(json.dumps({'id': q['id'], 'label': label}))",
        "print(json.dumps(q | {'answer': label, 'why': 1}), end='\\r\\n\\n')",
        "print(label.upper())",
    ],
)
def test_replies_that_are_unambiguous(script, body):
    with Job(ROWS, **FEW) as job:
        run(job, Command(script(body)))
        assert right_answers(job) == 6


def test_replies_with_ids_may_come_in_any_order(script):
    reply = "json.dumps({'id': q['id'], 'label': label})"
    body = f"held = print({reply}, held, sep='\\n') if n % 2 else {reply}"
    with Job(ROWS, **FEW) as job:
        run(job, Command(script(body), concurrency=2))
        assert right_answers(job) == 6


def test_comparisons_and_skips(script):
    body = "print(q['a']['x'] >= q['b']['x'] if q['kind'] == 'compare' else label if n else 'null')"
    with Job(ROWS, **FEW | {"budget": 40}, positive="hi", compare=True, compare_cost=0.05) as job:
        run(job, Command(script(body)))
        compared = [a for a in job.history(100) if len(a.question.rows) == 2]
        assert job.status().skipped == 1
    assert compared
    assert all(a.value == (a.question.rows[0] >= a.question.rows[1]) for a in compared)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("sys.exit(3)", "exited with status 3"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("print('Thinking...')", "'Thinking...', which is not an answer"),
        ("print(17)", "not an answer"),
        ("print(line)", "not an answer"),
        ("print(json.dumps({'label': [label]}))", "not an answer"),
        ("print(json.dumps({'id': 999, 'label': label}))", "the id 999"),
        ("os.write(1, b'\\xff\\n')", "not UTF-8"),
    ],
)
def test_a_fault_is_named_and_earlier_answers_stay(script, fault, cause):
    with Job(ROWS, **FEW) as job:
        with pytest.raises(OracleError, match=cause):
            run(job, Command(script(f"print(label) if n < 3 else {fault}")))
        assert right_answers(job) == 3


@pytest.mark.parametrize(
    ("stray", "at", "reply"),
    [
        ("384", 0, "json.dumps({'label': label})"),
        ("384", 0, "json.dumps(label)"),
        ("384", 2, "json.dumps({'id': q['id'], 'label': label})"),
        ('"lo"', 0, "json.dumps(label)"),
        ("null", 3, "json.dumps(label)"),
        ('{"label": "hi"}', 5, "json.dumps({'label': label})"),
    ],
)
def test_a_stray_line_shifts_no_answer_however_slow_the_replies(
    script, monkeypatch, stray, at, reply
):
    monkeypatch.setattr(process, "TO_EXIT", 0.01)
    body = f"n == {at} and print({stray!r}); time.sleep(0.1); print({reply})"
    with Job(ROWS, certify=False, budget=6) as job:
        with pytest.raises(OracleError, match="taken back"):
            run(job, Command(script(body)))
        assert right_answers(job) == (at if "id" in reply else 0)
        run(job, Command(script(f"print({reply})")))
        assert right_answers(job) == 6


def test_a_stray_line_before_a_crash_is_no_answer(script):
    with Job(ROWS) as job:
        with pytest.raises(OracleError, match="status 1"):
            run(job, Command(script("print(384); sys.exit(1)")))
        assert job.history() == []


@pytest.mark.parametrize("fault", ["sys.exit(1)", "print('Thinking...')"])
@pytest.mark.parametrize("concurrency", [1, 2])
def test_answers_that_a_stray_line_shifted_do_not_outlast_a_fault(script, fault, concurrency):
    body = f"n == 2 and print('hi'); time.sleep(0.05); print(label) if n < 6 else {fault}"
    with Job(ROWS, **FEW | {"budget": 12}) as job:
        with pytest.raises(OracleError, match="taken back"):
            run(job, Command(script(body), concurrency=concurrency))
        assert job.history() == []


def test_a_crash_takes_back_only_the_answers_since_the_last_pause(script, monkeypatch):
    monkeypatch.setattr("askless.oracles.command.PAUSE_SHARE", 0)
    command = Command(script("time.sleep(0.02); print(label) if n < 5 else sys.exit(3)"))
    with Job(ROWS, **FEW) as job:
        tell = job.tell

        def stop_pausing_at_the_fourth(*answer, **by):
            tell(*answer, **by)
            command._pause_left = 60 if len(job.history()) < 4 else -1

        monkeypatch.setattr(job, "tell", stop_pausing_at_the_fourth)
        with pytest.raises(OracleError, match=r"status 3.*last replies \(2\).*taken back"):
            run(job, command)
        assert right_answers(job) == 3


def test_a_last_word_before_a_crash_is_no_answer(script):
    body = "print(json.dumps({'label': label})) if n < 3 else sys.exit(print('\"No quota\"') or 1)"
    with Job(ROWS, certify=False, budget=6) as job:
        with pytest.raises(OracleError, match="status 1"):
            run(job, Command(script(body)))
        assert right_answers(job) == 3


def test_replies_of_several_forms_and_a_farewell_are_no_fault(script):
    body = "print(json.dumps({'label': label} if q['id'] % 2 else label))\nprint('Done.')"
    with Job(ROWS, **FEW) as job:
        run(job, Command(script(body), concurrency=2))
        assert right_answers(job) == 6


@pytest.mark.parametrize("kind", ["function", "batched", "command"])
def test_an_oracle_that_stops_answering_stops_the_run_and_loses_no_row(script, kind):
    calls = count()

    def tiring(row):
        return TRUTH[row] if next(calls) < 30 else None

    oracle = {
        "function": tiring,
        "batched": askless.batched(lambda rows: map(tiring, rows), size=8),
        "command": Command(script("print(json.dumps({'label': label if n < 30 else None}))")),
    }[kind]
    with Job(ROWS, max_error=0) as job:
        with pytest.raises(OracleError, match="stopped answering"):
            run(job, oracle)
        assert (right_answers(job), job.status().skipped) == (30, 0)


def test_rows_that_cannot_be_answered_may_lie_together():
    calls = count()

    def oracle(row):
        next(calls)
        return None if 90 < row < 170 else TRUTH[row]

    result = askless.label(ROWS, oracle, max_error=0)
    assert result.questions == next(calls)
    assert (result.source == "skipped").sum() == 79


def test_an_oracle_that_never_answers_stops_the_run():
    with Job(ROWS) as job, pytest.raises(OracleError, match="64 questions in a row"):
        run(job, lambda row: None)


def test_a_script_that_does_not_flush_is_told_so(script):
    script("out = open(1, 'w', closefd=False); print(label, file=out)")
    with Job(ROWS, **FEW) as job, pytest.raises(OracleError, match="flush its output"):
        run(job, Command([sys.executable, "oracle.py"], timeout=0.2))


def test_no_child_is_left_behind(script, monkeypatch):
    monkeypatch.setattr(process, "TO_EXIT", 0.01)
    os.mkfifo("alive")
    alive = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    body = "subprocess.Popen(['sleep', '60'], stderr=open('alive', 'w')); sys.exit(1)"
    with Job(ROWS, **FEW) as job, pytest.raises(OracleError, match="status 1"):
        run(job, Command(script(body)))
    # The pipe ends only when its last writer, the grandchild, has gone.
    assert select.select([alive], [], [], 20)[0]
    assert os.read(alive, 1) == b""
    os.close(alive)


def test_a_row_longer_than_a_pipe(script):
    rows = ROWS[:3].assign(note="word " * 60_000)
    with Job(rows, features=["x"], **FEW) as job:
        run(job, Command(script("print(json.dumps(q | {'label': label}))"), concurrency=3))
        assert right_answers(job) == 3


@pytest.mark.parametrize(
    ("command", "cause"),
    [("./none hunter2", "cannot be started"), ("K=hunter2 cat", "No shell"), ("'hunter2", "split")],
)
def test_a_command_that_cannot_start(cli, command, cause):
    ROWS.to_csv("rows.csv", index=False)
    code, _, notes = cli("label", "rows.csv", "--oracle", f"command:{command}")
    assert (code, cause in notes, "hunter2" in notes) == (2, True, False)


def test_a_batch_oracle_gets_lists_of_ids_no_longer_than_its_size():
    (points, truth), calls = blobs(), []
    frame = pd.DataFrame(points, index=[f"r{n}" for n in range(400)])
    truth = pd.Series(truth, frame.index)
    oracle = askless.batched(lambda rows: calls.append(rows) or truth[rows].sort_index(), size=16)
    result = askless.label(frame, oracle, max_error=0.1)
    asked = result.source == "asked"
    assert (max(map(len, calls)), sum(map(len, calls))) == (16, result.questions)
    assert (result.labels[asked] == truth[asked]).all()
    assert result.certificate


def test_a_pick_takes_a_batch_oracle_or_a_command(script):
    guesses = ROWS.assign(good=TRUTH, poor=np.where(ROWS.x > 200, "hi", "lo"))
    for oracle in askless.batched(lambda rows: TRUTH[rows]), Command(script("print(label)")):
        assert askless.pick(guesses, oracle, models=["good", "poor"]).certificate.best == "good"


def test_a_batch_comparer_gets_pairs():
    pairs = []
    compare = askless.batched(lambda asked: pairs.extend(asked) or {p: p[0] >= p[1] for p in asked})
    options = FEW | {"budget": 40, "positive": "hi", "compare_cost": 0.05}
    result = askless.label(ROWS, lambda row: TRUTH[row], compare=compare, **options)
    assert 0 < len(pairs) == result.questions - (result.source == "asked").sum()


@pytest.mark.parametrize(
    ("function", "cause", "kept"),
    [
        (lambda rows: TRUTH[rows[1:]], "5 answers to 6", 0),
        (lambda rows: "lololo", "must return a list", 0),
        (lambda rows: {}, "no answer for", 0),
        (lambda rows: [[], *TRUTH[rows[1:]]], "cannot be a label", 5),
    ],
)
def test_a_batch_that_does_not_fit(function, cause, kept):
    with Job(ROWS, **FEW) as job:
        with pytest.raises(askless.InvalidAnswer, match=cause):
            run(job, askless.batched(function))
        assert right_answers(job) == kept
