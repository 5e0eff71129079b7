"""Zero-shot scores from the classes' names, as the prior mean of the kernel models.

The models learn what the answers add to that mean. Its coefficient is fitted to the answers too,
so names that mislead or mean nothing drop out within the first batch.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from askless.base.arrays import Floats, Ints
from askless.features.scaling import unit_rows
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.models.graph import smooth, walk
from askless.models.kernel import Ridge, one_hot

# Log-odds for a standard deviation of similarity to a name, and to the centre of that name's rows.
NAME_ODDS, CENTRE_ODDS = 1.0, 0.7
DIFFUSION = 0.8  # the share of a row's scores that comes from its neighbours
# The coefficient starts at 1, with the weight of an answer or two. It is fitted to the first
# answers, since later questions seek out the rows on which the names fail.
PRIOR_WEIGHT, ANSWERS, RIDGE = 1.0, 200, 0.05
LEAST_COEFFICIENT, MOST_COEFFICIENT = 0.25, 2.0
UNTESTED = 0.1  # before any answer the names give labels, but no confidence in them


@dataclass(frozen=True)
class PriorMean:
    """Each node's score for each of the `classes`, which are sorted."""

    classes: Ints
    scores: Floats

    def fitted(self, graph: PoolGraph, rows: Ints, labels: Ints) -> "PriorMean | None":
        """Scaled by generalised least squares, and widened to the answers' classes.

        None if the answers show that the names tell next to nothing.
        """
        classes = np.union1d(self.classes, labels)
        scores = np.zeros((len(self.scores), len(classes)), np.float32)
        scores[:, np.searchsorted(classes, self.classes)] = self.scores
        answered = graph.anchor(rows[:ANSWERS])
        means = answered.anchors @ scores
        targets = one_hot(np.searchsorted(classes, labels[:ANSWERS]), len(classes))
        solved = Ridge(answered.views.points, RIDGE).fit(means).weights
        coefficient = (np.vdot(solved, targets) + PRIOR_WEIGHT) / (
            np.vdot(solved, means) + PRIOR_WEIGHT
        )
        if coefficient < LEAST_COEFFICIENT:
            return None
        coefficient = min(coefficient, MOST_COEFFICIENT) if len(rows) else UNTESTED
        return PriorMean(classes, scores * np.float32(coefficient))


def zero_shot(graph: PoolGraph, names: Mapping[int, str]) -> PriorMean | None:
    """None unless the pool has text, and two classes have names that are words."""
    worded = {code: names[code] for code in sorted(names) if any(map(str.isalpha, names[code]))}
    texts = [name.replace("_", " ") for name in worded.values()]
    if len(texts) < 2 or (views := graph.space.views_of_texts(texts)) is None:
        return None
    points = unit_rows(graph.nodes.points.copy())
    transitions = walk(graph.nodes.points, graph.candidates)

    def diffused(odds: Floats) -> Floats:
        return smooth(softmax(odds, axis=1), transitions, DIFFUSION)

    odds = NAME_ODDS * _similarity(points, graph.index.attach(views).views.points)
    # A name is no typical row, so one step of EM moves it to the rows that it attracts.
    shares = diffused(odds) ** 2
    centres = (shares / shares.sum(axis=1, keepdims=True)).T @ points
    scores = diffused(odds + CENTRE_ODDS * _similarity(points, centres))
    return PriorMean(np.array(list(worded)), scores - np.float32(1 / len(texts)))


def _similarity(points: Floats, centres: Floats) -> Floats:
    """Standardised cosines. Centring them keeps a vague name from attracting every row."""
    cosines = points @ unit_rows(centres).T
    cosines -= cosines.mean(axis=0)
    cosines -= cosines.mean(axis=1, keepdims=True)
    return np.asarray(cosines / (cosines.std() + 1e-6))
