"""Rows of the pool in a table, named so that a reader can find them in the input."""

from base64 import b64encode
from pathlib import Path

import numpy as np

from askless.base.arrays import Ints
from askless.base.display import Html, summary_of, tag
from askless.errors import InvalidData
from askless.features.pictures import as_shown
from askless.pool.pool import Pool
from askless.report.markup import folded
from askless.results.result import Result

LONGEST, THUMBNAIL = 400, 128


def rows_table(result: Result, positions: Ints, columns: dict[str, list[str]]) -> list[Html]:
    """The rows at these positions of the input, each with its cell of the `columns`."""
    heading, references = result.references()
    header, cells = [heading], [[str(references[at]) for at in positions.tolist()]]
    if (pool := result.pool) is not None:
        order = np.argsort(pool.positions)
        rows = order[np.searchsorted(pool.positions, positions, sorter=order)].tolist()
        header.append("content")
        cells.append([_content(pool, row, heading) for row in rows])
    # On a phone the table has no header, so each cell says what it is.
    named = [
        [tag("span", cell, data_name=name) for cell in column] for name, column in columns.items()
    ]
    cells[0] = [tag("span", cell, data_name=heading) for cell in cells[0]]
    return folded([*header, *columns], list(zip(*cells, *named, strict=True)), "rows")


def _content(pool: Pool, row: int, id_column: str | None) -> Html:
    text = tag("span", summary_of(pool.show(row), id_column, LONGEST), dir="auto")
    return tag("div", *map(_thumbnail, pool.images(row).values()), text)


def _thumbnail(path: Path) -> Html | None:
    """None if the file is no image after all: its path is shown either way."""
    try:
        content, mime = as_shown(path, THUMBNAIL)
    except InvalidData:
        return None
    return tag("img", src=f"data:{mime};base64,{b64encode(content).decode()}", alt="")
