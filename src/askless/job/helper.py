"""Gets a helper's votes for a job: at once for a program, in the background for a person."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np

from askless.base.arrays import Ints, blocks
from askless.base.progress import track
from askless.base.text import counted
from askless.errors import AsklessError, OracleError
from askless.goals import helping
from askless.goals.protocol import Goal
from askless.goals.trial import Trial
from askless.job.ballot import Ballot, Examples, FunctionVoter, Voter
from askless.schema.records import Delegated, Estimated, Record

log = logging.getLogger("askless")

# Votes are saved this often, in seconds. On closing, a call under way gets this long to return.
SAVE_EVERY, LAST_CALL = 0.5, 2.0

#: Gives a round's rows, and the calls that are expected in it and after it.
Choice = Callable[[], tuple[Ints, int]]


class Helper:
    """Only the job's thread writes to the journal. A round hands it records through a queue."""

    def __init__(self, helper: Any, job: Any, goal: Goal) -> None:
        self._voter: Voter = helper if isinstance(helper, Voter) else FunctionVoter(helper)
        self._job, self._goal, self._state, self._pool = job, goal, goal.state, goal.pool
        self._name = str(goal.state.options.helper)
        self._arrived: SimpleQueue[Record] = SimpleQueue()
        self._worker: threading.Thread | None = None
        self._stop = threading.Event()
        self._is_free = helping.free(self._state)
        # A helper that never agreed has misspelled the classes, and may have been mended since.
        if len((trial := Trial.of(self._state)).answers) and not trial.agreed:
            self._arrived.put(Delegated(np.zeros(0, np.int32), self._name, "retry"))
        self._announce()

    def _announce(self) -> None:
        state = self._state
        unvoted = int((self._is_free & ~helping.voted(state)).sum())
        if (most := min(helping.room(state), unvoted)) > 0:
            cost, trial = most * state.options.helper_cost, helping.MOST_TRIAL
            stop = f" If it does not pay, it stops after {trial} at most." * (most > trial)
            self._note(
                f"Expect up to {counted(most, 'call')} to the helper {self._name}, for a cost of "
                f"{cost:,.1f} questions.{stop} helper_budget (--helper-budget) sets a cap."
            )

    def _note(self, text: str) -> None:
        """An LLM or a command may cost money, so its notes show even if logging is not set up."""
        is_paid = self._name.startswith(("llm:", "command:"))
        log.log(logging.WARNING if is_paid else logging.INFO, "%s", text)

    def collect(self) -> None:
        """Records what has arrived."""
        self._state.record(*(self._arrived.get() for _ in range(self._arrived.qsize())))

    def review(self, plan: Sequence[Record]) -> bool:
        """Starts a round if one is due. True if its votes are in, and have outdated the `plan`."""
        state, is_busy = self._state, self._worker is not None and self._worker.is_alive()
        self.collect()
        self._is_free = helping.free(state) & bool(plan or state.open)
        if not plan or is_busy or self._stop.is_set() or (due := self._due(plan)) is None:
            return False
        choose, reason = due
        is_waited_for, before = state.options.oracle != "people", len(state.helped)
        work = partial(self._round, choose, reason, self._ballot(reason), is_waited_for)
        if is_waited_for:
            work()
        else:
            self._worker = threading.Thread(
                None, self._quietly, "askless-helper", [work], daemon=True
            )
            self._worker.start()
        return len(state.helped) > before

    def close(self) -> None:
        self._stop.set()
        if self._worker is not None:
            self._worker.join(LAST_CALL)
        try:
            self._voter.close()
        except OracleError as error:
            log.warning("The helper ended badly. %s", error)
        if not self._arrived.empty() and not self._state.journal.is_behind():
            self.collect()

    def _quietly(self, work: Callable[[], None]) -> None:
        """A job that closes stops the pass over its rows, and its own thread reports a bad fit."""
        with suppress(AsklessError):
            work()

    def _due(self, plan: Sequence[Record]) -> tuple[Choice, str] | None:
        """How to choose the next round's rows, which can take a while, and why they are asked."""
        state, pool = self._state, self._pool
        # Only the first estimate is sure to precede the plan's coins, which must not sway this.
        if (estimate := next((r for r in plan if isinstance(r, Estimated)), None)) is None:
            return None
        if (left := helping.unfinished(state)) is not None:
            return lambda: (left.rows, len(left.rows)), left.reason
        if len(rows := helping.trial_rows(state, pool, estimate)):
            return lambda: (rows, len(rows)), "trial"
        if self._goal.takes_votes and (prospect := helping.prospect(state, pool, estimate)):
            return partial(prospect.choose, self._goal.latest_fit()), "votes"
        return None

    def _ballot(self, reason: str) -> Ballot:
        """A helper brings new classes only after its trial, and only if none were declared."""
        state, pool = self._state, self._pool
        ask = self._voter.as_helper(
            self._job,
            show=lambda question: [pool.show(question.id - 1)],
            images=lambda question: [pool.images(question.id - 1)],
            unreadable=lambda question: pool.unreadable(question.id - 1),
            examples=Examples(pool, state.answers, state.classes.labels),
        )
        is_closed = reason == "trial" or len(state.options.classes or []) > 1
        return Ballot(self._voter, ask, self._job.classes, is_closed=is_closed)

    def _round(self, choose: Choice, reason: str, ballot: Ballot, is_waited_for: bool) -> None:
        def send(record: Record) -> None:
            self._arrived.put(record)
            if is_waited_for:
                self.collect()

        rows, expected = choose()
        if not len(rows):
            return
        send(Delegated(rows.astype(np.int32), self._name, reason))
        if reason != "trial":
            later = f"; about {expected - len(rows):,} may follow" * (expected > len(rows))
            self._note(f"Asking the helper about {counted(len(rows), 'more row')}{later}.")
        batches, saved, failure = blocks(len(rows), self._voter.at_once), time.monotonic(), None
        try:
            for batch in track(batches, "Asking the helper") if is_waited_for else batches:
                due = [r for r in rows[batch].tolist() if reason == "trial" or self._is_free[r]]
                if self._stop.is_set() or (due and (failure := ballot.take(self._pool, due))):
                    break
                if ballot.votes and time.monotonic() - saved > SAVE_EVERY:
                    send(ballot.emptied(self._name))
                    saved = time.monotonic()
        finally:
            if ballot.votes:
                send(ballot.emptied(self._name))
        if failure and not self._stop.is_set():
            self._stop.set()
            log.warning("The helper failed, and the job goes on without it. %s", failure)
            send(Delegated(rows[:0], self._name, "failed"))
