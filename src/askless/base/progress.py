"""Lets long work report its progress without knowing who is watching."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Tracker = Callable[[Sequence[Any], str], Iterable[Any]]

tracker: ContextVar[Tracker] = ContextVar("tracker", default=lambda steps, _: steps)


def track(steps: Sequence[T], description: str) -> Iterable[T]:
    """Yields the steps; the command line draws a bar as they pass."""
    return tracker.get()(steps, description)
