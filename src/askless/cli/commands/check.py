"""The `check` command."""

import json
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from askless.cli import flags
from askless.cli.flags import app


@app.command()
def check(
    file: flags.File,
    labels: Annotated[str, Option(metavar="COLUMN", help="The labels to check.")] = "label",
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the rows with askless_label and askless_doubt."),
    ] = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many doubtful rows to list.")] = 10,
    id: flags.Id = None,
    features: flags.Features = None,
    ignore: flags.Ignore = None,
    text_model: flags.TextModel = None,
    image_model: Annotated[
        str | None,
        Option(metavar="NAME", help="An image model's hub name or folder, or none."),
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of a text file.")] = None,
    seed: flags.Seed = None,
    as_json: flags.AsJson = False,
) -> None:
    """Rank a file's labels by the chance that they are wrong. It asks no question."""
    from askless.checking import summary
    from askless.checking.ranking import examine
    from askless.cli.labelling import listed
    from askless.cli.printing import reporting, say
    from askless.tables import export, files
    from askless.tables.loading import load

    if out is not None:
        files.check_destination(out, file, None)
    shared = {"id": id, "text_model": text_model, "image_model": image_model, "seed": seed}
    with reporting() as bars:
        with bars.bar(f"Reading {file.name}"):
            table = load(file, encoding=encoding)
        with bars.bar("Checking"):
            columns = {"features": listed(features), "ignore": listed(ignore)}
            found = examine(table, labels, shared | columns)
        if out is not None:
            export.save(table, found.added(), out, None)
            say(f"Wrote {out}.")
    # --predicted is read like a line of CSV.
    column = '"{}"'.format(labels.replace('"', '""')) if "," in labels else labels
    named = [("predicted", column), *shared.items(), ("encoding", encoding)]
    named += [("features", names) for names in features or []]
    named += [("ignore", names) for names in ignore or []]
    words = [w for k, v in named if v is not None for w in (f"--{k.replace('_', '-')}", str(v))]
    repair = shlex.join(["askless", "label", str(file), *words, "--out", "repaired.csv"])
    fields = summary.as_json(found, top, id)
    if as_json:
        print(json.dumps(fields | {"repair": repair}, default=str))
    else:
        print(f"{summary.as_text(fields)}\n\nTo repair the labels and certify them:\n  {repair}")
