"""The read-only part of a job that a program needs in order to answer its questions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from askless.base.randomness import stream
from askless.errors import InvalidOption
from askless.job.job import Job
from askless.oracles.render import plain
from askless.schema.labels import class_named
from askless.schema.options import Options
from askless.schema.questions import Label, Question

T = TypeVar("T")
Cells = dict[str, Any]

#: The answers to a comparison. There is no "the same": it is too often said of rows that differ.
SIDES: list[Label] = ["A", "B", "can't tell"]


@dataclass(frozen=True)
class View:
    """A copy of what can change. The functions with the names of `Job`'s methods do as those."""

    options: Options
    #: The classes to choose from. Unless `is_closed`, an answer may bring a new one.
    classes: list[Label]
    is_closed: bool
    #: What the classes mean, by name, where the user has said.
    descriptions: dict[str, str]
    show: Callable[[Question], list[Cells]]
    images: Callable[[Question], list[dict[str, Path]]]
    unreadable: Callable[[Question], list[str]]
    reference: Callable[[Question], str]
    #: How many questions the job has had answered.
    answered: int = 0
    #: For a helper: labelled rows near the question's, the nearest last.
    examples: Callable[[Question], Sequence[tuple[Cells, Label]]] = lambda _: ()
    wants_confidence: bool = False

    @classmethod
    def of(cls, job: Job) -> Self:
        options, status = job.options, job.status()
        # Models' predictions declare a pick's classes, and suggest those of any other job.
        is_closed = len(job.classes if options.is_free_text else options.classes or []) > 1
        is_suggested = options.is_free_text or (options.predicted and not is_closed)
        classes = job.classes if is_suggested else list(status.classes)
        positive = options.positive
        if not is_closed and positive is not None and class_named(str(positive), classes) is None:
            classes.append(positive)
        meanings = {str(c): text for c, text in job.descriptions.items() if text and c in classes}
        reading = job.show, job.images, job.unreadable, job.reference
        return cls(options, classes, is_closed, meanings, *reading, status.questions)

    def guidance(self, instructions: str | None = None) -> str:
        """The instructions, by default the job's, and then a line for each described class."""
        meanings = "\n".join(f"{name}: {text}" for name, text in self.descriptions.items())
        return "\n\n".join(filter(None, [instructions or self.options.instructions, meanings]))

    def cells(self, question: Question) -> list[Cells]:
        """What `show` gives, in values that JSON can hold."""
        rows = self.show(question)
        if not rows[0]:
            raise InvalidOption(
                "The rows have no column that the oracle may see. Add one that tells it the row."
            )
        return [plain(cells) for cells in rows]

    def in_shown_order(self, question: Question, rows: list[T]) -> list[T]:
        """A comparison's rows in a random order, since oracles favour one side."""
        return rows[::-1] if len(rows) == 2 and self._is_swapped(question) else rows

    def verdict(self, question: Question, side: Label) -> bool | None:
        """What `job.tell` takes, from one of `SIDES`."""
        return (side == "A") != self._is_swapped(question) if side in ("A", "B") else None

    def _is_swapped(self, question: Question) -> bool:
        return bool(stream(self.options.seed, "sides", question.id).random() < 0.5)
