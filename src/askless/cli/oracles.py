"""The oracles that `--oracle` and `--compare` name."""

import json
import shlex
import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

from askless.cli.flags import pairs
from askless.cli.names import own_name
from askless.cli.printing import console, say
from askless.errors import InvalidOption
from askless.job.job import Job
from askless.oracles.column import Column, ScoreColumn
from askless.oracles.command import Command
from askless.oracles.llm.oracle import LLM
from askless.oracles.protocol import Observer, Oracle, Program, as_oracle

PEOPLE, PROGRAMS = ("terminal", "web", "elsewhere"), ("llm", "command", "column")


def oracle_named(
    oracle: str,
    compare: str | None = None,
    instructions: str | None = None,
    concurrency: int | None = None,
    port: int | None = None,
    llm_setting: list[str] | None = None,
    slips: float | None = None,
    name: str | None = None,
    helper: str | None = None,
) -> Oracle:
    """`helper` is only named here, since it takes some of the same flags."""
    kinds = {_kind("--oracle", oracle), _kind("--compare", compare or oracle)}
    if len(kinds) > 1 and kinds.intersection(PEOPLE):
        raise InvalidOption(
            "--oracle and --compare must be the same, unless each is a column, an LLM or a command."
        )
    kinds |= {_kind("--helper", helper)} if helper else set()
    for flag, value, users in (
        ("--instructions", instructions, (*PEOPLE, "llm", "command")),
        ("--concurrency", concurrency, ("llm", "command")),
        ("--llm-setting", llm_setting, ("llm",)),
        ("--name", name, ("terminal",)),
        ("--port", port, ("web",)),
    ):
        if value is not None and not kinds.intersection(users):
            raise InvalidOption(f"{flag} is only for these oracles: {', '.join(users)}.")
    if slips is not None and not oracle.startswith("column:"):
        raise InvalidOption("--slips is only for a simulation, with --oracle column:NAME.")
    match oracle:
        case "terminal":
            from askless.oracles.terminal import Terminal

            return Terminal(console, instructions, partial(own_name, name))
        case "web":
            return _Page(instructions, port)
        case "elsewhere":
            return _Elsewhere(instructions)
    program = partial(
        program_named, instructions=instructions, concurrency=concurrency, llm_setting=llm_setting
    )
    labeller = Column(oracle.removeprefix("column:"), slips) if slips else program(oracle)
    if compare and compare.startswith("column:"):
        return as_oracle(labeller, ScoreColumn(compare.removeprefix("column:")))
    if compare and compare != oracle:
        return as_oracle(labeller, program(compare))
    return labeller


def _kind(flag: str, who: str) -> str:
    kind, _, rest = who.partition(":")
    if flag == "--helper" and not (kind in PROGRAMS and rest):
        raise InvalidOption(
            f"{flag} is {who!r}, but must be llm:MODEL, command:CMD or column:NAME."
        )
    if who not in PEOPLE and not (kind in PROGRAMS and rest):
        raise InvalidOption(
            f"{flag} is {who!r}, but must be terminal, web, llm:MODEL, command:CMD, elsewhere or "
            "column:NAME."
        )
    return kind


def program_named(
    who: str, instructions: str | None, concurrency: int | None, llm_setting: list[str] | None
) -> Program:
    kind, _, rest = who.partition(":")
    given: dict[str, Any] = {} if concurrency is None else {"concurrency": concurrency}
    if kind == "llm":
        settings = {
            name: _parsed(text) for name, text in pairs("--llm-setting", llm_setting).items()
        }
        return LLM(rest, instructions, settings=settings, **given)
    return Command(rest, instructions, **given) if kind == "command" else Column(rest)


def _parsed(text: str) -> Any:
    """As JSON, or else as the text that it is."""
    try:
        return json.loads(text)
    except ValueError:
        return text


@dataclass
class _Page(Oracle):
    instructions: str | None = None
    port: int | None = None

    def run(self, job: Job, observer: Observer) -> bool:
        from askless.web import serve

        def announce(url: str) -> None:
            print(f"Open {url}", file=sys.stderr, flush=True)
            say("Ctrl-C stops the page. Every answer is saved as it is given.")

        return serve(
            job,
            port=self.port,
            instructions=job.options.instructions,
            announce=announce,
            finished=observer.finished,
        )


@dataclass
class _Elsewhere(Oracle):
    """Only opens the job. `askless questions` and `askless answers` take it on."""

    instructions: str | None = None

    def run(self, job: Job, observer: Observer) -> bool:
        return job.status().is_certified

    def next_step(self, job: Job) -> str:
        return f"Next: askless questions {shlex.quote(str(job.path))} --out questions.xlsx"
