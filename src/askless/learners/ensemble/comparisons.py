"""Noisy comparisons in the default learner: a model that reads them, and when to ask for them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from askless.base.arrays import Floats, Ints, Mask
from askless.learners.ensemble import selection
from askless.learners.ensemble.neighbours import Anchored
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.learners.protocol import Evidence
from askless.models.hedge import SHARPNESS
from askless.models.ranking import Utility, fit_ranking, worthwhile_pairs
from askless.schema.questions import SKIPPED

SHORTLIST = 300  # rows among which pairs are chosen; the time is cubic in them
# A label also settles its own row and teaches every model, so a comparison must beat it by this.
LABEL_PREMIUM = 1.5
MOST_COMPARED = 0.7  # of a batch's cost; only labels say where the classes part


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
        self, rows: Ints, budget: int, cost: float, rng: np.random.Generator
    ) -> list[tuple[int, int]]:
        """The comparisons among doubtful `rows` that are worth more than labels."""
        doubt = expit(-np.abs(self.log_odds(self._graph.anchor(rows))))
        rows = rows[selection.shortlist(doubt**2, SHORTLIST, rng)[0]]
        views, asked = self._graph.anchor(rows).views, self._evidence.comparisons
        barred = np.eye(len(rows), dtype=bool)
        place = {row: at for at, row in enumerate(rows.tolist())}
        for left, right, _ in asked[np.isin(asked[:, :2], rows).all(axis=1)].tolist():
            barred[place[left], place[right]] = barred[place[right], place[left]] = True
        answered = (1 + (asked[:, 2] != SKIPPED).sum()) / (1 + len(asked))
        scores = self._ranking.utility.scores(views.points, views.terms)
        covariance = self._ranking.score_covariance(views.points)
        price = LABEL_PREMIUM * cost / answered
        if len(np.unique(labels := self._evidence.labels)) == 1:
            # After n labels of one class, the next is all but known, whatever the model hopes.
            price *= min(1, 4 / (len(labels) + 2))
        most = min(int(MOST_COMPARED * budget / cost), len(rows) // 2)
        pairs = worthwhile_pairs(self._ranking.slope, scores, covariance, barred, price, most)
        # Which row comes first must say nothing of which we expect to win.
        return [(a, b) for a, b in (rng.permutation(rows[list(pair)]).tolist() for pair in pairs)]
