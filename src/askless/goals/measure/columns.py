"""Reads what a measurement is about: each row's group, and what each model predicts for it."""

from dataclasses import replace

import numpy as np
import polars as pl

from askless.base.arrays import Ints
from askless.errors import InvalidData
from askless.pool.pool import Pool
from askless.pool.predicted import read_predicted
from askless.pool.predictions import Coded
from askless.schema.labels import as_label
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN, Label
from askless.tables.table import Table

MOST_GROUPS = 100


def read_groups(table: Table, by: str | None) -> tuple[list[Label | None], Ints]:
    """The groups, sorted, and each row's place among them. Empty cells are the group None."""
    if by is None:
        return [None], np.zeros(len(table), np.int16)
    cells = table.column(by, "by")
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        raise InvalidData(f"{table.name}: by needs one value in each cell of the column {by!r}.")
    if (count := cells.n_unique()) > MOST_GROUPS:
        raise InvalidData(
            f"{table.name}: the column {by!r} has {count:,} different values, and by takes at most "
            f"{MOST_GROUPS} groups. Make a column with fewer, such as ranges."
        )
    is_plain = cells.dtype.is_integer() or cells.dtype.is_float() or cells.dtype == pl.Boolean
    coded = Coded.of(cells if is_plain else cells.cast(pl.String))
    names = list(map(as_label, coded.values.to_list()))
    groups = sorted(set(names), key=lambda name: (name is None, name))
    return groups, np.array(list(map(groups.index, names)), np.int16)[coded.places]


def read_parts(pool: Pool, options: Options) -> tuple[list[Label | None], list[Label], Ints]:
    """The groups, the predicted classes, and for each of the job's rows its place among each."""
    groups, places = read_groups(pool.table, options.by)
    read = dict(zip(options.predicted or [], read_predicted(pool.table, options), strict=True))
    columns = [read[name] for name in options.accuracy_of or []]
    named = {label for column in columns for label in column.labels if label is not None}
    labels = sorted(named, key=lambda label: (isinstance(label, str), label))
    number = {None: UNKNOWN} | {label: place for place, label in enumerate(labels)}
    predicted = [np.array([number[n] for n in c.labels], np.int16)[c.places] for c in columns]
    return groups, labels, np.column_stack([places, *predicted])[pool.positions]


def with_models(options: Options, saved: Options, table: Table) -> Options:
    """The columns of `accuracy_of` join `predicted`: hidden from the oracle, and learned from."""
    for name in options.accuracy_of or []:
        table.column(name, "accuracy_of")
    gone = set(saved.accuracy_of or []) - set(table.frame.columns)
    names = dict.fromkeys([*(options.predicted or []), *(options.accuracy_of or [])])
    return replace(options, predicted=[name for name in names if name not in gone] or None)
