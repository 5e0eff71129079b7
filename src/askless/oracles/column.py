"""Simulates an oracle from a column of true labels."""

from collections.abc import Sequence

import numpy as np

from askless.errors import InvalidData, InvalidOption
from askless.features.columns import classify
from askless.pool.labels import read_labels
from askless.results.result import Result
from askless.schema.classes import Classes
from askless.schema.questions import Label
from askless.schema.spellings import Spellings
from askless.tables.table import Table


class ColumnOracle:
    """An empty cell skips its row."""

    def __init__(
        self,
        table: Table,
        column: str,
        classes: Sequence[Label] | None,
        positive: Label | None,
        *,
        is_pick: bool = False,
    ) -> None:
        table.spellings.declare(classes or [])
        self._truth = read_labels(table, column, "--oracle", classes, is_pick=is_pick)
        self._classes = Classes()
        self._codes = self._encode(self._truth)
        if not self._classes.labels:
            raise InvalidData(
                f"{table.name}: the column {column!r} is empty, so it has no answers."
            )
        if positive is not None and self._classes.find(positive) is None:
            raise InvalidOption(
                f"--positive is {positive!r}, which the column {column!r} never holds. "
                f"It holds labels such as {self._classes.labels[:5]}."
            )

    def respell(self, spellings: Spellings) -> None:
        """A job that is resumed keeps its spellings, even if others have become commoner."""
        usual = {label: label and spellings.usual(label) for label in dict.fromkeys(self._truth)}
        if any(label != same for label, same in usual.items()):
            self._truth, self._classes = [usual[label] for label in self._truth], Classes()
            self._codes = self._encode(self._truth)

    def __call__(self, position: int) -> Label | None:
        return self._truth[position]

    def measure(self, result: Result) -> dict[str, float]:
        """The result's true error, and its true recall if that was certified."""
        labels, truth = self._encode(result.labels.tolist()), self._codes
        if (labels < 0).all():
            return {}
        measured = {"true_error": float(np.mean((labels != truth) & (labels >= 0) & (truth >= 0)))}
        positive = result.certificate.positive if result.certificate else None
        if positive is not None and (code := self._classes.find(positive)) in truth:
            measured["true_recall"] = float(np.mean(labels[truth == code] == code))
        return measured

    def _encode(self, labels: Sequence[Label | None]) -> np.ndarray:
        codes = {x: -1 if x is None else self._classes.add(x) for x in dict.fromkeys(labels)}
        return np.fromiter(map(codes.__getitem__, labels), np.int64)


class ColumnComparer:
    """Compares rows by a column of scores. An empty cell cannot tell."""

    def __init__(self, table: Table, column: str) -> None:
        kind = classify(table.column(column, "--compare"), chosen=True)
        if kind.kind not in ("number", "constant"):
            raise InvalidData(f"{table.name}: --compare needs numbers in the column {column!r}.")
        self._scores = kind.numbers(table)[:, 0]

    def __call__(self, left: int, right: int) -> bool | None:
        scores = self._scores[[left, right]]
        return None if np.isnan(scores).any() else bool(scores[0] >= scores[1])
