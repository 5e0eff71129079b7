"""Cells as text, and text as HTML that can only ever be read."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import numpy as np
import polars as pl

from askless.base.text import printable

NUMBERS = 100


class Html(str):
    """Markup of our own making. Any other string is escaped on its way into a tag."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element. A child that is None is left out, and `aria_label` becomes `aria-label`.

    >>> tag("p", "1 < 2", tag("b", "!"), None, class_='"')
    '<p class="&quot;">1 &lt; 2<b>!</b></p>'
    """
    spelled = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    inner = "".join(
        child if isinstance(child, Html) else escape(printable(child), quote=False)
        for child in children
        if child is not None
    )
    return Html(f"<{name}{spelled}>{inner}</{name}>")


def table(header: Iterable[object], rows: Iterable[Iterable[object]], **attributes: object) -> Html:
    """Each row is headed by its first cell. Whole numbers get their thousands marked."""

    def line(cells: Iterable[object]) -> Html:
        first, *rest = (f"{cell:,}" if type(cell) is int else cell for cell in cells)
        return tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in rest))

    head = tag("tr", *(tag("th", name, scope="col") for name in header))
    return tag("table", tag("thead", head), tag("tbody", *map(line, rows)), **attributes)


def cell_text(value: Any, longest: int) -> str:
    if isinstance(value, pl.Series):  # a cell that holds a list
        value = value.to_numpy() if value.dtype.is_numeric() else value.to_list()
    if isinstance(value, np.ndarray):
        first = (f"{n:.5g}" if isinstance(n, float) else n for n in value.flat[:NUMBERS].tolist())
        rest = f" ... ({value.size - NUMBERS:,} more)" if value.size > NUMBERS else ""
        return printable(", ".join(map(str, first))) + rest
    text = "(empty)" if value is None else printable(value)
    if len(text) > longest:
        return f"{text[:longest]} ... ({len(text) - longest:,} more characters)"
    return text


def summary_of(cells: Mapping[str, Any], id_column: str | None, longest: int = 160) -> str:
    """A row in one line: its texts if it has any, else its cells by name.

    >>> summary_of({"id": 7, "age": 31, "job": "cook"}, "id")
    'age: 31 · job: cook'
    >>> summary_of({"age": 31, "note": "a good cook"}, None)
    'a good cook'
    """
    shown = {name: value for name, value in cells.items() if name != id_column} or cells
    texts = [v for v in shown.values() if isinstance(v, str) and v.count(" ") >= 2]
    parts = texts or [
        (f"{name}: " if len(shown) > 1 else "") + cell_text(value, longest)
        for name, value in shown.items()
    ]
    line = " ".join(printable(" · ".join(part[: 2 * longest] for part in parts)).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"
