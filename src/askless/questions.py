"""What passes between a job and its oracle."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

Label: TypeAlias = str | int | float | bool

# Inside a job a class is a number from 0, in order of first appearance. These are not classes.
UNKNOWN = -1
SKIPPED = -2


@dataclass(frozen=True)
class Question:
    """Asks for the label of the row whose id is `rows[0]`.

    It holds no prediction and does not say whether it is part of the audit: an oracle that knew
    either could answer differently, and the certificate would no longer hold.
    """

    id: int
    rows: tuple[Hashable, ...]
