"""Words for messages."""

import re


def printable(value: object) -> str:
    """Text from the data must not be able to move the cursor, recolour or reorder the screen."""
    text = str(value).replace("\r\n", "\n").expandtabs(4)
    return re.sub("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text)


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "question"), counted(1200, "more question")
    ('1 question', '1,200 more questions')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: list[str], most: int = 6) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
