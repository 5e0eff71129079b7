"""The flags of `diagnose`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def diagnose(
    file: flags.File,
    oracle: Annotated[
        str | None,
        Option(
            metavar="WHO",
            help="Who answers a pilot: terminal, web, llm:MODEL, command:CMD, or column:NAME, "
            "which also simulates a whole job. Default: no pilot.",
        ),
    ] = None,
    budget: Annotated[
        int | None,
        Option(metavar="N", help="The pilot's questions. Default: 200; fewer on small pools."),
    ] = None,
    max_error: Annotated[
        float | None,
        Option(metavar="SHARE", help="The target to judge by. Default: that of askless label."),
    ] = None,
    min_recall: Annotated[
        float | None, Option(metavar="SHARE", help="Judge by this recall of --positive instead.")
    ] = None,
    confidence: flags.Confidence = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Plot the simulation: .png, .svg or .pdf.")
    ] = None,
    seconds: Annotated[
        float | None,
        Option(metavar="N", help="The most time to simulate for; 0 skips it. Default: 120."),
    ] = None,
    job: flags.NewJobFile = None,
    classes: flags.Classes = None,
    describe: flags.Describe = None,
    id: flags.Id = None,
    features: flags.Features = None,
    ignore: flags.Ignore = None,
    known: flags.Known = None,
    predicted: flags.Predicted = None,
    scores: flags.Scores = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The class to find, or that has the shape.")
    ] = None,
    assume: Annotated[str | None, Option(metavar="SHAPE", help="As for askless label.")] = None,
    model: Annotated[str | None, Option(metavar="LOSS", help="As for askless label.")] = None,
    text_model: flags.TextModel = None,
    image_model: Annotated[str | None, Option(metavar="NAME", help="As for askless label.")] = None,
    instructions: flags.Instructions = None,
    concurrency: flags.Concurrency = None,
    llm_setting: flags.LlmSetting = None,
    port: flags.Port = None,
    opinions: flags.Opinions = None,
    helper: flags.Helper = None,
    helper_cost: flags.HelperCost = None,
    same_task: flags.SameTask = False,
    encoding: flags.Encoding = None,
    seed: flags.Seed = None,
    as_json: flags.AsJson = False,
) -> None:
    """Estimate whether askless will help on a file, and what a certificate would cost."""
    options = dict(locals())
    from askless.cli.diagnosing import diagnose_file

    diagnose_file(**options)
