"""Reads and writes CSV and TSV files, with every cell kept as the text that it is.

Polars parses the cells. The dialect and the quotes are settled here first: DuckDB's sniffer lost
rows in files with stray quotes or one column, and the standard library took 2.5 times as long.
"""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from askless.base.arrays import Ints
from askless.base.text import counted
from askless.errors import InvalidData
from askless.schema import limits
from askless.tables import cells
from askless.tables.grid import SAMPLE_RECORDS, Grid, Records, find_header, grid_of, heads_figures
from askless.tables.text import format_of

log = logging.getLogger("askless")

SEPARATORS = ",;\t|"
#: Stands for the separator of a file with one column: a control character that no text holds.
NO_SEPARATOR = "\x1f"
SAMPLE_CHARACTERS = 1_000_000
STATED_SEPARATOR = re.compile(rf'(?i)"?sep=([{SEPARATORS}])"?[{SEPARATORS} ]*(?:\r\n?|\n)')
LINE_END = r"\r\n?|\n"
LINE = re.compile(rf"[^\r\n]*(?:{LINE_END}|\Z)")


def read_csv(text: str, path: Path, *, legacy: bool = False) -> Grid:
    """With `legacy`, rows are lost and merged where version 0.1 did so."""
    if stated := STATED_SEPARATOR.match(text):
        separator, text = stated[1], "\n" + text[stated.end() :]
    else:
        separator = _separator(text[:SAMPLE_CHARACTERS], path, legacy)
    records, lines, strays = _records(text, separator, "")
    header, start = _header(records, separator, path, legacy)
    if not legacy and _merges_rows(text, lines[start:], separator, len(header), path):
        first = lines[start]
        records, lines, strays = _records(text, separator, rf"{re.escape(separator)}\r\n")
        start = int(np.searchsorted(lines, first))
    del text
    records, lines = records[start:], lines[start:-1]
    _check_widths(records, lines, strays, separator, len(header), path)
    body = _frame(records, separator, len(header))
    filled = _filled_rows(body)
    if len(header) == 1 and len(gaps := filled[: filled.arg_true().max()].not_().arg_true()):
        empty = counted(len(gaps), "empty row")
        log.warning("%s: %s left out, from line %d on.", path, empty, lines[gaps[0]])
    columns, lines = body.filter(filled).get_columns(), lines[filled.to_numpy()]
    return grid_of(header, columns, lines, path, separator=";" if separator == ";" else ",")


def read_lines(text: str, path: Path) -> Grid:
    """A table if most lines have the same number of tabs, as Excel saves it. Else a row a line."""
    if _evenness(text[:SAMPLE_CHARACTERS], "\t")[0]:
        return read_csv(text, path)
    frame = pl.DataFrame({"text": re.split(LINE_END, text)})
    filled = _filled_rows(frame)
    return Grid(frame.filter(filled), np.flatnonzero(filled) + 1)


def encode_csv(frame: pl.DataFrame, header: Sequence[str] | None, separator: str = ",") -> bytes:
    buffer = io.BytesIO()
    if header is not None:  # as a row, since its names may repeat
        names = pl.DataFrame([list(header)], orient="row")
        names.write_csv(buffer, separator=separator, include_header=False)
    # Polars is slow to quote long cells. So a vector is put in afterwards, in place of a mark
    # that needs the same quotes.
    vectors = {f"{uuid4().hex},": column for column in frame if cells.is_plain_vector(column)}
    frame = frame.with_columns(
        pl.when(column.is_not_null()).then(pl.lit(mark)).alias(column.name)
        for mark, column in vectors.items()
    )
    frame = cells.spelled_out(frame, nested=True)
    frame.write_csv(buffer, separator=separator, include_header=False)
    encoded = buffer.getvalue()
    for mark, column in vectors.items():
        texts = cells.vectors_as_json(column.drop_nulls())
        pieces = zip_longest(encoded.split(mark.encode()), texts, fillvalue=b"")
        encoded = b"".join(chain.from_iterable(pieces))
    return encoded


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)  # cells are measured later, as in every format
    return csv.reader(lines, delimiter=separator)


def _sample(text: str, separator: str) -> Records:
    records = islice(_split(io.StringIO(text, newline=""), separator), SAMPLE_RECORDS)
    return [record for record in records if record] or [[""]]


def _evenness(text: str, separator: str) -> tuple[float, bool, int]:
    """The share of records with the commonest width, if most have it; then two tie-breakers."""
    widths = list(map(len, _sample(text, separator)))
    width, count = Counter(widths).most_common(1)[0]
    share = count / len(widths) if width > 1 else 0
    return (share if share > 0.5 else 0), widths[0] == width > 1, width


def _separator(text: str, path: Path, legacy: bool) -> str:
    """The separator that splits the most records into the same number of cells."""
    usual = "," if format_of(path) == ".csv" else "\t"
    best = max(usual + SEPARATORS, key=lambda separator: _evenness(text, separator))
    # A name with rows right under it heads a single column, unless a header follows it.
    name = re.match(r'("?[\w ?]+"?)\r?\n[^\r\n]', text)
    if not name or heads_figures(_sample(text, best)[1:] or [[""]]):
        return best
    is_prose = 2 * text.count(f"{best} ") > text.count(best)
    if is_prose and not legacy:
        return NO_SEPARATOR
    return usual if re.fullmatch(r"\w+", name[1]) else best


def _records(text: str, separator: str, barred: str) -> tuple[pl.Series, Ints, Ints]:
    """The records as strict CSV, outside of which Polars's reader is undefined.

    Also the line on which each starts (and one more), and the lines with a stray opening quote.
    Such a quote is text, like one inside a cell (5" disk). A lone carriage return ends a line,
    and a space may stand before a quoted cell. No quoted cell holds a `barred` character.
    """
    mark, strays = re.escape(separator), []
    quoted = rf'"[^"{barred}]*(?:""[^"{barred}]*)*"'
    end, spaced = rf"(?:{mark}|\r\n?|\n|\Z)", rf'(?="[^"]*[{mark}\r\n]){quoted}'
    # Sound cells are passed over in long runs, so that only odd ones cost a step in Python.
    sound = rf'(?:[^"\r]*(?:[{mark}\n]|\r\n|\Z)|{quoted}(?:[{mark}\n]|\r\n|\Z)){{1,1000}}'
    odd = rf"(?:({quoted})| +({spaced})|([^{mark}\r\n]*))({end})"

    def mended(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1]
        if (match[4] or "").startswith('"'):
            strays.append(match.start())
        cell = match[2] or match[3] or '"' + match[4].replace('"', '""') + '"'
        return cell + (separator if match[5] == separator else "\n")

    whole = pl.Series([text + "\n"])
    strict = rf'\A(?:(?:[^"\r\n{mark}]*|{quoted})(?:{mark}|\r?\n))*\z'
    if text.endswith("\r") or (
        whole.str.contains_any(['"', "\r"])[0] and not whole.str.contains(strict)[0]
    ):
        whole = pl.Series([re.sub(rf"({sound})|{odd}", mended, text) + "\n"])
    records, heights = _joined(whole.str.split("\n", inclusive=True)[0])
    if whole.str.contains("\r[^\n]")[0]:
        heights = records.str.count_matches(LINE_END).to_numpy().astype(np.int64)
    ends = [match.start() for match in re.finditer(LINE_END, text)] if strays else []
    return records, np.append(0, heights).cumsum() + 1, np.searchsorted(ends, strays) + 1


def _joined(lines: pl.Series) -> tuple[pl.Series, Ints]:
    """The records of strict CSV, and how many lines each takes. One ends where its quotes pair."""
    is_last = lines.str.count_matches('"', literal=True).to_numpy().cumsum() % 2 == 0
    heights = np.diff(np.flatnonzero(is_last), prepend=-1)
    if is_last.all():
        return lines, heights
    frame = pl.DataFrame({"line": lines, "record": np.repeat(np.arange(len(heights)), heights)})
    tall = frame.filter(np.repeat(heights > 1, heights)).group_by("record", maintain_order=True)
    places, parts = tall.all().get_columns()
    return lines.filter(is_last).scatter(places, parts.list.join("")), heights


def _header(
    records: pl.Series, separator: str, path: Path, legacy: bool
) -> tuple[Sequence[str], int]:
    """The names, and the record with which the rows start."""
    filled = (pair for pair in enumerate(_split(records, separator)) if "".join(pair[1]).strip())
    if not (top := dict(islice(filled, SAMPLE_RECORDS))):
        raise InvalidData(f"{path} is empty: it has no header and no rows.")
    limits.check_columns(max(map(len, top.values())), path)
    header, first = find_header(list(top.values()), path, legacy=legacy)
    return header, list(top)[first - 1] + 1 if first else 0


def _merges_rows(text: str, lines: Ints, separator: str, width: int, path: Path) -> bool:
    """Whether quoted cells span lines, though each line from `lines[0]` on is a whole row."""
    if width == 1 or not len(spanning := np.flatnonzero(np.diff(lines) > 1)):
        return False
    plain = (match[0] for match in islice(LINE.finditer(text), lines[0] - 1, None))
    if any(line.count(separator) != width - 1 for line in plain if line.strip()):
        return False
    if (separator, width) != (",", 2):
        return True
    # A real cell may well have one comma on each further line, as an address does.
    log.warning(
        "%s, line %d: a quoted cell takes in lines that look like rows. If they are rows, remove "
        "the quote that opens it.",
        *(path, lines[spanning[0]]),
    )
    return False


def _check_widths(
    records: pl.Series, lines: Ints, strays: Ints, separator: str, width: int, path: Path
) -> None:
    """Short records are padded, unless a stray quote suggests that a cell was cut in two."""
    widths = records.str.count_matches(separator, literal=True).to_numpy() + 1
    is_by_stray = np.isin(lines, [strays, strays + 1])
    unsure = np.flatnonzero((widths > width) | is_by_stray)  # their separators may be quoted
    unquoted = records[unsure].str.replace_all('"[^"]*"', "")
    widths[unsure] = unquoted.str.count_matches(separator, literal=True).to_numpy() + 1
    longer = np.flatnonzero(widths > width)
    for row in np.flatnonzero((widths != width) & is_by_stray).tolist():
        if records[row].strip():
            raise InvalidData(
                f"{path}, line {strays[strays <= lines[row]][-1]}: a cell that opens with a double "
                "quote must close with one, and double any quote inside it."
            )
    for row, record in zip(longer.tolist(), _split(records[longer], separator), strict=True):
        if "".join(record[width:]).strip():
            raise InvalidData(
                f"{path}, line {lines[row]}: {len(record)} cells, but the header has {width}. "
                f"Put double quotes around any cell that holds {separator!r}."
            )
    if len(strays):
        log.warning(
            "%s, line %d: a cell opens with a double quote that does not enclose it. Such quotes "
            "are read as text.",
            *(path, strays[0]),
        )


def _frame(records: pl.Series, separator: str, width: int) -> pl.DataFrame:
    """The records' cells, cut or padded to one width."""
    names = list(map(str, range(width)))
    header = pl.Series(records.name, [separator.join(names) + "\n"])
    return pl.read_csv(
        header.append(records).str.join().cast(pl.Binary)[0],
        separator=separator,
        schema=dict.fromkeys(names, pl.String),
        null_values="",
        truncate_ragged_lines=True,
    )


def _filled_rows(frame: pl.DataFrame) -> pl.Series:
    """For each row, whether any cell holds more than spaces."""
    blank = pl.int_range(len(frame), eager=True)
    for column in frame.iter_columns():
        if not len(blank := blank.filter(column[blank].str.strip_chars().fill_null("") == "")):
            break
    return pl.repeat(True, len(frame), eager=True).scatter(blank, False)
