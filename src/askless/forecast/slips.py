"""How likely each answer is to be a slip: a class drawn at random from the wrong ones.

An answer is suspect if the models gave its class little chance beforehand. How suspect depends on
the oracle's rate of slips, whose posterior comes from the answers that were asked twice. An oracle
may also be torn: on a row that the models doubt, it then answers as if drawing from their forecast.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from askless.base.arrays import Floats, Ints
from askless.learners.ensemble import memos
from askless.schema.questions import SKIPPED, UNKNOWN
from askless.schema.records import Posed
from askless.store.answers import ASKED
from askless.store.state import State, cached_per_state

# Many oracles never slip, and people slip on a few answers in a hundred.
RATES = np.array([0.0005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3])
PRIOR = np.array([0.4, 0.1, 0.1, 0.15, 0.15, 0.07, 0.03])
# The share of answers that a torn oracle draws so. Asking again mends a slip, but not that.
TORN, TORN_PRIOR = np.array([0, 0.4, 0.8]), np.array([0.8, 0.1, 0.1])
# Models are overconfident, so this much of their forecast is spread evenly over the classes.
SMOOTHING = 0.03
# Where only the doubt is on file, it is taken to be shared by so many rival classes at most.
RIVALS = 3


@dataclass(frozen=True)
class Suspicion:
    """For each of the `rows` that have one opinion, the chance that it is a slip, and that a second
    one would differ for any reason."""

    rows: Ints
    chances: Floats
    changes: Floats
    #: The oracle's expected rate of slips, and the chance that it is torn.
    rate: float
    torn: float


@cached_per_state
def suspicion(state: State) -> Suspicion:
    sheet, classes = state.sheet, max(2, len(state.offered()))
    first, twice = np.where(sheet.origins == ASKED, state.answers, UNKNOWN), {}
    for row, entries in sheet.answered_often():
        said = [entry.value for entry in sheet.opinions((row,)) if entry.value != SKIPPED]
        if len(said) > 1:
            first[row], twice[row] = said[0], said[0] != said[1]
        elif any(entry.settles for entry in entries):
            first[row] = UNKNOWN
    rows = np.flatnonzero(first >= 0)
    forecast = np.full(len(rows), 1 / classes)
    for posed in state.posed:
        if len((posed := posed.only((first[posed.rows] >= 0) & (posed.labels >= 0))).rows):
            chance = _forecast_of(posed, first[posed.rows], state, classes)
            forecast[np.searchsorted(rows, posed.rows)] = chance
    forecast = (1 - SMOOTHING) * forecast + SMOOTHING / classes
    slipped = RATES * (1 - forecast[:, None]) / (classes - 1)
    slipped /= slipped + (1 - RATES) * forecast[:, None]
    places, changed = np.searchsorted(rows, list(twice)), np.array(list(twice.values()), bool)
    changes = (slipped * (1 - RATES / (classes - 1)) + (1 - slipped) * RATES)[:, :, None]
    changes = changes + (1 - changes) * TORN * (1 - forecast[:, None, None])  # rows × RATES × TORN
    seen = np.where(changed[:, None, None], changes[places], 1 - changes[places])
    posterior = softmax(np.log(np.outer(PRIOR, TORN_PRIOR)) + np.log(seen).sum(axis=0))
    of_rates, once = posterior.sum(axis=1), ~np.isin(rows, list(twice))
    return Suspicion(
        rows[once],
        slipped[once] @ of_rates,
        (changes[once] * posterior).sum(axis=(1, 2)),
        float(RATES @ of_rates),
        float(posterior[:, 1:].sum()),
    )


def _forecast_of(posed: Posed, answers: Ints, state: State, classes: int) -> Floats:
    """The chance that the models gave each answer's class, before it came."""
    is_expected = answers == state.classes.current(posed.labels)
    chance = np.where(is_expected, 1 - posed.doubt, posed.doubt / min(RIVALS, classes - 1))
    if posed.memos.shape[1]:
        contenders, odds = memos.recall(posed.memos)
        is_rival = state.classes.current(contenders) != state.classes.current(posed.labels)[:, None]
        weights = np.where(is_rival, np.exp(np.nan_to_num(odds, nan=-np.inf)), 0)
        # Each class beyond the contenders is taken to be half as likely as the last of them.
        beyond = weights[:, -1] / 2
        total = weights.sum(axis=1) + beyond * min(RIVALS, max(0, classes - contenders.shape[1]))
        is_named = state.classes.current(contenders) == answers[:, None]
        own = np.where(is_named.any(axis=1), (weights * is_named).sum(axis=1), beyond / RIVALS)
        shared = posed.doubt * own / np.maximum(total, 1e-30)
        chance = np.where(is_expected | (total == 0), chance, shared)
    return np.asarray(np.nan_to_num(chance, nan=1 / classes))
