"""A certified label for every row."""

import logging
from collections.abc import Collection
from functools import cached_property

import numpy as np

from askless.base.arrays import Ints
from askless.base.text import some
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.delivery import deliver
from askless.goals.labelling.planner import next_step
from askless.goals.labelling.prefetch import Prefetcher, ShapePrefetcher
from askless.goals.labelling.summary import summary
from askless.goals.labelling.warnings import warnings
from askless.goals.protocol import Delivery, Goal, Setting
from askless.goals.summary import Summary
from askless.learners.protocol import Fit, Learner
from askless.learners.registry import learner_for
from askless.pool import examples
from askless.pool.pool import Pool
from askless.schema.records import Configured, Kept, Posed, Proposed, Record, RowsAdded
from askless.store.answers import ASKED, GIVEN

log = logging.getLogger("askless")


class Labelling(Goal):
    def __init__(self, setting: Setting, pool: Pool | None = None) -> None:
        super().__init__(setting)
        self.pool = pool or Pool(setting.table, self.options, setting.cache, setting.scheduler)
        self.options = self.pool.settle_models(self.state.options if len(self.state) else None)
        self._model, self._cache = setting.model, setting.cache
        #: With an earlier job's rows after them, if this one started from it.
        self._training = self.pool
        self._prefetcher: Prefetcher | None = None
        #: The last snapshot, and how many changes the answers and votes had then had.
        self._latest: tuple[Snapshot, int] | None = None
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
        is_changed = any(isinstance(record, Configured | RowsAdded) for record in records)
        if is_changed or self._model is not None:
            learner.check()
        kind = ShapePrefetcher if self.options.assume else Prefetcher
        self._prefetcher = kind(state, self.pool, learner)
        return records

    def reclass(self) -> list[Record]:
        if self._prefetcher is not None:
            self._prefetcher.close()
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
        """Whoever takes one question at a time should not wait for it, so those are made ahead."""
        if not self._has_warned:
            for warning in warnings(self.state):
                self._has_warned = True
                log.warning("%s", warning)
        is_open = bool(self.state.open)
        is_single = is_shared if is_open else count == 1
        if self._prefetcher is not None and is_single and (plan := self._prefetcher.take()):
            self._latest = plan.snapshot, -1
            self.report_contradiction(plan.snapshot)
            return plan.records
        if is_open:
            return []
        records = next_step(self.state, self.pool, self.snapshot(), count)
        self.report_contradiction(self.snapshot())
        return records

    def prepare(self, held: Collection[int]) -> None:
        if self._prefetcher is not None:
            self._prefetcher.prepare(self.state.open, held)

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
        return self.latest_fit().likely(row, count)  # one batch old will do

    def latest_fit(self) -> Fit:
        return (self._latest[0] if self._latest else self.snapshot()).fit

    def close(self) -> None:
        super().close()
        self._training.close()
        if self._prefetcher is not None:
            self._prefetcher.close()
