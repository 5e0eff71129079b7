"""What a learner is told of a job's answers."""

from dataclasses import replace

import numpy as np

from askless.base.arrays import Ints
from askless.forecast.drift import CHECK, PROBE, carried_over, changed_classes, is_harder
from askless.forecast.slips import suspicion
from askless.learners.protocol import Evidence, Recollection, Votes
from askless.schema.questions import ALONE, SKIPPED, UNKNOWN
from askless.schema.records import Posed
from askless.store.state import State


def evidence_of(state: State) -> tuple[Evidence, Ints, list[Posed]]:
    """Also the class that the learner is to take each row for, and the forecasts that it made.

    The rows of an earlier job, if any, are numbered after this one's.
    """
    answers, log, posed = state.answers.copy(), state.sheet.log(), state.posed
    if state.options.opinions == 2:  # a likely slip teaches nothing until it is confirmed
        suspect = suspicion(state)
        answers[slips := suspect.rows[suspect.chances > 0.5]] = SKIPPED
        log[(log[:, 1] == ALONE) & np.isin(log[:, 0], slips), 2] = SKIPPED
    rows, labels = stale_answers(state)
    divided, current = divided_classes(state), state.classes.current
    if divided:  # forecasts about these classes, or their rows, were made for another task
        outdated = [row for row, label in state.stale.items() if label in divided]
        early, late = posed[: state.posed_before], posed[state.posed_before :]
        posed = [
            p.only(~np.isin(current(p.labels), divided) & ~np.isin(p.rows, outdated)) for p in early
        ]
        posed += late
    if state.inherited is not None and not state.options.assume:
        then, changed = current(state.inherited.labels), changed_classes(state)
        old = carried_over(state)[then]
        answers = np.append(answers, np.full(len(old), UNKNOWN))
        places = np.flatnonzero(np.isin(old, state.live()))[::-1]
        rows, labels = np.append(len(state) + places, rows), np.append(old[places], labels)
        # Forecasts that rested on a class's old meaning say nothing about the models now.
        posed = [
            p.only(~np.isin(current(p.labels), changed)) if p.reason in (CHECK, PROBE) else p
            for p in posed
        ]
        recalled = [
            p.only(~np.isin(current(p.labels), changed) & ~np.isin(then[p.rows], changed))
            for p in ([] if is_harder(state) else state.recalled)
        ]
        posed = [*(replace(batch, rows=batch.rows + len(state)) for batch in recalled), *posed]
    holds = ~np.isin(labels, divided)
    answers[rows[holds]] = labels[holds]
    hints = np.column_stack([rows, np.full(len(rows), ALONE), labels])[holds]
    evidence = Evidence(
        np.vstack([hints, log]),
        [Recollection(p.memos, answers[p.rows], p.seen, p.rows) for p in posed],
        state.positive,
        state.sought is not None,
        state.pending,
        _names(state),
        _votes(state),
    )
    return evidence, answers, [replace(p, labels=current(p.labels)) for p in posed]


def stale_answers(state: State) -> tuple[Ints, Ints]:
    """The rows that were answered only before the task changed, and their classes then."""
    rows, labels = np.array(list(state.stale.items()), np.int64).reshape(-1, 2).T
    is_open = state.answers[rows] == UNKNOWN
    return rows[is_open], state.classes.current(labels[is_open])


def divided_classes(state: State) -> list[int]:
    """Those that were split, or have lost rows to a class that was added later."""
    divided = set(state.divided)
    for row in np.flatnonzero(np.isin(state.answers, state.added)).tolist():
        divided.add(state.stale.get(row, state.sheet.expected((row,))))
    return sorted(state.classes.merged.get(code, code) for code in divided)


def _names(state: State) -> dict[int, str]:
    """Of the declared classes, with their descriptions."""
    codes, texts = set(map(state.classes.find, state.options.classes or [])), state.descriptions()
    named = ((code, state.classes.labels[code]) for code in state.offered() if code in codes)
    return {code: f"{name}: {texts[name]}" if name in texts else str(name) for code, name in named}


def _votes(state: State) -> Votes | None:
    if not (batches := [votes for votes in state.helped if votes.by == state.options.helper]):
        return None
    return Votes(
        np.concatenate([batch.rows for batch in batches]),
        state.voted_classes(batches),
        np.concatenate([batch.confidence for batch in batches]),
    )
