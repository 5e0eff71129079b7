"""Reads the labels of existing models, and the first one's confidence."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from askless.base.arrays import Floats, Ints
from askless.errors import InvalidData
from askless.features.columns import parse_numbers
from askless.pool.predictions import Coded, unify
from askless.schema import limits
from askless.schema.options import Options
from askless.schema.questions import Label
from askless.tables.cells import MISSING, as_text
from askless.tables.table import Table

NO_MATCH = 20  # answers, none a predicted class, which show that the two are named differently


@dataclass(frozen=True)
class Predicted:
    """One model's column: row `r` has `labels[places[r]]`, which is None where it abstains."""

    labels: list[Label | None]
    places: Ints


def read_predicted(table: Table, options: Options) -> list[Predicted]:
    columns, counts = [], Counter[Label]()
    for name in options.predicted or []:
        cells = table.column(name, "predicted")
        if isinstance(cells.dtype, pl.List) and not (cells.list.len() > 1).any():
            cells = cells.list.first()
        if cells.dtype.is_nested() or cells.dtype == pl.Object or cells.n_unique() > limits.CLASSES:
            raise InvalidData(
                f"{table.name}: the column {name!r} does not hold classes. It needs one "
                f"label or none in each cell, of at most {limits.CLASSES:,} classes."
            )
        coded = Coded.of(cells)
        columns.append(Predicted(coded.labels(table, "predicted"), coded.places))
        counts.update(coded.count(columns[-1].labels))
    usual = unify(counts, options.classes or [], table)
    limits.check_classes(dict.fromkeys(usual.values()), f"{table.name}, predictions")
    return [
        Predicted([None if label is None else usual[label] for label in c.labels], c.places)
        for c in columns
    ]


def predicted_classes(table: Table, options: Options) -> list[Label]:
    """Sorted, so that their order gives no row's prediction away."""
    columns = read_predicted(table, options)
    labels = {label for column in columns for label in column.labels if label is not None}
    if options.predicted and not labels:
        raise InvalidData(f"{table.name}: the column {options.predicted[0]!r} is empty.")
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def read_scores(table: Table, column: str | None) -> Floats:
    """NaN where a cell is empty, or there is no such column."""
    if column is None:
        return np.full(len(table), np.nan)
    cells = table.column(column, "scores")
    numbers = min((parse_numbers(cells, mark) for mark in ".,"), key=pl.Series.null_count)
    unread = numbers.is_null().arg_true()
    texts = as_text(cells.gather(unread)).fill_null("")
    if len(words := unread.filter(~texts.str.to_lowercase().is_in(MISSING))):
        raise InvalidData(
            f"{table.place(words[0])}, column {column!r}: {cells[words[0]]!r:.60} is not a number. "
            "Scores must be numbers that grow with the model's confidence, or empty."
        )
    return numbers.to_numpy()
