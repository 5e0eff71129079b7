"""The one loop: ask, tell, undo, status."""

import logging
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import closing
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
from askless.job import answering, reclassing, task
from askless.job.ballot import identity_of
from askless.job.opening import Opening
from askless.job.reconcile import Request, check_positive
from askless.learners.ensemble.supplied import name_of
from askless.results.overview import for_notebook
from askless.results.result import Result
from askless.results.status import Status, status
from askless.schema.labels import as_label
from askless.schema.options import NAMES, Options
from askless.schema.questions import SKIPPED, Answer, Disagreement, Label, Question
from askless.schema.records import Configured, Repeated, Undone
from askless.store.answers import ASKED, NONE
from askless.store.resolvers import NO_ANSWER, Entry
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
        A model's hub name or folder, or "none" for n-grams or pixels alone.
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
    helper, helper_cost, helper_budget
        A cheap function of a row id, `LLM` or `Command`, whose answers are only votes; the cost of
        one call (0.01), if a question costs 1; and the most calls. `ask` puts rows to it.
    oracle, instructions, same_task
        Who answers ("people", "llm:MODEL", ...), and what they are told. A job refuses to resume
        with others, or with other columns shown, unless `same_task` says that its answers hold.
    start_from
        The file of an earlier job, whose classes, task and answers this new one begins with.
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
        pick: bool | None = None,
        models: Iterable[str | int] | None = None,
        within: float | None = None,
        method: str | None = None,
        mistakes: int | None = None,
        zeta: float | None = None,
        measure: bool | None = None,
        margin: float | None = None,
        by: str | None = None,
        accuracy_of: str | Iterable[str] | None = None,
        opinions: int | None = None,
        overlap: float | None = None,
        helper: Any = None,
        helper_cost: float | None = None,
        helper_budget: int | None = None,
        oracle: str | None = None,
        instructions: str | None = None,
        same_task: bool = False,
        retry_skipped: bool = False,
        encoding: str | None = None,
        reuse: bool | None = None,
        start_from: str | os.PathLike[str] | None = None,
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
            "helper": identity_of(helper),
        }
        self.path = None if path is None else Path(path)
        self._same_task = same_task
        self._state = State.existing(self.path) if read_only and self.path else State(self.path)
        try:
            if read_only:
                self._state.detach()
            request = Request(votes, same_task, retry_skipped, read_only)
            if not isinstance(start_from, str | os.PathLike | None):
                raise InvalidOption("start_from takes a job file: give the earlier job a path.")
            earlier = None if start_from is None else Path(start_from)
            opening = Opening(self._state, goal, data, given, model, scheduler, request, earlier)
            self.goal = opening.goal()
        except BaseException:
            self._state.close()
            raise
        self._pool = self.goal.pool
        self._handed_out = set(self._state.open[:1])  # the last session stopped at this one
        if self.options.helper is None and (helper_cost, helper_budget) != (None, None):
            log.warning("helper_cost and helper_budget do nothing, since no helper is named.")
        self._helper = None
        if helper is not None and not read_only:
            from askless.job.helper import Helper  # its models are slow to import

            self._helper = Helper(helper, self, self.goal)

    def use_oracle(
        self, oracle: str, instructions: str | None = None, *, reuse: bool = True
    ) -> None:
        """Names who answers from here on, with the same check of the task as on opening.

        Without `reuse`, they see something that tells copies apart, such as each row's id.
        """
        state = self._state
        told = instructions or self.options.instructions
        options = replace(self.options, oracle=oracle, instructions=told)
        options = task.with_task(state, options, self._pool.visible)
        list(task.check_task(state, options, same_task=self._same_task))
        self._pool.reuse = self._pool.reuse and (reuse or bool(options.reuse))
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

    @property
    def descriptions(self) -> dict[Label, str]:
        """Of the classes that have one, by their present names."""
        return self._state.descriptions()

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
            records = self.goal.step(count, is_shared=bool(held))
            if self._helper is not None and self._helper.review(records):
                continue
            if not records:
                break
            state.record(*records, *(self.goal.examples(records) if self.path else []))
        if self._helper is not None:
            self._helper.collect()
        self.goal.prepare(count, held)
        self._handed_out.update(numbers)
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
        self._rows_asked(question)
        self._state.record(*answering.told(self._state, self._pool, int(question), answer, by))

    def skip(self, question: int, *, by: str | None = None) -> None:
        """Says that the question cannot be answered. A skipped row gets no label."""
        self.tell(question, None, by=by)

    def volunteer(self, row: Hashable, label: object, *, by: str | None = None) -> None:
        """Gives or corrects the label of any row, by its id, without being asked."""
        if row not in self._rows_by_id:
            raise InvalidAnswer(f"No row has the id {row!r}.")
        self._state.record(
            *answering.settled(self._state, self._pool, self._rows_by_id[row], label, by)
        )

    def settle(self, question: int, label: object, *, by: str | None = None) -> None:
        """Decides the label of a question's row, whatever anyone has answered."""
        if len(rows := self._rows_asked(question)) == 2 or as_label(label) is None:
            self.tell(question, label, by=by)
        else:
            self._state.record(*answering.settled(self._state, self._pool, rows[0], label, by))

    def repeat(self, question: int) -> Question | None:
        """Poses an answered question anew. None if the budget has no room, or it cannot be."""
        state, rows = self._state, self._rows_asked(question)
        standing = state.sheet.standing(rows)
        if (
            len(rows) == 2
            or standing.origin != ASKED
            or standing.settles
            or standing.value == SKIPPED
        ):
            return None
        if state.unspent <= 0:
            return None
        if not state.sheet.open.intersection(state.sheet.asked_as.get(rows, ())):
            state.record(Repeated(np.array(rows), ["control"]))
        return self.question(state.sheet.asked_as[rows][-1])

    def answered_by(self, question: int) -> set[str | None]:
        """Who has answered other questions about its row. A repeat is best given to another."""
        opinions = self._state.sheet.opinions(self._rows_asked(question))
        return {entry.by for entry in opinions if entry.question != question}

    def disagreements(self) -> list[Disagreement]:
        """The rows whose answers differ, and that nobody has settled, in the order of asking."""
        state, found = self._state, []
        for row, _ in state.sheet.answered_often():
            said, standing = state.sheet.opinions((row,)), state.sheet.standing((row,))
            is_settled = standing.settles or standing.origin != ASKED or standing.value == SKIPPED
            if len({entry.value for entry in said} - {SKIPPED}) > 1 and not is_settled:
                answers = tuple(self._as_answer(entry.question or 0, entry) for entry in said)
                label = state.classes.labels[standing.value]
                found.append(Disagreement(answers[0].question, answers, label))
        return sorted(found, key=lambda each: each.question.id)

    def rename(self, old: Label, new: Label, *, by: str | None = None) -> None:
        """Gives a class another name, and so merges it with any class of that name."""
        self._state.record(*reclassing.renamed(self._state, old, new, by, self._handed_out))
        self._state.record(*self.goal.reclass())

    def split(self, label: Label) -> None:
        """Retires a class, and asks about its rows again. Its parts arrive in the answers.

        This takes a new audit, and cannot be undone but by merging the parts.
        """
        self._state.record(reclassing.split(self._state, label))
        self._state.record(*self.goal.reclass())

    def split_cost(self, label: Label) -> int:
        """A forecast of the questions that `split` would add."""
        return reclassing.split_cost(self._state, label)

    def orphaned(self) -> tuple[Label, Label] | None:
        """If a correction has just taken a class's last answer: the `rename` that may be meant."""
        return reclassing.orphaned(self._state)

    def undo(self, *, by: str | None = None) -> bool:
        """Takes back the last answer, correction or renaming, of anyone or `by`. False if none."""
        state = self._state
        for place in state.latest(by):
            reclassing.check_undo(state, place)
            is_renaming = state.undoable[place].rename is not None
            state.record(Undone(by))
            state.record(*(self.goal.reclass() if is_renaming else []))
            return True
        return False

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
        if self._helper is not None:
            self._helper.close()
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
        with closing(State(Path(path))) as copy:
            copy.record(*self.goal.examples([]))

    def _rows_asked(self, question: object) -> tuple[int, ...]:
        questions = self._state.sheet.questions
        if not isinstance(question, Integral) or not 1 <= int(question) <= len(questions):
            raise InvalidAnswer(
                f"This job has no question {question!r}. Its ids are 1 to {len(questions):,}."
            )
        return questions[int(question) - 1]

    @cached_property
    def _rows_by_id(self) -> dict[Hashable, int]:
        return {self._pool.id_of(row): row for row in range(len(self._pool))}
