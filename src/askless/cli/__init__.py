"""The command line: flags here, and the work in modules that load only when a command runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from askless.errors import AsklessError

app = typer.Typer(
    help="Label every row while asking about few of them, with a guarantee on how many are wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

JobFile = Annotated[Path, Argument(metavar="JOB", help="The job file.")]
AsJson = Annotated[bool, Option("--json", help="Print the outcome as one JSON object.")]
OUT_HELP = "Write the rows with their labels: .csv, .tsv, .xlsx, .parquet or .jsonl."


@app.command()
def label(
    file: Annotated[Path, Argument(help="The rows: .csv, .tsv, .xlsx, .parquet, .jsonl or .npy.")],
    oracle: Annotated[
        str, Option(metavar="WHO", help="Who answers: terminal (you), or column:NAME to simulate.")
    ] = "terminal",
    out: Annotated[Path | None, Option(metavar="FILE", help=OUT_HELP)] = None,
    job: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="The job file. Default: beside the rows; none in a simulation."
        ),
    ] = None,
    classes: Annotated[
        list[str] | None, Option(metavar="A,B", help="The classes known so far.")
    ] = None,
    max_error: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Certify that at most this share of rows is wrong. "
            "Default: 0.05, or less if the classes are unbalanced.",
        ),
    ] = None,
    min_recall: Annotated[
        float | None,
        Option(metavar="SHARE", help="Certify instead that this share of --positive is found."),
    ] = None,
    positive: Annotated[
        str | None,
        Option(
            metavar="CLASS",
            help="The class to find, compare by or assume a shape of. Default: 1 or true.",
        ),
    ] = None,
    confidence: Annotated[
        float | None, Option(metavar="SHARE", help="How sure the certificate is. Default: 0.95.")
    ] = None,
    budget: Annotated[int | None, Option(metavar="N", help="Never ask more than this.")] = None,
    certify: Annotated[
        bool | None, Option(help="With --no-certify, spend every question on learning.")
    ] = None,
    id: Annotated[str | None, Option(metavar="COLUMN", help="The column of row ids.")] = None,
    features: Annotated[
        list[str] | None, Option(metavar="A,B", help="Learn from these columns only.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="A,B", help="Neither learn from nor show these columns.")
    ] = None,
    known: Annotated[
        str | None, Option(metavar="COLUMN", help="Labels that you already have; empty elsewhere.")
    ] = None,
    assume: Annotated[
        str | None,
        Option(
            metavar="SHAPE",
            help="Infer labels from the shape of --positive: threshold, interval, intervals, box, "
            "tree or halfspace.",
        ),
    ] = None,
    compare: Annotated[
        str | None,
        Option(
            metavar="WHO",
            help="Also ask which of two rows is more --positive: terminal, or column:SCORE.",
        ),
    ] = None,
    compare_cost: Annotated[
        float | None,
        Option(metavar="COST", help="Of a comparison, if a label costs 1. Default: 1."),
    ] = None,
    votes: Annotated[
        Path | None,
        Option(metavar="FILE", help="Earlier comparisons: row ids under winner and loser."),
    ] = None,
    text_model: Annotated[
        str | None,
        Option(metavar="NAME", help="An ONNX sentence model's hub name or folder, or none."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Fixes the questions. Default: 0.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Label the rows of a file. Run the same command again to resume."""
    options = dict(locals())
    from askless.cli.labelling import label_file

    label_file(**options)


@app.command()
def status(job: JobFile, as_json: AsJson = False) -> None:
    """Show a job's progress, its estimated error and its certificate."""
    from askless.cli.printing import print_status
    from askless.status import status
    from askless.store.ledger import Ledger

    print_status(status(Ledger.existing(job)), as_json)


@app.command()
def export(
    job: JobFile,
    out: Annotated[Path, Option(metavar="FILE", help=OUT_HELP)],
    data: Annotated[
        Path | None, Option(metavar="FILE", help="The job's rows, if they have moved.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a job's labels as they stand."""
    from askless.cli.exporting import export_job

    export_job(job, out, data, as_json)


@app.command()
def demo(as_json: AsJson = False) -> None:
    """Label 1,797 handwritten digits, with no download and no questions for you."""
    from askless.cli.labelling import label_digits

    label_digits(as_json)


def main() -> None:
    try:
        code = app(standalone_mode=False)
    except typer.TyperException as error:
        typer.echo(error.format_message(), err=True)
        code = 2
    except AsklessError as error:
        from askless.cli.printing import say

        say(f"Error: {error}")
        code = 2
    sys.exit(code)
