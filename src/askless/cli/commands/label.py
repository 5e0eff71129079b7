"""The flags of `label` and `demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def label(
    file: flags.File,
    oracle: flags.Oracle = "terminal",
    out: flags.Out = None,
    job: flags.NewJobFile = None,
    classes: flags.Classes = None,
    describe: flags.Describe = None,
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
    confidence: flags.Confidence = None,
    budget: flags.Budget = None,
    certify: flags.Certify = None,
    opinions: flags.Opinions = None,
    overlap: flags.Overlap = None,
    helper: flags.Helper = None,
    helper_cost: flags.HelperCost = None,
    helper_budget: flags.HelperBudget = None,
    start_from: flags.StartFrom = None,
    id: flags.Id = None,
    features: flags.Features = None,
    ignore: flags.Ignore = None,
    known: flags.Known = None,
    predicted: flags.Predicted = None,
    scores: flags.Scores = None,
    model: Annotated[
        str | None,
        Option(
            metavar="LOSS",
            help="One convex model in place of the default ones: squared, hinge, logistic, "
            "exponential or impagliazzo-zhang.",
        ),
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
            help="Also ask which of two rows is more --positive: the same as "
            "--oracle, or column:SCORE.",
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
    text_model: flags.TextModel = None,
    image_model: Annotated[
        str | None,
        Option(metavar="NAME", help="An image model's hub name or folder, or none."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Make the passes over the rows on Dask.")
    ] = None,
    instructions: flags.Instructions = None,
    concurrency: flags.Concurrency = None,
    llm_setting: flags.LlmSetting = None,
    slips: flags.Slips = None,
    name: flags.Name = None,
    port: flags.Port = None,
    same_task: flags.SameTask = False,
    retry_skipped: flags.RetrySkipped = False,
    encoding: flags.Encoding = None,
    seed: flags.Seed = None,
    as_json: flags.AsJson = False,
) -> None:
    """Label the rows of a file. Run the same command again to resume."""
    options = dict(locals())
    from askless.cli.labelling import label_file

    label_file(**options)


@app.command()
def demo(as_json: flags.AsJson = False) -> None:
    """Label 1,797 handwritten digits, with no download and no questions for you."""
    from askless.cli.labelling import label_digits

    label_digits(as_json)
