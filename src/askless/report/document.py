"""The report's sections."""

import logging
from collections.abc import Sequence
from importlib.resources import files

from askless.base.display import Html, table, tag
from askless.certify.certificate import Certificate
from askless.errors import AsklessError
from askless.goals.pick.leaderboard import HEADER
from askless.report import charts
from askless.report.doubtful import doubtful_rows
from askless.report.projection import project
from askless.results import overview
from askless.results.result import Result
from askless.results.tally import Tally

log = logging.getLogger("askless")

OPEN_ROWS = 15
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
MEANINGS = {
    "asked": "the oracle answered",
    "given": "supplied beforehand or volunteered",
    "inferred": "follows from other answers",
    "predicted": "a model's label",
}


def document(result: Result) -> str:
    tally, name = Tally.of(result.labels, result.source), _name(result)
    colours = {label: charts.colour(place) for place, label in enumerate(tally.classes)}
    styles = (files("askless.report") / "static" / f"{n}.css" for n in ("theme", "report"))
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("title", f"{name} · askless report"),
        tag("style", Html("".join(style.read_text("utf-8") for style in styles))),
    )
    main = tag(
        "main",
        tag("header", _remark("askless report"), tag("h1", name)),
        _verdict(result),
        _figures(result),
        _models(result),
        _section("Learning curve", *_curve(result)),
        _section("Classes", *_classes(tally, colours)),
        _section("Map of the pool", *_map(result, colours)),
        _section("Most doubtful rows", *_doubtful(result)),
    )
    return "<!doctype html>\n" + tag("html", head, tag("body", main), lang="en")


def _name(result: Result) -> str:
    path = (result.pool.table.path if result.pool else None) or result.job_path
    return path.name if path else f"{len(result.labels):,} rows"


def _section(heading: str, *parts: Html) -> Html:
    return tag("section", tag("h2", heading), *parts, class_="card")


def _remark(text: str) -> Html:
    return tag("p", text, class_="faint")


def _verdict(result: Result) -> Html:
    rule = tag("p", f"Rule: {result.rule}") if result.rule else None
    if (certificate := result.certificate) is None:
        why = "Nothing in this report is guaranteed: every figure about errors is an estimate."
        return tag(
            "section",
            tag("h2", "Not certified"),
            tag("p", why, class_="claim"),
            tag("p", " ".join(overview.remarks(result.status))),
            rule,
            class_="verdict",
        )
    return tag(
        "section",
        tag("h2", "Certified"),
        tag("p", certificate, class_="claim"),
        rule,
        tag("ul", *(tag("li", line) for line in _in_plain_words(certificate))),
        class_="verdict certified",
    )


def _in_plain_words(certificate: Certificate) -> list[str]:
    if certificate.confidence < 1:
        chance = f"{100 * (1 - certificate.confidence):.4g}"
        how = (
            "It was proved by putting randomly drawn rows to the oracle, and holds however wrong "
            f"the models are. At most {chance} in 100 such audits end in a false certificate."
        )
    else:
        how = "It rests on the answers alone, and leaves nothing to chance."
    scope = "It covers these rows as a whole: not any single row, and no new ones."
    if certificate.within is not None:
        scope = "It ranks the models on these rows, and does not bound how many labels are wrong."
    elif certificate.min_recall is not None:
        scope += " It does not bound how many rows are wrongly put in that class."
    oracle = "The oracle is whoever answered the questions. Its own mistakes are not counted."
    return [how, oracle, scope]


def _models(result: Result) -> Html | None:
    if not (board := result.status.board()):
        return None
    rows = board.cells(len(board))
    what = (
        f"{overview.BOARD_CAPTION} The rows asked were those on which the models disagree, so "
        "the count that a model got right is no measure of its accuracy."
    )
    return _section("Models", _remark(what), *_folded(HEADER, rows, "board"))


def _folded(header: Sequence[str], rows: Sequence[Sequence[object]], kind: str) -> list[Html]:
    """A table whose first rows are in view, and the others a click away."""
    first, rest = (
        tag("div", table(header, part, class_=classes), class_="scroll")
        for part, classes in ((rows[:OPEN_ROWS], kind), (rows[OPEN_ROWS:], f"{kind} rest"))
    )
    more = tag("summary", f"Show the other {len(rows) - OPEN_ROWS:,}")
    return [first, tag("details", more, rest)] if len(rows) > OPEN_ROWS else [first]


def _figures(result: Result) -> Html:
    status = result.status
    figures = {"rows": f"{status.rows:,}", "questions answered": f"{status.questions:,}"}
    if status.questions:
        ratio = status.rows / status.questions
        figures["rows for each question"] = f"{ratio:,.{int(ratio < 100)}f}"
    if status.estimated_error is not None:
        figures["wrong (an estimate)"] = f"≈ {status.estimated_error:.1%}"
    cells = (tag("div", tag("dt", k), tag("dd", v), class_="card") for k, v in figures.items())
    return tag("dl", *cells, class_="figures")


def _curve(result: Result) -> list[Html]:
    if len(result.curve) < 2:
        return [_remark("The job has not made enough estimates to draw a curve.")]
    bound = result.certificate.max_error if result.certificate else None
    what = "The share of labels that the models believed wrong."
    if result.options.models is not None:
        what = "The chance that some model was better than the leader of the moment."
    chart = charts.learning_curve(overview.thinned(result.curve), result.questions, bound)
    return [_remark(f"{what} An estimate, not a guarantee."), chart]


def _classes(tally: Tally, colours: charts.Colours) -> list[Html]:
    remarks = [_remark(remark) for remark in tally.remarks()]
    if not tally.classes:
        return remarks
    largest = max(rows.total() for rows in tally.classes.values())
    lines = [
        [
            tag("span", tag("i", class_="dot", style=f"background: {colours[label]}"), label),
            *tally.line(rows),
            charts.bar({kind: rows[kind] for kind in tally.sources}, largest),
        ]
        for label, rows in tally.classes.items()
    ]
    key = (
        tag("span", tag("i", class_=f"key {kind}"), f"{kind}: {MEANINGS[kind]}")
        for kind in tally.sources
    )
    header = ["class", "rows", *tally.sources, "by source"]
    return [tag("p", *key, class_="faint legend"), *_folded(header, lines, "classes"), *remarks]


def _map(result: Result, colours: charts.Colours) -> list[Html]:
    if result.pool is None:
        return [_remark("A map needs the job's rows, which were not at hand.")]
    try:
        projection = project(result, result.pool)
    except AsklessError as error:
        log.warning("The report has no map. %s", error)
        return [_remark(f"The rows could not be mapped. {error}")]
    shown, rows = len(projection.labels), len(result.labels)
    which = "Every row" if shown == rows else f"A sample of {shown:,} of the {rows:,} rows"
    what = (
        f"{which}, {projection.method}. Colours are labels, and ringed rows were asked or given. "
        "Point at a row to read it and to see its class alone."
    )
    return [_remark(what), charts.scatter(projection, colours)]


def _doubtful(result: Result) -> list[Html]:
    if (rows := doubtful_rows(result)) is None:
        return [_remark("No label is in doubt: none comes from a model's prediction.")]
    what = "The predicted labels that are likeliest to be wrong. Confidence is an estimate."
    if result.options.models is not None:
        what = "The pick's labels that the other models least agree with."
    return [_remark(what), tag("div", rows, class_="scroll")]
