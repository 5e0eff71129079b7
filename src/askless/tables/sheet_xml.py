"""What the xlsx reader does not tell: how far a sheet reaches, and which cells hold errors."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

import polars as pl

from askless.errors import InvalidData
from askless.schema import limits

CELL_TAG = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["']\w+["'](?:[^>]*[^/>])?>"""
# A cell may leave out its place, and is then the next in its row.
UNPLACED = r"<(?:\w+:)?c(?:\s+[^r\s>][^\s>]*)*>"
PLACE = r"""\sr=["'](\w+)"""
ERROR_CELL = r"""<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>/]*>(?:<f[^>]*/>|<f[^<]*</f>)?<v>([^<]+)"""
TEXTS_CLAIMED = re.compile(rb"""uniqueCount\s*=\s*["'](\d{1,30})""")
CHUNK = 2**23
#: What the standard library raises on a damaged, locked or incomplete archive.
DAMAGE = (zipfile.BadZipFile, zlib.error, RuntimeError, KeyError, ElementTree.ParseError)


def check_size(path: Path) -> None:
    """The reader holds the rectangle around a sheet's cells, and aborts Python if it cannot."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        if (size := sum(part.file_size for part in parts)) > limits.UNPACKED_BYTES:
            raise InvalidData(
                f"{path} unpacks to {size:,} bytes, and the limit is {limits.UNPACKED_BYTES:,}. "
                "Save the rows as .csv or .parquet."
            )
        empty = 0
        for part in parts:
            with archive.open(part) as xml:
                claim = TEXTS_CLAIMED.search(xml.read(4096))
                if claim and int(claim[1]) > part.file_size:
                    raise ValueError(f"it claims {int(claim[1]):,} texts that it does not hold")
                xml.seek(0)
                count, column, row = _extent(xml)
            if (empty := empty + column * row - count) > limits.EMPTY_CELLS:
                raise InvalidData(
                    f"{path} has cells as far as column {column:,} and row {row:,}, and more than "
                    f"{limits.EMPTY_CELLS:,} empty ones before them, which is the limit. Delete "
                    "the stray cells, or save the rows as .csv."
                )


def _extent(xml: IO[bytes]) -> tuple[int, int, int]:
    """How many cells hold something, and their last column and row."""
    count = column = row = 0
    for whole in _whole_rows(xml):
        lines = pl.Series([whole]).str.split("row>")[0]
        places = lines.str.extract_all(CELL_TAG).explode().drop_nulls().str.extract(PLACE)
        unplaced = lines.str.count_matches(UNPLACED)
        numbered = lines.filter(unplaced > 0).str.extract(r"""(?s).*<\S*row\b[^>]*\sr=["'](\d+)""")
        numbers = pl.concat([places.str.extract(r"(\d+)"), numbered]).cast(pl.Float64).fill_null(0)
        letters = places.str.extract(r"^(\D{0,9})").str.to_uppercase().unique()
        column = max(column, int(unplaced.to_numpy().max()), *map(_column_number, letters))
        row = max(row, int(numbers.clip(0, 1e18).to_numpy().max(initial=0)))
        count += len(places) + int(unplaced.sum())
    return count, column, row


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * int(26**power) for power, letter in enumerate(letters[::-1]))


def _whole_rows(xml: IO[bytes]) -> Iterator[str]:
    rest = ""
    while chunk := xml.read(CHUNK):
        whole, _, rest = (rest + chunk.decode("latin-1")).rpartition("row>")
        if len(rest) > CHUNK:  # no row is this long: these are shared texts
            whole, rest = whole + rest, ""
        yield whole


def error_cells(path: Path, sheet: str) -> Iterator[tuple[int, int, str]]:
    """The column and row, from 0, and the text of each cell such as `#N/A`."""
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(tag for tag in book.iterfind(".//{*}sheet") if tag.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(tag.attrib["Target"] for tag in links if tag.get("Id") == link)
        with archive.open("xl/" + target.lstrip("/").removeprefix("xl/")) as xml:
            for text in _whole_rows(xml):
                for letters, row, error in re.findall(ERROR_CELL, text) if 't="e"' in text else []:
                    yield _column_number(letters) - 1, int(row) - 1, error
