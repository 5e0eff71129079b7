"""The flags of `measure`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def measure(
    file: flags.File,
    oracle: flags.Oracle = "terminal",
    margin: Annotated[
        float | None,
        Option(metavar="SHARE", help="Aim at intervals of this half-width. Default: 0.03."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Also measure the shares in each of its groups.")
    ] = None,
    accuracy_of: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Measure these columns of predictions. No oracle sees them."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the figures: .csv, .tsv, .xlsx, .parquet or .jsonl."),
    ] = None,
    job: flags.NewJobFile = None,
    classes: flags.Classes = None,
    describe: flags.Describe = None,
    confidence: flags.Confidence = None,
    budget: flags.Budget = None,
    id: flags.Id = None,
    features: flags.Features = None,
    ignore: flags.Ignore = None,
    known: flags.Known = None,
    predicted: flags.Predicted = None,
    scores: flags.Scores = None,
    helper: flags.Helper = None,
    helper_cost: flags.HelperCost = None,
    helper_budget: flags.HelperBudget = None,
    start_from: flags.StartFrom = None,
    text_model: flags.TextModel = None,
    image_model: Annotated[
        str | None,
        Option(metavar="NAME", help="An image model's hub name or folder, or none."),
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
    """Measure class shares or a model's accuracy, with exact intervals. Run it again to resume."""
    options = dict(locals())
    from askless.cli.labelling import label_file

    label_file(**options, measure=True)
