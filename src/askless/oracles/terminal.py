"""A person at the keyboard as the oracle."""

import sys
import time
from typing import Any

from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from askless.base.display import cell_text
from askless.base.text import printable
from askless.job.job import Job
from askless.oracles.menu import Choice, Command, Menu, keys_for
from askless.oracles.offer import offer
from askless.oracles.protocol import Observer, Oracle
from askless.oracles.render import comparing
from askless.results.status import Status
from askless.schema.questions import Label, Question

VERDICTS: dict[Label, bool] = {"A": True, "B": False}
CELL_WIDTH = 38
LONGEST_SHOWN = 20_000
NOTICEABLE_WAIT = 0.5


class Terminal(Oracle):
    def __init__(self, console: Console, instructions: str | None = None) -> None:
        self._console, self.instructions = console, instructions

    def run(self, job: Job, observer: Observer) -> bool:
        console, output = self._console, create_output(sys.stderr)
        waiting_since = -NOTICEABLE_WAIT
        if job.options.instructions:
            console.print(printable(job.options.instructions), soft_wrap=True)
        while True:
            with observer.working():
                if not (questions := job.ask()):
                    break
                question, status = questions[0], job.status()
                menu = _menu(job, question, status)
            if time.monotonic() - waiting_since > NOTICEABLE_WAIT and sys.stdin.isatty():
                _drop_keys_typed_blind()
            console.print()
            console.rule(_heading(question, status), align="left", style="bright_black")
            console.print(_body(job, question, console.width))
            console.print()
            outcome = menu.run(output)
            waiting_since = time.monotonic()
            if outcome is Command.QUIT:
                break
            console.print(Text(f" → {printable(_record(job, question, outcome))}", style="green"))
        console.print()
        return not questions


def _menu(job: Job, question: Question, status: Status) -> Menu:
    if len(question.rows) == 2:
        return Menu(keys_for(list(VERDICTS)), list(VERDICTS), closed=True)
    offered = offer(job, question, status)
    meanings = {str(c): text for c in offered.classes if (text := job.options.description(c))}
    return Menu(offered.keys, offered.classes, typing=offered.typing, descriptions=meanings)


def _record(job: Job, question: Question, outcome: Choice | Command) -> str:
    """Does what was chosen, and says so."""
    if outcome is Command.UNDO:
        return "last answer taken back" if job.undo() else "nothing to undo"
    if not isinstance(outcome, Choice):
        job.skip(question.id)
        return "skipped"
    job.tell(question.id, VERDICTS[outcome.label] if len(question.rows) == 2 else outcome.label)
    return f"{outcome.label} (new class)" if outcome.is_new else str(outcome.label)


def _body(job: Job, question: Question, width: int) -> RenderableType:
    rows = [_row(cells, width) for cells in job.show(question)]
    if len(rows) == 1:
        return rows[0]
    asked = f"\n{printable(comparing(job.options))}"
    first, second, asking = (Text(text, style="bold") for text in ("A", "\nB", asked))
    return Group(first, rows[0], second, rows[1], asking)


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
    texts = [(name, cell_text(value, LONGEST_SHOWN)) for name, value in cells.items()]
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
