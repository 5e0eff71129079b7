"""Simulates an oracle from a column of true labels."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from askless.base.randomness import stream
from askless.errors import InvalidData, InvalidOption
from askless.features.columns import classify
from askless.job.job import Job
from askless.oracles.protocol import Program, Tell
from askless.oracles.view import View
from askless.pool.labels import read_labels
from askless.results.result import Result
from askless.schema.classes import Classes
from askless.schema.labels import same_class
from askless.schema.options import Options
from askless.schema.questions import Label, Question
from askless.tables.table import Table


class ColumnOracle:
    """The true label at each position. An empty cell skips its row."""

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

    def __call__(self, position: int) -> Label | None:
        return self._truth[position]

    def follow(self, classes: Classes) -> None:
        """Takes on a job's names for the classes that it has renamed or merged."""
        codes = {label: classes.find(label) for label in self._classes.labels}
        names = {old: classes.labels[code] for old, code in codes.items() if code is not None}
        if not all(same_class(old, new) for old, new in names.items()):
            self._truth = [None if old is None else names.get(old, old) for old in self._truth]
            self._classes = Classes()
            self._codes = self._encode(self._truth)

    def others(self, label: Label) -> list[Label]:
        """The column's other classes, in an order that does not depend on the rows'."""
        return sorted((other for other in self._classes.labels if other != label), key=str)

    def measure(self, result: Result) -> dict[str, float]:
        """The result's true error, and its true recall if that was certified."""
        labels, truth = self._encode(result.labels.tolist()), self._codes
        if (labels < 0).all() or result.shares is not None:  # shares are no claim about labels
            return {}
        measured = {"true_error": float(np.mean((labels != truth) & (labels >= 0) & (truth >= 0)))}
        positive = result.certificate.positive if result.certificate else None
        if positive is not None and (code := self._classes.find(positive)) in truth:
            measured["true_recall"] = float(np.mean(labels[truth == code] == code))
        return measured

    def _encode(self, labels: Sequence[Label | None]) -> np.ndarray:
        codes = {x: -1 if x is None else self._classes.add(x) for x in dict.fromkeys(labels)}
        return np.fromiter(map(codes.__getitem__, labels), np.int64)


class _FromColumn(Program):
    """Answers by row id from a column, which the job then neither shows nor learns from."""

    sees_only_cells, is_simulation = False, True

    def __init__(self, column: str) -> None:
        self.identity, self._column = f"column:{column}", column
        self._table: Table | None = None

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        ignore = list(dict.fromkeys([*(options.get("ignore") or []), self._column]))
        return super().prepare(table, options) | {"ignore": ignore}

    def open(self, job: Job) -> None:
        """The job's table may differ from the one prepared for: it keeps its old spellings."""
        if self._table is not job.table:
            self._table = job.table
            self._position = {row: at for at, row in enumerate(job.table.ids(job.options.id))}
            self._read(job.table, job.options)

    @abstractmethod
    def _read(self, table: Table, options: Options) -> None: ...

    def questions(self, job: Job) -> list[Question]:
        return job.ask()


class Column(_FromColumn):
    """Labels from a column of true labels. With the chance `slips`, another class at random."""

    def __init__(self, column: str, slips: float = 0.0) -> None:
        if not 0 <= slips < 1:
            raise InvalidOption(f"--slips is {slips!r}, but must be a share, such as 0.05 for 5%.")
        super().__init__(column)
        self._slips = slips

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        """A bad column is refused before a job file is made."""
        classes, positive = options.get("classes"), options.get("positive")
        ColumnOracle(table, self._column, classes, positive, is_pick="pick" in options)
        return super().prepare(table, options)

    def open(self, job: Job) -> None:
        super().open(job)
        self._truth.follow(job.goal.state.classes)

    def _read(self, table: Table, options: Options) -> None:
        self._truth = ColumnOracle(
            table, self._column, options.classes, None, is_pick=options.is_free_text
        )

    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        for question in questions:
            label = self._truth(self._position[question.rows[0]])
            if self._slips and label is not None:
                # Keyed by the question, so that a repeat slips anew and a restart slips alike.
                rng = stream(view.options.seed, "slips", question.id)
                if rng.random() < self._slips and (others := self._truth.others(label)):
                    label = others[rng.integers(len(others))]
            tell(question, label)

    def measure(self, result: Result) -> dict[str, float]:
        return self._truth.measure(result)


class ScoreColumn(_FromColumn):
    """Comparisons from a column of scores. An empty cell cannot tell."""

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        self._read(table, Options())
        # Scores may be a feature if the user says so: a threshold on them is a fair request.
        is_feature = self._column in (options.get("features") or [])
        return options if is_feature else super().prepare(table, options)

    def _read(self, table: Table, options: Options) -> None:
        kind = classify(table.column(self._column, "--compare"), chosen=True)
        if kind.kind not in ("number", "constant"):
            raise InvalidData(
                f"{table.name}: --compare needs numbers in the column {self._column!r}."
            )
        self._scores = kind.numbers(table)[:, 0]

    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        for question in questions:
            scores = self._scores[[self._position[row] for row in question.rows]]
            tell(question, None if np.isnan(scores).any() else bool(scores[0] >= scores[1]))
