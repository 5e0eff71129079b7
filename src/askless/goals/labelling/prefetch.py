"""Plans a job's next questions while the oracle answers the last ones.

A plan never reads the answers to the job's last few questions, whether they are in or not. So it is
the same plan when it is made early, late or after a restart, and timing changes no question.
"""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

from askless.base.progress import tracker
from askless.certify.claims import is_outgrown
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.planner import next_step
from askless.learners.protocol import Learner
from askless.pool.pool import Pool
from askless.schema.records import Proposed, Record
from askless.store.state import State

# A refit takes longer as answers grow, and a step of the audit reads many rows of a large pool.
ANSWERS_PER_LAG, LAG_WHEN_LARGE, LONGEST_LAG = 80, 4, 8


@dataclass(frozen=True)
class Plan:
    records: list[Record]
    snapshot: Snapshot


@dataclass(frozen=True)
class _Draft:
    """A plan under way. It stands while only the questions `unread` are answered."""

    plan: Future[Plan]
    stop: Event
    unread: set[tuple[int, ...]]
    questions: int
    changes: int


class Prefetcher:
    def __init__(self, state: State, pool: Pool, learner: Learner) -> None:
        self._state, self._pool, self._learner = state, pool, learner
        self._worker = ThreadPoolExecutor(1, "askless-planner")
        self._draft: _Draft | None = None

    def prepare(self, waiting: list[int], held: Collection[int]) -> None:
        """Starts on the next plan once few of the open questions are left to hand out."""
        left = [number for number in waiting if number not in held]
        last = self._last()
        is_near = len(left) <= len(last) if held else all(number in last for number in left)
        if waiting and is_near and not self._stands() and not is_outgrown(self._state):
            self._drop()
            sheet, unread, stop = self._state.sheet, {*last, *waiting}, Event()
            self._draft = _Draft(
                self._worker.submit(self._plan_until, stop, self._state.without(unread)),
                stop,
                {sheet.questions[number - 1] for number in unread},
                len(sheet.questions),
                len(self._state.changed),
            )

    def take(self) -> Plan | None:
        """None if the unread answers must decide what comes next."""
        state = self._state
        if is_outgrown(state):
            return None
        try:
            if self._draft is not None and self._stands():
                plan = self._draft.plan.result()
            else:
                self._drop()
                plan = self._plan(state.without({*self._last(), *state.open}))
        finally:
            self._drop()
        return plan if plan.records else None

    def close(self) -> None:
        self._drop()
        self._worker.shutdown()

    def _last(self) -> range:
        asked = len(self._state.sheet.questions)
        return range(max(0, asked - self._lag(self._state)) + 1, asked + 1)

    def _lag(self, state: State) -> int:
        asked = len(state.sheet.questions)
        lag = 1 + asked // ANSWERS_PER_LAG
        if self._pool.sample_size(asked) < len(state):
            lag = LONGEST_LAG if state.claims else max(lag, LAG_WHEN_LARGE)
        return min(lag, LONGEST_LAG)

    def _stands(self) -> bool:
        draft, state = self._draft, self._state
        return (
            draft is not None
            and draft.questions == len(state.sheet.questions)
            and draft.unread.issuperset(state.changed[draft.changes :])
        )

    def _drop(self) -> None:
        if self._draft is not None:
            self._draft.stop.set()
            self._draft.plan.cancel()
        self._draft = None

    def _plan_until(self, stop: Event, state: State) -> Plan:
        def unless_stopped(steps: Sequence[Any], _: str) -> Iterator[Any]:
            for step in steps:
                if stop.is_set():
                    raise CancelledError
                yield step

        tracker.set(unless_stopped)
        return self._plan(state)

    def _plan(self, state: State) -> Plan:
        """Steps on until there are enough questions to answer while the next plan is made."""
        snapshot, before = Snapshot(state, self._learner), len(state.sheet.questions)
        records: list[Record] = []
        while len(state.sheet.questions) < before + self._lag(state):
            if not (step := next_step(state, self._pool, snapshot, 1)):
                break
            for record in step:
                state.apply(record)
            records += step
        return Plan(records, snapshot)


class ShapePrefetcher(Prefetcher):
    """Plans only a large pool's batches ahead. A shape's own questions need the last answer."""

    def prepare(self, waiting: list[int], held: Collection[int]) -> None:
        if self._is_worthwhile():
            super().prepare(waiting, held)

    def take(self) -> Plan | None:
        plan = super().take() if self._is_worthwhile() else None
        if plan is None or plan.snapshot.fit.theory is None:
            return plan
        # One unread surprise may refute the shape, and a ladder made for it would then be costly.
        now, then = self._state.answers, plan.snapshot.answers
        is_surprised = any(
            ((now[p.rows] != p.labels) & (now[p.rows] != then[p.rows])).any()
            for p in self._state.posed
        )
        return None if is_surprised or any(isinstance(r, Proposed) for r in plan.records) else plan

    def _is_worthwhile(self) -> bool:
        """Whether the last question came in a batch, on a large pool."""
        state = self._state
        if not state.posed or self._pool.sample_size(0) >= len(state):
            return False
        return state.sheet.questions[-1][0] in state.posed[-1].rows
