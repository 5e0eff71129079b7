"""A person at the keyboard as the oracle."""

import sys
import time
from collections.abc import Callable
from typing import Any

from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from askless.base.display import cell_text
from askless.base.text import printable
from askless.errors import InvalidAnswer, InvalidOption
from askless.job.job import Job
from askless.oracles.menu import Choice, Command, Menu, keys_for
from askless.oracles.offer import LISTED, offer
from askless.oracles.protocol import Observer, Oracle, check_skips
from askless.oracles.render import comparing
from askless.results.status import Status
from askless.schema.questions import Answer, Label, Question

VERDICTS: dict[Label, bool] = {"A": True, "B": False}
CELL_WIDTH = 38
LONGEST_SHOWN = 20_000
NOTICEABLE_WAIT = 0.5


class Terminal(Oracle):
    """`who` gives the person's name. It is called once there is a question for them."""

    def __init__(
        self,
        console: Console,
        instructions: str | None = None,
        who: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._console, self.instructions, self._who = console, instructions, who

    def run(self, job: Job, observer: Observer) -> bool:
        with observer.working():
            if not job.ask():
                return True
        is_done = _Sitting(job, self._console, self._who()).run(observer)
        self._console.print()
        return is_done


class _Sitting:
    """One person's time at the terminal."""

    def __init__(self, job: Job, console: Console, name: str | None) -> None:
        self._job, self._console, self._name = job, console, name
        self._output = create_output(sys.stderr)
        #: Second opinions on this person's own answers, which wait for someone else if they can.
        self._held: set[int] = set()
        self._has_offered_to_hand_over = False
        self._undone: Answer | None = None
        self._likely_rename: tuple[Label, Label] | None = None
        self._skips = 0

    def run(self, observer: Observer) -> bool:
        job, console, waiting_since = self._job, self._console, -NOTICEABLE_WAIT
        if self._name:
            self._say(f"Answering as {self._name}. For someone else, add --name.", "bright_black")
        if job.options.instructions:
            self._say(job.options.instructions)
        while True:
            with observer.working():
                if (question := self._next()) is None:
                    return True
                menu = _menu(job, question, status := job.status())
            if time.monotonic() - waiting_since > NOTICEABLE_WAIT and sys.stdin.isatty():
                _drop_keys_typed_blind()
            console.print()
            console.rule(_heading(question, status), align="left", style="bright_black")
            console.print(_body(job, question, console.width))
            console.print()
            if (outcome := menu.run(self._output)) is Command.QUIT:
                return False
            try:
                self._say(f" → {self._do(question, outcome)}", "green")
            except (InvalidAnswer, InvalidOption) as error:
                self._say(f" → {error}", "red")
            waiting_since = time.monotonic()
            check_skips(self._name or "The oracle", self._skips)

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style=style), soft_wrap=True)

    def _next(self) -> Question | None:
        job = self._job
        self._held = {number for number in self._held if job.answer(number) is None}
        while asked := job.ask(held=self._held):
            is_own = self._name is not None and self._name in job.answered_by(asked[0].id)
            if not is_own or not (job.options.overlap or len(job.status().people) > 1):
                return asked[0]
            self._held.add(asked[0].id)
        if not (asked := job.ask() if self._held else []):
            return None
        if not self._has_offered_to_hand_over:
            self._has_offered_to_hand_over = True
            self._say("Second opinions come next. If someone else can give them, quit now.")
        return asked[0]

    def _do(self, question: Question, outcome: Choice | Command) -> str:
        """Does what was chosen, and says so."""
        job, name = self._job, self._name
        undone, self._undone = self._undone, None
        suggested, self._likely_rename = self._likely_rename, None
        self._skips = self._skips + 1 if outcome is Command.SKIP and len(question.rows) == 1 else 0
        if outcome is Command.UNDO:
            self._undone = next(iter(job.history(1, by=name)), None)
            return "taken back" if job.undo(by=name) else "nothing to undo"
        if outcome is Command.RENAME:
            return self._rename(suggested or self._chosen_rename())
        if not isinstance(outcome, Choice):
            job.skip(question.id, by=name)
            return "skipped"
        label = outcome.label
        job.tell(question.id, VERDICTS[label] if len(question.rows) == 2 else label, by=name)
        said = f"{label} (new class)" if outcome.is_new else str(label)
        old = undone.value if undone and undone.question == question else None
        if old is None or len(question.rows) == 2 or old in job.status().classes:
            return said
        self._likely_rename = old, label
        return f"{said}. No answer is {old} now: Ctrl+R turns it into {label} everywhere."

    def _chosen_rename(self) -> tuple[Label, Label] | None:
        classes = list(self._job.status().classes)

        def choose(prompt: str, listed: list[Label]) -> Label | None:
            menu = Menu(keys_for(listed[:LISTED]), listed, typing=True, prompt=prompt)
            return chosen.label if isinstance(chosen := menu.run(self._output), Choice) else None

        if (old := choose("The class to rename", classes)) is None:
            return None
        others = [label for label in classes if label != old]
        new = choose(f"A new name for {old}, or a class to merge it into", others)
        return None if new is None else (old, new)

    def _rename(self, names: tuple[Label, Label] | None) -> str:
        if names is None:
            return "nothing renamed"
        self._job.rename(*names, by=self._name)
        return "{} is now {}; undo takes that back".format(*names)


def _menu(job: Job, question: Question, status: Status) -> Menu:
    if len(question.rows) == 2:
        return Menu(keys_for(list(VERDICTS)), list(VERDICTS), closed=True)
    offered = offer(job, question, status)
    meanings = {str(label): text for label, text in job.descriptions.items() if text}
    return Menu(offered.keys, offered.classes, typing=offered.typing, descriptions=meanings)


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
