"""The command, and the flags that its subcommands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from askless.errors import InvalidOption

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
OUT_HELP = "Write the rows with their labels: .csv, .tsv, .xlsx, .parquet, .json(l) or .ris."

File = Annotated[
    Path,
    Argument(
        help="The rows: .csv, .tsv, .xlsx, .parquet, .json(l), .txt, .ris, .nbib, .npy, "
        "or a folder. Text files may be gzipped."
    ),
]
Oracle = Annotated[
    str,
    Option(
        metavar="WHO",
        help="Who answers: terminal, web, llm:MODEL, command:CMD, elsewhere (see askless "
        "questions), or column:NAME to simulate.",
    ),
]
Instructions = Annotated[
    str | None, Option(metavar="TEXT", help="How to answer, for a person, an LLM or a command.")
]
Concurrency = Annotated[
    int | None,
    Option(metavar="N", help="Questions at once for an LLM (default: 4) or a command (1)."),
]
LlmSetting = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=VALUE",
        help="Add this to an LLM's requests, as in reasoning_effort=low. null leaves one out.",
    ),
]
Slips = Annotated[
    float | None,
    Option(metavar="SHARE", help="In a simulation, give this share of answers a wrong class."),
]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="Yours. Default: your login's.")]
Helper = Annotated[
    str | None,
    Option(
        metavar="WHO",
        help="A cheap source of votes, which are never taken as the truth: llm:MODEL, command:CMD "
        "or column:NAME.",
    ),
]
HelperCost = Annotated[
    float | None,
    Option(metavar="COST", help="Of a call to the helper, if a question costs 1. Default: 0.01."),
]
HelperBudget = Annotated[
    int | None, Option(metavar="N", help="Never call the helper more often than this.")
]
StartFrom = Annotated[
    Path | None,
    Option(metavar="JOB", help="Begin with this earlier job's task, classes and answers."),
]
Port = Annotated[int | None, Option(metavar="N", help="Of the web page. Default: a free one.")]
Out = Annotated[Path | None, Option(metavar="FILE", help=OUT_HELP)]
NewJobFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="The job file. Default: beside the rows; none in a simulation."),
]
MovedData = Annotated[
    Path | None, Option(metavar="FILE", help="The job's rows, if they have moved.")
]
Classes = Annotated[list[str] | None, Option(metavar="A,B", help="The classes known so far.")]
Describe = Annotated[
    list[str] | None,
    Option(metavar="CLASS=TEXT", help="What a class means, for the oracle and the models."),
]
SameTask = Annotated[
    bool,
    Option(
        "--same-task",
        help="The job's answers still hold, although the oracle, instructions or columns changed.",
    ),
]
RetrySkipped = Annotated[bool, Option("--retry-skipped", help="Ask the skipped questions again.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of a text file, such as gbk, if the guess is wrong.")
]
Opinions = Annotated[
    int | None,
    Option(
        metavar="N",
        help="With 2, a label is wrong only if two answers reject it. Default: 2 for people.",
    ),
]
Overlap = Annotated[
    float | None,
    Option(metavar="SHARE", help="Ask this share of questions twice, to measure agreement."),
]
Confidence = Annotated[
    float | None, Option(metavar="SHARE", help="How sure the certificate is. Default: 0.95.")
]
Budget = Annotated[int | None, Option(metavar="N", help="Never ask more than this.")]
Certify = Annotated[
    bool | None, Option(help="With --no-certify, spend every question on learning.")
]
Id = Annotated[str | None, Option(metavar="COLUMN", help="The column of row ids.")]
Features = Annotated[list[str] | None, Option(metavar="A,B", help="Learn from these columns only.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="A,B", help="Neither learn from nor show these columns.")
]
Known = Annotated[
    str | None, Option(metavar="COLUMN", help="Labels that you already have; empty elsewhere.")
]
Predicted = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns with the labels of existing models.")
]
Scores = Annotated[
    str | None, Option(metavar="COLUMN", help="The first --predicted model's confidence.")
]
TextModel = Annotated[
    str | None, Option(metavar="NAME", help="A sentence model's hub name or folder, or none.")
]
Seed = Annotated[int | None, Option(metavar="N", help="Fixes the questions. Default: 0.")]


def pairs(flag: str, given: list[str] | None, form: str = "NAME=VALUE") -> dict[str, str]:
    """The uses of a repeated flag, each split at its first "="."""
    split = [each.partition("=") for each in given or []]
    for name, equals, _ in split:
        if not (name.strip() and equals):
            raise InvalidOption(f"{flag} must be {form}, not {name + equals!r}.")
    return {name.strip(): value.strip() for name, _, value in split}
