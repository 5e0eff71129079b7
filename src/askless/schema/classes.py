"""Numbers the classes. A number, once given, always means the same class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless.base.arrays import Ints
from askless.schema.labels import loosely, number_in
from askless.schema.questions import Label


class Classes:
    """A file spells every label as text, so the text "1" and the number 1 are one class.

    >>> classes = Classes()
    >>> [classes.add(label) for label in ("1", "01", "true", 1, "spam")]
    [0, 1, 2, 0, 3]
    """

    def __init__(self) -> None:
        self.labels: list[Label] = []
        self._codes: dict[Label, int] = {}
        self._spelling: dict[Label, int] = {}  # the first text that spells each number
        self._alike: dict[str, int] = {}

    def find(self, label: Label) -> int | None:
        if label in self._codes:
            return self._codes[label]
        if isinstance(label, str):
            value = number_in(label)
            return None if value is None else self._codes.get(value)
        return self._spelling.get(label)

    def add(self, label: Label, *, from_oracle: bool = False) -> int:
        """The label's number. Results show the class as the oracle last gave it."""
        code = self.find(label)
        if code is None:
            code = len(self.labels)
            self.labels.append(label)
        elif from_oracle:
            self.labels[code] = label
        if label not in self._codes:
            self._codes[label] = code
            self._alike.setdefault(loosely(str(label)), code)
            if isinstance(label, str) and (value := number_in(label)) is not None:
                self._spelling.setdefault(value, code)
        return code

    def respell(self, answered: Ints) -> None:
        """Gives the classes that only a model has named the type of the oracle's answers."""
        kinds = {type(self.labels[code]) for code in answered if code >= 0}
        if len(kinds) == 1 and (kind := kinds.pop()):
            for code, label in enumerate(self.labels):
                value = number_in(label) if isinstance(label, str) else label
                if value is not None and np.isfinite(value):
                    same = kind(label if kind is str else value)
                    self.labels[code] = same if self.find(same) == code else label

    def resembling(self, text: str) -> Label | None:
        code = self._alike.get(loosely(text))
        return None if code is None else self.labels[code]

    def has_names(self) -> bool:
        """Whether some class is a word, and not a number or a boolean."""
        return any(isinstance(label, str) and number_in(label) is None for label in self.labels)

    def values(self, codes: Ints) -> NDArray[Any]:
        """The labels for some numbers. The array holds objects if types mix or a label is None."""
        used, at = np.unique(codes, return_inverse=True)
        labels = [self.labels[code] if code >= 0 else None for code in used]
        kinds = {type(label) for label in labels}
        plain = kinds in ({str}, {bool}) or kinds <= {int, float}
        return np.array(labels, dtype=None if plain else object)[at]
