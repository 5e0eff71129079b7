"""A certified label for every row."""

import logging
from collections.abc import Collection
from dataclasses import asdict
from functools import cached_property

import numpy as np

from askless.base.arrays import Ints
from askless.base.text import some
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.delivery import deliver
from askless.goals.labelling.kept_plan import KeptPlan
from askless.goals.labelling.prefetch import Prefetcher, ShapePrefetcher, step_with_spares
from askless.goals.labelling.summary import summary
from askless.goals.labelling.warnings import RESTARTING, warnings
from askless.goals.protocol import Delivery, Goal, Setting
from askless.goals.summary import Summary
from askless.learners.ensemble import memos
from askless.learners.protocol import Fit, Learner
from askless.learners.registry import learner_for
from askless.pool import examples
from askless.pool.pool import Pool
from askless.schema.options import EFFORT, TARGET
from askless.schema.records import Configured, GivenUp, Kept, Posed, Proposed, Record, RowsAdded
from askless.store.answers import ASKED, GIVEN

log = logging.getLogger("askless")


class Labelling(Goal):
    def __init__(self, setting: Setting, pool: Pool | None = None, *, seeks: bool = False) -> None:
        """With `seeks`, the job is to search for a class, though its options do not say so yet."""
        super().__init__(setting)
        self.pool = pool or Pool(setting.table, self.options, setting.cache, setting.scheduler)
        saved = self.state.options if len(self.state) else None
        is_search = seeks or self.options.min_recall is not None
        self.options = self.pool.settle_models(saved, is_search=is_search)
        self._model, self._cache = setting.model, setting.cache
        #: With an earlier job's rows after them, if this one started from it.
        self._training = self.pool
        self._prefetcher: Prefetcher | None = None
        #: The last snapshot, and how many changes the answers and votes had then had.
        self._latest: tuple[Snapshot, int] | None = None
        #: The snapshot by which classes were last listed as likely.
        self._fitted: Snapshot | None = None
        self._is_refuted = self._has_warned = False

    @cached_property
    def learner(self) -> Learner:
        inherited, pool = self.state.inherited, self.pool
        if inherited is not None and not self.options.assume and self._training is pool:
            earlier = examples.unpacked(inherited.form, inherited.cells)
            self._training = examples.with_examples(pool, earlier, self.options, self._cache)
        return learner_for(self._training, self.options, self._model, self.state.classes.find)

    def open(self, records: list[Record]) -> list[Record]:
        state, learner = self.state, self.learner
        if self._model is not None or any(map(self._changes_inputs, records)):
            learner.check()
        kind = ShapePrefetcher if self.options.assume else Prefetcher
        # Nothing tells whether the user's own classifier is the one that made a plan.
        keeps = self._cache is not None and isinstance(self._model, str | None)
        kept = KeptPlan(self.pool.cache) if keeps else None
        self._prefetcher = kind(state, self.pool, learner, kept)
        return records

    def _changes_inputs(self, record: Record) -> bool:
        """Another target or budget leaves the learner with what it could read before."""
        if not isinstance(record, Configured):
            return isinstance(record, RowsAdded)
        before = asdict(self.state.options)
        changed = {name for name, value in record.options.items() if value != before[name]}
        return not changed <= {*TARGET, *EFFORT, "confidence"}

    def reclass(self) -> list[Record]:
        if self._prefetcher is not None:
            self._prefetcher.close()
        self._fitted = None
        if self.options.predicted:  # that learner has numbered the predictions
            del self.learner
        return self.open([])

    def examples(self, records: list[Record]) -> list[Record]:
        state, origins = self.state, self.state.sheet.origins
        given = np.flatnonzero(origins == GIVEN)[: examples.MOST_EXAMPLES]
        rows = [np.flatnonzero(origins == ASKED), given, state.pending]
        for record in records:
            if isinstance(record, Posed):
                rows.append(record.rows)
            elif isinstance(record, Proposed):
                rows += [np.array(asked) for asked in record.questions if len(asked) == 1]
        kept = np.concatenate([np.zeros(0, int), *(each.rows for each in state.kept)])
        if not len(new := np.setdiff1d(np.concatenate(rows), kept)) or not self.pool.has_features:
            return []
        return [Kept(new, *examples.packed(examples.cells_of(self.pool, new)))]

    def snapshot(self) -> Snapshot:
        changes = len(self.state.changed) + len(self.state.helped)
        if self._latest is None or self._latest[1] != changes:
            self._latest = Snapshot(self.view(), self.learner), changes
        return self._latest[0]

    def step(self, count: int, *, is_shared: bool) -> list[Record]:
        if not self._has_warned:
            for warning in warnings(self.state):
                self._has_warned = True
                log.warning("%s", warning)
        records = self._next(count, is_shared=is_shared)
        if any(isinstance(record, GivenUp) for record in records):
            log.warning("%s", RESTARTING)
        return records

    def _next(self, count: int, *, is_shared: bool) -> list[Record]:
        """Whoever takes few questions at a time should not wait, so those are made ahead."""
        is_open = bool(self.state.open)
        prefetcher = self._prefetcher if is_shared or not is_open else None
        if prefetcher is not None and (plan := prefetcher.take(1 if is_open else count)):
            self._latest = plan.snapshot, -1
            self.report_contradiction(plan.snapshot)
            return plan.records
        if is_open:
            return []
        records = step_with_spares(self.state, self.pool, self.snapshot(), count)
        self.report_contradiction(self.snapshot())
        return records

    def prepare(self, count: int, held: Collection[int]) -> None:
        if self._prefetcher is not None:
            self._prefetcher.prepare(count, held)

    def report_contradiction(self, snapshot: Snapshot) -> None:
        if self._is_refuted or not self.options.assume or not snapshot.fit.conflict:
            return
        self._is_refuted = True
        answers = snapshot.contradiction(self.pool.reference)
        log.warning(
            "No %s fits the answers about the rows (by %s) %s. They are kept, and the default "
            "learner goes on. If one was a slip, correct it and the shape returns.",
            self.options.assume,
            self.pool.references[0],
            some([" against ".join(map(repr, rows)) for rows in answers], 30),
        )

    def summary(self) -> Summary:
        return summary(self.view())

    def deliver(self) -> Delivery:
        return deliver(self.view(), self.snapshot(), self.pool, self.summary())

    def likely(self, row: int, count: int) -> Ints:
        """An older fit will do, or the memo that came with the question, rather than a wait."""
        latest = self._latest[0] if self._latest else self.snapshot()
        if latest.is_fitted or self._prefetcher is None or len(self.state.offered()) <= count:
            self._fitted = latest
        else:
            self._prefetcher.fit_soon(latest)
            if self._fitted is None and len(noted := self._contenders(row)):
                return noted[:count]
        return (self._fitted or latest).fit.likely(row, count)

    def _contenders(self, row: int) -> Ints:
        """The likeliest classes when the row was posed, if its memo has them."""
        for posed in reversed(self.state.posed):
            if posed.memos.shape[1] and row in posed.rows:
                codes = memos.recall(posed.memos[posed.rows == row])[0][0]
                current = self.state.classes.current(codes[codes >= 0]).tolist()
                live = self.state.live()
                return np.array([code for code in dict.fromkeys(current) if code in live], int)
        return np.zeros(0, int)

    def latest_fit(self) -> Fit:
        return (self._latest[0] if self._latest else self.snapshot()).fit

    def close(self) -> None:
        if self._prefetcher is not None:  # first, as a plan may yet write to the cache
            self._prefetcher.close()
        super().close()
        self._training.close()
