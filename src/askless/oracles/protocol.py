"""Whoever answers a job's questions, person or program, from Python or the command line."""

import math
import os
import sys
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Protocol, TypeAlias

from askless.errors import InvalidOption, OracleError
from askless.job.job import Job
from askless.oracles.view import View
from askless.results.result import Result
from askless.schema.labels import as_label
from askless.schema.limits import AT_ONCE
from askless.schema.options import PEOPLE
from askless.schema.questions import Label, Question
from askless.tables.table import Table

#: A call of `answer` gets this many questions for each that can be under way at once: enough to
#: keep the workers busy, and few enough to notice soon that a program has stopped answering.
PER_WORKER = 16
#: Skips in a row are suspect from this many, once the earlier rate of skips makes them this rare.
SUSPECT_SKIPS, SUSPECT_CHANCE = 20, 1e-6
#: So many skips in a row stop a run in which no earlier answer can show that the oracle works.
MOST_SKIPS = 64


class Observer:
    """Follows a run. The command line's draws progress and writes the labels."""

    def working(self) -> AbstractContextManager[object]:
        """Wraps a stretch in which no person has anything to do."""
        return nullcontext()

    def answered(self) -> None:
        """After each of a program's answers."""

    def finished(self) -> None:
        """When the job becomes done, if the oracle stays on after that."""


class Oracle(ABC):
    #: Who answers. A job that began with another identity refuses this oracle.
    identity = PEOPLE
    #: How to answer, if the oracle was made with instructions. The job saves them.
    instructions: str | None = None
    #: What the job file records as the giver of each answer.
    name: str | None = None
    #: Otherwise it goes by row ids alone.
    sees_only_cells = True
    is_simulation = False

    @property
    def usage(self) -> dict[str, int]:
        """What answering has consumed, such as tokens."""
        return {}

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        """The options of a job on `table` that this oracle is to answer."""
        return {"oracle": self.identity, "instructions": self.instructions} | options

    @abstractmethod
    def run(self, job: Job, observer: Observer) -> bool:
        """Answers until the job is done (True), or until a person stops (False)."""

    def next_step(self, job: Job) -> str | None:
        """How to go on with an unfinished job, if not by running again."""
        return None

    def measure(self, result: Result) -> dict[str, float]:
        """What only a simulation can know, such as the true error."""
        return {}


class Tell(Protocol):
    def __call__(
        self, question: Question, answer: object, confidence: float | None = None, /
    ) -> None:
        """None skips the question. `confidence` is the program's own, as a probability."""


class Retracted(OracleError):
    """The answers to `questions` cannot be trusted, and are to be taken back."""

    def __init__(self, message: str, questions: Collection[int]) -> None:
        super().__init__(message)
        self.questions = questions


class Program(Oracle):
    """An oracle that is handed lists of questions. It never touches the job, so it can also work
    in another thread, as a helper."""

    identity = "function"
    #: The most questions that one call of `answer` gets.
    at_once = 1

    def run(self, job: Job, observer: Observer) -> bool:
        return Paired(self, self).run(job, observer)

    def open(self, job: Job) -> None:
        """Before the first question."""

    def questions(self, job: Job) -> list[Question]:
        """The job's whole batch. Its size is the job's choice, so speed changes no question."""
        return job.ask() and job.ask(sys.maxsize)

    @abstractmethod
    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        """Calls `tell`, in this thread, once for each question, in any order."""

    def as_helper(
        self, job: Job, **reading: Callable[[Question], Any]
    ) -> Callable[[list[Question], Tell], None]:
        """`answer` for another thread. `reading` replaces the view's functions with safe ones."""
        self.open(job)
        fields: dict[str, Any] = {
            "reference": lambda _: "a row",
            "wants_confidence": True,
        } | reading
        return partial(self.answer, replace(View.of(job), **fields))

    def meant(self, answer: Label, classes: Sequence[Label]) -> Label:
        """The class that an answer stands for."""
        return answer

    def close(self) -> None:
        """Frees what answering took. The oracle can be used again."""


class Function(Program):
    """A function of one row id, or of two."""

    sees_only_cells = False

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    def questions(self, job: Job) -> list[Question]:
        return job.ask(self.at_once)

    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        for question in questions:
            tell(question, self._function(*question.rows))


class Paired(Oracle):
    """One program for labels, and the same or another for comparisons."""

    def __init__(self, labeller: Program, comparer: Program) -> None:
        self._labeller, self._comparer = labeller, comparer
        self._both = list(dict.fromkeys([labeller, comparer]))
        self.identity, self.instructions = labeller.identity, labeller.instructions
        self.is_simulation = labeller.is_simulation and comparer.is_simulation

    @property
    def usage(self) -> dict[str, int]:
        return total_usage(*self._both)

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        for program in self._both:
            options = program.prepare(table, options)
        return options

    def measure(self, result: Result) -> dict[str, float]:
        return self._labeller.measure(result)

    def run(self, job: Job, observer: Observer) -> bool:
        labeller, comparer = self._labeller, self._comparer
        labels, pairs = (_Session(job, each, observer) for each in (labeller, comparer))
        with observer.working(), labels.closing(), pairs.closing():
            while questions := labeller.questions(job):
                labels.ask([question for question in questions if len(question.rows) == 1])
                pairs.ask([question for question in questions if len(question.rows) == 2])
        return True


class _Session:
    """Puts one job's questions to one program, and records the answers."""

    def __init__(self, job: Job, program: Program, observer: Observer) -> None:
        program.open(job)
        self._job, self._program, self._observer = job, program, observer
        self._view = View.of(job)
        self._labels = self._skips = 0
        self._has_checked = False
        self._streak: list[int] = []

    @contextmanager
    def closing(self) -> Iterator[None]:
        try:
            with closing(self._program):
                yield
        except Retracted as error:
            name = self._program.name
            given = [answer.question.id for answer in self._job.history(sys.maxsize, by=name)]
            doubtful = [at for at, number in enumerate(given, 1) if number in error.questions]
            for _ in range(max(doubtful, default=0)):
                self._job.undo(by=name)
            raise

    def ask(self, questions: list[Question]) -> None:
        if questions and self._program.sees_only_cells:
            self._view = View.of(self._job)
        for start in range(0, len(questions), self._program.at_once):
            if self._job.goal.view().room <= 0 and self._has_checked:  # that took the last question
                return
            self._put(questions[start : start + self._program.at_once])
            if len(self._streak) >= SUSPECT_SKIPS and not self._program.is_simulation:
                self._check_still_answering()

    def _check_still_answering(self) -> None:
        """Rows that cannot be answered may lie together. Asking an earlier question again tells
        that from a program that has broken down."""
        streak, who = self._streak, self._program.name or "The oracle"
        rate = (self._skips - len(streak) + 1) / (self._labels - len(streak) + 2)
        if rate ** len(streak) > SUSPECT_CHANCE:
            return
        earlier = self._job.history(sys.maxsize, by=self._program.name)
        repeats = (self._job.repeat(a.question.id) for a in earlier if a.value is not None)
        if (control := next(filter(None, repeats), None)) is None:
            check_skips(who, len(streak))
            return
        self._has_checked = True
        self._put([control])
        if streak := self._streak:
            raise Retracted(
                f"{who} has stopped answering: it skipped {len(streak) - 1:,} questions in a row, "
                "and one that it had answered before. Those questions are open again.",
                set(streak),
            )

    def _put(self, questions: list[Question]) -> None:
        """Records answers as they come, except that one with a new class waits for its turn.

        Classes are numbered as they first appear, and their numbers break ties in the learner.
        """
        job, due, told = self._job, deque(questions), set()
        early: dict[int, Label] = {}

        def record(question: int, answer: Label | None) -> None:
            meant = None if answer is None else self._program.meant(answer, job.classes)
            job.tell(question, meant, by=self._program.name)
            told.add(question)
            self._observer.answered()

        def tell(question: Question, answer: object, _: float | None = None) -> None:
            value = as_label(answer)
            if len(question.rows) == 1:
                self._labels, self._skips = self._labels + 1, self._skips + (value is None)
                self._streak = [*self._streak, question.id] if value is None else []
            if (
                value is None
                or len(question.rows) == 2
                or question == due[0]
                or value in job.classes
            ):
                record(question.id, value)
            else:
                early[question.id] = value
            while due and (due[0].id in told or due[0].id in early):
                if (number := due.popleft().id) in early:
                    record(number, early.pop(number))

        try:
            self._program.answer(self._view, questions, tell)
        finally:
            for number in sorted(early):
                record(number, early[number])


def total_usage(*oracles: Oracle | None) -> dict[str, int]:
    total: Counter[str] = Counter()
    for oracle in filter(None, oracles):
        total.update(oracle.usage)
    return dict(total)


def check_skips(who: str, in_a_row: int) -> None:
    if in_a_row >= MOST_SKIPS:
        raise OracleError(
            f"{who} has skipped {in_a_row:,} questions in a row. To ask them again, add "
            "--retry-skipped (in Python, retry_skipped=True)."
        )


AnyOracle: TypeAlias = Oracle | Callable[..., object]


def as_oracle(oracle: AnyOracle, compare: AnyOracle | None = None) -> Oracle:
    """One oracle for a job, from what the user gave for its labels and for its comparisons."""
    if compare is not None and compare is not oracle:
        return Paired(as_program(oracle), as_program(compare, "compare", "two row ids"))
    return oracle if isinstance(oracle, Oracle) else as_program(oracle)


def as_program(given: object, role: str = "The oracle", takes: str = "a row id") -> Program:
    if isinstance(given, Program):
        return given
    if not callable(given):
        raise TypeError(f"{role} must be a function of {takes}, not {type(given).__name__}.")
    return Function(given)


def run(job: Job, oracle: AnyOracle, compare: AnyOracle | None = None) -> bool:
    """Asks until the job is done."""
    return as_oracle(oracle, compare).run(job, Observer())


def checked_count(name: str, value: Any, most: int = AT_ONCE) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InvalidOption(f"{name} is {value!r}, but must be a whole number from 1 to {most:,}.")
    return int(value)


def patience(given: float | None, usual: float) -> float:
    """Seconds to wait for a reply: as given, or as the environment says, or as usual."""
    value = (os.environ.get("ASKLESS_TIMEOUT") or usual) if given is None else given
    try:
        seconds = float(value)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        name = "ASKLESS_TIMEOUT" if given is None else "timeout"
        raise InvalidOption(f"{name} is {value!r}, but must be seconds, above 0 up to 1,000,000.")
    return seconds
