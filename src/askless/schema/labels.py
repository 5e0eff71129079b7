"""The one home of the rules by which a value, however it is spelled, names a class."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from askless.errors import InvalidAnswer
from askless.schema.questions import Label

# Longer runs of digits are codes: a float would not tell them apart.
WHOLE, CODE = re.compile(r"-?(0|[1-9]\d{0,14})(\.0+)?"), re.compile(r"[+-]?\d{16,}")


def number_in(label: object) -> float | None:
    """The number or boolean that a label is or spells, if any.

    >>> [number_in(label) for label in ("1.0", "TRUE", 2, "spam", None)]
    [1.0, 1.0, 2.0, None, None]
    """
    text = str(label).lower()
    try:
        return None if CODE.fullmatch(text) else float({"true": 1, "false": 0}.get(text, text))
    except ValueError:
        return None


def class_named(text: str, classes: Sequence[Label]) -> Label | None:
    """The class that a typed answer names, if there is just one.

    >>> [class_named(text, ["spam", 1]) for text in ("Spam ", "1.0", "1,0", "TRUE", "spa")]
    ['spam', 1, 1, 1, None]
    """
    text = text.strip()
    for form in (str, loosely, lambda typed: number_in(typed.replace(",", "."))):
        if (sought := form(text)) is not None and (
            found := [label for label in classes if form(str(label)) == sought]
        ):
            return found[0] if len(found) == 1 else None
    return None


def as_label(answer: object) -> Label | None:
    """The plain Python value of an answer; None if it says nothing, as NaN and blank text do.

    >>> as_label(np.int64(3)), as_label(float("nan")), as_label(" ")
    (3, None, None)
    """
    if isinstance(answer, np.generic | np.ndarray) and answer.ndim == 0:
        answer = answer.item()
    if answer is None or type(answer).__name__ == "NAType":
        return None
    if isinstance(answer, str):
        return normalize("NFC", answer).strip() or None
    if isinstance(answer, float) and np.isnan(answer):
        return None
    if isinstance(answer, int | float):
        return answer
    raise InvalidAnswer(
        f"{answer!r:.60} cannot be a label: it must be a string, a number or a boolean, "
        "or None to skip the row."
    )


def as_verdict(answer: object) -> bool | None:
    """The answer to a comparison."""
    verdict = as_label(answer)
    if verdict not in (True, False, None):
        raise InvalidAnswer(
            f"{answer!r:.60} does not answer a comparison. Give True if the first row is at least "
            "as positive as the second, False if it is less so, or None if you cannot tell."
        )
    return None if verdict is None else bool(verdict)


def loosely(label: str) -> str:
    """Labels that agree in this form may well be one class, typed in two ways."""
    return normalize("NFKC", label).casefold().removesuffix(".")


def plain(label: Label) -> Label:
    """A whole number or a boolean as itself, however a file spelled it.

    >>> [plain(label) for label in ("1", "1.0", 1.0, "TRUE", "01", "spam")]
    [1, 1, 1, True, '01', 'spam']
    """
    if isinstance(label, str) and label.lower() in ("true", "false"):
        return label.lower() == "true"
    is_whole = WHOLE.fullmatch(label) if isinstance(label, str) else label % 1 == 0
    return int(float(label)) if is_whole and isinstance(label, str | float) else label


def gist(label: Label) -> Label:
    """What all spellings of a class share."""
    return plain(loosely(label) if isinstance(label, str) else label)


def same_class(a: Label, b: Label) -> bool:
    """A file spells every label as text, so a text and the number that it spells are one class.

    >>> same_class("1", 1), same_class("1", "01")
    (True, False)
    """
    if isinstance(a, str) == isinstance(b, str):
        return a == b
    return number_in(a) is not None and number_in(a) == number_in(b)
