"""Reads a column of labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from askless.errors import InvalidAnswer, InvalidData
from askless.pool.predictions import Coded, label_in
from askless.schema import limits
from askless.schema.labels import gist
from askless.schema.questions import Label
from askless.tables.cells import undefused
from askless.tables.table import RESULT_COLUMNS, Table


def read_labels(
    table: Table, column: str, option: str, declared: Sequence[Label] | None, *, is_pick: bool
) -> list[Label | None]:
    """One label per row, in its class's usual spelling; None where the cell is empty.

    A pick's answers may be free text, so it can have any number of classes.
    """
    where, cells = f"{table.name}, column {column!r}", table.column(column, option)
    if isinstance(cells.dtype, pl.List) and not (cells.list.len() > 1).any():
        cells = cells.list.first()
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        raise InvalidData(f"{where}: a row has several labels. Give each row one class, or none.")
    label_column, source_column, _ = RESULT_COLUMNS
    is_ours = column == label_column and source_column in table.frame.columns
    if column == label_column and not is_ours and option == "known":
        raise InvalidData(
            f"{where}: without the column {source_column!r}, predictions cannot be told from "
            "answers. Restore it, or give the column as predicted."
        )
    if is_ours:  # its predictions are not answers
        answered = table.frame[source_column].cast(str).is_in(["asked", "given"])
        cells = cells.clone().scatter((~answered.fill_null(True)).arg_true(), None)
    coded = Coded.of(cells)
    labels: list[Label | None] = []
    for value in coded.values.to_list():
        try:
            labels.append(label_in(undefused(value) if is_ours and type(value) is str else value))
        except InvalidAnswer as error:
            row = int(np.argmax(coded.places == len(labels)))
            raise InvalidData(f"{table.place(row)}, column {column!r}: {error}") from error
    counts = coded.count(labels)
    _check_limits(counts, declared or [], len(table), where, is_pick=is_pick)
    usual = table.spellings.settle(counts, where, declared or [])
    settled = [None if label is None else usual[label] for label in labels]
    return list(np.array(settled, dtype=object)[coded.places].tolist())


def _check_limits(
    counts: Counter[Label], declared: Sequence[Label], rows: int, where: str, *, is_pick: bool
) -> None:
    if not is_pick and (reason := limits.never_repeating(rows, len(counts.keys() - set(declared)))):
        raise InvalidData(f"{where}: {reason}")
    classes: set[Label] = set()
    for label in counts:
        classes.add(0 if is_pick else gist(label))
        if reason := limits.objection(label, len(classes) - 1):
            raise InvalidData(f"{where}: {reason}")
