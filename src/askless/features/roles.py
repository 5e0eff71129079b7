"""Classifies all the columns of a pool. Whether images are features depends on the others."""

import logging
from dataclasses import replace

from askless.errors import InvalidData
from askless.features import pictures
from askless.features.columns import Column, classify
from askless.tables.table import Table

log = logging.getLogger("askless")

NUMBERS_OF_AN_EMBEDDING = 32


def roles(sample: Table, whole: Table, names: list[str], *, chosen: bool) -> list[Column]:
    """Images beside the user's own embeddings are only shown, unless `features` names them."""
    columns = [
        _as_images(sample, whole, name)
        or classify(sample.frame[name], chosen=chosen, alone=len(names) == 1, rows=len(whole))
        for name in names
    ]
    kinds = [column.kind for column in columns]
    if not chosen and ("vector" in kinds or kinds.count("number") >= NUMBERS_OF_AN_EMBEDDING):
        return [replace(c, kind="shown") if c.kind == "image" else c for c in columns]
    return columns


def _as_images(sample: Table, whole: Table, name: str) -> Column | None:
    if not pictures.names_images(sample.frame[name]):
        return None
    column = Column(name, "image")
    files = column.files(sample)
    if side := pictures.usual_side(files):
        return replace(column, width=side)
    first = files.filter(files != "")[0]
    if whole.digests is not None:
        raise InvalidData(f"The images in {whole.name} cannot be read, such as {first}.")
    log.warning(
        "The column %r names images that cannot be read, such as %s, so only their names are used.",
        name,
        first,
    )
    return None
