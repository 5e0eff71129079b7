"""The `questions` and `answers` commands."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from askless.base.text import counted, printable, some
from askless.cli.exporting import reopened
from askless.cli.printing import print_status, reporting, say
from askless.exchange import read_answers, studio, write_questions
from askless.exchange.forms import ANSWER
from askless.oracles.view import View


def send_questions(
    path: Path,
    out: Path,
    count: int | None,
    to: str | None,
    data: Path | None,
    same_task: bool,
    as_json: bool,
) -> None:
    with (
        reporting() as bars,
        bars.bar("Choosing questions"),
        reopened(path, data, same_task=same_task) as job,
    ):
        written = write_questions(job, out, count, to=to)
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
        by = ["--by", to] if to else []
        say(f"Then: askless answers {name} {shlex.join([str(out), *by])}")
    facts: dict[str, Any] = {"written": written} if as_json else {}
    print_status(status, as_json, **facts)


def take_answers(
    path: Path, file: Path, data: Path | None, same_task: bool, as_json: bool, **choices: Any
) -> None:
    with reporting(), reopened(path, data, same_task=same_task) as job:
        receipt = read_answers(job, file, **choices)
        status, disputed = job.status(), job.disagreements()
    if not as_json:
        print(printable(receipt))
    facts: dict[str, Any] = {"answers": asdict(receipt)} if as_json else {}
    print_status(status, as_json, **facts)
    if disputed:
        say(f"To see where answers differ: askless disagreements {shlex.quote(str(path))}")
    if status.certificate is None or status.open:
        waiting = f"Questions still open: {status.open:,}. " if status.open else ""
        say(f"{waiting}Next: askless questions {shlex.quote(str(path))} --out FILE")
