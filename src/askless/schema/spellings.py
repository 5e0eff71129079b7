"""Labels that were typed in several ways, such as `Spam`, `SPAM` and `spam.`, are one class."""

import logging
from collections.abc import Iterable, Mapping
from copy import deepcopy

from askless.errors import InvalidData
from askless.schema.labels import gist
from askless.schema.questions import Label

log = logging.getLogger("askless")

NOTED = 6


class Spellings:
    """Each class's usual spelling. Once settled it stays, so that all columns of a job agree.

    >>> Spellings(["Ham"]).settle({"Spam": 1, "spam": 5, "HAM": 9}, "a column")
    {'HAM': 'Ham', 'spam': 'spam', 'Spam': 'spam'}
    """

    def __init__(self, classes: Iterable[Label] = ()) -> None:
        self._usual: dict[Label, list[str]] = {}
        self._noted: set[Label] = set()
        self.declare(classes)

    def declare(self, classes: Iterable[Label]) -> None:
        """These keep their spelling, even where two are alike."""
        for label in classes:
            if isinstance(label, str) and label not in self._usual.setdefault(gist(label), []):
                self._usual[gist(label)].append(label)

    def after(self, classes: Iterable[Label]) -> "Spellings":
        """A copy in which these classes have the first say."""
        both = Spellings(classes)
        both._usual, both._noted = deepcopy(self._usual) | both._usual, set(self._noted)
        return both

    def usual(self, label: Label) -> Label:
        """The label as its class is spelled, if the class is known."""
        alike = self._usual.get(gist(label), []) if isinstance(label, str) else []
        return alike[0] if alike and label not in alike else label

    def settle(
        self, counts: Mapping[Label, int], where: str, declared: Iterable[Label] = ()
    ) -> dict[Label, Label]:
        """For each label, its class: as it was settled before, or else as most rows spell it."""
        listed, usual = set(declared), {}
        # In a tie the plainest spelling wins, so that the order of the rows does not matter.
        for label in sorted(counts, key=lambda x: (-counts[x], len(str(x)), str(x).swapcase())):
            if isinstance(label, str):
                alike = self._usual.setdefault(gist(label), [label])
                if label not in alike and len(listed.intersection(alike)) > 1:
                    raise InvalidData(
                        f"{where}: {label!r} could be {' or '.join(map(repr, alike))}. Spell it "
                        "like one of them, or list it in classes too."
                    )
            usual[label] = self.usual(label)
        if news := [label for label in usual if usual[label] != label and label not in self._noted]:
            self._noted.update(news)
            log.warning(
                "%s: reading %s%s. To keep two spellings apart, list both in classes.",
                where,
                ", ".join(f"{label!r:.40} as {usual[label]!r:.40}" for label in news[:NOTED]),
                ", and so on" if len(news) > NOTED else "",
            )
        return usual
