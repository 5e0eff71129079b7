"""The loop that puts a job's questions to a program: a function, a command or a language model."""

import math
import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from numbers import Integral
from typing import Any, TypeAlias

from askless.errors import InvalidOption
from askless.job.job import Job
from askless.schema.labels import as_label
from askless.schema.limits import AT_ONCE
from askless.schema.questions import Label, Question

Tell: TypeAlias = Callable[[Question, object], None]


class Oracle(ABC):
    """Answers many questions in one go, in any order."""

    #: Who answers. A job that began with another identity refuses this oracle.
    identity = "function"
    #: How to answer, if the oracle was made with instructions. The job saves them.
    instructions: str | None = None
    #: What the job file records as the giver of each answer.
    name: str | None = None
    #: Whether it sees only a row's cells, so that equal rows can share an answer.
    sees_only_cells = False

    def questions(self, job: Job) -> list[Question]:
        """The job's whole batch. Its size is the job's choice, so speed changes no question."""
        return job.ask() and job.ask(sys.maxsize)

    @abstractmethod
    def answer(self, job: Job, questions: list[Question], tell: Tell) -> None:
        """Calls `tell`, in this thread, once for each question."""

    def meant(self, answer: Label, job: Job) -> Label:
        """The class that an answer stands for."""
        return answer

    def close(self) -> None:  # noqa: B027
        """Frees what answering took. The oracle can be used again."""


class Function(Oracle):
    """A function of one row id, or of two."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    def questions(self, job: Job) -> list[Question]:
        return job.ask()

    def answer(self, job: Job, questions: list[Question], tell: Tell) -> None:
        for question in questions:
            tell(question, self._function(*question.rows))


AnyOracle: TypeAlias = Oracle | Callable[..., object]


def run(
    job: Job,
    oracle: AnyOracle,
    compare: AnyOracle | None = None,
    answered: Callable[[], None] = lambda: None,
) -> None:
    """Asks until the job is done, and calls `answered` after each answer."""
    labeller, comparer = (
        each if isinstance(each, Oracle) else Function(each) for each in (oracle, compare or oracle)
    )
    with ExitStack() as stack:
        stack.callback(labeller.close)
        stack.callback(comparer.close)
        while questions := labeller.questions(job):
            for each, rows in (labeller, 1), (comparer, 2):
                if share := [question for question in questions if len(question.rows) == rows]:
                    _put(job, each, share, answered)


def _put(job: Job, oracle: Oracle, questions: list[Question], answered: Callable[[], None]) -> None:
    """Records answers as they come, except that one with a new class waits for its turn.

    Classes are numbered as they first appear, and their numbers break ties in the learner.
    """
    due, told = deque(questions), set()
    early: dict[int, Label] = {}

    def record(question: int, answer: Label | None) -> None:
        job.tell(question, None if answer is None else oracle.meant(answer, job), by=oracle.name)
        told.add(question)
        answered()

    def tell(question: Question, answer: object) -> None:
        value = as_label(answer)
        if value is None or len(question.rows) == 2 or question is due[0] or value in job.classes:
            record(question.id, value)
        else:
            early[question.id] = value
        while due and (due[0].id in told or due[0].id in early):
            if (number := due.popleft().id) in early:
                record(number, early.pop(number))

    try:
        oracle.answer(job, questions, tell)
    finally:
        for number in sorted(early):
            record(number, early[number])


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
