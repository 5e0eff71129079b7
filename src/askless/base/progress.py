"""Lets long work report its progress without knowing who is watching, and be cancelled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event
from typing import Any, TypeVar

T = TypeVar("T")
Tracker = Callable[[Sequence[Any], str], Iterable[Any]]

tracker: ContextVar[Tracker] = ContextVar("tracker", default=lambda steps, _: steps)
#: Work in the background sets this. It ends at its next step once the event is set.
cancelling: ContextVar[Event | None] = ContextVar("cancelling", default=None)


def unless_cancelled(steps: Iterable[T]) -> Iterator[T]:
    for step in steps:
        if (event := cancelling.get()) is not None and event.is_set():
            raise CancelledError
        yield step


def track(steps: Sequence[T], description: str) -> Iterable[T]:
    """Yields the steps; the command line draws a bar as they pass."""
    return unless_cancelled(tracker.get()(steps, description))
