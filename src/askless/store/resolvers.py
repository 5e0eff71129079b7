"""Which of a row's answers stands, where it has several. The rule is part of an audit's claim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from askless.schema.questions import SKIPPED, UNKNOWN

NONE, ASKED, GIVEN, COPIED = range(4)


@dataclass(frozen=True, eq=False)
class Entry:
    """One answer: a class, or for a comparison 1 or 0; or `SKIPPED`.

    `turn` orders answers without regard to how a batch arrived. A `COPIED` entry has no value of
    its own, and follows the row `source`. One that `settles` overrules all opinions on its row.
    """

    value: int
    origin: int
    turn: int
    by: str | None = None
    question: int | None = None
    source: int | None = None
    settles: bool = False
    is_repeat: bool = False


NO_ANSWER = Entry(UNKNOWN, NONE, 0)

#: From a row's answers, oldest first, and the class that the models expected before any of them:
#: the answer that stands, and a second class that the row may have without being wrong.
Resolver: TypeAlias = Callable[[Sequence[Entry], int], tuple[Entry, int]]


def opinions(entries: Sequence[Entry]) -> list[Entry]:
    """One answer for each question and person. Answering a question again is a correction."""
    kept: list[Entry] = []
    for entry in entries:
        if entry.origin != ASKED or entry.settles:
            continue
        own = (
            place
            for place, other in enumerate(kept)
            if other.question == entry.question
            and (other.by == entry.by or None in (other.by, entry.by))
        )
        if (place := next(own, None)) is None:
            kept.append(entry)
        else:
            kept[place] = entry
    return sorted(kept, key=lambda entry: entry.question or 0)


def last_wins(entries: Sequence[Entry], expected: int) -> tuple[Entry, int]:
    """With one opinion, a later answer corrects an earlier one. A random repeat only measures."""
    return ([entry for entry in entries if entry.settles or not entry.is_repeat] or entries)[
        -1
    ], UNKNOWN


def two_opinions(entries: Sequence[Entry], expected: int) -> tuple[Entry, int]:
    """One of the first two opinions stands. A third answer chooses, or else the models do.

    >>> said = [Entry(value, ASKED, 0, question=n) for n, value in enumerate([7, 8, 8], 1)]
    >>> [two_opinions(said[:count], expected=7)[0].value for count in (1, 2, 3)]
    [7, 7, 8]
    """
    if rulings := [entry for entry in entries if entry.settles or entry.origin == GIVEN]:
        return rulings[-1], UNKNOWN
    if not (given := opinions(entries)):
        return entries[-1], UNKNOWN
    if len(labelled := [entry for entry in given if entry.value != SKIPPED]) < 2:
        return (labelled or given)[0], UNKNOWN
    first, second, *later = labelled
    deciders = [*(entry.value for entry in later), expected]
    decided = next((value for value in deciders if value in (first.value, second.value)), None)
    chosen, other = (first, second) if decided == first.value else (second, first)
    return replace(chosen, turn=first.turn), other.value
