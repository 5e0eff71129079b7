"""Finds the columns that would give an answer away: earlier labels, and what a model wrote."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from askless.base.text import some
from askless.features.columns import parse_numbers
from askless.tables.table import Table

log = logging.getLogger("askless")

TRUTH_NAME = re.compile(
    r"(?i)((true|gold|correct|human)[ _-]?(label|class|answer)|ground[ _-]?truth|y[_-]?true"
    r"|label|truth|gold|target|class|answer|actual|y)s?"
)
FEW_CLASSES, FIRST_ROWS = 20, 500
PREDICTS = {"pred", "predicted", "prediction"}
#: Words that are no part of a model's own name.
GENERAL = PREDICTS | {"label", "class", "model", "llm", "ai", "guess", "vote", "answer", "y"}
CHANCES = {"conf", "confidence", "prob", "proba", "probability", "logit", "logprob"}
REASONS = {"reasoning", "rationale", "explanation", "justification"}
#: A `credit_score` or a `return_reason` is data, so these count only beside a model's name.
VAGUE = {"score", "reason", "why", "thought", "cot", "note", "raw", "response", "output"}
CONTENT = {"text", "body", "title", "content", "input", "prompt", "message", "image", "question"}


def giveaways(sample: Table, columns: Sequence[str], models: Sequence[str]) -> list[str]:
    """Those of the columns that hold the models' reasons or scores, or are named as a model is.

    >>> names = ["text", "text_length", "credit_score", "gpt_reason", "conf", "claude_label"]
    >>> sample = Table("rows", pl.DataFrame(dict.fromkeys(names, ["700"])))
    >>> giveaways(sample, names, ["gpt_label", "text_model"])
    ['gpt_reason', 'conf', 'claude_label']
    """
    named = [_words(model) for model in models]
    owned = {name for name in columns if any(_is_owned(_words(name), model) for model in named)}
    owned |= {name for name in columns if _is_score(sample.frame[name])}
    others = (name for name in columns if _is_model(_words(name), named))
    owned |= {name for name in others if not _is_prose(sample.frame[name])}
    reasons = {name for name in columns if _is_reason(set(_words(name)))}
    # With no other prose in the row, an "explanation" is what there is to label.
    if any(_is_prose(sample.frame[name]) for name in set(columns) - owned - reasons):
        owned |= reasons
    return [name for name in columns if name in owned]


def is_named_like_labels(name: str) -> bool:
    """A nested field, such as `meta.label`, goes by its own name."""
    return bool(TRUTH_NAME.fullmatch(name.rpartition(".")[2]))


def label_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Those that are named like labels and repeat as classes do. A `y` beside an `x` is a place.

    >>> cells = {"label": ["a", "b"] * 30, "target": list(map(hex, range(60))), "y": [0.5] * 60}
    >>> label_columns(Table("rows", pl.DataFrame(cells)), list(cells))
    ['label']
    >>> cells = dict.fromkeys(["meta.label", "box.x", "box.y", "y"], [0, 1] * 30)
    >>> label_columns(Table("rows", pl.DataFrame(cells)), list(cells))
    ['meta.label', 'y']
    """

    def holds_classes(cells: pl.Series) -> bool:
        if cells.dtype.is_nested() or cells.dtype == pl.Object:
            return True
        is_measure = bool((parse_numbers(cells, ".") % 1 > 0).any())
        few = len(cells) if "label" in cells.name.lower() else FEW_CLASSES
        few = 0 if _is_prose(cells) else few
        return not is_measure and cells.drop_nulls().n_unique() <= max(few, cells.count() / 2)

    names = {name.lower() for name in table.frame.columns}
    places = {f"{name[:-1]}y" for name in names if name.rpartition(".")[2] == "x"}
    named = [name for name in columns if is_named_like_labels(name) and name.lower() not in places]
    if not named:
        return []
    sample = table.part(np.arange(min(len(table), FIRST_ROWS)), named).frame
    return [name for name in named if holds_classes(sample[name])]


def announce(hidden: list[str]) -> None:
    if hidden:
        log.warning(
            "Neither shown nor used, as they may give an answer away: %s. To keep one, list it "
            "with the other columns in features.",
            some(hidden, 12),
        )


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [re.sub("(?<=..[^s])s$", "", word) for word in re.findall(r"[^\W\d_]+|\d+", spaced)]


def _is_owned(column: list[str], model: list[str]) -> bool:
    words, own = set(column), set(model) - GENERAL
    rest = words - set(model)
    if model and column[: len(model)] == model and not (own | rest) & CONTENT:
        return True
    is_theirs = (own and own <= words) or words & {"llm", "model", *PREDICTS}
    return bool(is_theirs and rest & (CHANCES | REASONS | VAGUE))


def _is_model(column: list[str], models: list[list[str]]) -> bool:
    """Whether the name is that of a prediction, or ends as a known model's does."""
    endings = {model[-1] for model in models if len(model) > 1} & GENERAL - {"model"}
    return bool(PREDICTS.intersection(column)) or (len(column) > 1 and column[-1] in endings)


def _is_score(cells: pl.Series) -> bool:
    words = {word for word in _words(cells.name) if not word.isdigit()} - GENERAL
    if words & CHANCES or words == {"score"}:
        return not _is_prose(cells)
    if "score" not in words or not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return False
    numbers = parse_numbers(cells, ".").drop_nulls()
    return len(numbers) > 0 and bool((numbers.abs() <= 1).all())


def _is_reason(words: set[str]) -> bool:
    return bool(words & REASONS) or words - GENERAL == {"reason"}


def _is_prose(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and bool(2 * cells.str.contains(" .* ").sum() > cells.count())
