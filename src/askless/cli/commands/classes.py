"""The flags of `classes` and `disagreements`, which revise a job."""

from typing import Annotated

from typer import Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def classes(
    job: flags.JobFile,
    rename: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Rename a class. If NEW exists, the two are merged."),
    ] = None,
    split: Annotated[
        list[str] | None,
        Option(metavar="CLASS", help="Retire a class, and ask about its rows again."),
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Take back the last --rename.")] = False,
    yes: Annotated[bool, Option("--yes", help="Split without asking first.")] = False,
    data: flags.MovedData = None,
    as_json: flags.AsJson = False,
) -> None:
    """List a job's classes, or rename, merge or split them."""
    from askless.cli.revising import change_classes

    renames = flags.pairs("--rename", rename, "OLD=NEW")
    change_classes(job, data, renames, split or [], undo=undo, yes=yes, as_json=as_json)


@app.command()
def disagreements(
    job: flags.JobFile,
    settle: Annotated[
        list[str] | None, Option(metavar="QUESTION=CLASS", help="Decide a listed row's label.")
    ] = None,
    name: flags.Name = None,
    data: flags.MovedData = None,
    as_json: flags.AsJson = False,
) -> None:
    """List the rows whose answers differ, or settle them."""
    from askless.cli.revising import review_disagreements

    rulings = flags.pairs("--settle", settle, "QUESTION=CLASS")
    review_disagreements(job, data, rulings, name, as_json=as_json)
