"""A result's labels, counted by class and source."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from askless.base.text import counted
from askless.schema.questions import Label

SOURCES = ("asked", "given", "inferred", "predicted")


@dataclass(frozen=True)
class Tally:
    """`classes` has the largest first, and `sources` only those that some label has."""

    classes: dict[Label, Counter[str]]
    sources: list[str]
    skipped: int
    unlabelled: int

    @classmethod
    def of(cls, labels: NDArray[Any], source: NDArray[Any]) -> "Tally":
        classes: dict[Any, Counter[str]] = {}
        for kind in (*SOURCES, "skipped"):
            for label, rows in Counter(labels[source == kind].tolist()).items():
                classes.setdefault(label, Counter())[kind] = rows
        blank = classes.pop(None, Counter())
        return cls(
            classes=dict(sorted(classes.items(), key=lambda c: (-c[1].total(), str(c[0])))),
            sources=[kind for kind in SOURCES if any(rows[kind] for rows in classes.values())],
            skipped=blank["skipped"],
            unlabelled=blank.total() - blank["skipped"],
        )

    def line(self, rows: Counter[str]) -> list[int]:
        return [rows.total(), *(rows[kind] for kind in self.sources)]

    def remarks(self) -> list[str]:
        kinds = (self.skipped, "Skipped, and so without a label"), (self.unlabelled, "No label yet")
        return [f"{what}: {counted(rows, 'row')}." for rows, what in kinds if rows]
