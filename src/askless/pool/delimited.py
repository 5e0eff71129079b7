"""Reads CSV and TSV files, with every cell kept as the text that it is."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from charset_normalizer import from_bytes

from askless.errors import InvalidData

log = logging.getLogger("askless")

SEPARATORS = ",;\t|"
SAMPLE_RECORDS = 200
MAX_CELL = 1_000_000


def read_text(path: Path) -> str:
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1.0).best()
    if match is None:
        raise InvalidData(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def read_delimited(path: Path) -> pl.DataFrame:
    text = read_text(path)
    separator = _separator(text, path)
    records = _records(text, separator, path)
    if not records:
        raise InvalidData(f"{path} is empty: it has no header and no rows.")
    at = header_position([cells for _, cells in records[:SAMPLE_RECORDS]], path)
    header, body = records[at][1], records[at + 1 :]
    for line, cells in body:
        if len(cells) > len(header) and any(cell.strip() for cell in cells[len(header) :]):
            raise InvalidData(
                f"{path}, line {line}: {len(cells)} cells, but the header has {len(header)}. "
                f"Put double quotes around any cell that holds {separator!r}."
            )
        if len(cells) != len(header):
            cells[:] = (cells + [""] * len(header))[: len(header)]
    columns = zip(*(cells for _, cells in body), strict=True) if body else [()] * len(header)
    return named([pl.Series(c, dtype=pl.String).replace("", None) for c in columns], header, path)


def header_position(records: Sequence[Sequence[str]], path: Path) -> int:
    """Which record is the header. Titles above it fill one cell where the table fills several."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in records]
    at = next((i for i, count in enumerate(filled) if count > 1), 0)
    below = records[at:]
    is_table = len({len(cells) for cells in below}) == 1 and len(below) > at + 1
    if at == 0 or not is_table or sum(count > 1 for count in filled[at:]) < 0.9 * len(below):
        return 0
    if filled[at] < max(filled) or all(len(c) > 1 and not c[0].strip() for c in records[:at]):
        return 0
    log.warning("%s: the header is %r; what stands above it is left out.", path, list(records[at]))
    return at


def named(columns: Sequence[pl.Series], header: Sequence[str], path: Path) -> pl.DataFrame:
    """Gives columns their header's names, and drops those with neither a name nor a cell."""
    kept = [
        column.alias(name.strip() or f"column_{number}")
        for number, (column, name) in enumerate(zip(columns, header, strict=True), start=1)
        if name.strip() or column.null_count() < len(column)
    ]
    for name, count in Counter(column.name for column in kept).items():
        if count > 1:
            raise InvalidData(f"{path} has {count} columns named {name!r}. Rename all but one.")
    return pl.DataFrame(kept)


def _reader(text: str, separator: str, *, strict: bool) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=strict)


def _separator(text: str, path: Path) -> str:
    """The separator that splits the most records into the same number of cells."""

    def evenness(separator: str) -> tuple[float, bool, int]:
        records = islice(_reader(text[:MAX_CELL], separator, strict=False), SAMPLE_RECORDS)
        widths = [len(cells) for cells in records if cells] or [1]
        width, count = Counter(widths).most_common(1)[0]
        share = count / len(widths) if width > 1 else 0
        return (share if share > 0.5 else 0), widths[0] == width > 1, width

    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    if re.match(r"\w+\r?\n[^\r\n]", text):  # one name with rows right under it: a single column
        return usual
    return max(usual + SEPARATORS, key=evenness)


def _records(text: str, separator: str, path: Path) -> list[tuple[int, list[str]]]:
    """Each record that is not blank, with the line on which it starts."""
    reader, records, line = _reader(text, separator, strict=True), [], 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidData(
            f"{path}, line {line}: {error}. A cell that opens with a double quote must close with "
            f"one, double any quote inside it, and hold at most {MAX_CELL:,} characters."
        ) from error
    return records
