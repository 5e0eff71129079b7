"""The fitted combination as a classifier of new rows. It holds no pool, so it can be saved."""

from dataclasses import dataclass

import numpy as np

from askless.features.featurizer import Featurizer
from askless.learners.ensemble.predictor import Blend, EnsemblePredictor
from askless.learners.predicted.combiner import Combiner, Forecast, Inputs
from askless.learners.predicted.student import Ratios, Student
from askless.learners.predicted.votes import VoteReader, Votes
from askless.learners.protocol import Belief, Contenders
from askless.schema.questions import UNKNOWN
from askless.tables.table import Table


@dataclass(frozen=True)
class CombinedPredictor:
    """`default` is the default learner after `seen` answers, if it had two classes to go by.

    `featurizer` is the `student`'s. No helper is called: it abstains on every new row.
    """

    reader: VoteReader
    combiner: Combiner
    default: EnsemblePredictor | None
    seen: int
    student: Student | None
    featurizer: Featurizer | None

    def predict(self, table: Table) -> Belief:
        """Rows that no model has labelled are judged by their features alone."""
        has_votes = bool(set(self.reader.columns) & set(table.frame.columns))
        if not has_votes and self.student is None and self.default is not None:
            return self.default.predict(table)
        is_read = has_votes or self.student is None
        votes = self.reader(table) if is_read else Votes.none(len(table))
        votes = votes.widened(self.combiner.voters)
        votes.classes[votes.classes >= len(self.combiner.shares)] = UNKNOWN
        return self.combiner.judge(Inputs(votes, self._ratios(table), self._forecast(table)))

    def _ratios(self, table: Table) -> Ratios:
        if (student := self.student) is None or self.featurizer is None:
            return Ratios.none(len(table))
        parts = [student.ratios(student.log_chances(v)) for v in self.featurizer.views_of(table)]
        return Ratios(np.vstack([p.classes for p in parts]), np.vstack([p.values for p in parts]))

    def _forecast(self, table: Table) -> Forecast:
        if (default := self.default) is None or not isinstance(default.classifier, Blend):
            return Forecast.none(len(table))
        blocks = map(default.index.attach, default.featurizer.views_of(table))
        parts = zip(*map(default.classifier.contenders, blocks), strict=True)
        return Forecast.of(Contenders(*map(np.vstack, parts)), self.seen)
