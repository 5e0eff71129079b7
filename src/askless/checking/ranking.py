"""Ranks a table's own labels by the chance that they are wrong, by a cross-fitted student."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.base.arrays import Floats, Ints
from askless.errors import InvalidData, InvalidOption
from askless.learners.predicted.student import CrossFit, training_set
from askless.learners.predicted.votes import VoteReader
from askless.pool.pool import Pool
from askless.pool.predicted import predicted_classes
from askless.schema.classes import Classes
from askless.schema.options import Options, resolve
from askless.schema.questions import UNKNOWN, Label
from askless.tables import export
from askless.tables.cells import column_of
from askless.tables.loading import load
from askless.tables.table import RESULT_COLUMNS, Table

log = logging.getLogger("askless")

SUGGESTED, DOUBT = RESULT_COLUMNS[0], "askless_doubt"
# Below this share of the classes' entropy explained, a short list of errors is no good news.
LEAST_SKILL = 0.15
LEAST_DOUBT = 0.01  # of a row that is listed as doubtful


@dataclass(frozen=True)
class Findings:
    """Per row: the numbers of the `given` and the `suggested` class, and the doubt of the first."""

    pool: Pool
    classes: Classes
    given: Ints
    suggested: Ints
    doubt: Floats

    def most_doubtful(self, count: int) -> Ints:
        judged = np.flatnonzero(self.doubt >= LEAST_DOUBT)
        return judged[np.argsort(-self.doubt[judged], kind="stable")[:count]]

    def confused(self) -> list[tuple[Label, Label, int]]:
        """Each given class with another that is suggested in its place, and on how many rows."""
        changed, labels = (
            (self.given != self.suggested) & (self.given != UNKNOWN),
            self.classes.labels,
        )
        pairs = Counter(zip(self.given[changed], self.suggested[changed], strict=True))
        return [(labels[a], labels[b], count) for (a, b), count in pairs.most_common()]

    def added(self) -> pl.DataFrame:
        suggested = pl.Series(SUGGESTED, self.classes.values(self.suggested).tolist(), strict=False)
        return pl.DataFrame([suggested, pl.Series(DOUBT, self.doubt, nan_to_null=True)])


def check(
    data: Any,
    labels: Any = "label",
    *,
    id: str | None = None,
    features: Iterable[str] | None = None,
    ignore: Iterable[str] | None = None,
    text_model: str | os.PathLike[str] | None = None,
    image_model: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Any:
    """The rows in input order, with a suggested `askless_label` and an `askless_doubt`.

    `labels` names a column, or lists one label per row. The doubt estimates the chance that the
    given label is wrong; nothing is certified. The other options are those of `Job`. The result
    is a pandas frame if the input was one, else a Polars frame.

    >>> points = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0], [6]], 150, 0)
    >>> given = ["low"] * 150 + ["high"] * 150
    >>> given[7] = "high"
    >>> checked = check(points, given)
    >>> checked["askless_doubt"].arg_max(), checked["askless_label"][7]
    (7, 'low')
    """
    table = load(data, encoding=encoding)
    given: dict[str, Any] = {"id": id, "features": features, "ignore": ignore, "seed": seed}
    given |= {"text_model": text_model, "image_model": image_model}
    found = examine(table, labels, given)
    if table.pandas is None:
        return export.beside(table.columns(), found.added())
    suggested = found.classes.values(found.suggested)
    return table.pandas.assign(**{SUGGESTED: suggested, DOUBT: found.doubt})


def examine(
    table: Table, labels: Any, given: dict[str, Any], cache: Path | None = None
) -> Findings:
    """The columns are chosen as in the job that would repair these labels."""
    classes, codes = _read(table, labels)
    if isinstance(labels, str | int):
        given = given | {"predicted": str(labels)}
    options = resolve(given, None, table.frame.columns)
    with closing(Pool(table, options, cache)) as pool:
        pool.settle_models(None)
        if not pool.has_features:
            raise InvalidData(f"{table.name} has no column to check the labels against.")
        rows, taught = training_set(pool.shuffled, codes[pool.shuffled])
        if not 1 < len(np.unique(taught)) <= len(taught) / 2:
            raise InvalidData(
                f"{table.name} has {len(classes.labels):,} different labels on {len(taught):,} "
                "rows. A check needs two classes or more, and two rows for each on average."
            )
        fit = CrossFit(pool.feature_space(len(pool)), rows, taught, options.seed)
        if fit.student.skill < LEAST_SKILL:
            log.warning("The other columns hardly predict these labels, so few errors can show.")
        return Findings(pool, classes, codes, *_judged(fit, codes))


def _read(table: Table, labels: Any) -> tuple[Classes, Ints]:
    if isinstance(labels, str | int):
        table.column(name := str(labels), "labels")
    elif isinstance(labels, Collection) and len(labels) == len(table):
        table = Table("labels", pl.DataFrame(column_of(name := "labels", labels)))
    else:
        raise InvalidOption(f"labels must name a column, or list all {len(table):,} rows' labels.")
    classes, options = Classes(), Options(predicted=[name])
    for label in predicted_classes(table, options):
        classes.add(label)
    return classes, VoteReader(table, np.zeros(0), options, classes.find)(table).classes[:, 0]


def _judged(fit: CrossFit, given: Ints) -> tuple[Ints, Floats]:
    """An empty label gets a suggestion but no doubt. A class too rare to be sampled is kept."""
    student, suggested, doubt = fit.student, given.copy(), np.full(len(given), np.nan)
    for rows, log_chances in fit.log_chances(np.arange(len(given))):
        is_empty = given[rows] == UNKNOWN
        suggested[rows[is_empty]] = student.classes[log_chances[is_empty].argmax(axis=1)]
        is_known = np.isin(given[rows], student.classes)
        rows, places = rows[is_known], np.searchsorted(student.classes, given[rows[is_known]])
        chances = student.stack.posterior(log_chances[is_known], places)
        suggested[rows] = student.classes[chances.argmax(axis=1)]
        doubt[rows] = 1 - chances[np.arange(len(rows)), places]
    return suggested, doubt
