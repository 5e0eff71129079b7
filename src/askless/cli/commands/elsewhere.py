"""The flags of `questions` and `answers`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def questions(
    job: flags.JobFile,
    out: Annotated[
        Path, Option(metavar="FILE", help="A .csv, .tsv or .xlsx, or .json for Label Studio.")
    ],
    count: Annotated[
        int | None,
        Option(metavar="N", help="At most this many. Default: 20 at first, then more."),
    ] = None,
    to: Annotated[
        str | None,
        Option("--for", metavar="NAME", help="Leave out second opinions on this person's answers."),
    ] = None,
    data: flags.MovedData = None,
    same_task: flags.SameTask = False,
    as_json: flags.AsJson = False,
) -> None:
    """Write a job's open questions, to be answered elsewhere.

    To start such a job: askless label FILE --oracle elsewhere
    """
    from askless.cli.exchanging import send_questions

    send_questions(job, out, count, to, data, same_task, as_json)


@app.command()
def answers(
    job: flags.JobFile,
    file: Annotated[
        Path, Argument(metavar="FILE", help="The questions, filled in, or Label Studio's export.")
    ],
    correct: Annotated[
        bool, Option("--correct", help="Replace the job's answers where the file differs.")
    ] = False,
    new_classes: Annotated[
        bool, Option("--new-classes", help="Take classes that the job does not list.")
    ] = False,
    by: Annotated[
        str | None, Option(metavar="NAME", help="Who answered. Default: the file's name.")
    ] = None,
    data: flags.MovedData = None,
    same_task: flags.SameTask = False,
    as_json: flags.AsJson = False,
) -> None:
    """Record the answers in a file that askless questions wrote."""
    from askless.cli.exchanging import take_answers

    take_answers(
        job, file, data, same_task, as_json, correct=correct, new_classes=new_classes, by=by
    )
