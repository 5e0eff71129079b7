"""Questions and answers as text, for oracles outside Python."""

import base64
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from askless.features.pictures import as_shown
from askless.schema.options import Options
from askless.schema.questions import Label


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
    content, kind = as_shown(path)
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def comparing(options: Options) -> str:
    """Without the second sentence, people call two rows that are both negative "the same"."""
    quality = "positive" if options.positive is None else f'"{options.positive}"'
    return (
        f"Which is closer to being {quality}: A or B? Compare them even if both are, or neither is."
    )


def answer_in(reply: dict[str, Any]) -> Label | None:
    """The value under "label" or "answer". Raises ValueError unless there is just one."""
    values = [reply[key] for key in ("label", "answer") if key in reply]
    if not values or values[0] != values[-1] or isinstance(values[0], list | dict):
        raise ValueError(reply)
    value: Label | None = values[0]
    return value
