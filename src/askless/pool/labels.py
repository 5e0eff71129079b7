"""Reads a column of labels."""

from collections.abc import Sequence

from askless.errors import InvalidAnswer, InvalidData
from askless.options import as_label
from askless.pool.table import RESULT_COLUMNS, Table
from askless.questions import Label, loosely


def read_labels(
    table: Table, column: str, option: str, declared: Sequence[Label] | None
) -> list[Label | None]:
    """One label per row, None where the cell is empty.

    Outer spaces are dropped. Labels that differ only in case, width or a full stop may be one
    class mistyped or two classes, so they are refused unless both are declared.
    """
    exact = set(declared or [])
    spellings = {loosely(label): label for label in exact if isinstance(label, str)}
    labels: list[Label | None] = []
    cells = table.column(column, option)
    label_column, source_column, _ = RESULT_COLUMNS
    if column == label_column and source_column in table.frame.columns:
        # Our own output: its predictions are not answers.
        answered = table.frame[source_column].cast(str).is_in(["asked", "given"])
        cells = cells.clone().scatter((~answered.fill_null(True)).arg_true(), None)
    for row, cell in enumerate(cells.to_list()):
        try:
            label = as_label(cell)
        except InvalidAnswer as error:
            raise InvalidData(f"{table.place(row)}, column {column!r}: {error}") from error
        if isinstance(label, str) and label not in exact:
            usual = spellings.setdefault(loosely(label), label)
            if usual != label:
                raise InvalidData(
                    f"{table.place(row)}, column {column!r}: {label!r} differs from {usual!r} only "
                    "slightly. Spell them alike, or list both in classes if they are two classes."
                )
        labels.append(label)
    return labels
