"""What a learner is told of a job's answers."""

import numpy as np

from askless.base.arrays import Ints
from askless.learners.protocol import Evidence, Recollection, Votes
from askless.schema.questions import ALONE, UNKNOWN
from askless.store.state import State


def evidence_of(state: State) -> tuple[Evidence, Ints]:
    """Also, per row, the class that the learner is to take it for."""
    answers, (rows, labels) = state.answers.copy(), stale_answers(state)
    holds = ~np.isin(labels, divided_classes(state))
    answers[rows[holds]] = labels[holds]
    hints = np.column_stack([rows, np.full(len(rows), ALONE), labels])[holds]
    past = [Recollection(p.memos, answers[p.rows], p.seen, p.rows) for p in state.posed]
    evidence = Evidence(
        np.vstack([hints, state.sheet.log()]),
        past,
        state.positive,
        state.sought is not None,
        state.pending,
        _names(state),
        _votes(state),
    )
    return evidence, answers


def stale_answers(state: State) -> tuple[Ints, Ints]:
    """The rows that were answered only before the task changed, and their classes then."""
    rows, labels = np.array(list(state.stale.items()), np.int64).reshape(-1, 2).T
    is_open = state.answers[rows] == UNKNOWN
    return rows[is_open], state.classes.current(labels[is_open])


def divided_classes(state: State) -> list[int]:
    """Those that were split, or have lost rows to a class that was added later."""
    divided = set(state.retired)
    for row in np.flatnonzero(np.isin(state.answers, state.added)).tolist():
        divided.add(state.stale.get(row, state.sheet.expected((row,))))
    return sorted(state.classes.merged.get(code, code) for code in divided)


def _names(state: State) -> dict[int, str]:
    """Of the declared classes, with their descriptions."""
    names, options = {}, state.options
    for label in options.classes or []:
        if (code := state.classes.find(label)) is not None and code not in state.retired:
            words = str(state.classes.labels[code]), options.description(label)
            names[code] = ": ".join(filter(None, words))
    return names


def _votes(state: State) -> Votes | None:
    if not (batches := [votes for votes in state.helped if votes.by == state.options.helper]):
        return None
    labels = [label for batch in batches for label in batch.labels]
    codes = {label: state.classes.find(label) for label in set(labels) if label is not None}
    return Votes(
        np.concatenate([batch.rows for batch in batches]),
        np.array([UNKNOWN if label is None else codes[label] for label in labels], np.int32),
        np.concatenate([batch.confidence for batch in batches]),
    )
