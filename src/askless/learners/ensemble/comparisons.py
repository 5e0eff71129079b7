"""Noisy comparisons in the default learner: a model that reads them, and when to ask for them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from askless.base.arrays import Floats, Ints, Mask
from askless.learners.ensemble import selection
from askless.learners.ensemble.neighbours import Anchored
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.learners.protocol import Belief, Evidence
from askless.models.hedge import SHARPNESS
from askless.models.ranking import Utility, fit_ranking, worthwhile_pairs
from askless.schema.options import Options
from askless.schema.questions import SKIPPED

SHORTLIST = 300  # rows among which pairs are chosen; the time is cubic in them
# A label teaches every model and not only the ranking, so a comparison must beat it by this.
# At 1.5, comparisons at half a label's cost only broke even, and lost on a rare class.
LABEL_PREMIUM = 2.5
# A label also settles its own row. In a pool of this size, that is worth as much as all it teaches.
SMALL_POOL = 300
MOST_OF_BATCH = 0.7  # of its cost; only labels say where the classes part
# All comparisons together cost at most this share of labelling every row, in case they mislead.
MOST_OF_POOL = 0.05
USUAL_TARGET = 0.05  # the error that a job is taken to aim for, unless it names one


@dataclass(frozen=True)
class RankingMember:
    """The ranking as one of the models. `signs` turn its log-odds into each class's score."""

    utility: Utility
    signs: Floats

    def __call__(self, rows: Anchored) -> Floats:
        odds = self.utility.scores(rows.views.points, rows.views.terms)
        return np.asarray(odds[:, None] * self.signs, dtype=np.float32)


class Comparisons:
    """The Bradley-Terry model of a job's labels and comparisons."""

    def __init__(self, graph: PoolGraph, evidence: Evidence) -> None:
        self._graph, self._evidence = graph, evidence
        told = evidence.comparisons[evidence.comparisons[:, 2] != SKIPPED]
        ends = np.concatenate([evidence.rows, told[:, 0], told[:, 1]])
        rows, places = np.unique(ends, return_inverse=True)
        labels, signs = len(evidence.rows), 2.0 * told[:, 2] - 1
        lines = np.concatenate([np.arange(labels + len(told)), labels + np.arange(len(told))])
        values = np.concatenate([2.0 * (evidence.labels == evidence.positive) - 1, signs, -signs])
        answers = sparse.csr_matrix((values, (lines, places)), (labels + len(told), len(rows)))
        views = graph.anchor(rows).views
        self._ranking = fit_ranking(views.points, views.terms, answers[:labels], answers[labels:])

    def log_odds(self, anchored: Anchored) -> Floats:
        """Of the positive class."""
        return self._ranking.utility.scores(anchored.views.points, anchored.views.terms)

    def member(self, is_positive: Mask) -> RankingMember:
        signs = ((is_positive - 0.5) / SHARPNESS).astype(np.float32)
        return RankingMember(self._ranking.utility, signs)

    def pairs(
        self, rows: Ints, belief: Belief, count: int, options: Options, rng: np.random.Generator
    ) -> list[tuple[int, int]]:
        """The comparisons among doubtful `rows` that are worth more than labels.

        `count` is the batch's size in labels, and `belief` is about the rows that are left.
        """
        cost, asked = options.compare_cost, self._evidence.comparisons
        most = min(MOST_OF_BATCH * count, MOST_OF_POOL * len(self._graph.pool) - cost * len(asked))
        if most < cost or (self._evidence.seeking and self._has_both_classes):
            return []
        doubt = expit(-np.abs(self.log_odds(self._graph.anchor(rows))))
        rows = rows[selection.shortlist(doubt**2, SHORTLIST, rng)[0]]
        views = self._graph.anchor(rows).views
        barred = np.eye(len(rows), dtype=bool)
        place = {row: at for at, row in enumerate(rows.tolist())}
        for left, right, _ in asked[np.isin(asked[:, :2], rows).all(axis=1)].tolist():
            barred[place[left], place[right]] = barred[place[right], place[left]] = True
        answered = (1 + (asked[:, 2] != SKIPPED).sum()) / (1 + len(asked))
        scores = self._ranking.utility.scores(views.points, views.terms)
        covariance = self._ranking.score_covariance(views.points)
        price = cost * self._premium(belief, options) / answered
        limit = min(int(most / cost), len(rows) // 2)
        pairs = worthwhile_pairs(self._ranking.slope, scores, covariance, barred, price, limit)
        # Which row comes first must say nothing of which we expect to win.
        return [(a, b) for a, b in (rng.permutation(rows[list(pair)]).tolist() for pair in pairs)]

    @property
    def _has_both_classes(self) -> bool:
        return len(np.unique(self._evidence.labels)) > 1

    def _premium(self, belief: Belief, options: Options) -> float:
        """How many times as much as a label a comparison of the same cost must teach."""
        labels = len(self._evidence.labels)
        if not self._has_both_classes:
            # After n labels of one class, the next is all but known, whatever the model hopes.
            return LABEL_PREMIUM * min(1, 2 / (labels + 2))
        premium = LABEL_PREMIUM * (1 + SMALL_POOL / len(self._graph.pool))
        if not options.certify or options.budget is not None:
            return premium
        # A certificate needs the labels of the doubtful rows anyway. They will teach for free most
        # of what a comparison would teach now.
        errors = np.cumsum(np.sort(belief.doubt)) / len(belief.doubt)
        needed = (errors > (options.max_error or USUAL_TARGET)).mean() * len(self._graph.pool)
        return float(premium * (1 + needed / labels))
