"""Reads CSV and TSV files, with every cell kept as the text that it is.

Polars parses the cells. The dialect and the quotes are settled here first: DuckDB's sniffer lost
rows in files with stray quotes or one column, and the standard library took six times as long.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from askless.base.arrays import Ints
from askless.errors import InvalidData
from askless.schema import limits
from askless.tables.grid import (
    SAMPLE_RECORDS,
    Grid,
    Records,
    filled_rows,
    header_position,
    heads_figures,
    names_of,
)

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 1_000_000
LINE_END = r"\r\n?|\n"
STATED_SEPARATOR = re.compile(rf'(?i)"?sep=([{SEPARATORS}])"?[{SEPARATORS} ]*(?:\r\n?|\n)')
RECORD = r'[^"\n]*(?:"[^"]*"[^"\n]*)*\n'
QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_text(path: Path, encoding: str | None = None) -> str:
    if encoding is not None:
        return path.read_bytes().decode(encoding).removeprefix("\ufeff")
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1.0).best()
    if match is None:
        raise InvalidData(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def read_csv(path: Path, encoding: str | None = None) -> Grid:
    text = read_text(path, encoding)
    if stated := STATED_SEPARATOR.match(text):
        separator, text = stated[1], "\n" + text[stated.end() :]
    else:
        separator = _separator(text[:SAMPLE_CHARACTERS], path)
    records, lines = _records(_strict(text, separator, path))
    del text
    widths = records.str.replace_all('"[^"]*"', "").str.count_matches(separator, literal=True) + 1
    limits.check_columns(int(widths[:SAMPLE_RECORDS].to_numpy().max()), path)
    top = list(islice(_filled(records, separator), SAMPLE_RECORDS))
    if not top:
        raise InvalidData(f"{path} is empty: it has no header and no rows.")
    at, header = top[header_position([cells for _, cells in top], path)]
    limits.check_columns(len(header), path)
    longer = (widths[at:] > len(header)).arg_true() + at
    for row, cells in zip(longer, _split(records[longer], separator), strict=True):
        if "".join(cells[len(header) :]).strip():
            raise InvalidData(
                f"{path}, line {lines[row]}: {len(cells)} cells, but the header has "
                f"{len(header)}. Put double quotes around any cell that holds {separator!r}."
            )
    body = _frame(records[at + 1 :], separator, len(header))
    filled = filled_rows(body)
    columns = body.filter(filled).get_columns()
    names = names_of(header, columns, path)
    frame = pl.DataFrame([columns[place].alias(name) for place, name in names.items()])
    return Grid(frame, lines[at + 1 :][filled.to_numpy()], ";" if separator == ";" else ",")


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)  # cells are measured later, as in every format
    return csv.reader(lines, delimiter=separator)


def _filled(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank, with its position."""
    records = enumerate(_split(lines, separator))
    return ((at, cells) for at, cells in records if any(map(str.strip, cells)))


def _separator(text: str, path: Path) -> str:
    """The separator that splits the most records into the same number of cells."""

    def sample(separator: str) -> Records:
        records = islice(_split(io.StringIO(text, newline=""), separator), SAMPLE_RECORDS)
        return [cells for cells in records if cells] or [[""]]

    def evenness(separator: str) -> tuple[float, bool, int]:
        widths = list(map(len, sample(separator)))
        width, count = Counter(widths).most_common(1)[0]
        share = count / len(widths) if width > 1 else 0
        return (share if share > 0.5 else 0), widths[0] == width > 1, width

    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    best = max(usual + SEPARATORS, key=evenness)
    # One word with rows right under it names a single column, unless a header follows it.
    if re.match(r"\w+\r?\n[^\r\n]", text) and not heads_figures(sample(best)[1:] or [[""]]):
        return usual
    return best


def _strict(text: str, separator: str, path: Path) -> str:
    """The same cells in strict CSV, outside of which Polars's reader is undefined.

    Spreadsheets also read a quote inside a cell (5" disk) and a lone carriage return. People put a
    space before a quoted cell.
    """
    if '"' not in text and ("\r" not in text or text.count("\r") == text.count("\r\n")):
        return text
    mark = re.escape(separator)
    end, spaced = rf"(?:{mark}|\r\n?|\n|\Z)", rf'(?="[^"]*[{mark}\r\n]){QUOTED}'
    # Cells are passed over in long runs, so that only odd ones cost a step in Python.
    sound = rf'(?:[^"\r]*(?:[{mark}\n]|\r\n|\Z)|{QUOTED}(?:[{mark}\n]|\r\n|\Z)){{1,1000}}'
    odd = rf'(?:({QUOTED})| +({spaced})|((?!")[^{mark}\r\n]*))({end})'

    def mended(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1]
        if match[5] is None:
            line = len(re.findall(LINE_END, text[: match.start()])) + 1
            raise InvalidData(
                f"{path}, line {line}: a cell that opens with a double quote must close with one, "
                "and double any quote inside it."
            )
        cell = match[2] or match[3] or '"' + match[4].replace('"', '""') + '"'
        return cell + (separator if match[5] == separator else "\n")

    return re.sub(rf'({sound})|{odd}|"', mended, text)


def _records(text: str) -> tuple[pl.Series, Ints]:
    """The records of strict CSV, and the line on which each starts."""
    whole = pl.Series([text + "\n"]).str
    records = (whole.extract_all(RECORD) if '"' in text else whole.split("\n", inclusive=True))[0]
    heights = records.str.count_matches(LINE_END).cast(pl.Int64).to_numpy()
    return records, np.cumsum(heights) - heights + 1


def _frame(records: pl.Series, separator: str, width: int) -> pl.DataFrame:
    """The records' cells, cut or padded to one width."""
    names = list(map(str, range(width)))
    return pl.read_csv(
        f"{separator.join(names)}\n{records.str.join()[0]}".encode(),
        separator=separator,
        schema=dict.fromkeys(names, pl.String),
        null_values="",
        truncate_ragged_lines=True,
    )
