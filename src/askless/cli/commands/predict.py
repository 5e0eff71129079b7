"""The `predict` and `save-model` commands."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from askless.base.text import counted
from askless.cli import flags
from askless.cli.flags import app
from askless.errors import InvalidOption

if TYPE_CHECKING:
    from askless.saved.model import Model

Moved = Annotated[
    str | None, Option(metavar="FOLDER", help="Where a saved model's one is now, if it has moved.")
]


@app.command()
def predict(
    source: Annotated[Path, Argument(metavar="JOB_OR_MODEL", help="A job file or a saved model.")],
    file: flags.File,
    out: Annotated[Path, Option(metavar="FILE", help=flags.OUT_HELP)],
    data: flags.MovedData = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of a text file.")] = None,
    text_model: Moved = None,
    image_model: Moved = None,
    as_json: flags.AsJson = False,
) -> None:
    """Label new rows with a job's model. It asks no question, and certifies nothing."""
    from askless.cli.printing import reporting, say
    from askless.saved import archive
    from askless.saved.model import caveat, load_model
    from askless.tables import export, files
    from askless.tables.loading import load

    files.check_destination(out, file, source)
    with reporting() as bars:
        with bars.bar(f"Reading {file.name}"):
            table = load(file, encoding=encoding)
        export.check(table, out)
        if archive.is_zip(source):
            model = load_model(source, text_model=text_model, image_model=image_model)
        elif text_model or image_model:
            raise InvalidOption("--text-model and --image-model are for a saved model, not a job.")
        else:
            model = _model_of_job(source, data, out)
        predictions = model.label(table)
        predictions.save(out)
    say(f"Wrote {out}.")
    rows, error = len(predictions), predictions.error
    if as_json:
        print(
            json.dumps(
                {"rows": rows, "questions": 0, "certificate": None, "estimated_error": error}
            )
        )
    else:
        print(f"{counted(rows, 'row')} predicted. {caveat(error, 'them')}")


@app.command()
def save_model(
    job: flags.JobFile,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write, such as tickets.model.")],
    data: flags.MovedData = None,
) -> None:
    """Keep a job's model in one file, which predicts without the job and its rows."""
    from askless.cli.printing import reporting, say
    from askless.saved.model import caveat, check_destination

    check_destination(out)
    with reporting():
        model = _model_of_job(job, data, out)
        model.save(out)
    say(f"Wrote {out}.")
    print(caveat(model.error, "new rows like the job's"))


def _model_of_job(path: Path, data: Path | None, out: Path) -> "Model":
    """A job file holds no model, so one is fitted on the job's rows. Neither is changed."""
    from askless.job.job import Job
    from askless.store.state import State
    from askless.tables.files import refuse_overwriting

    with closing(State.existing(path)) as state:
        source = None if state.source is None else path.resolve().parent / state.source
    for rows in source, data:
        refuse_overwriting(out, rows, path)
    if (rows := data or source) is None or not rows.exists():
        where = "did not come from a file" if rows is None else f"are not at {rows}"
        raise InvalidOption(f"The job's rows {where}. Name them with --data, or use a saved model.")
    with Job(rows, path, read_only=True) as job:
        return job.result().model()
