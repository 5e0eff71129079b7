"""Outcomes go to standard output; notes and progress go to standard error."""

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from askless.base.progress import tracker
from askless.base.text import printable
from askless.results.status import Status

if TYPE_CHECKING:
    from askless.results.result import Result

console = Console(stderr=True, markup=False, highlight=False, emoji=False)

BAR_AFTER, LINE_EVERY = 0.4, 10.0


def say(note: str) -> None:
    console.print(printable(note), soft_wrap=True)


def print_status(
    status: Status, as_json: bool, result: "Result | None" = None, **measured: float
) -> None:
    """`measured` holds what only a simulation can know, such as `true_error`."""
    rule = result.rule if result else None
    if as_json:
        fields: dict[str, Any] = status.as_json() | measured
        if result and (rule or result.contradiction):
            fields |= {"rule": rule, "contradiction": result.contradiction}
        print(json.dumps(fields, default=str))
        return
    if result and rule:
        print(printable(result.rule_sentence))
    print(printable(status))
    for name, value in measured.items():
        print(f"{name.replace('_', ' ').capitalize()}, known only in a simulation: {value:.2%}.")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class Bars(Progress):
    """Draws a bar for work that lasts. Without a terminal it prints a line now and then."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        super().__init__(
            *columns,
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=not console.is_terminal,
        )

    def get_renderables(self) -> Iterable[RenderableType]:
        yield self.make_tasks_table(t for t in self.tasks if (t.elapsed or 0) > BAR_AFTER)

    @contextmanager
    def bar(self, description: str) -> Iterator[Callable[[str, float, float | None], None]]:
        """Gives a function that takes a new description, the work done and the work in all."""
        task, last = self.add_task(description, total=None), time.monotonic()

        def update(description: str, done: float, total: float | None) -> None:
            nonlocal last
            self.update(task, description=description, completed=done, total=total)
            if self.disable and time.monotonic() - last > LINE_EVERY:
                last = time.monotonic()
                say(description + (f" ({done / total:.0%})" if total else ""))

        self.start()
        try:
            yield update
        finally:
            self.remove_task(task)
            if not self.tasks and not self.disable:
                self.stop()

    def follow(self, steps: Sequence[Any], description: str) -> Iterator[Any]:
        with self.bar(description) as update:
            for done, step in enumerate(steps):
                update(description, done, len(steps))
                yield step


@contextmanager
def reporting() -> Iterator[Bars]:
    """Shows the library's notes and progress while a command runs."""
    log, notes, bars = logging.getLogger("askless"), _Notes(), Bars()
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    token = tracker.set(bars.follow)
    try:
        yield bars
    finally:
        tracker.reset(token)
        log.removeHandler(notes)
