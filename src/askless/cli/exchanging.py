"""The `questions` and `answers` commands."""

import shlex
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from askless.base.text import counted, printable, some
from askless.cli.printing import print_status, reporting, say
from askless.errors import InvalidOption, JobFileError
from askless.exchange import read_answers, studio, write_questions
from askless.exchange.forms import ANSWER
from askless.job.job import Job
from askless.oracles.view import View
from askless.store.state import State
from askless.tables import files
from askless.tables.text import format_of


def send_questions(
    path: Path, out: Path, count: int | None, data: Path | None, as_json: bool
) -> None:
    with reporting() as bars, bars.bar("Choosing questions"), _reopened(path, data) as job:
        written = write_questions(job, out, count)
        status, classes = job.status(), View.of(job).classes
    name = shlex.quote(str(path))
    if not written:
        say(f"No questions are left. To write the labels: askless export {name} --out labelled.csv")
    elif out.suffix.lower() == ".json":
        config = studio.config_path(out)
        say(f"Wrote {written:,} tasks to {out}, and their labelling config to {config}.")
        say(f"Then export the project as JSON, and: askless answers {name} EXPORT.json")
    else:
        listed = f" ({some(list(map(str, classes)), 12)})" if classes else ""
        say(f"Wrote {counted(written, 'question')} to {out}.")
        say(f"Under {ANSWER}, give each row's class{listed}, or ? if you can't tell.")
        say(f"Then: askless answers {name} {shlex.quote(str(out))}")
    facts: dict[str, Any] = {"written": written} if as_json else {}
    print_status(status, as_json, **facts)


def take_answers(path: Path, file: Path, data: Path | None, as_json: bool, **choices: Any) -> None:
    with reporting(), _reopened(path, data) as job:
        receipt = read_answers(job, file, **choices)
        status = job.status()
    if not as_json:
        print(printable(receipt))
    facts: dict[str, Any] = {"answers": asdict(receipt)} if as_json else {}
    print_status(status, as_json, **facts)
    if status.certificate is None:
        waiting = f"Questions still open: {status.open:,}. " if status.open else ""
        say(f"{waiting}Next: askless questions {shlex.quote(str(path))} --out FILE")


def _reopened(path: Path, data: Path | None) -> Job:
    """Whoever answers sees each row's id, so equal rows do not share an answer."""
    if format_of(path) in files.READERS:
        raise InvalidOption(
            f"{path} is not a job file. To start a job on those rows: askless label "
            f"{shlex.quote(str(path))} --oracle elsewhere"
        )
    with closing(State.existing(path)) as state:
        source = None if state.source is None else path.resolve().parent / state.source
    if not (rows := data or source) or (data is None and not rows.exists()):
        raise JobFileError(f"The rows of {path} are not to be found. Name them with --data.")
    return Job(rows, path)
