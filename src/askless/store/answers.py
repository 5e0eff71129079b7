"""Every question and answer of a job, as they stand after corrections and undoing."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import replace

import numpy as np

from askless.base.arrays import Ints
from askless.schema.questions import ALONE, SKIPPED, UNKNOWN
from askless.store.resolvers import (
    ASKED,
    COPIED,
    GIVEN,
    NO_ANSWER,
    NONE,
    Entry,
    Resolver,
    last_wins,
    opinions,
)

__all__ = ["ASKED", "COPIED", "GIVEN", "NONE", "Entry", "Sheet"]

Rows = tuple[int, ...]


class Sheet:
    """Questions are numbered from 1. Each row and each comparison has a stack of answers."""

    def __init__(self) -> None:
        #: Per row: the class that stands, how it came, and the other of two opinions, if any.
        self.answers: Ints = np.zeros(0, np.int32)
        self.origins: Ints = np.zeros(0, np.int8)
        self.seconds: Ints = np.zeros(0, np.int32)
        #: Per row: the row whose answer it shares, or itself.
        self.sources: Ints = np.zeros(0, np.int32)
        self.questions: list[Rows] = []
        #: For some rows: the first question about them, and then its repeats.
        self.asked_as: dict[Rows, tuple[int, ...]] = {}
        #: For each repeat, why it was asked.
        self.repeats: dict[int, str] = {}
        self.told: set[int] = set()
        self.open: set[int] = set()
        self.votes: Ints = np.zeros((0, 2), np.int64)
        self._resolver: Resolver = last_wins
        self._merged: dict[int, int] = {}
        self._expected: dict[Rows, int] = {}
        self._turns: Ints = np.zeros(0, np.int64)
        self._turn = 0
        self._question_turns: list[int] = []
        self._vote_turns: Ints = np.zeros(0, np.int64)
        self._stacks: dict[Rows, tuple[Entry, ...]] = {}
        self._followers: dict[int, frozenset[int]] = {}
        self._verdicts: dict[Rows, Entry] = {}

    def without(self, questions: Collection[int]) -> "Sheet":
        """A sheet of its own, on which these questions have no answer yet."""
        sheet = copy(self)
        vars(sheet).update({name: copy(part) for name, part in vars(self).items()})
        sheet.told.difference_update(questions)
        for rows in {self.questions[number - 1] for number in questions}:
            stack = self._stacks.get(rows, ())
            is_first = self.first_question(rows) in questions
            sheet._stacks[rows] = tuple(
                entry for entry in stack if not is_first and entry.question not in questions
            )
            sheet._refresh(rows)
        return sheet

    def resolve_by(self, resolver: Resolver, merged: dict[int, int]) -> None:
        """`merged` maps the numbers of classes that were merged to those of the others."""
        if (resolver, merged) != (self._resolver, self._merged):
            self._resolver, self._merged = resolver, merged
            for rows in self._stacks:
                self._refresh(rows)

    def add_rows(self, count: int) -> None:
        before = len(self.answers)
        self.answers = np.pad(self.answers, (0, count), constant_values=UNKNOWN)
        self.seconds = np.pad(self.seconds, (0, count), constant_values=UNKNOWN)
        self.origins = np.pad(self.origins, (0, count), constant_values=NONE)
        self.sources = np.append(self.sources, np.arange(before, before + count, dtype=np.int32))
        self._turns = np.pad(self._turns, (0, count))

    def add_votes(self, votes: Ints) -> None:
        self.votes = np.vstack([self.votes, votes])
        self._vote_turns = np.append(self._vote_turns, np.full(len(votes), self.next_turn()))

    def pose(self, rows: Rows, expected: int = UNKNOWN, repeat: str | None = None) -> None:
        """`expected` is the models' label, and `repeat` the reason for asking again."""
        self.questions.append(rows)
        self._question_turns.append(self.next_turn())
        number, earlier = len(self.questions), self.asked_as.get(rows, ())
        if repeat is None:
            self.open.difference_update(earlier)
            self.asked_as[rows], self._expected[rows] = (number,), expected
        else:
            self.asked_as[rows], self.repeats[number] = (*earlier, number), repeat
        self._refresh(rows)

    def withdraw(self, question: int) -> None:
        rows = self.questions[question - 1]
        self.asked_as[rows] = tuple(n for n in self.asked_as[rows] if n != question)
        self.open.discard(question)

    def reopen(self, row: int) -> None:
        """The row's answers no longer count, and its questions are not asked again."""
        self.open.difference_update(self.asked_as.pop((row,), ()))
        self._stacks.pop((row,), None)
        self._refresh((row,))

    def forget(self, code: int) -> None:
        """Drops the answers of a class that were corrected or outvoted, so that none can return."""
        for rows, stack in list(self._stacks.items()):
            # Each goes with the answers that it corrected.
            last = {
                (e.question, e.by): at for at, e in enumerate(self.entries(rows)) if e.value == code
            }
            kept = tuple(e for at, e in enumerate(stack) if at > last.get((e.question, e.by), -1))
            if len(rows) == 1 and len(kept) < len(stack):
                self._stacks[rows] = kept
                self._refresh(rows)

    def first_question(self, rows: Rows) -> int | None:
        return next(iter(self.asked_as.get(rows, ())), None)

    def expected(self, rows: Rows) -> int:
        expected = self._expected.get(rows, UNKNOWN)
        return self._merged.get(expected, expected)

    def next_turn(self) -> int:
        self._turn += 1
        return self._turn

    def reply(self, question: int, value: int, by: str | None, *, settles: bool = False) -> Entry:
        turn, is_repeat = self._question_turns[question - 1], question in self.repeats
        return Entry(value, ASKED, turn, by, question, None, settles, is_repeat)

    def entries(self, rows: Rows) -> list[Entry]:
        """Oldest first, with the classes as they are after any merge."""
        stack, merged = self._stacks.get(rows, ()), self._merged if len(rows) == 1 else {}
        return [replace(e, value=merged[e.value]) if e.value in merged else e for e in stack]

    def opinions(self, rows: Rows) -> list[Entry]:
        return opinions(self.entries(rows))

    def answered_often(self) -> list[tuple[int, list[Entry]]]:
        """The rows with several answers, or with one that settles them."""
        stacks = self._stacks.items()
        often = (r for r, stack in stacks if len(stack) > 1 or (stack and stack[0].settles))
        return [(rows[0], self.entries(rows)) for rows in often if len(rows) == 1]

    def standing(self, rows: Rows) -> Entry:
        return self._resolved(rows)[0]

    def _resolved(self, rows: Rows) -> tuple[Entry, int]:
        if not (entries := self.entries(rows)):
            return NO_ANSWER, UNKNOWN
        resolver = self._resolver if len(rows) == 1 else last_wins
        entry, second = resolver(entries, self.expected(rows))
        if (source := entry.source) is None:
            return entry, second
        if self.origins[source] in (NONE, COPIED):
            return NO_ANSWER, UNKNOWN
        return replace(entry, value=int(self.answers[source])), int(self.seconds[source])

    def shared(self) -> Ints:
        """Lines of a row and its source, for each row that follows another or would."""
        tops = ((rows[0], stack[-1].source) for rows, stack in self._stacks.items() if stack)
        return np.array([top for top in tops if top[1] is not None], np.int64).reshape(-1, 2)

    def push(self, rows: Rows, entry: Entry) -> None:
        self._stacks[rows] = (*self._stacks.get(rows, ()), entry)
        self._refresh(rows)

    def follow(self, source: int, rows: Iterable[int]) -> None:
        self._followers[source] = self._followers.get(source, frozenset()).union(rows)

    def remove(self, rows: Rows, entry: Entry) -> None:
        self._stacks[rows] = tuple(e for e in self._stacks.get(rows, ()) if e is not entry)
        self._refresh(rows)

    def _refresh(self, rows: Rows, *, with_followers: bool = True) -> None:
        entry, second = self._resolved(rows)
        if len(rows) == 1:
            self.answers[rows], self.origins[rows] = entry.value, entry.origin
            self.seconds[rows], self._turns[rows] = second, entry.turn
            self.sources[rows] = rows[0] if entry.source is None else entry.source
            for follower in self._followers.get(rows[0], ()) if with_followers else ():
                self._refresh((follower,), with_followers=False)
        elif entry.origin == NONE:
            self._verdicts.pop(rows, None)
        else:
            self._verdicts[rows] = entry
        if numbers := self.asked_as.get(rows):
            self.open.difference_update(numbers)
            if entry.origin == NONE:
                self.open.add(numbers[0])
            elif entry.origin == ASKED and not entry.settles:  # repeats are asked one at a time
                answered = {each.question for each in self._stacks[rows]}
                self.open.update([number for number in numbers if number not in answered][:1])

    def log(self, *, copies: bool = False) -> Ints:
        """The answers as `Evidence` lists them. A copy teaches a model nothing, like a skip,
        so it keeps its label only with `copies`."""
        rows = np.flatnonzero(self.origins)
        is_blank = (self.origins[rows] == COPIED) & (not copies)
        values = np.where(is_blank, SKIPPED, self.answers[rows])
        verdicts = [(*pair, entry.value, entry.turn) for pair, entry in self._verdicts.items()]
        lines = np.vstack(
            [
                np.column_stack([rows, np.full(len(rows), ALONE), values, self._turns[rows]]),
                # A loser is strictly less positive, or a constant score would fit any votes.
                np.column_stack(
                    [self.votes[:, ::-1], np.zeros(len(self.votes), int), self._vote_turns]
                ),
                np.array(verdicts, dtype=np.int64).reshape(-1, 4),
            ]
        )
        return lines[np.lexsort((lines[:, 2] == SKIPPED, lines[:, 3])), :3]
