"""What passes between a job and its oracle."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

Label: TypeAlias = str | int | float | bool

# Inside a job a class is a number from 0, in order of first appearance. These are not classes.
UNKNOWN = -1
SKIPPED = -2
# In place of the second row, where a question is about one row.
ALONE = -1


@dataclass(frozen=True)
class Question:
    """Asks for the label of the row whose id is `rows[0]`; or, with two rows, whether the first is
    at least as positive as the second.

    It holds no prediction and does not say whether it is part of the audit: an oracle that knew
    either could answer differently, and the certificate would no longer hold.
    """

    id: int
    rows: tuple[Hashable, ...]


@dataclass(frozen=True)
class Answer:
    """A question's answer as it stands: a label, a comparison's verdict, or None for a skip."""

    question: Question
    value: Label | None
    by: str | None


@dataclass(frozen=True)
class Disagreement:
    """A row's differing answers, the first question about it, and the label that stands."""

    question: Question
    answers: tuple[Answer, ...]
    label: Label
