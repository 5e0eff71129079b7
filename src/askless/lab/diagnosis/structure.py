"""What the boundary between two classes is like: dragged by noise, or of a known shape."""

import numpy as np
from scipy.stats import binom

from askless.base.arrays import Floats, Mask
from askless.base.randomness import stream
from askless.goals.pilot import Pilot
from askless.lab.diagnosis.findings import Drag, Findings
from askless.learners.ensemble.boundary import LEAST_ANSWERS_PER_COLUMN, MOST_COLUMNS
from askless.models.convex import ConvexClassifier
from askless.models.geometry import unit_scale
from askless.models.localised import fit_localised
from askless.store.answers import COPIED

FOLDS, MOST_ROWS = 5, 5000
LEVEL, LEAST_MOVED = 0.05, 0.02  # a drag must be significant, and move enough labels to matter
LOOSE = 100.0  # a penalty also holds a fit off the boundary, which is not noise's doing


def drag(pilot: Pilot) -> Drag | None:
    """None unless there are two classes, and enough answers to place a flat boundary."""
    state, pool = pilot.state, pilot.pool
    rng = stream(state.options.seed, "drag")
    answered_rows = np.flatnonzero((state.answers >= 0) & (state.sheet.origins != COPIED))
    rows = rng.permutation(answered_rows)[:MOST_ROWS]
    classes, counts = np.unique(state.answers[rows], return_counts=True)
    if len(classes) != 2 or counts.min() < 2 * FOLDS or not pool.has_features:
        return None
    both = np.concatenate([rows, pool.shuffled[:MOST_ROWS]])
    points = pool.feature_space(len(rows)).views(both).points.astype(float)
    if points.shape[1] > min(MOST_COLUMNS, len(rows) / LEAST_ANSWERS_PER_COLUMN):
        return None
    points -= points[len(rows) :].mean(axis=0)
    points *= unit_scale(points[len(rows) :]) * np.sqrt(points.shape[1])
    answered, others = np.split(points, [len(rows)])
    positive = state.answers[rows] == classes[1]
    folds = np.argsort(np.argsort(positive, kind="stable")) % FOLDS
    wrong = np.zeros((2, len(rows)), dtype=bool)
    for fold in range(FOLDS):
        out = folds == fold
        wrong[:, out] = _sides(answered[~out], positive[~out], answered[out]) != positive[out]
    convex, localised = wrong
    # A sign test, on the answers that only one of the fits gets right.
    by_luck = binom.sf((convex & ~localised).sum() - 1, (convex != localised).sum(), 0.5)
    moved = np.not_equal(*_sides(answered, positive, others)).mean()
    mistakes = int(convex.sum()), int(localised.sum())
    return Drag(bool(by_luck < LEVEL and moved >= LEAST_MOVED), len(rows), *mistakes, float(moved))


def _sides(points: Floats, positive: Mask, new: Floats) -> Mask:
    """The labels of `new` under a logistic fit, and under a localised one."""
    convex = ConvexClassifier("logistic", C=LOOSE).fit(points, positive).predict(new)
    return np.array([convex, fit_localised(points, positive).margins(new) > 0])


def coefficient_of_shape(pilot: Pilot, found: Findings) -> float | None:
    """Rows in doubt for each row of error. An interval of small mass could have been anywhere."""
    if pilot.options.assume not in ("threshold", "interval") or pilot.snapshot().fit.conflict:
        return None
    if pilot.options.assume == "threshold":
        return 2.0
    state = pilot.state
    inside = (s for c, s in found.classes.items() if state.classes.find(c) == state.positive)
    mass = sum(share.likely or 0 for share in inside)
    return max(4.0, 1 / max(mass, found.max_error or 0, 1 / found.rows))
