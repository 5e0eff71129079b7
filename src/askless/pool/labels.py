"""Reads a column of labels."""

from collections.abc import Sequence
from unicodedata import normalize

from askless.errors import InvalidAnswer, InvalidData
from askless.options import as_label
from askless.pool.table import Table
from askless.questions import Label


def read_labels(
    table: Table, column: str, option: str, declared: Sequence[Label] | None
) -> list[Label | None]:
    """One label per row, None where the cell is empty.

    Outer spaces are dropped. Labels that differ only in case, width or a full stop may be one
    class mistyped or two classes, so they are refused unless both are declared.
    """
    exact = set(declared or [])
    spellings = {_loosely(label): label for label in exact if isinstance(label, str)}
    labels: list[Label | None] = []
    for row, cell in enumerate(table.column(column, option).to_list()):
        try:
            label = as_label(normalize("NFC", cell).strip() if isinstance(cell, str) else cell)
        except InvalidAnswer as error:
            raise InvalidData(f"{table.place(row)}, column {column!r}: {error}") from error
        if isinstance(label, str) and label not in exact:
            usual = spellings.setdefault(_loosely(label), label)
            if usual != label:
                raise InvalidData(
                    f"{table.place(row)}, column {column!r}: {label!r} differs from {usual!r} only "
                    "slightly. Spell them alike, or list both in classes if they are two classes."
                )
        labels.append(label)
    return labels


def _loosely(label: str) -> str:
    return normalize("NFKC", label).casefold().removesuffix(".")
