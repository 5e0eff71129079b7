"""The learner for rows with cheap labels: those of existing models, or a helper's votes."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints, blocks
from askless.base.randomness import stream
from askless.base.text import some
from askless.learners import protocol
from askless.learners.ensemble import memos
from askless.learners.ensemble.learner import Ensemble, EnsembleFit
from askless.learners.predicted.combiner import Combiner, Forecast, Inputs
from askless.learners.predicted.predictor import CombinedPredictor
from askless.learners.predicted.student import MOST_ROWS, Ratios
from askless.learners.predicted.student_cache import CachedStudent, StudentCache
from askless.learners.predicted.votes import Numbering, VoteReader, Votes, normal_scores
from askless.learners.protocol import Belief, Contenders, Evidence, Fit, Proposal
from askless.pool.pool import Pool
from askless.pool.predicted import NO_MATCH, predicted_classes, read_scores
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
# Votes may trickle in, so their student is refitted only when they have grown by this factor.
REFIT_GROWTH = 1.15


class PredictedLearner:
    """`ensemble` is the default learner, if the rows have features."""

    def __init__(
        self, pool: Pool, options: Options, number_of: Numbering, ensemble: Ensemble | None
    ) -> None:
        self.pool, self.options, self.ensemble = pool, options, ensemble
        self._number_of, self._scores = number_of, read_scores(pool.table, options.scores)
        self._students = StudentCache(pool, options.seed)
        self._has_warned = False

    @cached_property
    def reader(self) -> VoteReader:
        return VoteReader(self.pool.table, self._scores, self.options, self._number_of)

    @cached_property
    def _columns(self) -> Votes:
        return self.reader(self.pool.table)[self.pool.positions]

    @cached_property
    def _voted(self) -> Floats:
        votes = self._columns.classes
        declared = len(self.options.classes or [])
        return np.bincount(votes[votes != UNKNOWN], minlength=declared).astype(float)

    def check(self) -> None:
        if self.ensemble is not None:
            self.ensemble.check()

    def fit(self, evidence: Evidence) -> Fit:
        votes, voted = self._columns, self._voted
        if self.options.predicted:
            self._check_classes(evidence.labels)
        if (helped := _beyond_trial(evidence)) is not None:
            votes = _with_helper(votes, helped)
            cast = helped.labels[helped.labels != UNKNOWN]
            counts = np.bincount(cast, minlength=len(voted))
            voted = counts.astype(float) + np.pad(voted, (0, len(counts) - len(voted)))
        elif not self.options.predicted:
            assert self.ensemble is not None
            return self.ensemble.fit(evidence)
        return PredictedFit(self, evidence, votes, voted, self._student(evidence, votes))

    def _student(self, evidence: Evidence, votes: Votes) -> CachedStudent | None:
        """None before the first answer, so that the first question need not wait for it."""
        if self.ensemble is None or not (answers := len(evidence.rows)):
            return None
        if self.options.predicted or evidence.helped is None:
            rows = self.pool.shuffled[: min(MOST_ROWS, self.pool.sample_size(answers))]
        elif len(rows := evidence.helped.rows) < len(self.pool):
            rows = rows[: int(REFIT_GROWTH ** int(math.log(len(rows), REFIT_GROWTH)))]
        return self._students.trained_on(rows, votes[rows].plurality(), answers)

    def _check_classes(self, given: Ints) -> None:
        """Unlike a pick, this job can go on: answers show what each predicted class stands for."""
        if self._has_warned or len(given) < NO_MATCH:
            return
        if not np.isin(given, np.flatnonzero(self._voted)).any():
            self._has_warned = True
            log.warning(
                "No answer so far is a class that is predicted (%s). If these are other names for "
                "the same classes, rename them: learning which is which costs questions.",
                some(list(map(repr, predicted_classes(self.pool.table, self.options)))),
            )


class PredictedFit:
    theory = None
    conflict: Sequence[int] = ()

    def __init__(
        self,
        learner: PredictedLearner,
        evidence: Evidence,
        votes: Votes,
        voted: Floats,
        cached: CachedStudent | None,
    ) -> None:
        """`votes` are about the whole pool, and `voted` counts them by class."""
        self._learner, self._evidence, self._votes, self._cached = learner, evidence, votes, cached
        self._student = cached.fit.student if cached else None
        self._has_forecast = learner.ensemble is not None and len(np.unique(evidence.labels)) > 1
        self._judged: tuple[Ints, Belief] | None = None
        self._answered = self._inputs(evidence.rows, _recalled(evidence))
        self._combiner = Combiner(self._answered, evidence, voted, self._student)

    @cached_property
    def _default(self) -> EnsembleFit:
        assert self._learner.ensemble is not None
        return self._learner.ensemble.fit(self._evidence)

    def _inputs(self, rows: Ints, forecast: Forecast | None = None) -> Inputs:
        if forecast is None and self._has_forecast:
            forecast = Forecast.of(self._default.contenders(rows), len(self._evidence.rows))
        ratios = self._cached.ratios(rows) if self._cached else Ratios.none(len(rows))
        return Inputs(self._votes[rows], ratios, forecast or Forecast.none(len(rows)))

    def judge(self, rows: Ints) -> Belief:
        if (judged := self._judged) is None or not np.array_equal(judged[0], rows):
            belief = self._combiner.judge(self._inputs(rows))
            learnable = LEARNABLE
            if self._learner.ensemble is not None:
                learnable = max(learnable, self._combiner.trust * self._skill)
            self._judged = judged = rows, replace(belief, learnable=learnable)
        return judged[1]

    def contenders(self, rows: Ints) -> Contenders:
        width = memos.CONTENDERS
        found = Contenders(
            np.full((len(rows), width), UNKNOWN), np.full((len(rows), width), -np.inf)
        )
        inputs = self._inputs(rows)
        for block in blocks(len(rows)):
            classes, log_chances = self._combiner.candidates(inputs[block])
            top = np.argsort(-log_chances, axis=0, kind="stable")[:width]
            found.classes[block, : len(top)] = np.take_along_axis(classes, top, 0).T
            found.log_chances[block, : len(top)] = np.take_along_axis(log_chances, top, 0).T
        return found

    def memos(self, rows: Ints) -> Floats:
        if self._has_forecast:
            return self._default.memos(rows)
        return np.zeros((len(rows), 0), np.float32)

    @cached_property
    def _skill(self) -> float:
        """The default learner's recent accuracy over the first model's; at most 1."""
        past, votes = self._answered.forecast, self._answered.votes
        late = past.seen > len(self._evidence.rows) / 2
        labels = self._evidence.labels[late]
        own, voted = past.classes[late, 0] == labels, votes.classes[late, 0] == labels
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
            share = max(LEAST_ACQUIRED, belief.learnable if self._student else self._skill)
            acquired = self._default.propose(rows[order], math.ceil(share * count), ranked)
        count -= round(len(acquired.pairs) * learner.options.compare_cost)
        left = max(0, count - len(acquired.rows))
        # The doubts could be wrong about which rows are doubtful, and only other rows can show it.
        probes = int(left * min(0.5, PROBES / (len(evidence.rows) + 1)) + rng.random())
        # A batch holds one of each set of copies.
        line = np.concatenate([acquired.rows, rows[shuffled[:probes]], rows[order]])
        firsts = np.sort(np.unique(learner.pool.groups[line], return_index=True)[1])
        chosen = np.union1d(acquired.rows, line[firsts[firsts >= len(acquired.rows)][:left]])
        return Proposal(chosen, self.memos(chosen), acquired.pairs)

    def likely(self, row: int, count: int) -> Ints:
        """Filled up at random, or the one class that changes would give the prediction away."""
        classes, log_chances = self._combiner.candidates(self._inputs(np.array([row])))
        shares = self._combiner.shares / 1e6
        shares *= stream(self._learner.options.seed, "likely", row).random(len(shares)) ** 4
        named = classes != UNKNOWN
        shares[classes[named]] += np.exp(log_chances[named])
        return np.argsort(-shares, kind="stable")[: min(count, np.count_nonzero(shares))]

    def predictor(self) -> CombinedPredictor:
        default = self._default.predictor() if self._has_forecast else None
        featurizer = self._cached.fit.space.featurizer if self._cached else None
        reader, seen = self._learner.reader, len(self._evidence.rows)
        return CombinedPredictor(reader, self._combiner, default, seen, self._student, featurizer)

    def predict(self, table: Table) -> Ints:
        return self.predictor().predict(table).labels


def _beyond_trial(evidence: Evidence) -> protocol.Votes | None:
    """The helper's votes, once some are on unasked rows. A failed trial changes nothing."""
    if (helped := evidence.helped) is None:
        return None
    asked = np.append(evidence.log[:, 0], evidence.pending)
    return None if np.isin(helped.rows[helped.labels != UNKNOWN], asked).all() else helped


def _with_helper(columns: Votes, helped: protocol.Votes) -> Votes:
    """The helper is the last voter. Its confidence counts if it is also the first."""
    votes = columns.widened(columns.classes.shape[1] + 1)
    votes.classes[helped.rows, -1] = helped.labels
    if columns.classes.shape[1]:
        return votes
    scores, confidence = votes.scores.copy(), helped.confidence
    scores[helped.rows] = normal_scores(confidence, np.sort(confidence[~np.isnan(confidence)]))
    return Votes(votes.classes, scores)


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
