"""The rows whose labels are least sure."""

from base64 import b64encode
from pathlib import Path

import numpy as np

from askless.base.display import Html, summary_of, table, tag
from askless.errors import InvalidData
from askless.features.pictures import as_shown
from askless.pool.pool import Pool
from askless.results.result import Result

SHOWN, LONGEST, THUMBNAIL = 25, 400, 128


def doubtful_rows(result: Result) -> Html | None:
    unsure = np.flatnonzero((result.source == "predicted") & ~np.isnan(result.confidence))
    if not len(unsure):
        return None
    chosen = unsure[np.argsort(result.confidence[unsure], kind="stable")[:SHOWN]].tolist()
    if (pool := result.pool) is None:
        header, starts = ["id"], [[str(id)] for id in result.to_frame()["id"][chosen]]
    else:
        rows = np.argsort(pool.positions)[chosen].tolist()
        header = ["id", "row"]
        starts = [[str(pool.id_of(r)), _content(pool, r, result.options.id)] for r in rows]
    lines = (
        [*start, str(result.labels[at]), f"≈ {result.confidence[at]:.0%}"]
        for start, at in zip(starts, chosen, strict=True)
    )
    return table([*header, "label", "confidence"], lines, class_="doubtful")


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
