"""Puts rows to a helper, whichever kind it is, and checks what comes back."""

import inspect
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np
from xxhash import xxh32_hexdigest

from askless.base.arrays import Floats, Ints
from askless.errors import AsklessError
from askless.features.space import FeatureSpace
from askless.models.geometry import squared_distances
from askless.pool.pool import Pool
from askless.schema import limits
from askless.schema.classes import Classes
from askless.schema.labels import as_label
from askless.schema.questions import Label, Question
from askless.schema.records import Helped

# An LLM is shown so many answered rows, the nearest among a random sample of them.
EXAMPLES, EXAMPLES_AMONG = 6, 2000
# Of the limit on classes, so many are left for the oracle to bring.
RESERVED = 1000
# So many first values of an array or a list tell one function's from another's.
GLANCE = 200

#: Its second argument takes a question, its answer, and optionally the confidence in it.
Asker = Callable[[list[Question], Callable[..., None]], None]


@runtime_checkable
class Voter(Protocol):
    """What a job needs of an oracle that is to be its helper."""

    identity: str
    instructions: str | None
    at_once: int

    def as_helper(self, job: Any, **reading: Callable[[Question], Any]) -> Asker:
        """`reading` has `show`, `images`, `unreadable` and `examples`, for any thread to call."""

    def meant(self, answer: Label, classes: Sequence[Label]) -> Label: ...

    def close(self) -> None: ...


class FunctionVoter:
    identity, at_once = "function", 1
    instructions: str | None = None

    def __init__(self, function: Callable[[Hashable], object]) -> None:
        self._function = function

    def as_helper(self, job: Any, **reading: Callable[[Question], Any]) -> Asker:
        return lambda questions, tell: tell(questions[0], self._function(*questions[0].rows))

    def meant(self, answer: Label, classes: Sequence[Label]) -> Label:
        return answer

    def close(self) -> None:
        pass


def identity_of(helper: object) -> str | None:
    """The name under which votes are kept. Votes under another name are not used."""
    if helper is None:
        return None
    if isinstance(helper, Voter) and helper.identity != "function":
        return helper.identity + _digest(helper.instructions)
    if not isinstance(helper, Voter) and not callable(helper):
        raise TypeError(
            f"helper must be a function of a row id, not {type(helper).__name__}. Labels that you "
            "have already go in a column, named as predicted."
        )
    function: Any = getattr(helper, "_function", helper)
    held: list[object] = []
    while isinstance(function, partial):
        held, function = [*held, *function.args, *function.keywords.values()], function.func
    name = getattr(function, "__name__", type(function).__name__)
    # A function keeps its votes when its body is mended. A lambda has only its body to go by.
    if inspect.isfunction(function):
        held += [
            *inspect.getclosurevars(function).nonlocals.values(),
            *(function.__defaults__ or ()),
        ]
        held += (
            function.__code__.co_names + function.__code__.co_freevars if name == "<lambda>" else ()
        )
    elif isinstance(table := getattr(function, "__self__", None), Collection):
        held.append(str(list(islice(table.values() if type(table) is dict else table, GLANCE))))
    # Only texts and arrays: other values, such as counters and caches, change as it runs.
    marks = [
        v if isinstance(v, str) else v.flat[:GLANCE].tolist()
        for v in held
        if isinstance(v, str | np.ndarray)
    ]
    return f"function:{name.strip('<>_')}{_digest(marks)}"


def _digest(value: object) -> str:
    return f"#{xxh32_hexdigest(repr(value).encode())}" if value else ""


class Ballot:
    """Gathers one round's votes. If `is_closed`, a vote outside `classes` is an abstention."""

    def __init__(self, voter: Voter, ask: Asker, classes: list[Label], *, is_closed: bool) -> None:
        self.votes: list[tuple[int, Label | None, float]] = []
        self._voter, self._ask, self._is_closed = voter, ask, is_closed
        self._classes = Classes()
        for label in classes:
            self._classes.add(label)

    def take(self, pool: Pool, rows: list[int]) -> str | None:
        """Asks about `rows`, and keeps their order. Gives the cause if the helper fails."""
        told: dict[int, tuple[Label | None, float]] = {}

        def tell(question: Question, answer: object, confidence: float | None = None) -> None:
            told[question.id - 1] = as_label(answer), np.nan if confidence is None else confidence

        try:
            self._ask([Question(row + 1, (pool.id_of(row),)) for row in rows], tell)
        except Exception as error:
            kind = "" if isinstance(error, AsklessError) else f"{type(error).__name__}: "
            return f"{kind}{error}"
        finally:
            self.votes += [(r, self._admitted(told[r][0]), told[r][1]) for r in rows if r in told]
        return None

    def _admitted(self, answer: Label | None) -> Label | None:
        if answer is None:
            return None
        label = self._voter.meant(answer, self._classes.labels)
        if self._classes.find(label) is None:
            if self._is_closed or limits.objection(label, len(self._classes.labels) + RESERVED):
                return None
            self._classes.add(label)
        return label

    def emptied(self, by: str) -> Helped:
        rows, labels, confidence = zip(*self.votes, strict=True)
        self.votes = []
        return Helped(np.array(rows, np.int32), list(labels), np.array(confidence, np.float32), by)


class Examples:
    """The answered rows that are nearest a question's, the nearest last. Never its own copies."""

    def __init__(self, pool: Pool, answers: Ints, labels: Sequence[Label]) -> None:
        self._pool = pool
        self._rows = pool.shuffled[answers[pool.shuffled] >= 0][:EXAMPLES_AMONG]
        self._labels = [labels[code] for code in answers[self._rows]]

    def __call__(self, question: Question) -> list[tuple[dict[str, Any], Label]]:
        pool, row = self._pool, question.id - 1
        if not pool.has_features:
            return []
        distances = squared_distances(self._points(np.array([row])), self._answered)[0]
        others = np.flatnonzero(pool.feature_groups[self._rows] != pool.feature_groups[row])
        nearest = others[np.argsort(distances[others], kind="stable")[:EXAMPLES]]
        return [(pool.show(int(self._rows[at])), self._labels[at]) for at in nearest[::-1]]

    @cached_property
    def _answered(self) -> Floats:
        return self._points(self._rows)

    def _points(self, rows: Ints) -> Floats:
        return self._space.views(rows).points

    @cached_property
    def _space(self) -> FeatureSpace:
        return self._pool.feature_space(len(self._rows))
