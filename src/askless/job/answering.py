"""Turns an answer into the record that keeps it. Nothing here writes."""

import logging
from collections.abc import Iterator

import numpy as np

from askless.errors import InvalidAnswer
from askless.pool.pool import Pool
from askless.schema import limits
from askless.schema.labels import as_label, as_verdict
from askless.schema.questions import SKIPPED, Label
from askless.schema.records import Answered, Compared, Record
from askless.store.answers import ASKED, COPIED, GIVEN, NONE
from askless.store.state import State

log = logging.getLogger("askless")


def told(
    state: State, pool: Pool, question: int, answer: object, by: str | None
) -> Iterator[Record]:
    sheet = state.sheet
    rows = sheet.questions[question - 1]
    # An answer whose part of the budget has gone to other questions counts as given.
    is_closed = state.room <= 0 or bool(state.options.budget and question not in sheet.open)
    is_late = is_closed and question not in sheet.told
    if len(rows) == 2:
        verdict, standing = as_verdict(answer), sheet.standing(rows)
        is_new = standing.value != (SKIPPED if verdict is None else verdict)
        if is_new or by not in (None, standing.by):
            yield Compared(question, verdict, by, is_late)
        return
    if question <= state.task_began and question not in sheet.asked_as.get(rows, ()):
        raise InvalidAnswer(
            f"Question {question} is from before the classes changed. Ask for new ones."
        )
    if (numbers := sheet.asked_as.get(rows)) and question < numbers[0]:  # it has been asked anew
        if as_label(answer) is None:
            return
        question, is_late = numbers[0], is_closed and numbers[0] not in sheet.told
    yield from _labelled(state, pool, rows[0], as_label(answer), None if is_late else question, by)


def settled(state: State, pool: Pool, row: int, answer: object, by: str | None) -> Iterator[Record]:
    if (label := as_label(answer)) is None:
        raise InvalidAnswer(f"{answer!r} is not a label. Give one, or leave the row alone.")
    question = state.sheet.standing((row,)).question
    yield from _labelled(state, pool, row, label, question, by, settles=True)


def _labelled(
    state: State,
    pool: Pool,
    row: int,
    label: Label | None,
    question: int | None,
    by: str | None,
    *,
    settles: bool = False,
) -> Iterator[Record]:
    """Every answer is kept, unless it is the same person's same answer again."""
    sheet, code = state.sheet, SKIPPED if label is None else state.classes.find(label)
    entries, standing = sheet.entries((row,)), sheet.standing((row,))
    own = [
        e for e in entries if e.question == question and by in (None, e.by) and e.origin != COPIED
    ]
    is_ruled = standing.settles or standing.origin == GIVEN
    if own and own[-1].value == code:
        is_undisputed = len({entry.value for entry in entries}) == 1
        is_in_force = standing.value == code and (is_ruled or is_undisputed)
        if is_in_force or (state.options.opinions == 2 and not settles):
            return
    if code is None and label is not None:
        _admit(state, label)
    copies = []
    if pool.reuse:
        twins = np.flatnonzero(pool.twins == pool.twins[row])
        is_free = np.isin(sheet.origins[twins], (NONE, COPIED)) & (twins != row)
        copies = twins[is_free & (sheet.sources[twins] != row)].tolist()
    # A correction that came after the row was settled would otherwise change nothing.
    yield Answered(question, row, label, copies, by, settles or (is_ruled and bool(own)))


def _admit(state: State, label: Label) -> None:
    """Checks a new class."""
    classes, sheet = state.classes, state.sheet
    others = 0 if state.options.is_free_text else len(classes.labels)
    reason = limits.objection(label, others)
    if others >= limits.UNREPEATED:
        said = sheet.answers[(sheet.origins == ASKED) & (sheet.answers >= 0)]
        reason = reason or limits.never_repeating(len(said) + 1, len(np.unique(said)) + 1)
    if reason:
        raise InvalidAnswer(f"{reason} The answers before this one are kept.")
    if alike := classes.resembling(str(label)):
        log.warning("%r is a new class beside %r. If it is not, rename it.", label, alike)
