"""Noisy comparisons in the default learner: a model that reads them, and when to ask for them."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from askless.base.arrays import Floats, Ints, Mask
from askless.learners.ensemble import selection
from askless.learners.ensemble.members import Member
from askless.learners.ensemble.neighbours import Placed
from askless.learners.ensemble.nodes import Atlas
from askless.learners.protocol import Evidence
from askless.models.hedge import SHARPNESS
from askless.models.ranking import fit_ranking, worthwhile_pairs
from askless.schema.questions import SKIPPED

SHORTLIST = 300
# A label also settles its own row and teaches every model, so a comparison must beat it by this.
LABEL_PREMIUM = 1.5
MOST_COMPARED = 0.7  # of a batch's cost; only labels say where the classes part


class Comparer:
    def __init__(self, atlas: Atlas, evidence: Evidence) -> None:
        self._atlas, self._evidence = atlas, evidence
        told = evidence.comparisons[evidence.comparisons[:, 2] != SKIPPED]
        ends = np.concatenate([evidence.rows, told[:, 0], told[:, 1]])
        rows, places = np.unique(ends, return_inverse=True)
        labels, signs = len(evidence.rows), 2.0 * told[:, 2] - 1
        lines = np.concatenate([np.arange(labels + len(told)), labels + np.arange(len(told))])
        values = np.concatenate([2.0 * (evidence.labels == evidence.positive) - 1, signs, -signs])
        answers = sparse.csr_matrix((values, (lines, places)), (labels + len(told), len(rows)))
        views = atlas.place(rows).views
        self._ranking = fit_ranking(views.points, views.terms, answers[:labels], answers[labels:])

    def log_odds(self, placed: Placed) -> Floats:
        """Of the positive class."""
        return self._ranking.scores(placed.views.points, placed.views.terms)

    def member(self, is_positive: Mask) -> Member:
        """The ranking as one of the default learner's models."""
        ranking, signs = self._ranking, ((is_positive - 0.5) / SHARPNESS).astype(np.float32)
        return lambda new: np.asarray(
            ranking.scores(new.views.points, new.views.terms)[:, None] * signs, dtype=np.float32
        )

    def pairs(
        self, rows: Ints, budget: int, cost: float, rng: np.random.Generator
    ) -> list[tuple[int, int]]:
        """The comparisons among doubtful `rows` that are worth more than labels."""
        doubt = expit(-np.abs(self.log_odds(self._atlas.place(rows))))
        rows = rows[selection.shortlist(doubt**2, SHORTLIST, rng)[0]]
        views, asked = self._atlas.place(rows).views, self._evidence.comparisons
        barred = np.eye(len(rows), dtype=bool)
        place = {row: at for at, row in enumerate(rows.tolist())}
        for left, right, _ in asked[np.isin(asked[:, :2], rows).all(axis=1)].tolist():
            barred[place[left], place[right]] = barred[place[right], place[left]] = True
        answered = (1 + (asked[:, 2] != SKIPPED).sum()) / (1 + len(asked))
        scores = self._ranking.scores(views.points, views.terms)
        covariance = self._ranking.score_covariance(views.points)
        price = LABEL_PREMIUM * cost / answered
        if len(np.unique(labels := self._evidence.labels)) == 1:
            # After n labels of one class, the next is all but known, whatever the model hopes.
            price *= min(1, 4 / (len(labels) + 2))
        most = min(int(MOST_COMPARED * budget / cost), len(rows) // 2)
        pairs = worthwhile_pairs(self._ranking.slope, scores, covariance, barred, price, most)
        # Which row comes first must say nothing of which we expect to win.
        return [(a, b) for a, b in (rng.permutation(rows[list(pair)]).tolist() for pair in pairs)]
