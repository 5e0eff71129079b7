"""Questions and answers as text, for oracles outside Python."""

import base64
import io
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from askless.errors import InvalidData
from askless.schema.labels import loosely
from askless.schema.options import Options
from askless.schema.questions import Label

SENT_AS_IS, IMAGE_BYTES, IMAGE_SIDE = ("PNG", "JPEG", "WEBP"), 4_000_000, 2048


def plain(value: Any) -> Any:
    """
    >>> plain({"a": np.array([1.5, np.nan]), "b": Path("x")})
    {'a': [1.5, None], 'b': 'x'}
    """
    if isinstance(value, dict):
        return {str(name): plain(cell) for name, cell in value.items()}
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return value.hex()
    return [plain(cell) for cell in value] if isinstance(value, Iterable) else str(value)


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def data_url(path: Path) -> str:
    """An image, shrunk or converted if it is too large or of a format that few programs read."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            if image.format in SENT_AS_IS and path.stat().st_size <= IMAGE_BYTES:
                kind, content = str(image.format).lower(), path.read_bytes()
            else:
                image.thumbnail((IMAGE_SIDE, IMAGE_SIDE))
                buffer = io.BytesIO()
                ImageOps.exif_transpose(image).convert("RGB").save(buffer, "JPEG", quality=90)
                kind, content = "jpeg", buffer.getvalue()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InvalidData(f"{path} cannot be read as an image") from error
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def class_named(text: str, classes: Sequence[Label]) -> Label | None:
    """The class that the text spells, if there is just one.

    >>> [class_named(text, ["spam", 1]) for text in ("Spam ", "1.0", "1,0", "TRUE", "spa")]
    ['spam', 1, 1, 1, None]
    """
    text = text.strip()
    for form in (str, loosely, _number):
        if (sought := form(text)) is not None and (
            found := [label for label in classes if form(str(label)) == sought]
        ):
            return found[0] if len(found) == 1 else None
    return None


def _number(text: str) -> str | float | None:
    """Digits beyond a float's reach stay text."""
    if len(text) > 15:
        return None
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text.replace(",", ".")))
    except ValueError:
        return None


def answer_in(reply: dict[str, Any]) -> Label | None:
    """The value under "label" or "answer". Raises ValueError unless there is just one."""
    values = [reply[key] for key in ("label", "answer") if key in reply]
    if not values or values[0] != values[-1] or isinstance(values[0], list | dict):
        raise ValueError(reply)
    value: Label | None = values[0]
    return value


def comparing(options: Options) -> str:
    """The words of a comparison."""
    quality = "positive" if options.positive is None else f'clearly "{options.positive}"'
    return f"Which is more {quality}: A or B?"
