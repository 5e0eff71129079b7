"""Which old answers are asked again after a class was split, or has lost rows to a new one."""

import numpy as np

from askless.base.arrays import Ints
from askless.forecast.evidence import divided_classes, stale_answers
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.warnings import FIRST_ASKED
from askless.schema.records import Reopened
from askless.store.answers import ASKED
from askless.store.state import State

# After the first few, a row is left to the audit if the models put it in a part this surely.
SURE = 0.05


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
