"""Every question and answer of a job, as they stand after corrections and undoing."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Ints
from askless.schema.questions import ALONE, SKIPPED, UNKNOWN

NONE, ASKED, GIVEN, COPIED = range(4)


@dataclass(frozen=True)
class Entry:
    """One answer: a class, or for a comparison 1 or 0; or `SKIPPED`.

    `turn` orders answers without regard to how a batch arrived.
    """

    value: int
    origin: int
    turn: int
    by: str | None = None


class Sheet:
    """Questions are numbered from 1. Each row and each comparison has a stack of answers."""

    def __init__(self) -> None:
        self.answers: Ints = np.zeros(0, np.int32)
        self.origins: Ints = np.zeros(0, np.int8)
        self.questions: list[tuple[int, ...]] = []
        self.question_of: dict[tuple[int, ...], int] = {}
        self.told: set[int] = set()
        self.open: set[int] = set()
        self.votes: Ints = np.zeros((0, 2), np.int64)
        self._turns: Ints = np.zeros(0, np.int64)
        self._turn = 0
        self._question_turns: list[int] = []
        self._vote_turns: Ints = np.zeros(0, np.int64)
        self._stacks: dict[tuple[int, ...], tuple[Entry, ...]] = {}
        self._verdicts: dict[tuple[int, ...], Entry] = {}

    def without(self, questions: Collection[int], copies: Iterable[int]) -> "Sheet":
        """A sheet of its own, on which these questions, and the `copies`, have no answer yet."""
        sheet = copy(self)
        vars(sheet).update({name: copy(part) for name, part in vars(self).items()})
        sheet.told.difference_update(questions)
        for rows in [*(self.questions[n - 1] for n in questions), *((row,) for row in copies)]:
            sheet._stacks[rows] = ()
            sheet._refresh(rows)
        return sheet

    def add_rows(self, count: int) -> None:
        self.answers = np.pad(self.answers, (0, count), constant_values=UNKNOWN)
        self.origins = np.pad(self.origins, (0, count), constant_values=NONE)
        self._turns = np.pad(self._turns, (0, count))

    def add_votes(self, votes: Ints) -> None:
        self.votes = np.vstack([self.votes, votes])
        self._vote_turns = np.append(self._vote_turns, np.full(len(votes), self.next_turn()))

    def pose(self, rows: tuple[int, ...]) -> None:
        self.questions.append(rows)
        self.question_of[rows] = len(self.questions)
        self._question_turns.append(self.next_turn())
        self._refresh(rows)

    def next_turn(self) -> int:
        self._turn += 1
        return self._turn

    def reply(self, question: int, value: int, by: str | None) -> Entry:
        self.told.add(question)
        return Entry(value, ASKED, self._question_turns[question - 1], by)

    def standing(self, rows: tuple[int, ...]) -> Entry:
        stack = self._stacks.get(rows)
        return stack[-1] if stack else Entry(UNKNOWN, NONE, 0)

    def push(self, rows: tuple[int, ...], entry: Entry) -> None:
        self._stacks[rows] = (*self._stacks.get(rows, ()), entry)
        self._refresh(rows)

    def remove(self, rows: tuple[int, ...], entry: Entry) -> None:
        self._stacks[rows] = tuple(other for other in self._stacks[rows] if other is not entry)
        self._refresh(rows)

    def _refresh(self, rows: tuple[int, ...]) -> None:
        entry = self.standing(rows)
        if len(rows) == 1:
            self.answers[rows], self.origins[rows] = entry.value, entry.origin
            self._turns[rows] = entry.turn
        elif entry.origin == NONE:
            self._verdicts.pop(rows, None)
        else:
            self._verdicts[rows] = entry
        if question := self.question_of.get(rows):
            (self.open.add if entry.origin == NONE else self.open.discard)(question)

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
