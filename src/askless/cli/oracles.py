"""What `--oracle` and `--compare` name: how each kind of oracle gets a job its answers."""

import shlex
import signal
import sys
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from askless.base.text import counted
from askless.cli.printing import Bars, console, say
from askless.errors import InvalidOption
from askless.job.job import Job
from askless.oracles.column import ColumnComparer, ColumnOracle
from askless.oracles.command import Command
from askless.oracles.llm.oracle import LLM
from askless.oracles.protocol import AnyOracle, run
from askless.results.result import Result
from askless.tables.table import Table

PEOPLE, PROGRAMS = ("terminal", "web", "elsewhere"), ("llm", "command", "column")
REDRAW = 0.2


class Answerer(ABC):
    is_simulation = False

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        """The job's options. An oracle that sees only a row's cells answers its copies too."""
        return options | {"reuse": True}

    @abstractmethod
    def answer(self, job: Job, bars: Bars, finished: Callable[[], None]) -> bool:
        """Whether the job is done. Whoever stays on after that calls `finished` first."""

    def next_step(self, job: Job) -> str | None:
        """How to go on with an unfinished job, if not by the same command."""
        return None

    def measure(self, result: Result) -> dict[str, float]:
        return {}

    def usage(self) -> dict[str, int]:
        return {}


def answerer(
    oracle: str,
    compare: str | None = None,
    instructions: str | None = None,
    concurrency: int | None = None,
    port: int | None = None,
) -> Answerer:
    kinds = {_kind("--oracle", oracle), _kind("--compare", compare or oracle)}
    if len(kinds) > 1 and kinds.intersection(PEOPLE):
        raise InvalidOption(
            "--oracle and --compare must be the same, unless each is a column, an LLM or a command."
        )
    for flag, value, users in (
        ("--instructions", instructions, ("terminal", "web", "llm", "command")),
        ("--concurrency", concurrency, ("llm", "command")),
        ("--port", port, ("web",)),
    ):
        if value is not None and not kinds.intersection(users):
            raise InvalidOption(f"{flag} is only for these oracles: {', '.join(users)}.")
    match oracle:
        case "terminal":
            return _Terminal(instructions)
        case "web":
            return _Web(instructions, port)
        case "elsewhere":
            return _Elsewhere()
    return _Programs(oracle, compare, instructions, concurrency)


def _kind(flag: str, who: str) -> str:
    kind, _, rest = who.partition(":")
    if who not in PEOPLE and not (kind in PROGRAMS and rest):
        raise InvalidOption(
            f"{flag} is {who!r}, but must be terminal, web, llm:MODEL, command:CMD, elsewhere or "
            "column:NAME."
        )
    return kind


@dataclass
class _Terminal(Answerer):
    instructions: str | None

    def answer(self, job: Job, bars: Bars, finished: Callable[[], None]) -> bool:
        from askless.oracles.terminal import converse

        if self.instructions:
            say(self.instructions)
        is_done = converse(job, console, lambda: bars.bar("Learning"))
        console.print()
        return is_done


@dataclass
class _Web(Answerer):
    instructions: str | None
    port: int | None

    def answer(self, job: Job, bars: Bars, finished: Callable[[], None]) -> bool:
        from askless.web import serve

        def announce(url: str) -> None:
            print(f"Open {url}", file=sys.stderr, flush=True)
            say("Ctrl-C stops the page. Every answer is saved as it is given.")

        return serve(
            job,
            port=self.port,
            instructions=self.instructions,
            announce=announce,
            finished=finished,
        )


class _Elsewhere(Answerer):
    """Only opens the job. `askless questions` and `askless answers` take it on."""

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        return options

    def answer(self, job: Job, bars: Bars, finished: Callable[[], None]) -> bool:
        return job.status().certificate is not None

    def next_step(self, job: Job) -> str:
        return f"Next: askless questions {shlex.quote(str(job.path))} --out questions.xlsx"


class _Programs(Answerer):
    """Columns, language models and commands, in any pairing."""

    def __init__(
        self, oracle: str, compare: str | None, instructions: str | None, concurrency: int | None
    ) -> None:
        self._oracle, self._compare = oracle, compare
        self._truth: ColumnOracle | None = None
        self._made: dict[str, LLM | Command] = {}
        self._columns: dict[int, Callable[..., object]] = {}
        self._place: dict[Any, int] = {}
        settings: dict[str, Any] = {} if concurrency is None else {"concurrency": concurrency}
        for who in dict.fromkeys([oracle, compare or oracle]):
            kind, _, rest = who.partition(":")
            if kind != "column":
                self._made[who] = (LLM if kind == "llm" else Command)(
                    rest, instructions, **settings
                )
        self.is_simulation = not self._made

    def prepare(self, table: Table, options: dict[str, Any]) -> dict[str, Any]:
        self._table, hidden = table, []
        if self._oracle not in self._made:
            hidden.append(truth := self._oracle.removeprefix("column:"))
            self._columns[1] = self._truth = ColumnOracle(
                table,
                truth,
                options.get("classes"),
                options.get("positive"),
                is_pick="pick" in options,
            )
        if self._compare and self._compare not in self._made:
            scores = self._compare.removeprefix("column:")
            self._columns[2] = ColumnComparer(table, scores)
            # Scores may be a feature if the user says so: a threshold on them is a fair request.
            hidden += [] if scores in (options.get("features") or []) else [scores]
        ignore = [*(options.get("ignore") or []), *hidden] or None
        return options | {"ignore": ignore, "reuse": self._truth is None}

    def answer(self, job: Job, bars: Bars, finished: Callable[[], None]) -> bool:
        if self._truth:
            self._truth.respell(job.table.spellings)
        if self._columns:
            self._place = {row: at for at, row in enumerate(self._table.ids(job.options.id))}
        if self._made and (earlier := job.status().questions):
            say(f"Resuming {job.path}. Its {earlier:,} answers stand, whoever answers now.")
        compare = self._asking(self._compare, 2) if self._compare else None
        with bars.bar("Asking") as update, _ending_like_ctrl_c():
            shown = time.monotonic()

            def show_progress() -> None:
                nonlocal shown
                if time.monotonic() - shown > REDRAW:
                    update(*self._progress(job))
                    shown = time.monotonic()

            try:
                run(job, self._asking(self._oracle, 1), compare, show_progress)
            finally:
                if (used := self.usage()).get("tokens"):
                    say(
                        f"This run used {used['tokens']:,} tokens ({used['prompt_tokens']:,} in, "
                        f"{used['completion_tokens']:,} out) in {used['requests']:,} requests."
                    )
        return True

    def _asking(self, who: str, rows: int) -> AnyOracle:
        return self._made.get(who) or (lambda *ids: self._columns[rows](*map(self._place.get, ids)))

    def _progress(self, job: Job) -> tuple[str, float, float | None]:
        now, tokens = job.status(), self.usage().get("tokens")
        notes = counted(now.questions, "question") + (f", {tokens:,} tokens" if tokens else "")
        notes += f", estimate {now.estimated_error:.1%} wrong" if now.estimated_error else ""
        total = now.questions + now.questions_left if now.questions_left else None
        return notes, now.questions, total

    def measure(self, result: Result) -> dict[str, float]:
        return self._truth.measure(result) if self._truth else {}

    def usage(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for oracle in self._made.values():
            total.update(oracle.usage if isinstance(oracle, LLM) else {})
        return dict(total)


@contextmanager
def _ending_like_ctrl_c() -> Iterator[None]:
    """So that `kill` too keeps the answers under way, and leaves no child behind."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
