"""Renaming, merging and splitting a job's classes. Nothing here writes."""

from collections.abc import Iterator, Set

import numpy as np

from askless.base.text import some
from askless.errors import InvalidAnswer, InvalidOption
from askless.schema import limits
from askless.schema.labels import as_label, same_class
from askless.schema.questions import Label
from askless.schema.records import Record, Renamed, Reopened
from askless.store.answers import COPIED
from askless.store.resolvers import NO_ANSWER
from askless.store.state import State


def renamed(
    state: State, old: object, new: object, by: str | None, handed_out: Set[int]
) -> Iterator[Record]:
    """Nothing if the class has that name already, so that a command can be run twice."""
    code, name = _numbered(state, old), as_label(new)
    if name is None or (reason := limits.objection(name, 0)):
        raise InvalidOption(reason if name else f"{new!r} cannot be the name of a class.")
    present = state.classes.labels[code]
    if same_class(present, name):
        return
    _check_is_current(state, code, old)
    if (into := state.classes.planned(present, name).into) in state.retired:
        raise InvalidOption(f"The class {state.classes.labels[into]!r} was split, and is retired.")
    seen = [state.sheet.questions[number - 1][0] for number in state.open if number in handed_out]
    yield Renamed(present, name, by, seen)


def split(state: State, label: object) -> Reopened:
    code = _numbered(state, label)
    _check_is_current(state, code, label)
    if state.entry is not None or code == state.sought:
        whose = "its models predict" if state.entry else "its recall is certified for"
        raise InvalidOption(
            f"This job cannot split {label!r}, which {whose}. Start another job file."
        )
    if code not in state.live():
        raise InvalidOption(f"No row has the class {label!r}, so there is nothing to split.")
    names, present = state.classes.history()[0], state.classes.labels
    others = [name for name in present if name != present[code]]
    merged = [old for old, into in state.classes.merged.items() if into == code]
    if merged and (taken := [names[part] for part in (code, *merged) if names[part] in others]):
        raise InvalidOption(
            f"A split gives the parts of {label!r} their names back, and another class is now "
            f"called {taken[0]!r}. Rename that one first."
        )
    rows = np.flatnonzero((state.answers == code) & (state.sheet.origins != COPIED))
    return Reopened(rows, split=state.classes.labels[code])


def split_cost(state: State, label: object) -> int:
    """The class's answers again, and then as many questions as the last audit took."""
    again = len(split(state, label).rows)
    if not state.claims:
        return again
    first = next((n for n, posed in enumerate(state.posed) if posed.reason == "audit"), None)
    audited = sum(len(posed.rows) for posed in state.posed[first:]) if first is not None else 0
    return min(len(state), again + max(audited, (state.estimate.total or 0) - state.told))


def orphaned(state: State) -> tuple[Label, Label] | None:
    """If the last change corrected a class's last answer: that class, and the one it became."""
    if not state.undoable or len(rows := state.undoable[-1].rows) != 1:
        return None
    *earlier, last = state.sheet.entries(rows) or [NO_ANSWER]
    if not earlier or min(earlier[-1].value, last.value) < 0 or earlier[-1].value in state.live():
        return None
    return state.classes.labels[earlier[-1].value], state.classes.labels[last.value]


def check_undo(state: State, place: int) -> None:
    """An answer that was given under a merged class could be of either part."""
    if state.undoable[place].is_final:
        raise InvalidAnswer(
            "What came before a split or a new class cannot be taken back. Correct the answer, or "
            "merge the parts."
        )
    if (rename := state.undoable[place].rename) is None:
        return
    later, current = state.undoable[place + 1 :], state.classes.merged
    given = {entry.value for change in later for _, entry in change.entries[:1]}
    is_used = rename.into != rename.code and rename.into in {current.get(c, c) for c in given}
    if is_used or any(change.rename for change in later):
        raise InvalidAnswer(
            f"Others have gone on with the class {rename.name!r}, so its renaming cannot be taken "
            "back. Rename or split it instead."
        )


def _numbered(state: State, label: object) -> int:
    if (name := as_label(label)) is None or (code := state.classes.find(name)) is None:
        classes = some([repr(state.classes.labels[code]) for code in state.offered()], 12)
        raise InvalidOption(f"This job has no class {label!r}. Its classes: {classes or 'none'}.")
    return code


def _check_is_current(state: State, code: int, label: object) -> None:
    present, name = state.classes.labels[code], as_label(label)
    if name is not None and not same_class(present, name):
        raise InvalidOption(f"The class {label!r} is now called {present!r}. Use that name.")
