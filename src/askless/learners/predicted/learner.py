"""The learner for rows that existing models have labelled, with or without features."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.base.randomness import stream
from askless.base.text import some
from askless.learners.ensemble import memos
from askless.learners.ensemble.learner import Ensemble, EnsembleFit
from askless.learners.predicted.combiner import Combiner, Forecast
from askless.learners.predicted.votes import Numbering, VoteReader, Votes
from askless.learners.protocol import Belief, Evidence, Proposal
from askless.pool.pool import Pool
from askless.pool.predicted import NO_MATCH, predicted_classes
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN
from askless.tables.table import Table

log = logging.getLogger("askless")

# Of a batch, PROBES / answers is drawn at random, up to half.
PROBES = 20
# The least share of a batch that the default learner's acquisition chooses.
LEAST_ACQUIRED = 0.2
# With no features, answers still improve the order of the rows a little.
LEARNABLE = 0.1


class PredictedLearner:
    """`ensemble` is the default learner, if the rows have features."""

    def __init__(
        self, pool: Pool, options: Options, number_of: Numbering, ensemble: Ensemble | None
    ) -> None:
        self.pool, self.options, self.ensemble = pool, options, ensemble
        self.read = VoteReader(pool.table, options, number_of)
        self._has_warned = False

    @cached_property
    def votes(self) -> Votes:
        return self.read(self.pool.table)[self.pool.positions]

    @cached_property
    def voted(self) -> Floats:
        votes = self.votes.classes
        declared = len(self.options.classes or [])
        return np.bincount(votes[votes != UNKNOWN], minlength=declared).astype(float)

    def check(self) -> None:
        if self.ensemble is not None:
            self.ensemble.check()

    def fit(self, evidence: Evidence) -> "PredictedFit":
        self._check_classes(evidence.labels)
        return PredictedFit(self, evidence)

    def _check_classes(self, given: Ints) -> None:
        """Unlike a pick, this job can go on: answers show what each predicted class stands for."""
        if self._has_warned or len(given) < NO_MATCH:
            return
        if not np.isin(given, np.flatnonzero(self.voted)).any():
            self._has_warned = True
            log.warning(
                "No answer so far is a class that is predicted (%s). If these are other names for "
                "the same classes, rename them: learning which is which costs questions.",
                some(list(map(repr, predicted_classes(self.pool.table, self.options)))),
            )


class PredictedFit:
    theory = None
    conflict: Sequence[int] = ()

    def __init__(self, learner: PredictedLearner, evidence: Evidence) -> None:
        self._learner, self._evidence = learner, evidence
        self._has_forecast = learner.ensemble is not None and len(np.unique(evidence.labels)) > 1
        self._judged: tuple[Ints, Belief] | None = None
        self._votes, self._past = learner.votes[evidence.rows], _recalled(evidence)
        self._combiner = Combiner(self._votes, self._past, evidence, learner.voted)

    @cached_property
    def _default(self) -> EnsembleFit:
        assert self._learner.ensemble is not None
        return self._learner.ensemble.fit(self._evidence)

    def _forecast(self, rows: Ints | Table) -> Forecast:
        if not self._has_forecast:
            return Forecast.none(len(rows))
        own = self._default.contenders(rows)
        odds = own.log_chances - own.log_chances[:, :1]
        return Forecast(own.classes, odds, np.full(len(rows), len(self._evidence.rows)))

    def judge(self, rows: Ints) -> Belief:
        if self._judged is None or not np.array_equal(self._judged[0], rows):
            belief = self._combiner.judge(self._learner.votes[rows], self._forecast(rows))
            learnable = LEARNABLE
            if self._learner.ensemble is not None:
                learnable = max(learnable, self._combiner.trust * self._skill)
            self._judged = rows, replace(belief, learnable=learnable)
        return self._judged[1]

    @cached_property
    def _skill(self) -> float:
        """The default learner's recent accuracy over the first model's; at most 1."""
        late = self._past.seen > len(self._evidence.rows) / 2
        labels = self._evidence.labels[late]
        own, voted = self._past.classes[late, 0] == labels, self._votes.classes[late, 0] == labels
        return float(min(1, (own.sum() + 2) / (voted.sum() + 2)))

    def propose(self, rows: Ints, count: int) -> Proposal:
        """Uncertainty sampling, the default learner's acquisition, and a few random probes."""
        learner, evidence = self._learner, self._evidence
        rng = stream(learner.options.seed, "advised", len(evidence.log))
        belief, shuffled = self.judge(rows), rng.permutation(len(rows))
        signal = belief.sought if evidence.seeking else belief.doubt
        order = shuffled[np.argsort(-signal[shuffled], kind="stable")]
        acquired = Proposal(rows[:0], np.zeros((0, 0), np.float32))
        if learner.ensemble is not None:
            ranked = Belief(belief.labels[order], belief.doubt[order], belief.sought[order])
            share = max(LEAST_ACQUIRED, self._skill)
            acquired = self._default.propose(rows[order], math.ceil(share * count), ranked)
        count -= round(len(acquired.pairs) * learner.options.compare_cost)
        left = max(0, count - len(acquired.rows))
        # The doubts could be wrong about which rows are doubtful, and only other rows can show it.
        probes = int(left * min(0.5, PROBES / (len(evidence.rows) + 1)) + rng.random())
        # A batch holds one of each set of copies.
        line = np.concatenate([acquired.rows, rows[shuffled[:probes]], rows[order]])
        firsts = np.sort(np.unique(learner.pool.groups[line], return_index=True)[1])
        chosen = np.union1d(acquired.rows, line[firsts[firsts >= len(acquired.rows)][:left]])
        kept = (
            self._default.memos(chosen)
            if self._has_forecast
            else np.zeros((len(chosen), 0), np.float32)
        )
        return Proposal(chosen, kept, acquired.pairs)

    def likely(self, row: int, count: int) -> Ints:
        """Filled up at random, or the one class that changes would give the prediction away."""
        rows = np.array([row])
        classes, chances = self._combiner.candidates(
            self._learner.votes[rows], self._forecast(rows)
        )
        shares = self._combiner.shares / 1e6
        shares *= stream(self._learner.options.seed, "likely", row).random(len(shares)) ** 4
        named = classes != UNKNOWN
        shares[classes[named]] += chances[named]
        return np.argsort(-shares, kind="stable")[: min(count, np.count_nonzero(shares))]

    def predict(self, table: Table) -> Ints:
        """New rows that no model has labelled are judged by their features alone."""
        learner = self._learner
        if self._has_forecast and not set(learner.options.predicted or []) & set(
            table.frame.columns
        ):
            return self._default.predict(table)
        votes = learner.read(table)
        votes.classes[votes.classes >= len(self._combiner.shares)] = UNKNOWN
        return self._combiner.judge(votes, self._forecast(table)).labels


def _recalled(evidence: Evidence) -> Forecast:
    """The default learner's forecast of each answered row, made before the answer came."""
    past = Forecast.none(len(evidence.rows), memos.CONTENDERS)
    order = np.argsort(evidence.rows)
    for batch in evidence.past:
        if batch.memos.shape[1]:
            classes, odds = memos.recall(batch.memos)
            kept = (batch.labels >= 0) & ~np.isnan(odds[:, 0])
            places = order[np.searchsorted(evidence.rows, batch.rows[kept], sorter=order)]
            past.classes[places], past.seen[places] = classes[kept], batch.seen
            past.odds[places] = np.nan_to_num(odds[kept])
    return past


Advised = PredictedLearner
