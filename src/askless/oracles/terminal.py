"""A person at the keyboard as the oracle."""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from askless.job import Job
from askless.oracles.menu import DIGITS, Command, Menu
from askless.questions import Label, Question, printable
from askless.status import Status

CELL_WIDTH = 38
LONGEST_SHOWN = 20_000
NOTICEABLE_WAIT = 0.5


def converse(job: Job, console: Console, busy: Callable[[], AbstractContextManager[Any]]) -> bool:
    """Asks until the job is done (True) or the person quits (False)."""
    classes: list[Label] = []  # only ever grows, so that no key changes its meaning
    output = create_output(sys.stderr)
    waiting_since = -NOTICEABLE_WAIT
    while True:
        with busy():
            if not (questions := job.ask()):
                return True
            question, status = questions[0], job.status()
            classes += [label for label in status.classes if label not in classes]
            likely = job.likely(question) if len(classes) > len(DIGITS) else []
        if time.monotonic() - waiting_since > NOTICEABLE_WAIT and sys.stdin.isatty():
            _drop_keys_typed_blind()
        console.print()
        console.rule(_heading(question, status), align="left", style="bright_black")
        console.print(_row(job.show(question), console.width))
        console.print()
        outcome = Menu(classes, likely).run(output)
        waiting_since = time.monotonic()
        if outcome is Command.QUIT:
            return False
        if outcome is Command.UNDO:
            said = "nothing to undo" if job.undo() is None else "last answer taken back"
        elif outcome is Command.SKIP:
            job.skip(question.id)
            said = "skipped"
        else:
            job.tell(question.id, outcome.label)
            said = printable(outcome.label) + (" (new class)" if outcome.is_new else "")
        console.print(Text(f" → {said}", style="green"))


def _drop_keys_typed_blind() -> None:
    """A key pressed during a wait would answer a question that nobody has read."""
    keyboard = create_input()
    with keyboard.raw_mode():
        while keyboard.read_keys():
            pass
    clear_typeahead(keyboard)


def _heading(question: Question, status: Status) -> Text:
    notes = []
    if status.questions_left:
        notes.append(f"forecast: {float(f'{status.questions_left:.2g}'):,.0f} left")
    if status.estimated_error is not None:
        notes.append(f"estimate: {status.estimated_error:.1%} wrong")
    number = Text(f"Question {question.id:,}", style="bold")
    return Text(" · ").join([number, *(Text(note, style="bright_black") for note in notes)])


def _row(cells: dict[str, Any], width: int) -> RenderableType:
    """Short cells side by side, then each long one as a paragraph."""
    texts = [(name, _cell(value)) for name, value in cells.items()]
    if len(texts) == 1:
        return Text(texts[0][1])
    short: list[Text] = []
    long: list[Text] = []
    for name, text in texts:
        line = Text.assemble((f"{printable(name)}: ", "bright_black"), text)
        (short if len(text) <= CELL_WIDTH and "\n" not in text else long).append(line)
    # A fixed grid keeps each cell in its place from one question to the next.
    grid, across = Table.grid(padding=(0, 2), expand=True), max(1, width // CELL_WIDTH)
    for _ in range(across):
        grid.add_column(ratio=1, overflow="fold")
    for start in range(0, len(short), across):
        grid.add_row(*short[start : start + across])
    return Group(grid, *long)


def _cell(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=3, threshold=100)
    text = "(empty)" if value is None else printable(value)
    if len(text) > LONGEST_SHOWN:
        return f"{text[:LONGEST_SHOWN]} ... ({len(text) - LONGEST_SHOWN:,} more characters)"
    return text
