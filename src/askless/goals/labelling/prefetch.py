"""Plans a job's next questions while the oracle answers the last ones.

A plan never reads the answers to the job's last few questions, whether they are in or not. So it is
the same plan when it is made early, late or after a restart, and timing changes no question.
"""

from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import TypeVar

from askless.base.progress import cancelling
from askless.certify.claims import is_outgrown
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.kept_plan import KeptPlan, fingerprint
from askless.goals.labelling.planner import next_step
from askless.learners.protocol import Learner
from askless.pool.pool import Pool
from askless.schema.records import Proposed, Record
from askless.store.state import State

T = TypeVar("T")

# A refit takes longer as answers grow, and a step of the audit reads many rows of a large pool.
ANSWERS_PER_LAG, LAG_WHEN_LARGE, LONGEST_LAG = 80, 4, 8
#: The questions that a long job without an audit poses beyond its budget. They are handed out only
#: if the budget is raised, and then cover the first refit.
SPARES = 2 * LONGEST_LAG


def step_with_spares(state: State, pool: Pool, snapshot: Snapshot, wanted: int) -> list[Record]:
    options, budget = state.options, state.options.budget or 0
    is_long = budget >= SPARES * ANSWERS_PER_LAG
    if is_long and not options.certify and not options.assume and state.unspent > 0:
        state = state.under(budget=budget + SPARES)
    return next_step(state, pool, snapshot, wanted)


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
    lag: int
    given_up: int


class Prefetcher:
    """`count` is how many questions the caller takes at a time."""

    def __init__(self, state: State, pool: Pool, learner: Learner, kept: KeptPlan | None) -> None:
        self._state, self._pool, self._learner, self._kept = state, pool, learner, kept
        self._worker = ThreadPoolExecutor(1, "askless-planner")
        self._draft: _Draft | None = None
        self._fitting: Event | None = None

    def prepare(self, count: int, held: Collection[int]) -> None:
        """Starts on the next plan once few of the open questions are left to hand out."""
        state, last = self._state, self._last(count)
        if not last or not (waiting := state.open) or state.room <= 0:
            return
        left = [number for number in waiting if number not in held]
        is_near = len(left) <= len(last) if held else all(number in last for number in left)
        if (draft := self._standing(count)) is not None:
            # So that a long job which stops at the end of this batch has its next plan on disk.
            has_had_time = len(state.changed) - draft.changes >= max(LONGEST_LAG, draft.lag / 2)
            if self._kept and has_had_time and len(waiting) <= count:
                wait([draft.plan])
        elif is_near and not is_outgrown(state):
            self._drop()
            sheet, unread, stop = state.sheet, {*last, *waiting}, Event()
            self._draft = _Draft(
                self._start(partial(self._plan, state.without(unread)), stop),
                stop,
                {sheet.questions[number - 1] for number in unread},
                len(sheet.questions),
                len(state.changed),
                len(last),
                state.given_up,
            )

    def take(self, count: int) -> Plan | None:
        """None if the unread answers must decide what comes next."""
        state, last = self._state, self._last(count)
        if is_outgrown(state) or (count > 1 and not last):
            self._drop()
            return None
        try:
            if (draft := self._standing(count)) is not None:
                plan = draft.plan.result()
            else:
                self._drop()
                plan = self._plan(state.without({*last, *state.open}))
        except BaseException:
            self._drop()
            raise
        if plan.records:  # else it stands, and need not be made again to find nothing
            self._drop()
        return plan if plan.records else None

    def fit_soon(self, snapshot: Snapshot) -> None:
        """Fits it in the background, unless a plan or another fit is under way."""
        if self._draft is None and self._fitting is None:
            self._fitting = Event()
            self._start(lambda: snapshot.fit, self._fitting)

    def close(self) -> None:
        self._drop()
        self._worker.shutdown()

    def _start(self, work: Callable[[], T], stop: Event) -> Future[T]:
        def until_stopped() -> T:
            cancelling.set(stop)
            return work()

        return self._worker.submit(until_stopped)

    def _last(self, count: int) -> range:
        """The questions whose answers the next plan does not read.

        A long job's batches are so large that it can spare the last two handfuls of any caller.
        """
        state, asked = self._state, len(self._state.sheet.questions)
        lag = 2 * max(count, LONGEST_LAG)
        if asked < lag * ANSWERS_PER_LAG or not self._is_learning():
            lag = self._lag(state) if count == 1 else 0
        return range(max(0, asked - lag) + 1, asked + 1)

    def _is_learning(self) -> bool:
        return self._is_in_batch() and self._state.posed[-1].reason != "audit"

    def _is_in_batch(self) -> bool:
        """Whether the last question came in a batch."""
        state = self._state
        return bool(state.posed) and state.sheet.questions[-1][0] in state.posed[-1].rows

    def _lag(self, state: State) -> int:
        asked = len(state.sheet.questions)
        lag = 1 + asked // ANSWERS_PER_LAG
        if self._pool.sample_size(asked) < len(state):
            lag = LONGEST_LAG if state.claims else max(lag, LAG_WHEN_LARGE)
        return min(lag, LONGEST_LAG)

    def _standing(self, count: int) -> _Draft | None:
        draft, state = self._draft, self._state
        stands = (
            draft is not None
            and draft.questions == len(state.sheet.questions)
            and draft.given_up == state.given_up
            and draft.lag == len(self._last(count))
            and draft.unread.issuperset(state.changed[draft.changes :])
        )
        return draft if stands else None

    def _drop(self) -> None:
        if self._draft is not None:
            self._draft.stop.set()
            self._draft.plan.cancel()
        if self._fitting is not None:
            self._fitting.set()
        self._draft = self._fitting = None

    def _plan(self, state: State) -> Plan:
        snapshot = Snapshot(state, self._learner)
        if self._kept is None:
            return Plan(self._steps(state, snapshot), snapshot)
        if (records := self._kept.read(made_on := fingerprint(state))) is None:
            self._kept.write(made_on, records := self._steps(state, snapshot))
        return Plan(records, snapshot)

    def _steps(self, state: State, snapshot: Snapshot) -> list[Record]:
        """Until there are enough questions to answer while the next plan is made."""
        before, records = len(state.sheet.questions), list[Record]()
        while len(state.sheet.questions) < before + self._lag(state):
            if not (step := step_with_spares(state, self._pool, snapshot, 1)):
                break
            for record in step:
                state.apply(record)
            records += step
        return records


class ShapePrefetcher(Prefetcher):
    """Plans only a large pool's batches ahead. A shape's own questions need the last answer."""

    def prepare(self, count: int, held: Collection[int]) -> None:
        if self._is_worthwhile():
            super().prepare(count, held)

    def take(self, count: int) -> Plan | None:
        plan = super().take(count) if self._is_worthwhile() else None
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
        return self._pool.sample_size(0) < len(self._state) and self._is_in_batch()
