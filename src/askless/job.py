"""The one loop: ask, tell, undo, status."""

import os
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import asdict
from functools import cached_property
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from askless.errors import InvalidAnswer, InvalidOption, JobFileError
from askless.learners.ensemble import Ensemble
from askless.options import Options, as_label, resolve
from askless.outlook import Outlook
from askless.planner import next_step
from askless.pool.labels import read_labels
from askless.pool.pool import Pool
from askless.pool.table import load
from askless.questions import SKIPPED, UNKNOWN, Label, Question
from askless.records import Answered, Configured, Imported, Record, RowsAdded, Undone
from askless.result import Result
from askless.status import Status, status
from askless.store.ledger import ASKED, COPIED, NONE, Ledger


class Job:
    """Labels `data` one batch of questions at a time.

    Opening an existing `path` resumes it, with the options that it had unless they are given again.

    Parameters
    ----------
    data
        A path, a pandas or Polars frame, a NumPy array, a SciPy sparse matrix or a list of strings.
    path
        The job file. With None the job lives in memory.
    max_error, confidence
        Certify, with this confidence (0.95), that at most this share of rows differs from the
        oracle. The default is 5%, or less where the classes are unbalanced.
    min_recall, positive
        Certify instead that this share of the class `positive` (True or 1) is found.
    budget
        Never ask more than this. Alone, it is spent whole, on the best bound that it can buy.
    certify
        With False, spend every question on learning.
    classes
        The classes known beforehand. Others may still arrive in any answer.
    id, features, ignore, known
        Columns: of row ids; to use; to leave out; of labels that you already have.
    text_model
        An ONNX sentence model's hub name or folder, or "none" for n-grams alone.
    reuse
        Let rows that `show` shows alike share an answer. Right only if the oracle sees no more.
    seed
        The same seed (0), answers and calls give the same questions.

    Examples
    --------
    >>> values = np.linspace(-1, 1, 1000)
    >>> with Job(values, max_error=0.05) as job:
    ...     while questions := job.ask(10):
    ...         for question in questions:
    ...             job.tell(question.id, values[question.rows[0]] > 0)
    ...     result = job.result()
    >>> result.questions < 200, result.certificate.max_error
    (True, 0.05)
    """

    def __init__(
        self,
        data: Any,
        path: str | os.PathLike[str] | None = None,
        *,
        max_error: float | None = None,
        confidence: float | None = None,
        min_recall: float | None = None,
        positive: Label | None = None,
        budget: int | None = None,
        certify: bool | None = None,
        classes: Iterable[Label] | None = None,
        id: str | None = None,
        features: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        known: str | None = None,
        text_model: str | os.PathLike[str] | None = None,
        reuse: bool = False,
        seed: int | None = None,
    ) -> None:
        given = {k: v for k, v in locals().items() if k not in ("self", "data", "path", "reuse")}
        self.path = None if path is None else Path(path)
        self._reuse = reuse
        self._ledger = Ledger(self.path)
        self._outlook: Outlook | None = None
        try:
            self._open(data, given)
        except BaseException:
            self.close()
            raise

    def _open(self, data: Any, given: dict[str, Any]) -> None:
        """Everything is checked before anything is written."""
        ledger, is_new = self._ledger, len(self._ledger) == 0
        table = load(data)
        options = resolve(given, None if is_new else ledger.options, table.frame.columns)
        cache = None if self.path is None else self.path.with_name(self.path.name + "-cache")
        self._pool = pool = Pool(table, options, cache)
        self._learner = Ensemble(pool, options.seed)
        columns = pool.content if is_new else ledger.columns
        contents = pool.align(ledger.ids, ledger.contents, columns)

        records: list[Record] = []
        source = ledger.source
        if self.path is not None and pool.table.path is not None:
            source = os.path.relpath(pool.table.path.resolve(), self.path.resolve().parent)
        if is_new or options != ledger.options or source != ledger.source:
            records.append(Configured(asdict(options), source))
        if len(contents):
            ids = [pool.ids[position] for position in pool.positions[len(ledger) :].tolist()]
            numbered = all(type(v) is int and v == row for row, v in enumerate(ids, len(ledger)))
            records.append(RowsAdded(columns, contents, None if numbered else ids))
        if options.known is not None:
            labels = read_labels(pool.table, options.known, "known", options.classes)
            changed = {
                row: label
                for row, position in enumerate(pool.positions.tolist())
                if (label := labels[position]) is not None and label != ledger.imported.get(row)
            }
            if changed:
                records.append(Imported(np.array(list(changed)), list(changed.values())))
        if is_new and self.path is not None and not os.access(self.path.parent, os.W_OK):
            raise JobFileError(
                f"The job file {self.path} cannot be made. Name one in a folder that exists and "
                "that you can write."
            )
        if len(contents) or options != ledger.options:
            _ = pool.features  # finds the cells that no model could read
        ledger.record(*records)

    @property
    def options(self) -> Options:
        """The options in force: those given, and those that the job file supplied."""
        return self._ledger.options

    def ask(self, count: int = 1) -> list[Question]:
        """Up to `count` questions; none when the job is done. Unanswered ones come again."""
        if not isinstance(count, Integral) or count < 1:
            raise InvalidOption(f"Ask for 1 or more questions, not {count!r}.")
        ledger = self._ledger
        self._check_positive()
        while not ledger.open:
            records = next_step(ledger, self._pool, self._current_outlook(), count)
            if not records:
                break
            ledger.record(*records)
        return [self._question(number) for number in islice(self._servable(), count)]

    def _servable(self) -> Iterator[int]:
        """The open questions that the budget allows, one for each set of copies."""
        ledger, served = self._ledger, set()
        room = ledger.room
        for number in ledger.open:
            group = self._pool.groups[ledger.question_rows[number - 1]]
            is_new = number not in ledger.told
            if group not in served and (room > 0 or not is_new):
                served.add(group)
                room -= is_new
                yield number

    def _check_positive(self) -> None:
        """A class that can never appear would be sought through every row."""
        ledger = self._ledger
        if ledger.sought != UNKNOWN:
            return
        positive, labels = ledger.options.positive, ledger.classes.labels
        if positive is None and ledger.classes.has_names():
            raise InvalidOption(
                f"min_recall needs positive, the class to find, such as {labels[-1]!r}."
            )
        if positive is not None and ledger.options.classes:
            raise InvalidOption(
                f"positive is {positive!r}, which is not among the classes {labels}."
            )

    def tell(self, question: int, answer: object) -> None:
        """Records an answer, durably. None skips the row. Another answer later is a correction."""
        self._answer(self._row_asked(question), as_label(answer), int(question))

    def skip(self, question: int) -> None:
        """Says that the question cannot be answered. Its row gets no label."""
        self.tell(question, None)

    def volunteer(self, row: Hashable, label: object) -> None:
        """Gives or corrects the label of any row, by its id, without being asked."""
        if row not in self._rows_by_id:
            raise InvalidAnswer(f"No row has the id {row!r}.")
        if (value := as_label(label)) is None:
            raise InvalidAnswer(f"{label!r} is not a label. Give one, or leave row {row!r} alone.")
        number = self._rows_by_id[row]
        was_asked = self._ledger.origins[number] == ASKED
        self._answer(number, value, self._ledger.question_of[number] if was_asked else None)

    def _answer(self, row: int, label: Label | None, question: int | None) -> None:
        ledger = self._ledger
        code = SKIPPED if label is None else ledger.classes.find(label)
        is_repeat = code == ledger.answers[row] and ledger.origins[row] != COPIED
        if is_repeat and (question is None or question in ledger.told):
            return
        copies = []
        if self._reuse and self._pool.table.matrix is None:
            twins = np.flatnonzero(self._pool.twins == self._pool.twins[row])
            copies = twins[np.isin(ledger.origins[twins], (NONE, COPIED)) & (twins != row)].tolist()
        ledger.record(Answered(question, row, label, copies))

    def undo(self) -> Hashable | None:
        """Takes back the last answer, skip or correction. Returns its row's id, or None."""
        if not self._ledger.undoable:
            return None
        row = self._ledger.undoable[-1].row
        self._ledger.record(Undone())
        return self._id(row)

    def status(self) -> Status:
        return status(self._ledger)

    def result(self) -> Result:
        """The labels as they stand. Works at any moment, and changes no later question."""
        return Result(self._ledger, self._current_outlook(), self._pool)

    def show(self, question: Question) -> dict[str, Any]:
        """The cells of the question's row that an oracle may see: no labels, no ignored columns."""
        position = int(self._pool.positions[self._row_asked(question.id)])
        table = self._pool.table
        if table.matrix is not None:
            return {"row": position, "values": table.dense(slice(position, position + 1))[0]}
        return {name: table.frame[name][position] for name in self._pool.visible}

    def likely(self, question: Question, count: int = 9) -> list[Label]:
        """A short list of classes for the question, sorted by name so that none stands out."""
        ledger, row = self._ledger, self._row_asked(question.id)
        self._outlook = self._outlook or self._current_outlook()
        return sorted(
            (ledger.classes.labels[c] for c in self._outlook.fit.likely(row, count)), key=str
        )

    def close(self) -> None:
        self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Copies the job, as it stands, to a new job file."""
        if Path(path).exists():
            raise JobFileError(f"{path} exists already, and is never overwritten. Choose another.")
        self._ledger.journal.copy_to(Path(path))

    def _current_outlook(self) -> Outlook:
        if self._outlook is None or not self._outlook.is_current(self._ledger):
            self._outlook = Outlook(self._ledger, self._learner)
        return self._outlook

    def _row_asked(self, question: object) -> int:
        rows = self._ledger.question_rows
        if not isinstance(question, Integral) or not 1 <= int(question) <= len(rows):
            raise InvalidAnswer(
                f"This job has no question {question!r}. Use the id of one from ask()."
            )
        return rows[int(question) - 1]

    def _question(self, number: int) -> Question:
        return Question(number, (self._id(self._ledger.question_rows[number - 1]),))

    def _id(self, row: int) -> Hashable:
        return self._pool.ids[int(self._pool.positions[row])]

    @cached_property
    def _rows_by_id(self) -> dict[Hashable, int]:
        return {self._id(row): row for row in range(len(self._pool))}
