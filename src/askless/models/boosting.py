"""Gradient boosting with oblivious trees, which ask the same question at every node of a level.

They overfit a few hundred rows less than ordinary trees do. One tree serves all classes and each
level is one matrix product, so a fit takes a fraction of the time of scikit-learn's boosting.
"""

from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats, Ints, Mask, class_shares

# Deep enough for rules that join four conditions; few and large steps keep a refit quick.
ROUNDS, DEPTH, LEARNING_RATE, LEAF_PENALTY = 50, 4, 0.35, 2.0
# Thresholds lie between the answered rows, so they are finest where questions have been asked.
THRESHOLDS = 24
# Each tree chooses among this share of all splits, which decorrelates them, but at most so many.
SPLIT_SHARE, MOST_SPLITS = 0.5, 120
_MEMBERSHIP = np.eye(2**DEPTH, dtype=np.float32)


@dataclass(frozen=True)
class BoostedTrees:
    """Each tree's `columns` and `thresholds` by level, and its `leaves`' log-odds by class."""

    start: Floats
    columns: Ints
    thresholds: Floats
    leaves: Floats

    def predict_proba(self, rows: Floats) -> Floats:
        by_column = np.ascontiguousarray(rows.T)
        reached = np.zeros((len(self.leaves), len(rows)), np.uint8)
        for columns, thresholds in zip(self.columns.T, self.thresholds.T, strict=True):
            reached = 2 * reached + (by_column[columns] > thresholds[:, None])
        odds = np.tile(self.start, (len(rows), 1))
        for leaves, at in zip(self.leaves, reached, strict=True):
            odds += leaves.take(at, axis=0)
        return np.asarray(class_shares(np.ascontiguousarray(odds.T)).T)


def fit_boosted(rows: Floats, targets: Floats, rng: np.random.Generator) -> BoostedTrees:
    """Newton steps on the log loss of one-hot `targets`.

    >>> rows = np.random.default_rng(0).random((200, 3))
    >>> labels = (rows[:, 0] > 0.5) ^ (rows[:, 2] > 0.3)
    >>> model = fit_boosted(rows, np.eye(2)[labels * 1], np.random.default_rng(0))
    >>> float((model.predict_proba(rows).argmax(axis=1) == labels).mean())
    1.0
    """
    columns, thresholds = _splits(rows)
    sides = rows.T[columns] > thresholds[:, None]
    tried = min(MOST_SPLITS, max(DEPTH, int(SPLIT_SHARE * len(sides))))
    start = np.log(targets.mean(axis=0))
    by_class, classes = np.ascontiguousarray(targets.T, np.float32), targets.shape[1]
    odds = np.tile(start[:, None], len(rows)).astype(np.float32)
    chosen = np.empty((ROUNDS, DEPTH), np.int64)
    leaves = np.empty((ROUNDS, 2**DEPTH, classes), np.float32)
    for tree in range(ROUNDS):
        chances = class_shares(odds)
        derivatives = np.concatenate([by_class - chances, chances * (1 - chances)])
        some = rng.permutation(len(sides))[:tried]
        best, reached = _grown(sides[some], derivatives)
        sums = _MEMBERSHIP[reached].T @ derivatives.T
        leaves[tree] = LEARNING_RATE * sums[:, :classes] / (sums[:, classes:] + LEAF_PENALTY)
        chosen[tree] = some[best]
        odds += leaves[tree].T.take(reached, axis=1)
    return BoostedTrees(start, columns[chosen], thresholds[chosen], leaves)


def _splits(rows: Floats) -> tuple[Ints, Floats]:
    """Columns and thresholds. The last splits nothing, so that there is always one."""
    cuts = []
    for column in np.sort(rows.T):
        gaps = np.flatnonzero(np.diff(column))
        if len(gaps) > THRESHOLDS:
            gaps = gaps[np.linspace(0, len(gaps) - 1, THRESHOLDS).astype(int)]
        cuts.append((column[gaps] + column[gaps + 1]) / 2)
    columns = np.repeat(np.arange(len(cuts)), [len(each) for each in cuts])
    return np.append(columns, 0), np.concatenate([*cuts, rows[:, 0].max(keepdims=True)])


def _grown(sides: Mask, derivatives: Floats) -> tuple[list[int], Ints]:
    """The best split for each level in turn, and the leaf that each row reaches.

    `derivatives` has a line for the slope of each class, and then one for its curvature.
    """
    classes, count = len(derivatives) // 2, derivatives.shape[1]
    above = np.ones((len(sides) + 1, count), np.float32)  # the last line gives each node's sums
    above[:-1] = sides
    best, reached = [], np.zeros(count, np.int64)
    for level in range(DEPTH):
        by_node = derivatives[:, None] * _MEMBERSHIP[: 2**level].take(reached, axis=1)
        right = by_node.reshape(-1, count) @ above.T
        left, half = right[:, -1:] - right, classes << level
        gains = right[:half] ** 2 / (right[half:] + LEAF_PENALTY)
        gains += left[:half] ** 2 / (left[half:] + LEAF_PENALTY)
        best.append(int(gains.sum(axis=0)[:-1].argmax()))
        reached = 2 * reached + sides[best[-1]]
    return best, reached
