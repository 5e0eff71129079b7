"""A job's first questions: most chosen as ever, and the last ones drawn at random."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import stream
from askless.certify import sample
from askless.errors import InvalidOption
from askless.goals.labelling.planner import next_step
from askless.job.job import Job
from askless.learners.protocol import Learner
from askless.pool.pool import Pool
from askless.results.status import Status
from askless.schema.options import resolve
from askless.schema.questions import UNKNOWN
from askless.schema.records import Estimated, Posed, Proposed, Record
from askless.store.journal import Journal
from askless.store.state import State

DRAWN = "drawn"
MOST, LEAST, ROWS_PER_QUESTION = 200, 40, 5
DRAWN_SHARE = 0.35


class Pilot(Job):
    """Ends after `budget` questions. Its file is an ordinary job's, with no trace of that limit.

    It starts no audit, which would cost a later target some confidence. For the same reason
    `max_error` and `confidence` only say what is to be forecast. Without `keep`, the file is
    only read.
    """

    def __init__(
        self,
        data: Any,
        path: str | os.PathLike[str] | None = None,
        *,
        keep: bool = True,
        budget: int | None = None,
        max_error: float | None = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        for name in ("min_recall", "certify", "compare", "pick", "models"):
            if options.pop(name, None):
                raise InvalidOption(
                    f"A diagnosis forecasts labels certified to a max_error. Leave {name} out."
                )
        own = resolve(
            {"budget": budget, "max_error": max_error, "confidence": confidence}, None, []
        )
        self._keep = keep
        super().__init__(data, path, **options)
        state, saved = self._state, self.options
        self.max_error = saved.max_error if max_error is None else own.max_error
        self.confidence = saved.confidence if confidence is None else own.confidence
        size = min(MOST, max(LEAST, len(state) // ROWS_PER_QUESTION))
        size = size if own.budget is None else own.budget
        # A job's own budget must still pay for its certificate.
        most = len(state) if saved.budget is None else saved.budget - sample.reserve(saved.budget)
        size = min(size, most)
        self._to_draw = round(DRAWN_SHARE * size)
        self._to_choose = size - self._to_draw
        drawn = sum(state.sheet.question_of[row,] in state.sheet.told for row in self.drawn())
        end = min(most, max(self._to_choose, state.told - drawn) + self._to_draw)
        self._end = state.told if state.claims else max(state.told, end)
        self._ahead = None
        state.options = replace(
            saved, certify=False, min_recall=None, compare=False, budget=self._end
        )

    def _open(self, data: Any, votes: Any, given: dict[str, Any]) -> None:
        if self._state.options.models is not None:
            raise InvalidOption(
                f"{self.path} is a pick, not a labelling job. A pilot needs another job file "
                "(--job, or path), and a diagnosis without an oracle needs none."
            )
        if not self._keep:
            self._state.close()
            self._state.journal = Journal(None)
        super()._open(data, votes, given)

    @property
    def state(self) -> State:
        return self._state

    @property
    def pool(self) -> Pool:
        return self._pool

    @property
    def learner(self) -> Learner:
        return self._learner

    def drawn(self) -> Ints:
        """The rows drawn at random. Unlike chosen rows, they speak for the pool."""
        batches = (posed.rows for posed in self._state.posed if posed.reason == DRAWN)
        return np.concatenate([np.zeros(0, int), *batches])

    def status(self) -> Status:
        status = super().status()
        unknown = int((self._state.answers == UNKNOWN).sum())
        return replace(status, budget=None, questions_left=min(unknown, self._state.room))

    def most_questions(self) -> int:
        """What it would take to ask about every row that is left. Copies may share an answer."""
        free = self._state.answers == UNKNOWN
        return len(np.unique(self._pool.twins[free])) if self._reuse else int(free.sum())

    def _plan(self, count: int, is_shared: bool) -> list[Record]:
        state = self._state
        if state.open or state.room <= 0:
            return []
        return self._choose(count) or self._draw()

    def _choose(self, count: int) -> list[Record]:
        state = self._state.without(())
        state.options = replace(
            state.options, budget=min(self._end, self._to_choose + len(self.drawn()))
        )
        records = next_step(state, self._pool, self._current_snapshot(), count)
        self._report_contradiction()
        # A job that allows comparisons goes on doing so, but the pilot asks for labels alone.
        records = [r for r in records if not isinstance(r, Proposed) or len(r.questions[0]) == 1]
        if all(isinstance(record, Estimated) for record in records):
            return []
        # The pilot's end is not the job's, so the file must not forecast it.
        return [replace(r, total=None) if isinstance(r, Estimated) else r for r in records]

    def _draw(self) -> list[Record]:
        state, snapshot, done = self._state, self._current_snapshot(), len(self.drawn())
        free = np.flatnonzero(state.answers == UNKNOWN)
        if (count := min(self._to_draw - done, state.room, len(free))) <= 0:
            return []
        rows = stream(state.options.seed, DRAWN, done).choice(free, count, replace=False)
        belief = snapshot.fit.judge(rows)
        forecast = rows.astype(np.int32), belief.labels.astype(np.int32), belief.doubt
        memos = np.zeros((count, 0), np.float32)
        return [Posed(*forecast, belief.sought, len(snapshot.evidence.rows), DRAWN, memos)]
