"""Whether a job's rows or labels are unlike those of the job that it started from."""

import numpy as np
from scipy.special import bdtrc

from askless.base.arrays import Ints
from askless.forecast.slips import contradicted
from askless.store.state import State

# Without drift, a model errs on new rows about three times as often as on the pool that it has
# chosen its questions from, and may well err on this share in any case.
NEW_ROWS, LEAST_ERROR, NOTABLE = 3.0, 0.08, 0.02


def has_drifted(state: State) -> bool:
    """By the answers about random rows, or about rows whose labels seemed sure."""
    if state.inherited is None:
        return False
    wrong = asked = 0
    for posed in (posed for posed in state.posed if posed.reason == "check"):
        answers = state.answers[posed.rows]
        asked += int((answers >= 0).sum())
        wrong += int(((answers >= 0) & (answers != state.classes.current(posed.labels))).sum())
    usual = min(0.9, max(LEAST_ERROR, NEW_ROWS * state.inherited.error))
    return bool(len(contradicted(state)[0]) or (wrong and bdtrc(wrong - 1, asked, usual) < NOTABLE))


def changed_classes(state: State) -> Ints:
    """Those whose confident labels have failed again and again: they mean something else now."""
    return np.flatnonzero(np.bincount(contradicted(state)[0]) > 1)
