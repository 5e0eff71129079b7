"""What is asked where answers were to an earlier task: before a split, or in another job."""

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import stream
from askless.forecast.drift import PROBE, tested
from askless.forecast.evidence import divided_classes, stale_answers
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.warnings import FIRST_ASKED
from askless.learners.protocol import Belief
from askless.schema.records import Reopened
from askless.store.answers import ASKED
from askless.store.state import State

# After the first few, a row is left to the audit if the models put it in a part this surely.
SURE = 0.05
# One typical row of each of the largest classes is asked, and more where that one fails.
PROBED_CLASSES, PROBES_ON_FAILURE = 20, 3


def to_ask_again(state: State, snapshot: Snapshot) -> Ints:
    rows, labels = stale_answers(state)
    divided = divided_classes(state)
    rows = rows[np.isin(labels, divided)]
    again = state.answers[[row for row, old in state.stale.items() if old in divided]]
    if not len(rows) or (again >= 0).sum() < FIRST_ASKED:
        return rows
    belief = snapshot.judge(rows)
    return np.asarray(rows[(belief.doubt > SURE) | ~np.isin(belief.labels, again)])


def as_added(state: State) -> Reopened:
    """Classes that came with a split, but are no part of it, may hold rows of any other class."""
    asked = np.flatnonzero(state.sheet.origins == ASKED).tolist()
    earlier = [r for r in asked if (state.sheet.first_question((r,)) or 0) <= state.task_began]
    added = [state.classes.labels[code] for code in state.unseen_parts()]
    return Reopened(np.array(earlier, int), added=added)


def class_probes(state: State, rows: Ints, belief: Belief) -> Ints:
    """Rows that show whether each class of an earlier job still means the same."""
    asked, wrong = tested(state, PROBE)
    wanted = np.where(wrong == 1, PROBES_ON_FAILURE - asked, 0)
    if not asked.any():
        sizes = np.bincount(belief.labels[belief.labels >= 0], minlength=len(asked))
        wanted[np.argsort(-sizes, kind="stable")[:PROBED_CLASSES]] = 1
    rng, chosen = stream(state.options.seed, PROBE, int(asked.sum())), [rows[:0]]
    for code in np.flatnonzero(wanted > 0):
        places = np.flatnonzero(belief.labels == code)
        surer = places[np.argsort(belief.doubt[places], kind="stable")[: -(-len(places) // 2)]]
        chosen.append(rows[rng.permutation(surer)[: wanted[code]]])
    return np.sort(np.concatenate(chosen))
