"""A person at the keyboard: the menu key by key, and whole sessions on a pseudo-terminal."""

import os
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pexpect
import pytest
from rich.console import Console

from askless import Job
from askless.cli.names import own_name
from askless.oracles.menu import Choice, Command, Menu, keys_for
from askless.oracles.protocol import Observer
from askless.oracles.terminal import Terminal

FEW = ["spam", "ham"]
MANY = [f"{thing} {state}" for thing in ("card", "top-up", "refund") for state in "abcde"]
ENTER, BACKSPACE = "c-m", "c-h"


@pytest.mark.parametrize(
    ("classes", "keys", "outcome"),
    [
        (FEW, [ENTER, "7", "2"], Choice("ham")),
        (FEW, ["x", "2", "escape", "2"], Choice("ham")),
        (["billing", "other"], [*"billing", ENTER], Choice("billing")),
        (FEW, [*"lunch", ENTER, ENTER], Choice("lunch", is_new=True)),
        (["1", "0"], ["0"], Choice("0")),
        (FEW, ["s"], Command.SKIP),
        (FEW, ["u"], Command.UNDO),
        (FEW, ["q"], Command.QUIT),
        (FEW, ["n", *"eggs", ENTER], Choice("eggs", is_new=True)),
        (FEW, ["n", *"spa", ENTER, "down", ENTER], Choice("spa", is_new=True)),
        (FEW, ["n", *"SPAM", ENTER], Choice("spam")),
        (FEW, ["n", *"1x", BACKSPACE, ENTER], Choice("1", is_new=True)),
        (FEW, ["n", *"oops", "escape", "1"], Choice("spam")),
        ([], [*"quits", ENTER], Choice("quits", is_new=True)),
        (["billing"], [*"support", ENTER], Choice("support", is_new=True)),
        (["billing"], ["1", ENTER], Choice("billing")),
        (["not spam"], [*"spam", ENTER, "down", ENTER], Choice("spam", is_new=True)),
        (["cafe"], [*"café", ENTER, "down", ENTER], Choice("café", is_new=True)),
        (["top-up"], [*"topup", ENTER, ENTER], Choice("top-up")),
        (["refund"], [*"refnud", ENTER, ENTER], Choice("refund")),
        (MANY, [*"2fa problem", ENTER], Choice("2fa problem", is_new=True)),
        (MANY, [*"Card D", ENTER], Choice("card d")),
        (MANY, [ENTER, "2", ENTER], Choice("refund b")),
        (MANY, ["up", ENTER], Choice("refund b")),
        (MANY, [*"top e", ENTER, ENTER], Choice("top-up e")),
        (MANY, [*"ref", "down", "down", ENTER], Choice("refund b")),
        (MANY, [*"card", "up", ENTER], Choice("card", is_new=True)),
        (MANY, ["c-s"], Command.SKIP),
        (MANY, [*"car", "c-c"], Command.QUIT),
        (list(range(30)), ["2", ENTER], Choice(2)),
    ],
)
def test_keys(classes, keys, outcome):
    listed = ["card c", "refund b"] if classes is MANY else classes[:9]
    menu = Menu(keys_for(listed), classes, typing=not 2 <= len(classes) <= 10)
    assert [menu.press(key) for key in keys] == [None] * (len(keys) - 1) + [outcome]


def _session(folder, *keys, flags=("--classes", "spam,ham", "--name", "desk 1"), login="desk"):
    command = ["-m", "askless", "label", "my.csv", "--out", "out.csv", "--opinions", "1", *flags]
    env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    env |= {"LOGNAME": login}
    child = pexpect.spawn(
        sys.executable, command, cwd=folder, env=env, encoding="utf-8", timeout=90
    )
    screen = ""
    for key in keys:
        child.expect(" quit")
        screen += child.before
        child.send(key)
        child.expect("→|rows, ")
        screen += child.before + child.after
    screen += child.read()
    child.close()
    assert child.exitstatus == 0
    return screen


def test_answer_quit_and_resume(tmp_path):
    notes = [f"[bold]offer[/bold] \x1b]0;title\x07 number {n} for you" for n in range(5)]
    pd.DataFrame({"text": notes * 2}).to_csv(tmp_path / "my.csv", index=False)
    screen = _session(tmp_path, "spam\r", "2", "u", "nphihs\r", "u", "nphish\r", "s", "q")
    assert "[bold]offer[/bold]" in screen
    assert "\x1b]0;" not in screen
    assert "Run the same command to resume" in screen
    assert "Not certified" in screen
    status = Job(tmp_path / "my.csv", tmp_path / "my.askless").status()
    assert (status.classes, status.skipped) == ({"spam": 2, "ham": 0, "phish": 2}, 2)

    assert "Certified" in _session(tmp_path, "4", "ham\r")
    labels = pd.read_csv(tmp_path / "out.csv").askless_label.fillna("none")
    assert labels.value_counts().to_dict() == {"phish": 4, "spam": 2, "ham": 2, "none": 2}


def test_without_declared_classes_letters_always_spell_a_name(tmp_path):
    pd.DataFrame({"x": [1.5, 2.5, 3.5]}).to_csv(tmp_path / "my.csv", index=False)
    _session(tmp_path, "billing\r", "support\r", "1\r", flags=(), login="front  desk")
    assert Job(tmp_path / "my.csv", tmp_path / "my.askless").status().people == {"front desk": 3}
    assert sorted(pd.read_csv(tmp_path / "out.csv").askless_label) == [
        "billing",
        "billing",
        "support",
    ]


def test_a_comparison_shows_both_rows(tmp_path):
    pd.DataFrame({"x": range(100), "y": [n * n for n in range(100)]}).to_csv(
        tmp_path / "my.csv", index=False
    )
    options = {"assume": "halfspace", "compare": True, "positive": "spam", "features": ["x", "y"]}
    with Job(
        tmp_path / "my.csv", tmp_path / "my.askless", classes=["spam", "ham"], **options
    ) as job:
        while len((question := job.ask()[0]).rows) == 1:
            job.tell(question.id, "ham")
    screen = _session(tmp_path, "2", "q", flags=("--compare", "terminal", "--name", "desk 1"))
    assert 'Which is closer to being "spam"' in screen
    assert all(str(row * row) in screen for row in question.rows)
    log = Job(tmp_path / "my.csv", tmp_path / "my.askless")._state.sheet.log()
    assert log[-1].tolist() == [*question.rows, False]


def _sit(job, name, choose, monkeypatch):
    """A sitting in which `choose(menu)` stands for the keys. Returns the screen."""
    monkeypatch.setattr(Menu, "run", lambda menu, _: choose(menu))
    console = Console(file=StringIO())
    Terminal(console, who=lambda: name).run(job, Observer())
    return console.file.getvalue()


def test_correcting_a_classs_last_answer_offers_to_rename_it(monkeypatch):
    undo, rename = Command.UNDO, Command.RENAME
    script = [Choice("refnud"), undo, Choice("refund"), rename, Choice("lost"), rename]
    script += [Choice("lost"), Choice("missing"), undo, rename, Command.QUIT, Command.QUIT]
    with Job([1.0, 2.0, 3.0, 4.0], oracle="people") as job:
        screen = _sit(job, "desk 1", lambda _: script.pop(0), monkeypatch)
        assert job.classes == ["refund", "lost"]
    for said in "Ctrl+R turns it into refund", "refnud is now refund", "lost is now missing":
        assert said in screen


def test_second_opinions_wait_for_another_person(monkeypatch):
    with Job(np.arange(200.0), oracle="people", overlap=1, classes=FEW, certify=False) as job:
        for name in "desk 1", "desk 2":
            script = [Choice("spam")] * 30 + [Command.QUIT]
            _sit(job, name, lambda _, script=script: script.pop(0), monkeypatch)
        first, second = (
            {a.question.rows for a in job.history(99, by=n)} for n in ("desk 1", "desk 2")
        )
    assert len(first) == len(second) == 30
    assert first & second


def test_a_name_is_the_logins_and_only_at_a_terminal(monkeypatch):
    monkeypatch.setenv("LOGNAME", "front")
    assert (own_name(None), own_name(" desk 2 ")) == (None, "desk 2")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    assert [own_name(None), own_name("desk 2")] == ["front", "desk 2"]
