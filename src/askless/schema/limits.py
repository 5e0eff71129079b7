"""How large the input may be. Every limit is far above real use; docs/limits.md lists them."""

from collections.abc import Callable, Collection, Iterable

import polars as pl

from askless.errors import InvalidData
from askless.schema.questions import Label

CELL = 10_000_000
COLUMNS = 20_000
ARRAY_COLUMNS = 20_000_000
MODELS = 1000

CLASSES = 5000
#: So many labels without one repeat are ids or free text.
UNREPEATED = 1000
LABEL = 1000

UNPACKED_BYTES = 2_000_000_000
EMPTY_CELLS = 20_000_000
# The xlsx format's own.
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_575, 16_384, 32_767

REQUEST_BYTES = 64 * 1024
TYPED_NAME = 200
REPLY_BYTES = 20_000_000
AT_ONCE, BATCH = 256, 1_000_000


def check_columns(count: int, name: object) -> None:
    if count > COLUMNS:
        raise InvalidData(
            f"{name} has {count:,} columns, and the limit for a table is {COLUMNS:,}. Keep those "
            "that matter, or give the numbers as an array or a .npy file."
        )


def check_array(width: int, name: object) -> None:
    if width > ARRAY_COLUMNS:
        raise InvalidData(
            f"{name} has {width:,} columns, and the limit for an array is {ARRAY_COLUMNS:,}. "
            "Drop the empty ones, or hash them to fewer."
        )


def check_cells(columns: Iterable[pl.Series], place: Callable[[int], str]) -> None:
    for cells in columns:
        if cells.dtype in (pl.Categorical, pl.Enum):
            cells = cells.cast(pl.String)
        if cells.dtype == pl.String and (cells.str.len_bytes() > CELL).any():
            lengths = cells.str.len_chars()
            if len(long := (lengths > CELL).arg_true()):
                raise InvalidData(
                    f"{place(long[0])}, column {cells.name!r}: the cell has {lengths[long[0]]:,} "
                    f"characters, and the limit is {CELL:,}. Shorten it."
                )


def objection(label: Label, others: int) -> str | None:
    """Why a job with so many other classes cannot take this one."""
    if isinstance(label, str) and len(label) > LABEL:
        return (
            f"The label {label[:30]!r}... has {len(label):,} characters, and the limit is "
            f"{LABEL:,}. Give the class a short name."
        )
    if others >= CLASSES:
        return (
            f"{label!r:.60} would be one class too many: the limit is {CLASSES:,}. Labels must "
            "name classes, not ids or free text."
        )
    return None


def never_repeating(labels: int, classes: int) -> str | None:
    if labels == classes > UNREPEATED:
        return (
            f"All {labels:,} labels differ, and the limit without a repeat is {UNREPEATED:,}. "
            "Labels must name classes, not ids or free text."
        )
    return None


def check_classes(labels: Collection[Label], where: str) -> None:
    """`labels` are distinct."""
    for others, label in enumerate(labels):
        if reason := objection(label, others):
            raise InvalidData(f"{where}: {reason}")
