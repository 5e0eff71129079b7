"""Reads and writes JSON arrays and JSON Lines. Nested fields are columns such as `meta.label`."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.errors import InvalidData
from askless.tables import cells
from askless.tables.grid import Grid

#: Objects with more keys are maps, such as word counts. They and deeper ones stay in one cell.
MOST_FIELDS, DEEPEST = 100, 4


def read_json(text: str, path: Path) -> Grid:
    """An array of objects or texts, alone or as the one such value of an object; or JSON Lines."""
    if re.match(r"\s*\{.*\}\s*\n\s*\{", text):
        return read_jsonl(text, path)
    rows = _parsed(text, path, 1)
    if isinstance(rows, dict):
        arrays = [value for value in rows.values() if isinstance(value, list) and value]
        tables = [array for array in arrays if isinstance(array[0], dict)]
        rows = tables[0] if len(tables) == 1 else None
    if not isinstance(rows, list) or not all(isinstance(row, dict | str) for row in rows):
        raise InvalidData(f"{path} must hold one array, with an object or a text for each row.")
    rows = [{"text": row} if isinstance(row, str) else row for row in rows]
    return Grid(
        _flat_frame(rows, path), None, "json", pl.Series(map(_dumped, rows), dtype=pl.String)
    )


def read_jsonl(text: str, path: Path, *, legacy: bool = False) -> Grid:
    """With `legacy`, an object stays in one cell, as in version 0.1."""
    if re.match(r"\s*\[\s*\{", text):
        return read_json(text, path)
    numbered = enumerate(map(str.strip, io.StringIO(text, newline=None)), start=1)
    lines, rows = {number: line for number, line in numbered if line}, []
    for number, line in lines.items():
        rows.append(_parsed(line, path, number))
        if not isinstance(rows[-1], dict):
            raise InvalidData(f"{path}, line {number}: each line must be one JSON object.")
    frame = cells.frame_of(rows, path) if legacy else _flat_frame(rows, path)
    return Grid(
        frame, np.array(list(lines)), "json", pl.Series(list(lines.values()), dtype=pl.String)
    )


def encode_jsonl(frame: pl.DataFrame) -> bytes:
    cells.spelled_out(frame, nested=False).write_ndjson(buffer := io.BytesIO())
    return buffer.getvalue()


def extend_objects(objects: pl.Series, added: pl.DataFrame) -> Iterator[str]:
    """Each object as it was written, with the added fields in place of any of their names."""
    tails = encode_jsonl(added).decode().split("\n")
    for text, tail in zip(objects, tails, strict=False):
        if any(name in text for name in added.columns):
            text = _dumped({k: v for k, v in json.loads(text).items() if k not in added.columns})
        yield f"{text[:-1]},{tail[1:]}\n" if text[1:-1].strip() else f"{tail}\n"


def as_array(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Blocks of JSON Lines as the parts of one array."""
    for number, block in enumerate(blocks):
        yield (b",\n" if number else b"[\n") + block[:-1].replace(b"\n", b",\n")
    yield b"\n]\n"


def _parsed(text: str, path: Path, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        raise InvalidData(f"{path}, line {line}: not JSON ({error.msg}).") from error
    except RecursionError:
        raise InvalidData(f"{path}, line {line}: nested too deeply. Flatten it.") from None


def _dumped(row: dict[str, Any]) -> str:
    """Half of a surrogate pair keeps its escape, as UTF-8 cannot hold it."""
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _flat_frame(rows: list[dict[str, Any]], path: Path) -> pl.DataFrame:
    columns = cells.columns_of(rows, path)
    for _ in range(DEEPEST):
        flatter: dict[str, list[Any]] = {}
        for name, values in columns.items():
            fields = _fields(name, values)
            is_free = fields and not any(field in columns or field in flatter for field in fields)
            flatter |= fields if is_free else {name: values}
        columns = flatter
    return pl.DataFrame([cells.column_of(*column) for column in columns.items()])


def _fields(name: str, values: list[Any]) -> dict[str, list[Any]]:
    """The columns that a column of objects stands for."""
    if not all(value is None or isinstance(value, dict) for value in values):
        return {}
    keys = dict.fromkeys(key for value in values for key in value or ())
    if len(keys) > MOST_FIELDS:
        return {}
    return {f"{name}.{key}": [(value or {}).get(key) for value in values] for key in keys}
