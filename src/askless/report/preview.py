"""Any image of the pool, in a form that browsers show."""

import io
from pathlib import Path

from PIL import Image

from askless.features.pictures import upright


def preview(path: Path, side: int) -> bytes | None:
    """A PNG no larger than `side`, or None if the file cannot be decoded."""
    try:
        image = upright(path).convert("RGBA")
        image.thumbnail((side, side))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    image.save(buffer := io.BytesIO(), "png", compress_level=1)
    return buffer.getvalue()
