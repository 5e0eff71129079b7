"""Reads CSV and TSV files, with every cell kept as the text that it is."""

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

from askless.base.arrays import Ints, Mask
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
BLOCK = 2**18
STATED_SEPARATOR = re.compile(rf'(?i)"?sep=([{SEPARATORS}])"?[{SEPARATORS} ]*(?:\r\n?|\n)')
QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_text(path: Path, encoding: str | None = None) -> str:
    if encoding is not None:
        return path.read_bytes().decode(encoding).removeprefix("\ufeff")
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=1.0).best()
    if match is None:
        raise InvalidData(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def read_delimited(path: Path, encoding: str | None = None) -> Grid:
    text = read_text(path, encoding)
    if stated := STATED_SEPARATOR.match(text):
        separator, text = stated[1], "\n" + text[stated.end() :]
    else:
        separator = _separator(text[:SAMPLE_CHARACTERS], path)
    lines = _Lines(_regular(text, separator, path).encode(), separator)
    del text
    limits.check_columns(int(lines.widths[:SAMPLE_RECORDS].max()), path)
    top = list(islice(_filled(lines.records(), separator), SAMPLE_RECORDS))
    if not top:
        raise InvalidData(f"{path} is empty: it has no header and no rows.")
    at, header = top[header_position([cells for _, cells in top], path)]
    limits.check_columns(len(header), path)
    if (long := lines.first_longer(len(header), at)) is not None:
        raise InvalidData(
            f"{path}, line {lines.numbers[long]}: {lines.widths[long]} cells, but the header has "
            f"{len(header)}. Put double quotes around any cell that holds {separator!r}."
        )
    body = lines.frame(at + 1, len(header))
    filled = filled_rows(body)
    columns = body.filter(filled).get_columns()
    names = names_of(header, columns, path)
    frame = pl.DataFrame([columns[place].alias(name) for place, name in names.items()])
    return Grid(frame, lines.numbers[at + 1 :][filled.to_numpy()], ";" if separator == ";" else ",")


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


def _regular(text: str, separator: str, path: Path) -> str:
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
            line = len(re.findall(r"\r\n?|\n", text[: match.start()])) + 1
            raise InvalidData(
                f"{path}, line {line}: a cell that opens with a double quote must close with one, "
                "and double any quote inside it."
            )
        cell = match[2] or match[3] or '"' + match[4].replace('"', '""') + '"'
        return cell + (separator if match[5] == separator else "\n")

    return re.sub(rf'({sound})|{odd}|"', mended, text)


class _Lines:
    """The records of strict CSV: the line on which each starts, and how many cells it has."""

    def __init__(self, data: bytes, separator: str) -> None:
        self._data, self._separator = data, separator
        codes = np.frombuffer(data, np.uint8)
        found, marks = [], 0
        for start, block, outside in self._blocks():
            at, own = np.flatnonzero(block == ord("\n")), self._marks(block, outside)
            found.append([start + at, outside[at], marks + np.searchsorted(own, at)])
            marks += len(own)
        breaks, is_end, before = map(np.concatenate, zip(*found, strict=True))
        last = np.flatnonzero(is_end & (breaks < len(data) - 1))
        self._starts = np.concatenate([[0], breaks[last] + 1, [len(data)]])
        self._first_marks = np.concatenate([[0], before[last], [marks]])
        self.widths: Ints = np.diff(self._first_marks) + 1
        returns = np.flatnonzero(codes[: -1 if b"\r" in data else 0] == ord("\r"))
        alone = np.searchsorted(returns[codes[returns + 1] != ord("\n")], self._starts[:-1])
        self.numbers: Ints = np.concatenate([[1], last + 2]) + alone

    def _blocks(self) -> Iterator[tuple[int, Ints, Mask]]:
        """Pieces that stay in the cache: the start, the bytes, and which are outside quotes."""
        codes, is_open = np.frombuffer(self._data, np.uint8), False
        for start in range(0, len(codes) + 1, BLOCK):
            block = codes[start : start + BLOCK]
            inside = block == ord('"')
            if inside.any():
                inside = np.logical_xor.accumulate(inside)
            outside = inside if is_open else ~inside
            yield start, block, outside
            is_open = not outside[-1:].all()

    def _marks(self, block: Ints, outside: Mask) -> Ints:
        return np.flatnonzero(outside & (block == ord(self._separator)))

    def records(self) -> Iterator[str]:
        spans = zip(self._starts[:-1], self._starts[1:], strict=True)
        return (self._data[start:stop].decode() for start, stop in spans)

    def first_longer(self, width: int, after: int) -> int | None:
        """The first record with more than spaces beyond so many cells."""
        longer = after + np.flatnonzero(self.widths[after:] > width)
        if not len(longer):
            return None
        marks = np.concatenate([at + self._marks(block, out) for at, block, out in self._blocks()])
        starts, stops = marks[self._first_marks[longer] + width - 1], self._starts[longer + 1]
        for at, start, stop in zip(longer.tolist(), starts.tolist(), stops.tolist(), strict=True):
            rest = self._data[start:stop].decode()
            if rest.strip(self._separator + " \r\n") and any(_filled([rest], self._separator)):
                return int(at)
        return None

    def frame(self, start: int, width: int) -> pl.DataFrame:
        """The records from `start` on, cut or padded to one width."""
        names = list(map(str, range(width)))
        header = self._separator.join(names).encode() + b"\n"
        return pl.read_csv(
            header + memoryview(self._data)[self._starts[start] :],
            separator=self._separator,
            schema=dict.fromkeys(names, pl.String),
            null_values="",
            truncate_ragged_lines=True,
        )
