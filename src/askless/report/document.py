"""The report as a whole: its verdict, its figures and the order of its sections."""

from dataclasses import replace
from datetime import datetime
from importlib.resources import files

from askless.base.display import Html, tag
from askless.base.text import some
from askless.certify.certificate import Certificate
from askless.report import charts, intervals, labels, people
from askless.report.markup import listed, remark, section
from askless.report.outcome import Outcome
from askless.results import overview
from askless.results.result import Result

MOST_NAMES = 30
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def document(result: Result) -> str:
    name, outcome = _name(result), Outcome.of(result)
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
        tag("header", remark("askless report"), tag("h1", name), _byline(result)),
        _verdict(result, outcome),
        _figures(result),
        _models(result, outcome),
        intervals.figures(result, outcome),
        *map(remark, outcome.footnotes),
        _finds(result) if result.status.screening else _curve(result),
        _agreement(result),
        *(labels.sections(result) if outcome.has_labels else []),
    )
    return "<!doctype html>\n" + tag("html", head, tag("body", main), lang="en")


def _name(result: Result) -> str:
    path = (result.pool.table.path if result.pool else None) or result.job_path
    return path.name if path else f"{len(result.labels):,} rows"


def _byline(result: Result) -> Html:
    names = [f"{name} ({answers:,})" for name, answers in result.status.people.items()]
    program = None if result.options.oracle == "people" else result.options.oracle
    who = some(names, MOST_NAMES) or program
    made = f"Made on {datetime.now().astimezone():%Y-%m-%d at %H:%M %Z}."
    return remark(f"{made} Answered by {who}." if who and result.questions else made)


def _verdict(result: Result, outcome: Outcome) -> Html:
    findings = [tag("p", tag("strong", line), class_="claim") for line in outcome.findings]
    caveats = [tag("p", line) for line in outcome.caveats]
    if result.certificate is None or outcome.certificate is None:
        why = "Nothing in this report is guaranteed: every figure about errors is an estimate."
        is_bare = result.certificate is None and outcome.has_labels
        parts = [*findings, tag("p", why, class_="claim") if is_bare else None, *caveats]
        notes = tag("p", " ".join(outcome.notes))
        return tag("section", tag("h2", "Not certified"), *parts, notes, class_="verdict")
    return tag(
        "section",
        tag("h2", "Certified"),
        *findings,
        tag("p", outcome.certificate, class_="claim"),
        *caveats,
        tag("ul", *(tag("li", line) for line in _in_plain_words(result.certificate))),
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
    oracle = "The oracle is whoever answered the questions. Its own mistakes are not counted."
    return [how, oracle, certificate.scope]


def _figures(result: Result) -> Html:
    status = result.status
    figures = {"rows": f"{status.rows:,}", "questions answered": f"{status.questions:,}"}
    if status.questions:
        ratio = status.rows / status.questions
        figures["rows for each question"] = f"{ratio:,.{int(ratio < 100)}f}"
    if screening := status.screening:
        figures["positive rows found"] = f"{screening.found:,}"
        if screening.unread:
            figures["more labelled positive, unread"] = f"≈ {screening.unread:,}"
        if screening.recall is not None:
            likely = f"likely {screening.low:.0%} to {screening.high:.0%}"
            figures[f"recall (an estimate: {likely})"] = f"≈ {screening.recall:.0%}"
    elif status.estimated_error is not None:
        likely = (
            ": likely {:.1%} to {:.1%}".format(*status.error_range) if status.error_range else ""
        )
        figures[f"wrong (an estimate{likely})"] = f"≈ {status.estimated_error:.1%}"
    cells = (tag("div", tag("dt", k), tag("dd", v), class_="card") for k, v in figures.items())
    return tag("dl", *cells, class_="figures")


def _models(result: Result, outcome: Outcome) -> Html | None:
    if not (board := result.leaderboard) or outcome.listing is None:
        return None
    whole = replace(outcome.listing, rows=board.cells(len(board)), left_out=0)
    bias = (
        "The rows asked were those on which the models disagree, so the count that a model got "
        "right is no measure of its accuracy."
    )
    return section("Models", *listed(whole), remark(bias))


def _curve(result: Result) -> Html | None:
    if len(result.curve) < 2:
        return None
    status, what = result.status, "The share of labels that the models believed wrong."
    if result.leaderboard:
        what = "The chance that some model was better than the leader of the moment."
    bound = status.certificate.max_error if status.certificate and status.is_certified else None
    chart = charts.learning_curve(overview.thinned(result.curve), result.questions, bound)
    return section("Learning curve", remark(f"{what} An estimate, not a guarantee."), chart)


def _finds(result: Result) -> Html | None:
    if len(curve := result.status.screening.curve) < 2:
        return None
    what = "The positive rows found so far. A curve that has levelled off proves nothing by itself."
    chart = charts.curve_of_finds(overview.thinned(curve), result.questions)
    return section("Rows found", remark(what), chart)


def _agreement(result: Result) -> Html | None:
    if (alpha := people.alpha(result.status)) is None:
        return None
    scale = "It is 1 where two answers always agree, and 0 where they agree only by chance."
    tables = (part for listing in people.tables(result.status) for part in listed(listing))
    return section("Agreement", tag("p", f"{alpha} {scale}"), *tables)
