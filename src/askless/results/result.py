"""A job's labels at one moment, with where each came from."""

import os
from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from askless.base.arrays import Floats, Ints
from askless.base.text import counted
from askless.certify.claims import audit_in_force, certificate
from askless.errors import ModelError
from askless.forecast.snapshot import Snapshot
from askless.goals.pick.experts import Weighing
from askless.goals.pick.leaderboard import Leaderboard, leaderboard
from askless.pool.pool import Pool
from askless.results.overview import for_notebook
from askless.results.status import status
from askless.results.tally import Tally
from askless.schema.questions import SKIPPED, UNKNOWN, Label
from askless.schema.records import Ranked
from askless.store.answers import ASKED, COPIED, GIVEN
from askless.store.state import State
from askless.tables import export, files
from askless.tables.loading import load
from askless.tables.table import RESULT_COLUMNS, Table


class Result:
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
    """

    def __init__(
        self,
        state: State,
        snapshot: Snapshot,
        pool: Pool | None,
        picked: tuple[Ranked, Weighing] | None = None,
    ) -> None:
        """Without a pool there is no model, and only the labels in the job file are given."""
        ranking = picked[0] if picked else state.ranking
        self._weighing = picked[1] if picked else None
        codes, answers = state.answers.copy(), state.answers
        doubt: Floats = np.zeros(len(codes))
        inferred = state.sheet.origins == COPIED
        if audit := audit_in_force(state):
            unasked = answers[audit.walk.rows] == UNKNOWN
            frozen = audit.walk.rows[unasked]
            codes[frozen], doubt[frozen] = audit.walk.labels[unasked], audit.walk.doubt[unasked]
        free = np.flatnonzero(codes == UNKNOWN)
        has_models = bool(picked or state.options.predicted)
        if pool is not None and len(free) and (has_models or len(snapshot.evidence.rows)):
            belief = (self._weighing or snapshot.fit).judge(free)
            codes[free], doubt[free] = belief.labels, belief.doubt
        self.rule: str | None = None
        self.positive: Label | None = None
        self.contradiction: list[tuple[Hashable, ...]] = []
        if pool is not None and state.options.assume and len(snapshot.evidence.rows):
            self.contradiction = snapshot.contradiction(pool)
            if (theory := snapshot.fit.theory) is not None:
                self.rule = theory.rule()
                self.positive = state.classes.values(np.array([theory.positive])).tolist()[0]
                forced = np.flatnonzero(theory.inferred() & (answers == UNKNOWN))
                # A frozen label stays, even where later answers force the other one.
                forced = forced[snapshot.fit.judge(forced).labels == codes[forced]]
                inferred[forced], doubt[forced] = True, 0
        risk = doubt if picked else snapshot.errors.risk(doubt)
        confidence = np.where(answers == UNKNOWN, 1 - risk, 1.0)
        source = np.select(
            [answers == SKIPPED, inferred, answers == UNKNOWN, state.sheet.origins == GIVEN],
            ["skipped", "inferred", "predicted", "given"],
            "asked",
        )
        rows: Ints = np.arange(len(codes)) if pool is None else np.argsort(pool.positions)
        self._classes = deepcopy(state.classes)
        if has_models:
            self._classes.respell(np.unique(answers[state.sheet.origins == ASKED]))
        self._snapshot = snapshot
        self.pool, self.options, self.job_path = pool, state.options, state.path
        self._table = _ids_table(state.ids) if pool is None else pool.table
        self._scheduler = None if pool is None else pool.scheduler
        self.labels: NDArray[Any] = self._classes.values(codes[rows])
        self.source: NDArray[np.str_] = source[rows]
        self.confidence: Floats = np.where(codes < 0, np.nan, confidence)[rows]
        self.questions = state.told
        on_file = status(state)
        self.certificate = certificate(state, ranking) if picked else on_file.certificate
        entry = state.entry
        self.leaderboard: Leaderboard | None = None
        if entry and ranking:
            self.leaderboard = leaderboard(entry, ranking, answers)
        self.best = self.leaderboard[0].model if self.leaderboard else None
        self.zeta = on_file.zeta
        self.regret = ranking.regret if ranking else None
        self.status = replace(
            on_file,
            certificate=self.certificate,
            best=self.best,
            leaderboard=self.leaderboard,
            regret=self.regret,
        )
        self.curve = list(state.curve)

    def __repr__(self) -> str:
        proved = self.certificate or "Not certified."
        rule = f" Rule: {self.rule}." if self.rule else ""
        rule += f" Pick: {self.best!r}." if self.status.board() else ""
        counts = f"{counted(len(self.labels), 'row')}, {counted(self.questions, 'question')}"
        return f"<Result: {counts}.{rule} {proved}>"

    def _repr_html_(self) -> str:
        return for_notebook(self.status, self.rule, Tally.of(self.labels, self.source))

    def predict(self, new: Any) -> NDArray[Any]:
        """Labels for other rows with the same columns. The certificate does not cover them."""
        if self._weighing is not None:
            return self._classes.values(self._weighing.predict(load(new)))
        if not len(self._snapshot.evidence.rows):
            raise ModelError("There is no model yet: answer at least one question first.")
        table, own = load(new), self._table.frame.columns
        if isinstance(new, list | tuple) and table.frame.columns == ["text"] and len(own) == 1:
            table = replace(table, frame=table.columns().rename({"text": own[0]}))
        return self._classes.values(self._snapshot.fit.predict(table))

    def to_frame(self) -> Any:
        """The input's columns, plus `askless_label`, `askless_source` and `askless_confidence`.

        A pandas frame if the input was one, else a Polars frame. A sparse matrix is left out.
        """
        if self._table.pandas is None:
            return export.beside(self._table.columns(), self._added())
        values = self.labels, self.source, self.confidence
        return self._table.pandas.assign(**dict(zip(RESULT_COLUMNS, values, strict=True)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `to_frame()` as .csv, .tsv, .xlsx, .parquet or .jsonl, all or nothing."""
        files.check_destination(Path(path), self._table.path, self.job_path)
        export.save(self._table, self._added(), Path(path), self._scheduler)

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
