"""Image files: which columns name them, and the one way in which they are decoded.

People, language models and the image encoder all get the same picture: the first frame, upright,
in 8 bits, and on white where it is transparent.
"""

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from askless.base.arrays import Floats
from askless.errors import InvalidData
from askless.tables.cells import MISSING
from askless.tables.folders import IMAGES

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
#: Every browser and every hosted language model reads these.
PORTABLE = ("PNG", "JPEG", "WEBP")
#: Hosted models shrink larger images themselves, and some refuse over 5 MB of base64.
SHOWN_SIDE, SHOWN_BYTES = 2048, 3_500_000
#: Tried in turn. At the last, even 2048 × 2048 pixels of pure noise fit in `SHOWN_BYTES`.
JPEG_QUALITIES = (90, 70)
FILES_SAMPLED = 50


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
    sides = [side(file) for file in filled.gather_every(1 + len(filled) // FILES_SAMPLED)]
    return int(np.median([length for length in sides if length] or [0]))


def side(file: str | Path) -> int:
    """0 for a file that is missing or no image."""
    try:
        with _open(file) as image:
            return max(image.size)
    except Exception:  # decoders raise all kinds
        return 0


def as_shown(file: str | Path, side: int = SHOWN_SIDE) -> tuple[bytes, str]:
    """The image as an answerer gets it, at most `side` pixels across, and its MIME type.

    A file that needs no change is passed on as it is. EXIF data, such as where a photograph was
    taken, never is. Raises `InvalidData` if the file is missing, cut short or no image.
    """
    image = upright(file, side)
    with _open(file) as original:
        kind = original.format
        is_ready = (
            kind in PORTABLE
            and original.mode in ("RGB", "L")
            and max(original.size) <= side
            and not original.has_transparency_data
            and not getattr(original, "is_animated", False)
            and not original.getexif()
        )
    if is_ready and Path(file).stat().st_size <= SHOWN_BYTES:
        return Path(file).read_bytes(), f"image/{kind}".lower()
    image.thumbnail((side, side))
    if kind not in ("JPEG", "MPO"):  # scans and drawings stay lossless, if they fit
        image.save(buffer := io.BytesIO(), "PNG", compress_level=3)
        if buffer.tell() <= SHOWN_BYTES:
            return buffer.getvalue(), "image/png"
    for quality in JPEG_QUALITIES:
        image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
        if buffer.tell() <= SHOWN_BYTES:
            break
    return buffer.getvalue(), "image/jpeg"


def upright(file: str | Path, draft: int | None = None) -> "Image":
    """Decoded to RGB, without metadata. With `draft`, a JPEG may decode faster at that size."""
    from PIL import Image, ImageOps

    try:
        with _open(file) as opened:
            if draft is not None:
                opened.draft("RGB", (draft, draft))
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips them to white
            image = Image.fromarray(_eight_bits(np.asarray(image)))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("RGB")
    except Exception as error:  # decoders raise all kinds
        raise InvalidData(f"{file} cannot be read as an image") from error
    image.info.clear()
    return image


def pixels(file: str, size: int) -> Floats | None:
    """Squeezed to a square: red, green and blue from 0 to 1. None if it cannot be read."""
    from PIL import Image

    try:
        image = upright(file, size).resize((size, size), Image.Resampling.BILINEAR)
    except InvalidData:
        return None
    return np.asarray(image, dtype=np.float32) / 255


def _open(file: str | Path) -> "Image":
    from PIL import Image

    if not os.path.isfile(file):  # noqa: PTH113  (opening a pipe would wait for ever)
        raise FileNotFoundError(file)
    return Image.open(file, formats=FORMATS)


def _eight_bits(grey: Floats) -> Floats:
    """Stretched from its darkest finite value to its brightest, as few use their type's range."""
    finite = grey[np.isfinite(grey)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if low == high:  # nothing to stretch: a blank white scan stays white
        low, high = 0.0, max(high, 1.0 if grey.dtype.kind == "f" else 65535.0)
    shares = (grey.astype(np.float64) - low) / (high - low)
    return np.asarray(np.rint(255 * np.clip(np.nan_to_num(shares), 0, 1)), dtype=np.uint8)
