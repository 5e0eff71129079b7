"""What a file of questions holds, whatever its format."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import Any

from askless.errors import InvalidAnswer
from askless.job.job import Job
from askless.schema.options import PEOPLE
from askless.schema.questions import Question
from askless.store.journal import began

KEY, ANSWER, TASK, ROW = "askless_question", "askless_answer", "askless_task", "askless_row"
GUIDANCE = "askless_instructions"
CANNOT_TELL = "(can't tell)"


@dataclass(frozen=True)
class Form:
    """One question as it is shown. `task` is empty where the row's class is wanted."""

    key: str
    task: str
    choices: list[str]
    rows: list[dict[str, Any]]
    images: list[dict[str, Path]]

    def cells(self) -> dict[str, Any]:
        """A comparison's cells are marked A and B."""
        sides = [""] if len(self.rows) == 1 else ["A: ", "B: "]
        pairs = zip(sides, self.rows, strict=True)
        return {side + name: cell for side, row in pairs for name, cell in row.items()}


@dataclass(frozen=True)
class Reply:
    """What one line or annotation says. `place` names it in messages."""

    key: str
    text: str
    place: str
    by: str | None = None
    is_cancelled: bool = False


def take_over(job: Job) -> None:
    """People answer from here on. A file names each row, so equal rows share no answer."""
    job.use_oracle(PEOPLE, reuse=False)


def plainly(name: str) -> str:
    """A column's name, whatever a spreadsheet or a person made of its case and spaces."""
    return name.lower().replace(" ", "_")


def keyed_questions(job: Job, *, in_memory: bool = False) -> dict[str, Question]:
    """Every question that the job has posed, by a key that no other job gives it.

    A key does not show the question's number, since the order of an audit's rows would give it
    away. It starts with a letter, so that a spreadsheet leaves it alone.
    """
    stamp = None if job.path is None or in_memory else began(job.path)
    return {_key(question.id, stamp or question.rows): question for question in _posed(job)}


def _key(*parts: object) -> str:
    return "q" + blake2b(repr(parts).encode(), digest_size=7).hexdigest()


def _posed(job: Job) -> Iterator[Question]:
    with suppress(InvalidAnswer):
        yield from map(job.question, count(1))
