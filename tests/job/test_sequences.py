"""Any sequence of calls, checked against a plain list of the answers that should stand."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from askless import Job

POINTS, BUDGET = np.linspace(0, 1, 40), 25
LABELS = st.sampled_from(["low", "high", "odd"])


class Calls(RuleBasedStateMachine):
    @initialize(assume=st.sampled_from([None, "threshold"]))
    def start(self, assume):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "job")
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

    def teardown(self):
        self.job.close()
        self.folder.cleanup()


TestCalls = Calls.TestCase
TestCalls.settings = settings(max_examples=15, stateful_step_count=20)
