"""A job's state. Only records change it, so replaying the journal gives the same state."""

import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from askless.arrays import Hashes, Ints
from askless.errors import JobFileError
from askless.options import Options
from askless.questions import SKIPPED, UNKNOWN, Label
from askless.records import (
    Answered,
    Claimed,
    Configured,
    Estimated,
    Frozen,
    Imported,
    Posed,
    Record,
    RowsAdded,
    Undone,
)
from askless.store.classes import Classes
from askless.store.journal import Journal

NONE, ASKED, GIVEN, COPIED = range(4)


@dataclass(frozen=True)
class _Entry:
    """One answer for one row. `turn` orders answers without regard to how a batch arrived."""

    code: int
    origin: int
    turn: int


class Ledger:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.options = Options()
        self.source: str | None = None
        self.columns: list[str] = []
        self.ids: Sequence[Hashable] = range(0)
        self.contents: Hashes = np.zeros(0, np.uint64)
        self.classes = Classes()
        self.answers: Ints = np.zeros(0, np.int32)
        self.origins: Ints = np.zeros(0, np.int8)
        self.imported: dict[int, Label] = {}
        self.posed: list[Posed] = []
        self.question_rows: list[int] = []
        self.told: set[int] = set()
        self.claims: list[Claimed] = []
        self.frozen: list[Frozen] = []  # of the last claim
        self.estimate = Estimated(None, None)
        self.undoable: list[Answered] = []
        self._entries: defaultdict[int, list[tuple[Record, _Entry]]] = defaultdict(list)
        self.question_of: dict[int, int] = {}
        self._question_turns: list[int] = []
        self._open: set[int] = set()
        self._turn = 0
        self.journal = Journal(path)
        try:
            for record in self.journal.read():
                self._apply(record)
        except BaseException:
            self.close()
            raise

    @classmethod
    def existing(cls, path: Path) -> "Ledger":
        if not path.is_file():
            raise JobFileError(f"There is no job file {path}.")
        if not path.stat().st_size or not len(ledger := cls(path)):
            raise JobFileError(f"{path} is not an askless job file: it is empty.")
        return ledger

    def __len__(self) -> int:
        return len(self.answers)

    def record(self, *records: Record) -> None:
        if records:
            self.journal.append(records)
        for record in records:
            self._apply(record)

    def close(self) -> None:
        self.journal.close()

    @property
    def open(self) -> list[int]:
        """The ids of the questions whose rows have no answer, oldest first."""
        return sorted(self._open)

    @property
    def room(self) -> int:
        """How many more questions the budget allows."""
        budget = self.options.budget
        return sys.maxsize if budget is None else budget - len(self.told)

    @property
    def sought(self) -> int | None:
        """The class whose recall is the goal, `UNKNOWN` before it appears; None for other goals."""
        if self.options.min_recall is None:
            return None
        code = self.classes.find(True if self.options.positive is None else self.options.positive)
        return UNKNOWN if code is None else code

    def labelled(self) -> Ints:
        """The rows that have a label of their own, in the order in which they were asked."""
        rows = np.flatnonzero((self.answers >= 0) & (self.origins != COPIED))
        turns = [self._entries[row][-1][1].turn for row in rows.tolist()]
        return rows[np.argsort(turns, kind="stable")]

    def _apply(self, record: Record) -> None:
        match record:
            case Configured():
                self.options, self.source = Options(**record.options), record.source
                for label in self.options.classes or []:
                    self.classes.add(label)
            case RowsAdded():
                self._add_rows(record)
            case Imported():
                self._turn += 1
                for row, label in zip(record.rows.tolist(), record.labels, strict=True):
                    self.imported[row] = label
                    code = self.classes.add(label)
                    if code != self.answers[row] or self.origins[row] != ASKED:
                        self._push(row, record, _Entry(code, GIVEN, self._turn))
            case Posed():
                self.posed.append(record)
                for row in record.rows.tolist():
                    self._turn += 1
                    self.question_rows.append(row)
                    self._question_turns.append(self._turn)
                    self.question_of[row] = len(self.question_rows)
                    self._refresh(row)
            case Answered():
                self._answer(record)
            case Undone():
                last = self.undoable.pop()
                for row in (last.row, *last.copies):
                    self._entries[row] = [e for e in self._entries[row] if e[0] is not last]
                    self._refresh(row)
            case Claimed():
                self.claims.append(record)
                self.frozen = []
            case Frozen():
                self.frozen.append(record)
            case Estimated():
                self.estimate = record

    def _add_rows(self, record: RowsAdded) -> None:
        before, count = len(self), len(record.contents)
        if record.ids is None and isinstance(self.ids, range):
            self.ids = range(before + count)
        else:
            self.ids = [*self.ids, *(record.ids or range(before, before + count))]
        self.columns = record.columns
        self.contents = np.concatenate([self.contents, record.contents])
        self.answers = np.concatenate([self.answers, np.full(count, UNKNOWN, np.int32)])
        self.origins = np.concatenate([self.origins, np.full(count, NONE, np.int8)])

    def _answer(self, record: Answered) -> None:
        label, question = record.label, record.question
        code = SKIPPED if label is None else self.classes.add(label, from_oracle=bool(question))
        if question is None:
            self._turn += 1
            entry = _Entry(code, GIVEN, self._turn)
        else:
            self.told.add(question)
            entry = _Entry(code, ASKED, self._question_turns[question - 1])
        self._push(record.row, record, entry)
        for row in record.copies:
            self._push(row, record, _Entry(code, COPIED, entry.turn))
        self.undoable.append(record)

    def _push(self, row: int, record: Record, entry: _Entry) -> None:
        self._entries[row].append((record, entry))
        self._refresh(row)

    def _refresh(self, row: int) -> None:
        entries = self._entries[row]
        entry = entries[-1][1] if entries else _Entry(UNKNOWN, NONE, 0)
        self.answers[row], self.origins[row] = entry.code, entry.origin
        if question := self.question_of.get(row):
            (self._open.discard if entries else self._open.add)(question)
