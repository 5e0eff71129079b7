"""A job's state. Only records change it, so replaying the journal gives the same state."""

import sys
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from askless.base.arrays import Hashes, Ints
from askless.errors import JobFileError
from askless.schema import records
from askless.schema.classes import Rename
from askless.schema.options import Options
from askless.schema.questions import SKIPPED, UNKNOWN, Label
from askless.schema.records import Record
from askless.store.answers import ASKED, COPIED, GIVEN, Entry
from askless.store.class_book import ClassBook
from askless.store.journal import Journal
from askless.store.survey import Survey
from askless.store.undoing import Change

T = TypeVar("T")


class State(ClassBook):
    def __init__(self, path: Path | None) -> None:
        super().__init__()
        self.path = path
        self.source: str | None = None
        self.columns: list[str] = []
        self.ids: Sequence[Hashable] = range(0)
        self.contents: Hashes = np.zeros(0, np.uint64)
        self.imported: dict[int, Label] = {}
        self.posed: list[records.Posed] = []
        self.claims: list[records.Claimed] = []
        self.frozen: list[records.Frozen] = []  # of the last claim
        self.surveys: list[Survey] = []  # the claims of a measuring job
        self.estimate = records.Estimated(None, None)
        self.stake: records.Staked | None = None  # of the last claim
        #: The model that a pick's audit last tested, and the ranking unless a change has voided it.
        self.candidate: int | None = None
        self.ranking: records.Ranked | None = None
        #: The estimated error over time: questions answered, and the share then believed wrong.
        self.curve: list[tuple[int, float]] = []
        self.undoable: list[Change] = []
        #: The rows of every answer given or taken back, in order; () for any other change to them.
        self.changed: list[tuple[int, ...]] = []
        #: For each name that a person has given up, the one that they have now.
        self.aliases: dict[str, str] = {}
        self.kept: list[records.Kept] = []
        self.recalled: list[records.Posed] = []
        self.delegated: list[records.Delegated] = []
        self.helped: list[records.Helped] = []
        #: For each merge since the last claim, the rows whose catch it would have undone.
        self.kept_catches: dict[Rename, Ints] = {}
        #: The unasked rows and their labels, as they stood when rows were added to a whole audit.
        self.delivered: tuple[Ints, Ints] | None = None
        #: The number of the last claim, of any task; and the merges that it was made under.
        self.last_claim = 0
        self.merged_at_claim: dict[int, int] = {}
        #: The number of the last claim whose audit was given up.
        self.given_up = 0
        #: Whether the job began in format 1 or 2.
        self.predates_tasks = False
        #: What each `cached_per_state` function has given since the last record.
        self.cached: dict[Callable[[State], object], object] = {}
        self.journal = Journal(path)
        try:
            for record in self.journal.read():
                self.apply(record)
        except BaseException:
            self.close()
            raise

    @classmethod
    def existing(cls, path: Path) -> "State":
        if not path.is_file():
            raise JobFileError(f"There is no job file {path}.")
        if not path.stat().st_size or not len(state := cls(path)):
            raise JobFileError(f"{path} is not an askless job file: it is empty.")
        return state

    def __len__(self) -> int:
        return len(self.contents)

    def record(self, *new: Record, applied: Sequence[Record] = ()) -> None:
        """Writes all or nothing. The `applied` records go first, and the state has them already."""
        if new:
            self.journal.append([*applied, *new])
        for record in new:
            self.apply(record)

    def without(self, questions: Collection[int]) -> "State":
        """The state before these questions were answered. Records may be applied to it alone."""
        sheet, state = self.sheet, copy(self)
        questions = self._allowed(questions)
        vars(state).update({k: copy(v) for k, v in vars(self).items() if isinstance(v, list)})
        state.sheet, state.classes = sheet.without(questions), deepcopy(self.classes)
        state.cached = {}
        return state

    def under(self, **options: Any) -> "State":
        """A view with other options, to be read only."""
        state = copy(self)
        state.options, state.cached = replace(self.options, **options), {}
        return state

    def detach(self) -> None:
        """From here on, records stay in memory and the file is left as it is."""
        self.journal.close()
        self.journal = Journal(None)

    def close(self) -> None:
        self.journal.close()

    @property
    def told(self) -> int:
        """How many questions the oracle has answered or skipped."""
        return len(self.sheet.told)

    @property
    def open(self) -> list[int]:
        """The questions that wait for an answer, oldest first. Comparisons wait only if allowed."""
        return self._allowed(sorted(self.sheet.open))

    def _allowed(self, questions: Iterable[int]) -> list[int]:
        most = 2 if self.options.compare else 1
        return [n for n in questions if len(self.sheet.questions[n - 1]) <= most]

    @property
    def pending(self) -> Ints:
        """The rows whose label an open question asks for."""
        asked = (self.sheet.questions[number - 1] for number in self.open)
        return np.array([rows[0] for rows in asked if len(rows) == 1], dtype=np.int64)

    @property
    def room(self) -> int:
        """How many more questions the budget allows."""
        return sys.maxsize if self.options.budget is None else self.options.budget - self.told

    @property
    def unspent(self) -> int:
        """How many more questions may be posed: the room that the open ones will leave."""
        return self.room - len(set(self.open) - self.sheet.told)

    def person(self, by: str) -> str:
        """The present name of whoever answered under this one."""
        return self.aliases.get(by, by)

    def latest(self, by: str | None, count: int = 1) -> list[int]:
        """Places in `undoable` of the last answers, newest first; with `by`, of that name."""
        places = reversed(range(len(self.undoable)))
        return list(islice((p for p in places if by in (None, self.undoable[p].by)), count))

    def apply(self, record: Record) -> None:
        sheet, self.cached = self.sheet, {}
        if self.ranking is not None and self._voids(self.ranking, record):
            self.ranking = None
        match record:
            case records.Configured():
                goal = self.options.goal()
                self._configure(Options(**record.options))
                self.source = record.source
                self.delivered = self.delivered if goal == self.options.goal() else None
                self.predates_tasks |= "oracle" not in record.options
            case records.RowsAdded():
                self._add_rows(record)
            case records.Moved():
                self.ids = record.ids
            case records.Reread():
                self.ids, self.contents = record.ids or range(len(self)), record.contents
            case records.Imported():
                self._import(record)
            case records.Foreseen():
                self.foreseen += map(self.classes.add, record.labels)
            case records.Delegated():
                self.delegated.append(record)
            case records.Helped():
                self._vote(record)
            case records.Voted():
                sheet.add_votes(record.pairs)
            case records.Kept():
                self.kept.append(record)
            case records.Inherited():
                self.inherited, self.retired = record, list(record.retired)
                for label in record.names:
                    self.classes.add(label)
                for fields in record.renames:
                    self.classes.rename(Rename(*fields))
            case records.Recalled():
                self.recalled.append(record)
            case records.Posed():
                self.posed.append(record)
                for row, label in zip(record.rows.tolist(), record.labels.tolist(), strict=True):
                    sheet.pose((row,), label)
            case records.Repeated():
                for row, reason in zip(record.rows.tolist(), record.reasons, strict=True):
                    sheet.pose((row,), repeat=reason)
            case records.Proposed():
                for rows in record.questions:
                    sheet.pose(tuple(rows))
            case records.Answered():
                self._answer(record)
            case records.Compared():
                value = SKIPPED if record.at_least is None else int(record.at_least)
                sheet.told.update([] if record.is_late else [record.question])
                verdict = sheet.reply(record.question, value, record.by)
                self._write(record.by, [(sheet.questions[record.question - 1], verdict)])
            case records.Renamed():
                self._rename(record)
            case records.Reopened():
                self._reopen(record)
            case records.Undone():
                self._undo(self.undoable.pop(self.latest(record.by)[0]))
            case records.Aliased(former, name):
                kept = {old: name if new == former else new for old, new in self.aliases.items()}
                self.aliases = kept | {former: name, name: name}
            case records.Claimed():
                self.claims.append(record)
                self.kept_catches, self.parts = {}, []
                self.last_claim, self.merged_at_claim = record.number, dict(self.classes.merged)
                self.frozen, self.stake, self.candidate = [], None, None
            case records.GivenUp(number):
                self.given_up, self.frozen = number, []
            case records.Entered():
                self.entry = record
                for label in record.classes:
                    self.classes.add(label)
            case records.Staked():
                self.stake = record
            case records.Ranked():
                self.ranking, self.candidate = record, record.candidate
                if self.told:
                    self.curve.append((self.told, 1 - float(record.chances[record.best])))
            case records.Surveyed():
                self.surveys.append(Survey(record, []))
            case records.Drawn():
                self.surveys[-1].rounds.append(record)
            case records.Frozen():
                self.frozen.append(record)
            case records.Estimated():
                self.estimate = record
                if record.error is not None:
                    self.curve.append((self.told, record.error))

    def _voids(self, ranking: records.Ranked, record: Record) -> bool:
        """A ranking that proves nothing outlasts the answers to the questions that came with it."""
        match record:
            case records.Configured():
                return Options(**record.options) != self.options
            case records.Aliased():
                return False
            case records.Answered():
                return ranking.bound is not None or record.question not in self.sheet.open
        return not isinstance(
            record, records.Moved | records.Reread | records.Proposed | records.Estimated
        )

    def _add_rows(self, record: records.RowsAdded) -> None:
        before, count = len(self), len(record.contents)
        labels = np.full(before, UNKNOWN)
        for block in self.frozen:
            labels[block.rows] = block.labels
        unasked = np.flatnonzero(self.answers == UNKNOWN)
        is_same_goal = self.claims and self.claims[-1].goal == self.options.goal()
        if is_same_goal and (labels[unasked] != UNKNOWN).all():
            self.delivered = unasked, labels[unasked]
        if record.ids is None and isinstance(self.ids, range):
            self.ids = range(before + count)
        else:
            self.ids = [*self.ids, *(record.ids or range(before, before + count))]
        self.columns = record.columns
        self.contents = np.concatenate([self.contents, record.contents])
        self.sheet.add_rows(count)

    def _vote(self, record: records.Helped) -> None:
        """Votes go by their classes' first names, which outlast any renaming and its undoing."""
        named = [label for label in dict.fromkeys(record.labels) if label is not None]
        codes = dict(zip(named, map(self.classes.add, named), strict=True))
        self.foreseen = list({*self.foreseen, *codes.values()})
        names = self.classes.history()[0]
        labels = [None if label is None else names[codes[label]] for label in record.labels]
        self.helped.append(replace(record, labels=labels))

    def _import(self, record: records.Imported) -> None:
        sheet, turn = self.sheet, self.sheet.next_turn()
        for row, label in zip(record.rows.tolist(), record.labels, strict=True):
            self.imported[row] = label
            code = self.classes.add(label)
            if code != sheet.answers[row] or sheet.origins[row] != ASKED:
                sheet.push((row,), Entry(code, GIVEN, turn))

    def _answer(self, record: records.Answered) -> None:
        sheet, label, question = self.sheet, record.label, record.question
        code = SKIPPED if label is None else self.classes.add(label, from_oracle=bool(question))
        if question:
            sheet.told.add(question)
            own = sheet.reply(question, code, record.by, settles=record.settles)
        else:
            own = Entry(code, GIVEN, sheet.next_turn(), record.by)
        shared = Entry(UNKNOWN, COPIED, own.turn, source=record.row)
        self._write(record.by, [((record.row,), own), *(((c,), shared) for c in record.copies)])
        sheet.follow(record.row, record.copies)

    def _write(self, by: str | None, entries: list[tuple[tuple[int, ...], Entry]]) -> None:
        questions = None if self.sheet.open else len(self.sheet.questions)
        self.undoable.append(change := Change(by, entries, questions=questions))
        if by in self.aliases:  # the name is in use again, perhaps by someone else
            self.aliases = {old: new for old, new in self.aliases.items() if old != by}
        self.changed.append(change.rows)
        for entry in entries:
            self.sheet.push(*entry)

    def _undo(self, change: Change) -> None:
        sheet = self.sheet
        if change.rename is not None:
            self.classes.unrename()
            self.kept_catches = {
                r: c for r, c in self.kept_catches.items() if r is not change.rename
            }
            self._reclassed()
            return
        if change.questions is not None:
            for number in [number for number in sheet.open if number > change.questions]:
                sheet.withdraw(number)
        self.changed.append(change.rows)
        for entry in change.entries:
            sheet.remove(*entry)

    def _rename(self, record: records.Renamed) -> None:
        rename = self.classes.planned(record.old, record.new)
        self.undoable.append(Change(record.by, rename=rename))
        contradicted = self._contradicted()
        self.classes.rename(rename)
        self._reclassed()
        undone = [np.setdiff1d(contradicted, self._contradicted())]
        # A row on the screen may be what prompted the merge, and its answer can no longer tell.
        for block in self.frozen if record.seen and rename.code != rename.into else []:
            is_merged = self.classes.current(block.labels) == rename.into
            undone.append(block.rows[is_merged & np.isin(block.rows, record.seen or [])])
        self.kept_catches = self.kept_catches | {rename: np.concatenate(undone)}

    def _contradicted(self) -> Ints:
        """The rows whose frozen label every opinion rejects."""
        rows = [np.zeros(0, int)]
        for block in self.frozen:
            labels, answers = self.classes.current(block.labels), self.answers[block.rows]
            is_rejected = (answers != labels) & (self.sheet.seconds[block.rows] != labels)
            rows.append(block.rows[is_rejected & (answers >= 0)])
        return np.concatenate(rows)

    def _reclassed(self) -> None:
        self.changed.append(())
        self._resolve()

    def _reopen(self, record: records.Reopened) -> None:
        sheet, rows = self.sheet, record.rows.tolist()
        reopened = {(row,) for row in rows}
        self.undoable = [change for change in self.undoable if change.rows not in reopened]
        if record.split is not None or record.added:
            self._begin_task(record)
        for row in rows:
            sheet.reopen(row)
        if record.split is not None:
            self._retire(record.split)
        self.changed.append(())

    def _begin_task(self, record: records.Reopened) -> None:
        """The old claims were about another task, so they do not lower the next's confidence."""
        sheet, answers = self.sheet, self.answers
        self.parts = [] if record.added else self.unseen_parts().tolist()
        self.stale = self.stale | {
            row: int(answers[row]) for row in record.rows.tolist() if answers[row] >= 0
        }
        self.claims, self.frozen, self.surveys = [], [], []
        self.stake = self.candidate = None
        self.estimate, self.task_began = records.Estimated(None, None), len(sheet.questions)
        self.posed_before, self.delivered = len(self.posed), None
        self.undoable = [replace(c, is_final=True) for c in self.undoable if c.rename is None]
        self.added += map(self.classes.add, record.added or [])
        for number in list(sheet.open):
            sheet.withdraw(number)


def cached_per_state(function: Callable[[State], T]) -> Callable[[State], T]:
    """Computes anew only after a record. Callers share the value, so they must not change it."""

    @wraps(function)
    def cached(state: State) -> T:
        if function not in (values := state.cached):
            values[function] = function(state)
        return cast(T, values[function])

    return cached
