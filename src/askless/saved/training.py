"""Makes a `Model` of a job's latest fit."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from askless.base.arrays import Floats, Ints
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.estimates import LEAST_CHECKED
from askless.pool.pool import Pool
from askless.saved.model import Model
from askless.schema.classes import Classes
from askless.schema.questions import UNKNOWN
from askless.schema.records import Posed

#: Where the calibration curve is tabulated: evenly in log-odds, as it is fitted.
DOUBTS = expit(np.linspace(-12, 12, 193))


def model_of(
    snapshot: Snapshot,
    pool: Pool,
    classes: Classes,
    live: Ints,
    posed: Sequence[Posed],
    risk: Floats,
) -> Model:
    """`live` are the classes that may be delivered, and `risk` that of each row's present label."""
    labels = snapshot.evidence.labels
    codes = classes.current(np.arange(len(classes.labels)))
    is_stand_in = ~np.isin(codes, live)
    kept, places = np.unique(
        np.where(is_stand_in, np.bincount(labels).argmax(), codes), return_inverse=True
    )
    used = [column.name for column in pool.columns if column.is_used]
    return Model(
        [classes.labels[code] for code in kept],
        _error_on_new_rows(snapshot.answers, np.where(is_stand_in, UNKNOWN, codes), posed, risk),
        len(pool),
        len(labels),
        snapshot.fit.predictor(),
        places,
        is_stand_in,
        DOUBTS,
        snapshot.errors.risk(DOUBTS),
        used[0] if len(used) == 1 else None,
    )


def _error_on_new_rows(
    answers: Ints, current: Ints, posed: Sequence[Posed], risk: Floats
) -> float | None:
    """The pool's error, had each asked row been left with the label that it had before its answer.

    Rows that were given, or asked with no forecast, say nothing about that, and are left out.
    `current` has the present number of each class, and `UNKNOWN` for one that is retired.
    """
    answers = answers[: len(risk)]  # those of an earlier job follow
    wrong = np.where(answers == UNKNOWN, risk, np.nan)
    for batch in reversed(posed):  # so that a row's first forecast counts
        forecasts = np.where(batch.labels >= 0, current[batch.labels], UNKNOWN)
        known = (answers[batch.rows] >= 0) & (forecasts >= 0)
        wrong[batch.rows[known]] = forecasts[known] != answers[batch.rows[known]]
    checked = np.count_nonzero(~np.isnan(wrong[answers >= 0]))
    return float(np.nanmean(wrong)) if checked >= LEAST_CHECKED else None
