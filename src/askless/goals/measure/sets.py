"""The sets of rows in which classes are counted. Every figure is made of such counts."""

from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Ints, Mask
from askless.schema.questions import UNKNOWN


@dataclass(frozen=True)
class Sets:
    """`parts` has a line for each row: its group, then the place in `codes` of the class
    that each model predicts.

    The first sets are the groups. Then each model has two, which differ from class to class: the
    rows for which it predicts the class, and all the others. A class's rows in the first of them
    are the model's hits, and those in the second its misses.
    """

    parts: Ints
    groups: int
    codes: Ints

    def __len__(self) -> int:
        return self.groups + 2 * self.models

    @property
    def models(self) -> int:
        return int(self.parts.shape[1]) - 1

    def hits(self, model: int) -> int:
        return self.groups + 2 * model

    def misses(self, model: int) -> int:
        return self.hits(model) + 1

    def is_misses(self, number: int) -> bool:
        return number >= self.groups and bool((number - self.groups) % 2)

    def within_reach(self, number: int, rows: Ints) -> Ints:
        """Those of the rows that are in the set for some class."""
        return rows[self.parts[rows, 0] == number] if number < self.groups else rows

    def inside(self, number: int, rows: Ints, classes: int) -> Mask:
        """Rows by classes: whether the row is in the set."""
        if number < self.groups:
            return np.broadcast_to(self.parts[rows, :1] == number, (len(rows), classes))
        is_predicted = self._predicted(number, rows)[:, None] == np.arange(classes)
        return np.asarray(is_predicted != self.is_misses(number))

    def sizes(self, number: int, classes: int) -> Ints:
        if number < self.groups:
            return np.full(classes, np.count_nonzero(self.parts[:, 0] == number))
        predicted = self._predicted(number, slice(None))
        sizes = np.bincount(predicted[predicted >= 0], minlength=classes)
        return len(self.parts) - sizes if self.is_misses(number) else sizes

    def _predicted(self, number: int, rows: Ints | slice) -> Ints:
        places = self.parts[rows, 1 + (number - self.groups) // 2]
        return np.asarray(np.append(self.codes, UNKNOWN)[places])
