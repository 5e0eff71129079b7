"""The first questions of a labelling job: most chosen as ever, the last ones drawn at random."""

from dataclasses import replace

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import stream
from askless.certify import sample
from askless.errors import InvalidOption
from askless.goals.labelling.goal import Labelling
from askless.goals.labelling.planner import next_step
from askless.goals.protocol import Setting
from askless.goals.summary import Summary
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN
from askless.schema.records import Estimated, Posed, Proposed, Record
from askless.store.state import State

DRAWN = "drawn"
# By default a pilot asks about one row in five, but no fewer than can show a trend, and no more
# than a person answers in a sitting. The random part measures the error that the rest achieves.
LEAST, MOST, ROWS_PER_QUESTION, DRAWN_SHARE = 40, 200, 5, 0.35


class Pilot(Labelling):
    """Ends after `own.budget` questions. The job file keeps no trace of that limit.

    It starts no audit, which would cost a later target some confidence. For the same reason its
    own target and `confidence` only say what is to be forecast.
    """

    takes_votes = False  # a helper is only tried, since its rounds over the pool cost money

    def __init__(
        self, setting: Setting, own: Options, confidence: float | None, *, keep: bool
    ) -> None:
        """Without `keep`, the job file is only read."""
        if setting.options.kind != "label":
            raise InvalidOption(
                f"{setting.state.path} is a {setting.options.kind}, not a labelling job. A pilot "
                "needs another job file (--job, or path), and a diagnosis without an oracle "
                "needs none."
            )
        if not keep:
            setting.state.detach()
        super().__init__(setting, seeks=own.min_recall is not None)
        state, saved, rows = self.state, self.options, len(self.pool)
        target = saved if own.max_error is None and own.min_recall is None else own
        self.max_error, self.min_recall = target.max_error, target.min_recall
        self.pool.is_sketched = self.min_recall is None  # a search needs its few positives in view
        self.confidence = confidence or saved.confidence
        size = min(MOST, max(LEAST, rows // ROWS_PER_QUESTION))
        # A job's own budget must still pay for its certificate.
        most = rows if saved.budget is None else saved.budget - sample.reserve(saved.budget)
        size = min(size if own.budget is None else own.budget, most)
        self._to_draw = round(DRAWN_SHARE * size)
        self._to_choose = size - self._to_draw
        drawn = sum(state.sheet.first_question((row,)) in state.sheet.told for row in self.drawn())
        end = min(most, max(self._to_choose, state.told - drawn) + self._to_draw)
        self._end = state.told if state.claims else max(state.told, end)

    def open(self, records: list[Record]) -> list[Record]:
        records, self._prefetcher = super().open(records), None
        return records

    def view(self, budget: int | None = None) -> State:
        budget = self._end if budget is None else min(self._end, budget)
        return self.state.under(
            certify=False,
            min_recall=self.min_recall,
            compare=False,
            opinions=1,
            overlap=0,
            budget=budget,
        )

    def drawn(self) -> Ints:
        """The rows drawn at random. Unlike chosen rows, they speak for the pool."""
        batches = (posed.rows for posed in self.state.posed if posed.reason == DRAWN)
        return np.concatenate([np.zeros(0, int), *batches])

    def summary(self) -> Summary:
        return Summary(None, left=min(int((self.state.answers == UNKNOWN).sum()), self.view().room))

    def most_questions(self) -> int:
        """What it would take to ask about every row that is left. Copies may share an answer."""
        free = self.state.answers == UNKNOWN
        return len(np.unique(self.pool.twins[free])) if self.pool.reuse else int(free.sum())

    def step(self, count: int, *, is_shared: bool) -> list[Record]:
        view = self.view()
        return [] if view.open or view.room <= 0 else self._choose(count) or self._draw()

    def _choose(self, count: int) -> list[Record]:
        view = self.view(self._to_choose + len(self.drawn()))
        records = next_step(view, self.pool, self.snapshot(), count)
        self.report_contradiction(self.snapshot())
        # A job that allows comparisons goes on doing so, but the pilot asks for labels alone.
        records = [r for r in records if not isinstance(r, Proposed) or len(r.questions[0]) == 1]
        if all(isinstance(record, Estimated) for record in records):
            return []
        # The pilot's end is not the job's, so the file must not forecast it.
        return [replace(r, total=None) if isinstance(r, Estimated) else r for r in records]

    def _draw(self) -> list[Record]:
        view, snapshot, done = self.view(), self.snapshot(), len(self.drawn())
        free = np.flatnonzero(view.answers == UNKNOWN)
        if (count := min(self._to_draw - done, view.room, len(free))) <= 0:
            return []
        rows = stream(view.options.seed, DRAWN, done).choice(free, count, replace=False)
        belief = snapshot.judge(rows)
        forecast = rows.astype(np.int32), belief.labels.astype(np.int32), belief.doubt
        memos = np.zeros((count, 0), np.float32)
        return [Posed(*forecast, belief.sought, len(snapshot.evidence.rows), DRAWN, memos)]
