"""The flags of `status` and `export`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def status(job: flags.JobFile, as_json: flags.AsJson = False) -> None:
    """Show a job's progress, its estimated error and its certificate."""
    from askless.cli.printing import print_status
    from askless.results.status import status
    from askless.store.state import State

    with closing(State.existing(job)) as state:
        print_status(status(state), as_json)


@app.command()
def export(
    job: flags.JobFile,
    out: Annotated[Path, Option(metavar="FILE", help=flags.OUT_HELP)],
    data: flags.MovedData = None,
    rows: Annotated[
        bool,
        Option("--rows", help="For a job that measures: the rows and answers, not the figures."),
    ] = False,
    as_json: flags.AsJson = False,
) -> None:
    """Write a job's labels as they stand."""
    from askless.cli.exporting import export_job

    export_job(job, out, data, rows, as_json)
