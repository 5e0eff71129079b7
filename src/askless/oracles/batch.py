"""A function that answers a list of questions in one call."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

from askless.errors import InvalidAnswer
from askless.oracles.protocol import Function, Program, Tell, checked_count
from askless.oracles.view import View
from askless.schema.limits import BATCH
from askless.schema.questions import Question


def batched(function: Callable[[list[Any]], Iterable[object]], size: int = 32) -> Program:
    """An oracle for `label` or `pick` that calls `function` with a list of up to `size` row ids.

    The function returns their labels in the same order, or a dict or pandas Series by id. As
    `compare`, it gets pairs of ids.

    >>> import askless, numpy as np
    >>> values = np.linspace(-1, 1, 1000)
    >>> oracle = batched(lambda rows: values[rows] > 0, size=16)
    >>> askless.label(values, oracle, max_error=0.05).questions < 200
    True
    """
    if not callable(function):
        raise TypeError(f"batched needs a function of a list, not {type(function).__name__}.")
    return _Batched(function, checked_count("size", size, BATCH))


class _Batched(Function):
    def __init__(self, function: Callable[[list[Any]], Any], size: int) -> None:
        self._function, self.at_once = function, size

    def answer(self, view: View, questions: list[Question], tell: Tell) -> None:
        asked = [q.rows if len(q.rows) == 2 else q.rows[0] for q in questions]
        answers, faults = _in_order(self._function(list(asked)), asked), []
        for question, answer in zip(questions, answers, strict=True):
            try:
                tell(question, answer)
            except InvalidAnswer as fault:  # the rest of the batch has been paid for
                faults.append(fault)
        if faults:
            raise faults[0]


def _in_order(answers: Any, asked: list[Any]) -> list[object]:
    # A Series whose index is not the ids, as one made from a list, is read in order.
    is_by_id = isinstance(answers, Mapping) or (
        hasattr(answers, "keys") and set(answers.keys()) == set(asked)
    )
    if is_by_id:
        if missing := [row for row in asked if row not in answers]:
            raise InvalidAnswer(
                f"The batch oracle's dict has no answer for {missing[0]!r}. Give None to skip it."
            )
        return [answers[row] for row in asked]
    if isinstance(answers, str | bytes | Set) or not isinstance(answers, Iterable):
        raise InvalidAnswer(
            f"The batch oracle returned {answers!r:.60}, but must return a list of answers."
        )
    if len(listed := list(answers)) != len(asked):
        raise InvalidAnswer(
            f"The batch oracle gave {len(listed):,} answers to {len(asked):,} questions, so they "
            "cannot be matched. Return one for each, in order, with None to skip a row."
        )
    return listed
