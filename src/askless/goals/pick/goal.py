"""The best of several models, certified."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from askless.base.arrays import Ints
from askless.goals.pick.experts import Experts
from askless.goals.pick.panel import Panel, panel_of
from askless.goals.pick.planner import Planner
from askless.goals.pick.summary import summary
from askless.goals.protocol import Delivery, Goal, Setting
from askless.goals.summary import Summary
from askless.learners.protocol import Evidence
from askless.schema.questions import UNKNOWN
from askless.schema.records import Configured, Entered, Record
from askless.store.answers import COPIED


class Pick(Goal):
    pool: Panel
    _planner: Planner

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.pool = panel_of(setting.data, setting.table, setting.options)
        self.options = self.pool.options

    def open(self, records: list[Record]) -> list[Record]:
        """Adds the record of the models, whose classes are numbered after the declared ones."""
        classes, panel, old = deepcopy(self.state.classes), self.pool, self.state.entry
        for label in self.options.classes or []:
            classes.add(label)
        experts = Experts(panel, {label: classes.add(label) for label in panel.labels})
        self._planner = Planner(self.state, experts)
        if old is not None and (old.names, old.digest) == (panel.names, experts.digest):
            return records
        zeta = list(experts.contention.compactness())
        sets = np.unique(experts.contention.distances == 0, axis=0)
        alike = [np.flatnonzero(same).tolist() for same in sets if same.sum() > 1]
        entry = Entered(panel.names, panel.labels, experts.digest, zeta, sorted(alike))
        return sorted([entry, *records], key=lambda record: not isinstance(record, Configured))

    def step(self, count: int, *, is_shared: bool) -> list[Record]:
        return [] if self.state.open else self._planner.next_step(count)

    def summary(self) -> Summary:
        return summary(self.state)

    def deliver(self) -> Delivery:
        state, (ranking, fit) = self.state, self._planner.standing()
        labels, risk = state.answers.copy(), np.zeros(len(state))
        belief = fit.judge(free := np.flatnonzero(labels == UNKNOWN))
        labels[free], risk[free] = belief.labels, belief.doubt
        found = replace(summary(state, ranking), left=self.summary().left)
        return Delivery(labels, risk, state.sheet.origins == COPIED, found, vote=fit.predict)

    def likely(self, row: int, count: int) -> Ints:
        return self._planner.experts.fit(Evidence(self.state.sheet.log())).likely(row, count)
