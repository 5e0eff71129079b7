"""Image files: which columns name them, and how they look once opened."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from askless.base.arrays import Floats
from askless.tables.cells import MISSING
from askless.tables.folders import IMAGES

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
LOOKED_AT = 50


def names_images(cells: pl.Series) -> bool:
    """At least half of its filled cells do. A stray file name in a column of texts is only text."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    text = cells.drop_nulls().head(2000).cast(pl.String).str.strip_chars().to_list()
    filled = [cell.lower().endswith(IMAGES) for cell in text if cell.lower() not in MISSING]
    return 2 * sum(filled) >= len(filled) > 0


def usual_side(files: pl.Series) -> int:
    """The longer side of a typical image among these; 0 if none can be opened."""
    filled = files.filter(files != "")
    sides = [side(file) for file in filled.gather_every(1 + len(filled) // LOOKED_AT)]
    return int(np.median([length for length in sides if length] or [0]))


def side(file: str | Path) -> int:
    """0 for a file that is missing or no image."""
    try:
        with _open(file) as image:
            return max(image.size)
    except Exception:  # decoders raise all kinds
        return 0


def _open(file: str | Path) -> "Image":
    from PIL import Image

    if not os.path.isfile(file):  # noqa: PTH113  (opening a pipe would wait for ever)
        raise FileNotFoundError(file)
    return Image.open(file, formats=FORMATS)


def upright(file: str | Path, draft: int | None = None) -> "Image":
    """As its camera meant it, in 8 bits. With `draft`, a JPEG may decode faster at that size."""
    from PIL import Image, ImageOps

    with _open(file) as opened:
        if draft is not None:
            opened.draft("RGB", (draft, draft))
        image = ImageOps.exif_transpose(opened)
    if not image.mode.startswith(("I", "F")):
        return image
    grey = np.nan_to_num(np.asarray(image, dtype=np.float32))  # converting would clip it to white
    span = float(np.ptp(grey)) or 1
    return Image.fromarray(((grey - grey.min()) * (255 / span)).astype(np.uint8))


def pixels(file: str, size: int) -> Floats | None:
    """Upright, on white and squeezed to a square: red, green and blue from 0 to 1."""
    from PIL import Image

    try:
        image = upright(file, size)
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("RGB").resize((size, size), Image.Resampling.BILINEAR)
    except Exception:  # decoders raise all kinds
        return None
    return np.asarray(image, dtype=np.float32) / 255
