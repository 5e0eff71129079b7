"""The flags of `pick`."""

from typing import Annotated

from typer import Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def pick(
    file: flags.File,
    oracle: flags.Oracle = "terminal",
    models: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The columns of predictions. Default: those that look so."),
    ] = None,
    within: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Certify that no model is more accurate by more than this. Default: 0.01.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="stacking (the default), race, active-hedge or hedge."),
    ] = None,
    mistakes: Annotated[
        int | None,
        Option(metavar="N", help="L*: the best model makes no more. Sets Hedge's rate."),
    ] = None,
    zeta: Annotated[
        float | None,
        Option(metavar="Z", help="For active-hedge. Default: the predictions' upper bound."),
    ] = None,
    out: flags.Out = None,
    job: flags.NewJobFile = None,
    classes: flags.Classes = None,
    describe: flags.Describe = None,
    confidence: flags.Confidence = None,
    budget: flags.Budget = None,
    certify: flags.Certify = None,
    id: flags.Id = None,
    features: Annotated[
        list[str] | None, Option(metavar="A,B", help="Show these columns only.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="A,B", help="Neither compare nor show these columns.")
    ] = None,
    known: flags.Known = None,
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
    """Find the best of several models from their predictions. Run it again to resume."""
    options = dict(locals())
    from askless.cli.labelling import label_file

    label_file(**options, pick=True)
