"""Class shares and the accuracy of models, each with an exact interval."""

import logging
from dataclasses import replace

from askless.goals.labelling.goal import Labelling
from askless.goals.measure.claims import new_claim
from askless.goals.measure.columns import read_parts, with_models
from askless.goals.measure.planner import next_step
from askless.goals.measure.summary import Measurement, summary
from askless.goals.protocol import Setting
from askless.goals.summary import Summary
from askless.schema.records import Record, Reopened, Surveyed

log = logging.getLogger("askless")


class Measure(Labelling):
    """Has the learner of a labelling job, and delivers its labels, but certifies none of them."""

    def __init__(self, setting: Setting) -> None:
        options = with_models(setting.options, setting.state.options, setting.table)
        super().__init__(replace(setting, options=options))
        self._summary: tuple[Summary, int] | None = None

    def open(self, records: list[Record]) -> list[Record]:
        claim = self._new_claim()
        self.learner.check()
        # A new task voids the claims so far. Its first comes with the next step.
        is_void = any(isinstance(record, Reopened) and record.added for record in records)
        return records if claim is None or is_void else [*records, claim]

    def _new_claim(self) -> Surveyed | None:
        return new_claim(self.state, self.options, *read_parts(self.pool, self.options))

    def step(self, count: int, *, is_shared: bool) -> list[Record]:
        if self.state.open:
            return []
        if not self.state.surveys and (claim := self._new_claim()):
            return [claim]
        measured = self.summary().findings
        assert isinstance(measured, Measurement)
        if measured.is_done:
            return []
        if not self._has_warned:  # now, while stopping still saves questions
            for warning in self.summary().warnings:
                log.warning("%s", warning)
                self._has_warned = True
        return next_step(self.state, self.snapshot(), count)

    def summary(self) -> Summary:
        """Kept until the next record, since the intervals take a moment."""
        if self._summary is None or self._summary[1] != len(self.state.journal):
            self._summary = summary(self.state), len(self.state.journal)
        return self._summary[0]
