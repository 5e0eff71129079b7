"""Tests the models on held-out random rows. No label is read that was not asked or given."""

from dataclasses import dataclass, replace

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.base.randomness import stream
from askless.forecast.calibration import Calibration, calibrate
from askless.goals.pilot import DRAWN_SHARE, Pilot
from askless.learners.protocol import Belief, Evidence, Fit
from askless.schema.questions import ALONE, UNKNOWN
from askless.store.answers import GIVEN

LEAST_FAIR, MOST_HELD_OUT = 10, 2000  # fewer rows show nothing, and more add little
PRIOR_MISTAKES = 3  # the weight of the calibration's own level against the holdout's


@dataclass(frozen=True)
class Holdout:
    """A fair sample of the pool: its answers, and what models fitted without it believed.

    `before` holds the labels from half as many answers, and `shares` how much of the pool the
    models put in each class.
    """

    rows: Ints
    answers: Ints
    belief: Belief
    before: Ints
    shares: Floats

    @property
    def wrong(self) -> int:
        return int((self.belief.labels != self.answers).sum())


@dataclass(frozen=True)
class Observed:
    """`belief` is about a fair sample of the `free` rows; `before` is as in `Holdout`.

    `counts` holds the rows answered with each class. The holdout's rows were drawn at random, or
    else `is_from_known` from the known labels.
    """

    counts: Ints
    free: int
    belief: Belief
    before: Ints
    calibration: Calibration
    holdout: Holdout | None
    is_from_known: bool

    @property
    def risks(self) -> Floats:
        return self.calibration.risk(self.belief.doubt)


def observe(pilot: Pilot) -> Observed | None:
    """None if there is no answer to learn from, or no row left to label."""
    state = pilot.view()
    snapshot, answers = pilot.snapshot(), state.answers
    evidence, free = snapshot.evidence, np.flatnonzero(answers == UNKNOWN)
    if not len(evidence.rows) or not len(free):
        return None
    rows = pilot.pool.sample_of(free, len(evidence.rows))
    is_given = state.sheet.origins[evidence.rows] == GIVEN
    # Known labels come in the file's order, which may be by class.
    given = stream(state.options.seed, "held out").permutation(evidence.rows[is_given])
    fair = np.intersect1d(pilot.drawn(), evidence.rows)
    if is_from_known := len(fair) < LEAST_FAIR:
        fair = given[: min(MOST_HELD_OUT, round(DRAWN_SHARE * len(given)))]
    if len(fair) < LEAST_FAIR or len(fair) == len(evidence.rows):
        fair = fair[:0]
    parts = [part[~np.isin(part, fair)] for part in (given, evidence.rows[~is_given])]
    early = _fit(pilot, evidence, np.concatenate([p[: (len(p) + 1) // 2] for p in parts]))
    both = np.concatenate([rows, fair])
    before = early.judge(both).labels
    counts = np.bincount(evidence.labels, minlength=len(state.classes.labels))
    calibration, holdout = snapshot.errors, None
    if len(fair):
        blind = _fit(pilot, evidence, np.concatenate(parts)).judge(both)
        tail = slice(len(rows), None)
        belief = Belief(blind.labels[tail], blind.doubt[tail], blind.sought[tail])
        shares = np.bincount(blind.labels[: len(rows)], minlength=len(counts)) / len(rows)
        holdout = Holdout(fair, answers[fair], belief, before[tail], shares)
        if is_from_known:
            calibration = calibrate(
                belief.doubt, belief.labels != answers[fair], np.ones(len(fair))
            )
        calibration = _levelled(calibration, holdout)
    belief = snapshot.fit.judge(rows)
    return Observed(
        counts, len(free), belief, before[: len(rows)], calibration, holdout, is_from_known
    )


def _levelled(calibration: Calibration, holdout: Holdout) -> Calibration:
    """Chosen rows set the curves' shape, but only the holdout shows their level over the pool."""
    expected, curves = calibration.risk(holdout.belief.doubt).sum(), calibration.curves
    factor = (holdout.wrong + PRIOR_MISTAKES) / (expected + PRIOR_MISTAKES)
    return Calibration(np.minimum(factor * curves, np.maximum(curves, 0.5)))


def _fit(pilot: Pilot, evidence: Evidence, rows: Ints) -> Fit:
    """The learner as it would be, had only these rows been answered."""
    log = np.column_stack([rows, np.full(len(rows), ALONE), pilot.state.answers[rows]])
    past = [batch for batch in evidence.past if np.isin(batch.rows, rows).all()]
    return pilot.learner.fit(replace(evidence, log=log, past=past))
