"""Any sequence of calls and of resumptions, checked against a model of the truth."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from askless import InvalidOption, Job

POINTS, BUDGET = np.linspace(0, 1, 40), 25
LABELS = st.sampled_from(["low", "high", "odd"])


class InAFolder(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "job")

    def teardown(self):
        self.job.close()
        self.folder.cleanup()


class Calls(InAFolder):
    """Against a plain list of the answers that should stand."""

    @initialize(assume=st.sampled_from([None, "threshold"]))
    def start(self, assume):
        self.job = Job(POINTS, self.path, max_error=0.3, budget=BUDGET, assume=assume)
        self.history, self.handed_out = [], []

    def _note(self, row, label):
        if dict(self.history).get(row, "unanswered") != label:
            self.history.append((row, label))

    @rule(count=st.integers(1, 12))
    def answer_a_batch(self, count):
        for question in self.job.ask(count):
            (row,) = question.rows
            assert row not in dict(self.history)
            self.handed_out.append(question)
            self.job.tell(question.id, label := "high" if POINTS[row] > 0.4 else "low")
            self._note(row, label)

    @precondition(lambda self: self.handed_out)
    @rule(data=st.data(), label=LABELS | st.none())
    def correct_or_skip(self, data, label):
        question = data.draw(st.sampled_from(self.handed_out))
        self.job.tell(question.id, label)
        self._note(question.rows[0], label)

    @rule(row=st.integers(0, 39), label=LABELS)
    def volunteer(self, row, label):
        self.job.volunteer(row, label)
        self._note(row, label)

    @rule()
    def undo(self):
        assert self.job.undo() == bool(self.history)
        del self.history[-1:]

    @rule()
    def reopen(self):
        before = self.job.status()
        self.job.close()
        self.job = Job(POINTS, self.path)
        assert self.job.status() == before

    @invariant()
    def answers_stand_within_the_budget(self):
        result, standing = self.job.result(), dict(self.history)
        answered = np.flatnonzero(np.isin(result.source, ["asked", "given", "skipped"]))
        assert {row: result.labels[row] for row in answered.tolist()} == standing
        assert result.questions <= BUDGET


ROWS = pd.DataFrame(
    {
        "version": ["3.1", "3.10", "4", "5"] * 6,
        "size": np.arange(24) // 4 % 3 * 1.5,
        "secret": "hush",
    }
)


class Tasks(InAFolder):
    """The oracle is a function of its task and of what it is shown, and every row is answered.

    So whatever the job accepts on resuming, each answer that it still counts must be the one that
    the oracle would give now.
    """

    @initialize(opinions=st.sampled_from([1, 2]))
    def start(self, opinions):
        self.task = {"oracle": "people", "instructions": "plain", "features": ["version"]}
        self.task["classes"] = ["old", "new"]
        self.names, self.is_split, self.told = {}, False, 0
        options = {"max_error": 0, "opinions": opinions, "text_model": "none", "model": "squared"}
        self.job = Job(ROWS, self.path, ignore=["size", "secret"], **options, **self.task)

    def truth(self, cells):
        task = self.task
        label = "old" if cells["version"] in ("3.1", "4") else "new"
        if (task["oracle"] != "people") != (task["instructions"] != "plain"):
            label = {"old": "new", "new": "old"}[label]
        if "big" in task["classes"] and cells["version"] == "5":
            return "big"
        if cells.get("size", 0) > 2:
            label = "old"
        if label == "old" and self.is_split:
            label = f"old {cells['version']}"
        return self.names.get(label, label)

    @rule(count=st.integers(1, 30), who=st.sampled_from(["desk 1", "desk 2"]))
    def answer(self, count, who):
        for question in self.job.ask(count):
            (cells,) = self.job.show(question)
            assert "hush" not in str(cells)
            self.job.tell(question.id, self.truth(cells), by=who)

    @precondition(lambda self: self.job.history())
    @rule()
    def agree_with_the_last_answer(self):
        (last,) = self.job.history(1) or [None]
        if last is not None and last.by != "desk 3":
            self.job.tell(last.question.id, last.value, by="desk 3")
            assert self.job.history(1, by="desk 3")[0].question == last.question

    @rule(
        change=st.sampled_from(
            [
                {"oracle": "llm:small"},
                {"instructions": "reversed"},
                {"features": ["version", "size"]},
                {"classes": ["old", "new", "big"]},
                {"classes": ["urgent", "calm"]},
            ]
        )
    )
    def resume_with(self, change):
        """A split lets the instructions change, on the user's word that only that class does."""
        if self.is_split and change.keys() & {"instructions", "classes"}:
            return
        self.job.close()
        before = self.path.read_bytes()
        try:
            self.job = Job(ROWS, self.path, **self.task | change)
        except InvalidOption:
            assert self.path.read_bytes() == before
            self.job = Job(ROWS, self.path, **self.task)
        else:
            self.task |= change

    @precondition(lambda self: not self.names and not self.is_split and "new" in self.job.classes)
    @rule(name=st.sampled_from(["recent", "old"]))
    def rename_or_merge(self, name):
        self.job.rename("new", name)
        self.names["new"] = name

    @precondition(lambda self: not self.is_split and self.names.get("new") != "old")
    @rule()
    def split(self):
        with suppress(InvalidOption):
            self.job.split("old")
            self.is_split = True

    @precondition(lambda self: any(self.job.status().classes.values()))
    @rule()
    def start_the_next_job(self):
        """Its own answers are all that it counts."""
        self.job.close()
        old, before = self.path, self.path.read_bytes()
        self.path = old.with_name(f"{old.name}+")
        self.job = Job(ROWS, self.path, start_from=old, oracle=self.task["oracle"])
        assert (self.job.status().questions, old.read_bytes()) == (0, before)

    @rule()
    def read_with_another_row(self):
        before = self.path.read_bytes()
        with Job(pd.concat([ROWS, ROWS[:1]], ignore_index=True), self.path, read_only=True) as job:
            assert job.status() == self.job.status()
        assert self.path.read_bytes() == before

    @invariant()
    def what_counts_as_answered_is_the_present_oracles_answer(self):
        result = self.job.result()
        shown = ROWS[self.task["features"]].to_dict("records")
        truth = np.array([self.truth(cells) for cells in shown])
        answered = np.isin(result.source, ["asked", "inferred"])
        assert result.labels[answered].tolist() == truth[answered].tolist()
        assert result.certificate is None or answered.all()
        assert not {"old"} & set(result.labels) or not self.is_split


TestCalls, TestTasks = Calls.TestCase, Tasks.TestCase
TestCalls.settings = settings(max_examples=15, stateful_step_count=20)
TestTasks.settings = settings(max_examples=25, stateful_step_count=12)
