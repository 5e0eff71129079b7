"""The report's sections about labels: their classes and map, the changed and the doubtful."""

import logging
from collections import Counter

import numpy as np

from askless.base.display import Html, tag
from askless.base.text import counted
from askless.errors import AsklessError
from askless.report import charts
from askless.report.markup import folded, remark, section
from askless.report.projection import project
from askless.report.rows import rows_table
from askless.results.result import Result
from askless.results.shares import share_column
from askless.results.tally import Tally

log = logging.getLogger("askless")

DOUBTFUL_ROWS, CHANGED_ROWS, CHANGED_PAIRS = 25, 200, 10
MEANINGS = {
    "asked": "the oracle answered",
    "given": "supplied beforehand or volunteered",
    "inferred": "follows from other answers",
    "predicted": "a model's label",
}


def sections(result: Result) -> list[Html | None]:
    tally = Tally.of(result.labels, result.source)
    colours = {label: charts.colour(place) for place, label in enumerate(tally.classes)}
    return [
        section("Labels by class", *_classes(result, tally, colours)),
        _changed(result),
        section("Map of the pool", *_map(result, colours)),
        section("Most doubtful rows", *_doubtful(result, tally)),
    ]


def _classes(result: Result, tally: Tally, colours: charts.Colours) -> list[Html]:
    remarks = list(map(remark, tally.remarks()))
    if not tally.classes:
        return remarks
    shares, caption = share_column(tally, result.certificate)
    largest = max(rows.total() for rows in tally.classes.values())
    lines = [
        [
            tag(
                "span",
                tag("i", class_="dot", style=f"background: {colours[label]}"),
                label,
                tag("small", text) if (text := result.descriptions.get(label)) else None,
            ),
            *[shares.get(label, "")] * bool(shares),
            *tally.line(rows),
            charts.bar({kind: rows[kind] for kind in tally.sources}, largest),
        ]
        for label, rows in tally.classes.items()
    ]
    key = (
        tag("span", tag("i", class_=f"key {kind}"), f"{kind}: {MEANINGS[kind]}")
        for kind in tally.sources
    )
    header = ["class", *["true share"] * bool(shares), "rows", *tally.sources, "by source"]
    return [
        remark(caption),
        tag("p", *key, class_="faint legend"),
        *folded(header, lines, "classes"),
        *remarks,
    ]


def _changed(result: Result) -> Html | None:
    if not result.options.predicted or result.pool is None:
        return None
    (positions, old), column = result.changes(), result.options.predicted[0]
    said = f"Against the column {column!r}, this job changed {counted(len(old), 'label')}."
    if not old:
        return section("Changed labels", tag("p", said))
    before, after = np.array(old, dtype=str), result.labels[positions].astype(str)
    pairs = Counter(zip(before.tolist(), after.tolist(), strict=True)).most_common(CHANGED_PAIRS)
    shown = np.argsort(-result.confidence[positions], kind="stable")[:CHANGED_ROWS]
    columns = {"was": before, "now": after, "source": result.source[positions]}
    which = "All of them" if len(shown) == len(old) else f"{len(shown):,} of them"
    return section(
        "Changed labels",
        tag("p", said),
        *folded(
            ["commonest changes", "rows"], [[f"{a} → {b}", n] for (a, b), n in pairs], "listing"
        ),
        remark(f"{which}, the surest first:"),
        *rows_table(result, positions[shown], {k: v[shown].tolist() for k, v in columns.items()}),
    )


def _map(result: Result, colours: charts.Colours) -> list[Html]:
    if result.pool is None:
        return [remark("A map needs the job's rows, which were not at hand.")]
    try:
        projection = project(result, result.pool)
    except AsklessError as error:
        log.warning("The report has no map. %s", error)
        return [remark(f"The rows could not be mapped. {error}")]
    shown, rows = len(projection.labels), len(result.labels)
    which = "Every row" if shown == rows else f"A sample of {shown:,} of the {rows:,} rows"
    what = (
        f"{which}, {projection.method}. Colours are labels, and ringed rows were asked or given. "
        "Point at a row to read it and to see its class alone."
    )
    return [remark(what), charts.scatter(projection, colours)]


def _doubtful(result: Result, tally: Tally) -> list[Html]:
    predicted = np.flatnonzero((result.source == "predicted") & ~np.isnan(result.confidence))
    if not len(predicted):
        is_early = tally.unlabelled or not tally.classes
        return [
            remark(
                "No label has been predicted yet."
                if is_early
                else "No label is a model's prediction."
            )
        ]
    chosen = predicted[np.argsort(result.confidence[predicted], kind="stable")[:DOUBTFUL_ROWS]]
    columns = {
        "label": list(map(str, result.labels[chosen])),
        "confidence": [f"≈ {chance:.0%}" for chance in result.confidence[chosen]],
    }
    what = "The predicted labels that are likeliest to be wrong. Confidence is an estimate."
    return [remark(what), *rows_table(result, chosen, columns)]
