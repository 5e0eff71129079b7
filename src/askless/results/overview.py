"""A status laid out for a browser: in a notebook, on the page or in a report."""

from collections import Counter

from askless.base.display import Html, table, tag
from askless.base.text import printable
from askless.results.shares import share_column
from askless.results.status import Status
from askless.results.tally import Tally

MOST_CLASSES, CURVE_POINTS = 12, 300


def remarks(status: Status) -> list[str]:
    """What the status says, but for its verdict and its table of models."""
    lines = [*status.choice(), *status.caveats(), status.counts(), *status.estimates()]
    if not status.is_certified and status.verdict() != "Not certified.":
        lines.append(status.verdict().removeprefix("Not certified. "))
    return list(map(printable, [*lines, *status.footnotes()]))


def thinned(curve: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Few enough points to draw, the last among them."""
    return curve[:: -(len(curve) // CURVE_POINTS + 1)][::-1]


def for_notebook(status: Status, rule: str | None = None, tally: Tally | None = None) -> Html:
    """The colours are the notebook's own, light or dark."""
    certificate, spaced = status.certificate if status.is_certified else None, "margin: 0.6em 0"
    verdict = tag("strong", "Certified. " if certificate else "Not certified.")
    lines = [*([rule] if rule else []), *remarks(status)]
    parts = [tag("div", verdict, certificate), *(tag("div", line) for line in lines)]
    if listing := status.listing():
        parts += [table(listing.header, listing.rows, style=spaced), tag("div", listing.caption)]
    elif tally and tally.classes:
        shares, caption = share_column(tally, status.certificate)
        header = ["class", "rows", *tally.sources, *["true share"] * bool(shares)]
        named = {str(label): share for label, share in shares.items()}
        body = (
            [name, *tally.line(rows), *[named.get(str(name), "")] * bool(shares)]
            for name, rows in _largest(tally)
        )
        parts += [table(header, body, style=spaced), tag("div", caption)]
    parts += [tag("div", remark) for remark in (tally.remarks() if tally else [])]
    style = "border-left: 3px solid #8888; padding-left: 0.8em; line-height: 1.5"
    # A notebook would otherwise typeset whatever stands between two dollar signs.
    return tag("div", *parts, style=style, class_="tex2jax_ignore mathjax_ignore")


def _largest(tally: Tally) -> list[tuple[object, Counter[str]]]:
    shown: list[tuple[object, Counter[str]]] = [(str(c), n) for c, n in tally.classes.items()]
    if len(rest := shown[MOST_CLASSES - 1 :]) > 1:
        others = sum((rows for _, rows in rest), Counter[str]())
        shown[MOST_CLASSES - 1 :] = [(tag("em", f"{len(rest):,} more classes"), others)]
    return shown
