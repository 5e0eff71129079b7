"""The one loop: ask, tell, undo, status."""

import logging
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from askless.errors import InvalidAnswer, InvalidOption, JobFileError
from askless.goals.protocol import Goal, Setting
from askless.goals.registry import goal_for
from askless.job import task
from askless.job.opening import Opening
from askless.job.reconcile import Request, check_positive
from askless.learners.ensemble.supplied import name_of
from askless.results.overview import for_notebook
from askless.results.result import Result
from askless.results.status import Status, status
from askless.schema import limits
from askless.schema.labels import as_label, as_verdict
from askless.schema.options import NAMES, Options
from askless.schema.questions import SKIPPED, Answer, Label, Question
from askless.schema.records import Answered, Compared, Configured, Undone
from askless.store.answers import ASKED, COPIED, NONE
from askless.store.resolvers import GIVEN, NO_ANSWER, Entry
from askless.store.state import State
from askless.tables.table import Table

log = logging.getLogger("askless")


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
        The classes known beforehand, or a dict of their descriptions. Others may still arrive in
        any answer.
    id, features, ignore, known
        Columns: of row ids; to use; to leave out; of labels that you already have.
    compare, compare_cost
        Allow questions about which of two rows is more `positive`, at this cost (1) per label.
    votes
        Comparisons that you already have: pairs of ids, or a table of `winner` and `loser`.
    assume
        Infer labels from the shape of the `positive` class: "threshold", "interval", "intervals",
        "box", "tree" or "halfspace".
    predicted, scores
        Columns: the labels of one existing model or more, and the first one's confidence in them.
    model
        A loss name or a scikit-learn classifier, in place of the default learner's models.
    text_model, image_model
        An ONNX model's hub name or folder, or "none" for n-grams or pixels alone.
    scheduler
        The address of a Dask scheduler, whose workers then make the passes over the pool.
    pick, models
        Find the best of the models whose predictions are these columns; with `pick` alone, those
        that look so. `features` then names the columns to show.
    within, method
        In a pick, certify that no model is more accurate by more than this (0.01). The method is
        "stacking", or one that predicts online: "race", "active-hedge" or "hedge".
    mistakes, zeta
        For an online method, upper bounds on the best model's mistakes (L*) and on ζ, if known.
    measure, margin, by, accuracy_of
        Certify no labels, but an interval of this half-width (0.03) for each class's share: of all
        rows, and of each group in the column `by`; and for the accuracy of these columns.
    opinions, overlap
        With 2, a label counts as wrong only if two answers reject it. `overlap` is a share of the
        questions that is asked twice at random, to measure agreement.
    oracle, instructions, same_task
        Who answers ("people", "llm:MODEL", ...), and what they are told. A job refuses to resume
        with others, or with other columns shown, unless `same_task` says that its answers hold.
    retry_skipped
        Ask the skipped questions again.
    encoding
        That of a text file, where the guess is wrong.
    read_only
        Open the job as it stands, and never write to its file.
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
        classes: Iterable[Label] | Mapping[Label, str] | None = None,
        id: str | None = None,
        features: Iterable[str] | None = None,
        ignore: Iterable[str] | None = None,
        known: str | None = None,
        compare: bool | None = None,
        compare_cost: float | None = None,
        votes: Any = None,
        assume: str | None = None,
        predicted: str | Iterable[str] | None = None,
        scores: str | None = None,
        model: Any = None,
        text_model: str | os.PathLike[str] | None = None,
        image_model: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
        pick: bool = False,
        models: Iterable[str | int] | None = None,
        within: float | None = None,
        method: str | None = None,
        mistakes: int | None = None,
        zeta: float | None = None,
        measure: bool = False,
        margin: float | None = None,
        by: str | None = None,
        accuracy_of: str | Iterable[str] | None = None,
        opinions: int | None = None,
        overlap: float | None = None,
        helper: str | None = None,
        helper_cost: float | None = None,
        helper_budget: int | None = None,
        oracle: str | None = None,
        instructions: str | None = None,
        same_task: bool = False,
        retry_skipped: bool = False,
        encoding: str | None = None,
        reuse: bool | None = None,
        seed: int | None = None,
        read_only: bool = False,
        goal: Callable[[Setting], Goal] = goal_for,
    ) -> None:
        given = {name: value for name, value in locals().items() if name in NAMES}
        given |= {
            "pick": pick,
            "measure": measure,
            "votes": votes is not None,
            "model": name_of(model),
        }
        self.path = None if path is None else Path(path)
        self._same_task = same_task
        self._state = State.existing(self.path) if read_only and self.path else State(self.path)
        try:
            if read_only:
                self._state.detach()
            request = Request(votes, same_task, retry_skipped, read_only)
            self.goal = Opening(self._state, goal, data, given, model, scheduler, request).goal()
        except BaseException:
            self._state.close()
            raise
        self._pool = self.goal.pool

    def use_oracle(self, oracle: str, instructions: str | None = None) -> None:
        """Names who answers from here on, with the same check of the task as on opening."""
        state = self._state
        told = instructions or self.options.instructions
        options = replace(self.options, oracle=oracle, instructions=told)
        options = task.with_task(state, options, self._pool.visible)
        list(task.check_task(state, options, same_task=self._same_task))
        if options != self.options:
            state.record(Configured(asdict(options), state.source))

    @property
    def options(self) -> Options:
        """The options in force: those given, and those that the job file supplied."""
        return self._state.options

    @property
    def table(self) -> Table:
        """The rows as they were read."""
        return self._pool.table

    @property
    def classes(self) -> list[Label]:
        """Every class that was ever declared or given, in order, unless it was merged or split."""
        state = self._state
        gone = {*state.classes.merged, *state.retired}.difference(
            state.offered() if state.retired else ()
        )
        return [label for code, label in enumerate(state.classes.labels) if code not in gone]

    def ask(self, count: int = 1, *, held: Collection[int] = ()) -> list[Question]:
        """Up to `count` questions; none when the job is done. Unanswered ones come again.

        `held` names questions that others are answering. They do not come again, and if the next
        questions depend on their answers, there are none yet.
        """
        if not isinstance(count, Integral) or count < 1:
            raise InvalidOption(f"Ask for 1 or more questions, not {count!r}.")
        state = self._state
        check_positive(state)
        while not (numbers := list(islice(self._servable(held), count))):
            if not (records := self.goal.step(count, is_shared=bool(held))):
                break
            state.record(*records)
        if count == 1:
            self.goal.prepare(held)
        return [self.question(number) for number in numbers]

    def question(self, id: int) -> Question:
        """The question with this id, open or answered."""
        return Question(int(id), tuple(map(self._pool.id_of, self._rows_asked(id))))

    def answer(self, question: int) -> Answer | None:
        """None while the question is unanswered. A repeat has an answer of its own."""
        rows, sheet = self._rows_asked(question), self._state.sheet
        entry = sheet.standing(rows)
        if entry.origin == ASKED and not entry.settles:
            own = [each for each in sheet.entries(rows) if each.question == question]
            entry = entry if entry.question == question else own[-1] if own else NO_ANSWER
        return None if entry.origin == NONE else self._as_answer(question, entry)

    def _as_answer(self, question: int, entry: Entry) -> Answer:
        is_label = len(self._rows_asked(question)) == 1
        values = self._state.classes.labels if is_label else [False, True]
        value = None if entry.value == SKIPPED else values[entry.value]
        return Answer(self.question(question), value, entry.by)

    def history(self, count: int = 20, *, by: str | None = None) -> list[Answer]:
        """The questions last answered or corrected, newest first; with `by`, that name's own."""
        state, latest = self._state, dict[int, Entry]()
        for place in state.latest(by, count):
            for rows, entry in state.undoable[place].entries[:1]:
                if number := entry.question or state.sheet.first_question(rows):
                    latest.setdefault(number, entry)
        return [self._as_answer(number, entry) for number, entry in latest.items()]

    def _servable(self, held: Collection[int]) -> Iterator[int]:
        """The open questions that the budget allows, one for each set of copies."""
        view = self.goal.view()
        sheet, room, served = view.sheet, view.room, set()
        waiting = sorted(view.open, key=lambda number: number not in held)
        for number in waiting:
            rows = list(sheet.questions[number - 1])
            kind = tuple(self._pool.groups[rows]) if len(waiting) > 1 else ()
            is_new = number not in sheet.told
            if kind not in served and (room > 0 or not is_new):
                served.add(kind)
                room -= is_new
                if number not in held:
                    yield number

    def tell(self, question: int, answer: object, *, by: str | None = None) -> None:
        """Records an answer, durably. Another answer later is a correction, or, with two opinions
        and another name, a second opinion.

        A label's answer is its class. A comparison's is True if the first row is at least as
        positive as the second, else False. None skips the question. `by` names who answered.
        """
        rows, state, sheet = self._rows_asked(question), self._state, self._state.sheet
        # An answer whose part of the budget has gone to other questions counts as given.
        is_closed = state.room <= 0 or bool(self.options.budget and question not in sheet.open)
        is_late = is_closed and question not in sheet.told
        if len(rows) == 1:
            if question <= state.task_began and question not in sheet.asked_as.get(rows, ()):
                raise InvalidAnswer(
                    f"Question {question} is from before the classes changed. Ask for new ones."
                )
            self._answer(rows[0], as_label(answer), None if is_late else int(question), by)
            return
        verdict, standing = as_verdict(answer), sheet.standing(rows)
        if standing.value != (SKIPPED if verdict is None else verdict) or by not in (
            None,
            standing.by,
        ):
            state.record(Compared(int(question), verdict, by, is_late))

    def skip(self, question: int, *, by: str | None = None) -> None:
        """Says that the question cannot be answered. A skipped row gets no label."""
        self.tell(question, None, by=by)

    def volunteer(self, row: Hashable, label: object, *, by: str | None = None) -> None:
        """Gives or corrects the label of any row, by its id, without being asked."""
        if row not in self._rows_by_id:
            raise InvalidAnswer(f"No row has the id {row!r}.")
        self._settle(self._rows_by_id[row], label, by)

    def settle(self, question: int, label: object, *, by: str | None = None) -> None:
        """Decides the label of a question's row, whatever anyone has answered."""
        if len(rows := self._rows_asked(question)) == 2 or as_label(label) is None:
            self.tell(question, label, by=by)
        else:
            self._settle(rows[0], label, by)

    def _settle(self, row: int, label: object, by: str | None) -> None:
        if (value := as_label(label)) is None:
            raise InvalidAnswer(f"{label!r} is not a label. Give one, or leave the row alone.")
        standing = self._state.sheet.standing((row,))
        self._answer(row, value, standing.question, by, settles=True)

    def _answer(
        self,
        row: int,
        label: Label | None,
        question: int | None,
        by: str | None,
        *,
        settles: bool = False,
    ) -> None:
        """Every answer is kept, unless it is the same person's same answer again."""
        sheet = self._state.sheet
        code = SKIPPED if label is None else self._state.classes.find(label)
        entries, standing = sheet.entries((row,)), sheet.standing((row,))
        own = [
            e
            for e in entries
            if e.question == question and by in (None, e.by) and e.origin != COPIED
        ]
        # A correction that came after the row was settled would otherwise change nothing.
        settles = settles or (bool(own) and (standing.settles or standing.origin == GIVEN))
        is_disputed = len({entry.value for entry in entries}) > 1
        if own and own[-1].value == code:
            is_in_force = standing.value == code and (standing.settles or not is_disputed)
            if is_in_force or not (settles or self.options.opinions != 2):
                return
        if code is None and label is not None:
            self._admit(label)
        copies = []
        if self._pool.reuse:
            twins = np.flatnonzero(self._pool.twins == self._pool.twins[row])
            is_free = np.isin(sheet.origins[twins], (NONE, COPIED)) & (twins != row)
            copies = twins[is_free & (sheet.sources[twins] != row)].tolist()
        self._state.record(Answered(question, row, label, copies, by, settles))

    def _admit(self, label: Label) -> None:
        """Checks a new class."""
        classes, sheet = self._state.classes, self._state.sheet
        others = 0 if self.options.is_free_text else len(classes.labels)
        reason = limits.objection(label, others)
        if others >= limits.UNREPEATED:
            said = sheet.answers[(sheet.origins == ASKED) & (sheet.answers >= 0)]
            reason = reason or limits.never_repeating(len(said) + 1, len(np.unique(said)) + 1)
        if reason:
            raise InvalidAnswer(f"{reason} The answers before this one are kept.")
        if alike := classes.resembling(str(label)):
            log.warning(
                "%r is a new class beside %r. If it is not, correct the answer.", label, alike
            )

    def undo(self, *, by: str | None = None) -> bool:
        """Takes back the last answer, skip or correction, of anyone or `by`. False if none."""
        if not self._state.latest(by):
            return False
        self._state.record(Undone(by))
        return True

    def status(self) -> Status:
        return status(self._state, self.goal.summary())

    def _repr_html_(self) -> str:
        return for_notebook(self.status())

    def is_stale(self) -> bool:
        """Whether another process or Job has written to the job file since this one opened it."""
        return self._state.journal.is_behind()

    def curve(self) -> list[tuple[int, float]]:
        """After each batch: the questions answered, and the error then estimated."""
        return list(self._state.curve)

    def result(self) -> Result:
        """The labels as they stand. Works at any moment, and changes no later question."""
        return Result(self._state, self.goal.deliver(), self._pool)

    def show(self, question: Question) -> list[dict[str, Any]]:
        """For each of the question's rows, the cells that an oracle may see."""
        return [self._pool.show(row) for row in self._rows_asked(question.id)]

    def reference(self, question: Question) -> str:
        """Names the question's rows for a reader, such as "line 12". It shows nothing ignored."""
        heading, rows = self._pool.references[0], self._rows_asked(question.id)
        return " and ".join(f"{heading} {self._pool.reference(row)}" for row in rows)

    def images(self, question: Question) -> list[dict[str, Path]]:
        """For each of the question's rows, the image file that each column of paths names."""
        return [self._pool.images(row) for row in self._rows_asked(question.id)]

    def unreadable(self, question: Question) -> list[str]:
        """The image files that the question's rows name, but that cannot be shown."""
        return [f for row in self._rows_asked(question.id) for f in self._pool.unreadable(row)]

    def likely(self, question: Question, count: int = 9) -> list[Label]:
        """A short list of classes for the question, sorted by name so that none stands out."""
        codes = self.goal.likely(self._rows_asked(question.id)[0], count)
        return sorted((self._state.classes.labels[code] for code in codes), key=str)

    def close(self) -> None:
        self.goal.close()
        self._state.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Copies the job, as it stands, to a new job file."""
        if Path(path).exists():
            raise JobFileError(f"{path} exists already, and is never overwritten. Choose another.")
        self._state.journal.copy_to(Path(path))

    def _rows_asked(self, question: object) -> tuple[int, ...]:
        questions = self._state.sheet.questions
        if not isinstance(question, Integral) or not 1 <= int(question) <= len(questions):
            raise InvalidAnswer(
                f"This job has no question {question!r}. Use the id of one from ask()."
            )
        return questions[int(question) - 1]

    @cached_property
    def _rows_by_id(self) -> dict[Hashable, int]:
        return {self._pool.id_of(row): row for row in range(len(self._pool))}
