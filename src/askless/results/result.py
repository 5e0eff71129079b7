"""A job's labels at one moment, with where each came from."""

import os
from collections.abc import Callable, Hashable, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from askless.base.arrays import Floats, Ints
from askless.base.text import counted
from askless.errors import ModelError
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.delivery import deliver
from askless.goals.labelling.warnings import unanswered_parts
from askless.goals.measure.summary import Measurement
from askless.goals.protocol import Delivery
from askless.goals.registry import summary_of
from askless.pool.pool import Pool
from askless.results.changes import changes
from askless.results.overview import for_notebook
from askless.results.status import WithFindings, status
from askless.results.tally import Tally
from askless.saved.model import Model
from askless.saved.training import model_of
from askless.schema.questions import SKIPPED, UNKNOWN
from askless.store.answers import ASKED, GIVEN
from askless.store.state import State
from askless.tables import export, files
from askless.tables.loading import load
from askless.tables.table import RESULT_COLUMNS, Table


class Result(WithFindings):
    """One label per row, in input order.

    Attributes
    ----------
    labels
        In the oracle's own values. None for a skipped row, and before there is any answer.
    source
        "asked", "given", "inferred", "predicted" or "skipped".
    confidence
        An estimate of the chance that the label is right; NaN where there is no label.
    questions
        How many questions the oracle has answered or skipped, over all sessions.
    certificate
        None unless the job has proved its guarantee.
    status, curve
        Those of the job at that moment.
    rule, positive
        With `assume`, the fitted rule in words, and the class of the rows that meet it.
    contradiction
        If answers refute the assumption, those answers: the id of each row, or pair of rows.
    best, leaderboard, zeta
        In a pick: the model's column name or position, whose predictions label the unasked rows;
        every model's estimated place; and a lower and an upper bound on the compactness ζ.
    regret
        With an online method: the expected mistakes of its online predictions, less `best`'s.
    shares, groups, difference, accuracy, precision, recall
        In a job that measures, intervals: `shares[label]`, `groups[group][label]`,
        `difference(group, other)[label]`, `accuracy[column]`, `recall[column][label]`.
    """

    def __init__(self, state: State, delivery: Delivery, pool: Pool | None) -> None:
        codes, answers, origins = delivery.labels, state.answers, state.sheet.origins
        sheet = state.sheet
        confidence = np.where(answers == UNKNOWN, 1 - delivery.risk, 1.0)
        for row in np.flatnonzero((sheet.seconds >= 0) & (sheet.seconds != answers)).tolist():
            said = [entry.value for entry in sheet.opinions((int(sheet.sources[row]),))]
            confidence[row] = said.count(answers[row]) / len(said)
        source = np.select(
            [answers == SKIPPED, delivery.inferred, answers == UNKNOWN, origins == GIVEN],
            ["skipped", "inferred", "predicted", "given"],
            "asked",
        )
        rows: Ints = np.arange(len(codes))
        if pool is not None:
            rows = np.full(len(pool.table), len(codes))
            rows[pool.positions] = np.arange(len(codes))
        # One more entry, for the table's rows that the job does not have.
        codes, source = np.append(codes, UNKNOWN), np.append(source, "predicted")
        confidence = np.append(confidence, np.nan)
        self._classes, self._vote = deepcopy(state.classes), delivery.vote
        self._unfinished_split = unanswered_parts(state)
        self._model: Callable[[], Model] | None = None
        if delivery.snapshot is not None and pool is not None:
            so_far = self._classes, state.live(), list(state.posed), delivery.risk
            self._model = cache(partial(model_of, delivery.snapshot, pool, *so_far))
        if state.options.predicted or state.options.models or state.helped:
            self._classes.respell(np.unique(answers[origins == ASKED]))
        self.pool, self.options, self.job_path = pool, state.options, state.path
        self._table = _ids_table(state.ids) if pool is None else pool.table
        self.labels: NDArray[Any] = self._classes.values(codes[rows])
        self.source: NDArray[np.str_] = source[rows]
        self.confidence: Floats = np.where(codes < 0, np.nan, confidence)[rows]
        self.rule, self.positive = delivery.rule, delivery.positive
        self.contradiction = list(delivery.contradiction)
        self.status, self.curve = status(state, delivery.summary), list(state.curve)
        self.questions, self.certificate = self.status.questions, self.status.certificate
        self.findings, self.cost = self.status.findings, self.status.cost
        self.descriptions = state.descriptions()
        self.agreement = self.status.agreement
        self.helper_questions = self.status.helper_questions

    @classmethod
    def on_file(cls, state: State) -> "Result":
        """The ids and the labels that the job file holds, where its rows cannot be had."""
        return cls(state, deliver(state, Snapshot(state, None), None, summary_of(state)), None)

    def as_shown(self) -> "Result":
        """For whoever answers: without the figures of groups, if they may not see that column."""
        found, visible = self.findings, self.pool.visible if self.pool else []
        if not isinstance(found, Measurement) or found.by in (None, *visible):
            return self
        shown = copy(self)
        shown.findings = found.without_groups()
        shown.status = replace(self.status, findings=shown.findings)
        return shown

    def caveats(self) -> list[str]:
        """Those of the status, and one if the answers refute an assumed shape."""
        refuted = f"No {self.options.assume} fits the answers, so the default learner took over."
        return [*self.status.caveats(), *[refuted] * bool(self.contradiction)]

    @property
    def rule_sentence(self) -> str | None:
        name = "the positive class" if self.positive is None else repr(self.positive)
        return self.rule and f"Rule for {name}: {self.rule}"

    def changes(self) -> tuple[Ints, list[Any]]:
        """The positions of the rows whose label is not the first `predicted` one, and those."""
        return changes(self._table, self.options, self._classes, self.labels)

    def references(self) -> tuple[str, Sequence[Any]]:
        """How a reader finds each row: a heading, and values in input order. None is ignored."""
        if self.pool is not None:
            return self.pool.references
        if self.options.id is None or self.options.id in (self.options.ignore or []):
            return "position", range(len(self.labels))
        return self.options.id, self._table.frame["id"].to_list()

    def __repr__(self) -> str:
        proved = self.certificate if self.status.is_certified else self.status.verdict()
        rule = f" Rule: {self.rule}." if self.rule else ""
        rule += "".join(f" {line}" for line in self.status.choice())
        counts = f"{counted(len(self.labels), 'row')}, {counted(self.questions, 'question')}"
        return f"<Result: {counts}.{rule} {proved}>"

    def _repr_html_(self) -> str:
        return for_notebook(self.status, self.rule_sentence, Tally.of(self.labels, self.source))

    def predict(self, new: Any) -> NDArray[Any]:
        """Labels for other rows with the same columns. The certificate does not cover them."""
        if self._vote is not None:
            return self._classes.values(self._vote(load(new)))
        return self.model().predict(new)

    def model(self) -> Model:
        """The trained model, which needs neither the job nor its rows."""
        if self._vote is not None:
            raise ModelError("A pick trains no model to keep: use the one that it names as best.")
        if self._unfinished_split:
            raise ModelError(
                f"There is no model in the middle of a split: {self._unfinished_split}"
            )
        if self._model is None:
            raise ModelError("There is no model yet: answer at least one question first.")
        return self._model()

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Writes one file, for `askless.load_model` and `askless predict`."""
        files.refuse_overwriting(Path(path), self._table.path, self.job_path)
        self.model().save(path)

    def to_frame(self, *, rows: bool = False) -> Any:
        """The input's columns, plus `askless_label`, `askless_source` and `askless_confidence`.

        A pandas frame if the input was one, else a Polars frame. A sparse matrix is left out.
        A job that measures gives its figures instead, unless `rows` is set.
        """
        if (figures := self._figures(rows)) is not None:
            pandas = self._table.pandas
            return figures if pandas is None else type(pandas)(figures.to_dict(as_series=False))
        if self._table.pandas is None:
            return export.beside(self._table.columns(), self._added())
        values = self.labels, self.source, self.confidence
        return self._table.pandas.assign(**dict(zip(RESULT_COLUMNS, values, strict=True)))

    def save(
        self, path: str | os.PathLike[str], *, rows: bool = False, shown_only: bool = False
    ) -> None:
        """Writes `to_frame()` as .csv, .tsv, .xlsx, .parquet, .json(l) or .ris, all or nothing.

        With `shown_only`, it has no column that the oracle may not see.
        """
        table, pool = self._table, self.pool
        files.check_destination(Path(path), table.path, self.job_path)
        if (figures := (self.as_shown() if shown_only else self)._figures(rows)) is not None:
            export.save(Table(table.name, figures[:, :1]), figures[:, 1:], Path(path), None)
            return
        shown = pool.visible if shown_only and pool is not None and table.matrix is None else None
        scheduler = None if pool is None else pool.scheduler
        export.save(table, self._added(), Path(path), scheduler, shown)

    def _figures(self, rows: bool) -> pl.DataFrame | None:
        return None if rows or self.findings is None else self.findings.frame()

    def _added(self) -> pl.DataFrame:
        unlabelled = np.flatnonzero(np.isnan(self.confidence) & (self.source != "skipped"))
        added = (
            pl.Series(self.labels.tolist(), strict=False),
            pl.Series(self.source).scatter(unlabelled, None),
            pl.Series(self.confidence.round(4), nan_to_null=True),
        )
        return pl.DataFrame([*map(pl.Series.alias, added, RESULT_COLUMNS)])


def _ids_table(ids: Sequence[Hashable]) -> Table:
    return Table("the job file", pl.DataFrame(pl.Series("id", list(ids), strict=False)))
