"""Numbers the classes. A number, once given, always means the same class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless.base.arrays import Ints
from askless.schema.labels import loosely, number_in, same_class
from askless.schema.questions import Label


@dataclass(frozen=True, eq=False)
class Rename:
    """The class `code` becomes the class `into`, which may be itself, under this name."""

    code: int
    into: int
    name: Label


class Classes:
    """A file spells every label as text, so the text "1" and the number 1 are one class.

    >>> classes = Classes()
    >>> [classes.add(label) for label in ("1", "01", "true", 1, "spam")]
    [0, 1, 2, 0, 3]
    """

    def __init__(self) -> None:
        #: For each number, its class's present name.
        self.labels: list[Label] = []
        #: For each class that was merged into another, that one's number.
        self.merged: dict[int, int] = {}
        self._renames: list[tuple[Rename, Label]] = []  # each with the name that it replaced
        self._codes: dict[Label, int] = {}
        self._spelling: dict[Label, int] = {}  # the first text that spells each number
        self._alike: dict[str, int] = {}

    def find(self, label: Label) -> int | None:
        """A class still answers to the names that it has had."""
        renamed = (r.into for r, _ in reversed(self._renames) if same_class(r.name, label))
        code = next(renamed, self._numbered(label))
        return None if code is None else self.merged.get(code, code)

    def _numbered(self, label: Label) -> int | None:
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
        elif any(self.merged.get(rename.into, rename.into) == code for rename, _ in self._renames):
            return code
        elif from_oracle:
            self.labels[code] = label
        if label not in self._codes:
            self._codes[label] = code
            self._alike.setdefault(loosely(str(label)), code)
            if isinstance(label, str) and (value := number_in(label)) is not None:
                self._spelling.setdefault(value, code)
        return code

    def current(self, codes: Ints) -> Ints:
        """After any merge. Stored numbers are never rewritten, since coins are keyed by them."""
        if not self.merged:
            return codes
        now = np.array([self.merged.get(code, code) for code in range(len(self.labels))])
        return np.where(codes < 0, codes, now[np.maximum(codes, 0)]).astype(codes.dtype)

    def planned(self, old: Label, new: Label) -> Rename:
        """A merge if another class now has the new name."""
        code, other = self.find(old), self.find(new)
        assert code is not None
        if other is not None and other != code and same_class(self.labels[other], new):
            return Rename(code, other, self.labels[other])
        return Rename(code, code, new)

    def rename(self, rename: Rename) -> None:
        self._renames.append((rename, self.labels[rename.code]))
        self.merged = {c: rename.into if to == rename.code else to for c, to in self.merged.items()}
        if rename.into != rename.code:
            self.merged[rename.code] = rename.into
        for code in range(len(self.labels)):
            if self.merged.get(code, code) == rename.into:
                self.labels[code] = rename.name

    def unrename(self) -> None:
        """Takes back the last renaming."""
        self._redo([rename for rename, _ in self._renames[:-1]])

    def dissolve(self, code: int) -> None:
        """Takes back every renaming that led to this class, so that its old names are free."""
        self._redo([r for r, _ in self._renames if self.merged.get(r.code, r.code) != code])

    def _redo(self, renames: list[Rename]) -> None:
        self.labels[:], self._renames, self.merged = self.history()[0], [], {}
        for rename in renames:
            self.rename(rename)

    def history(self) -> tuple[list[Label], list[tuple[int, int, Label]]]:
        """The names before any renaming, and each renaming since."""
        names = list(self.labels)
        for rename, name in reversed(self._renames):
            names[rename.code] = name
        return names, [(rename.code, rename.into, rename.name) for rename, _ in self._renames]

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
        return None if code is None or code in self.merged else self.labels[code]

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
