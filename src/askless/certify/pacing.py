"""When to learn and when to audit, so that the two together cost the fewest questions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from askless.arrays import Ints

# The error left falls as answers ** -LEARNING_RATE, beyond the errors that the answers remove.
LEARNING_RATE = 0.5
DEFAULT_ERROR, LEAST_DEFAULT_ERROR = 0.05, 0.002


@dataclass(frozen=True)
class Pace:
    """`now` is the cost of auditing at once, and `later` the least cost of learning first."""

    now: float
    later: float

    @property
    def ready(self) -> bool:
        return self.now <= self.later


def pace(cost: Callable[[int, float], float], seen: int, batch: int, rows: int) -> Pace:
    """`cost(asked, factor)` is the audit's cost once `asked` answers scale risks by `factor`."""
    later, asked = float(rows), batch
    while asked < later:
        factor = (seen / (seen + asked)) ** LEARNING_RATE
        later = min(later, asked + cost(asked, factor))
        asked *= 2
    return Pace(cost(0, 1.0), later)


def default_target(counts: Ints) -> float:
    """From the predicted size of each class. At a plain 5%, a rare class could be lost whole.

    >>> [default_target(np.array(c)) for c in ([600, 400], [980, 20], [1000])]
    [0.05, 0.004, 0.002]
    """
    outside = 1 - counts.max() / counts.sum()
    return float(np.clip(round(outside / 5, 4), LEAST_DEFAULT_ERROR, DEFAULT_ERROR))
