"""Reads references in the RIS and PubMed formats, and writes them as RIS."""

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import rispy

from askless.errors import InvalidData
from askless.tables import cells
from askless.tables.grid import Grid

#: Each column's tags in RIS, the usual one first, and in PubMed. The first tag present counts.
FIELDS = {
    "title": ("TI T1", "TI BTI"),
    "abstract": ("AB N2", "AB OAB"),
    "keywords": ("KW", "OT MH"),
    "authors": ("AU A1", "FAU AU"),
    "year": ("PY Y1 DA", "DP"),
    "journal": ("JO JF T2 JA", "JT TA"),
    "doi": ("DO", "LID AID"),
    "record_id": ("ID AN", "PMID"),
}
LISTS = ("keywords", "authors")
#: The part of a field that is its value.
PARTS = {"year": r"\d{4}", "doi": r"10\.\d+/\S+"}
START = re.compile(r"(?m)^\ufeff?(?=TY  -|PMID-)")
END = re.compile(r"(?ms)^ER  -.*")
#: A result's column, as `encode_ris` writes it.
ADDED = re.compile(r"(?m)^(?:KW|N1)  - (askless_\w+): (.*)\n")


class _Parser(rispy.RisParser):  # type: ignore[misc]
    """PubMed pads its tags to four characters as RIS does, but they can be longer than two."""

    def parse_line(self, line: str) -> tuple[str | None, str]:
        match = re.match(r"(?=.{4}-)([A-Z][A-Z0-9]{1,3}) *-(.*)", line)
        return (match[1], match[2].strip()) if match else (None, line.strip())


def read_references(text: str, path: Path) -> Grid:
    before, *records = START.split(re.sub(r"\r\n?", "\n", text))
    if not records:
        raise InvalidData(f"{path} has no references: no line starts with 'TY  -' or 'PMID-'.")
    lines = list(accumulate((part.count("\n") for part in [before, *records[:-1]]), initial=1))
    rows, originals = [], []
    for record in records:
        record = END.sub("", record).rstrip() + "\n"
        originals.append(ADDED.sub("", record))
        rows.append(_columns(originals[-1]) | dict(ADDED.findall(record)))
    frame = cells.frame_of(rows, path)
    frame = frame.select(column for column in frame if column.null_count() < len(frame))
    is_ris = all(record.startswith("TY") for record in records)
    return Grid(frame, np.array(lines[1:]), "ris", pl.Series(originals) if is_ris else None)


def _columns(record: str) -> dict[str, str | None]:
    # With no names for the tags, rispy keeps every line of each, in a list.
    parser = _Parser(mapping={"TY": "type", "UK": "tags"})
    found = parser.parse(f"TY  - \n{record}ER  - ")[0].get("tags", {})
    row = {}
    for name, choices in FIELDS.items():
        values = (
            filter(None, found.get(tag, [])) for tag in choices[record.startswith("PMID")].split()
        )
        texts = (("; " if name in LISTS else " ").join(lines) for lines in values)
        matches = (re.search(PARTS.get(name, ".+"), text) for text in texts)
        row[name] = next((match[0] for match in matches if match), None)
    return row


def encode_ris(frame: pl.DataFrame, originals: pl.Series | None) -> Iterator[str]:
    """The label is a keyword, by which reference managers filter. Other results are notes."""
    for at, row in enumerate(frame.iter_rows(named=True)):
        record = "TY  - JOUR\n" + "".join(_tagged(row)) if originals is None else originals[at]
        for name, cell in row.items():
            if name.startswith("askless_") and cell is not None:
                record += _line("KW" if name == "askless_label" else "N1", f"{name}: {cell}")
        yield f"{record}ER  - \n\n"


def _tagged(row: dict[str, Any]) -> Iterator[str]:
    for name, cell in row.items():
        if (name := name.lower()) in FIELDS and cell is not None:
            for value in str(cell).split("; ") if name in LISTS else [cell]:
                yield _line(FIELDS[name][0][:2], value)


def _line(tag: str, value: object) -> str:
    """A line break in the value could start another tag."""
    return f"{tag}  - {' '.join(str(value).splitlines())}\n"
