"""The parts that the report's sections are made of."""

from collections.abc import Sequence

from askless.base.display import Html, table, tag
from askless.goals.summary import Listing

OPEN_ROWS = 15


def section(heading: str, *parts: Html | None) -> Html:
    return tag("section", tag("h2", heading), *parts, class_="card")


def remark(text: str) -> Html:
    return tag("p", text, class_="faint")


def folded(header: Sequence[str], rows: Sequence[Sequence[object]], kind: str) -> list[Html]:
    """A table whose first rows are in view, and the others a click away."""
    first, rest = (
        tag("div", table(header, part, class_=kind), class_="scroll")
        for part in (rows[:OPEN_ROWS], rows[OPEN_ROWS:])
    )
    more = tag("summary", f"Show the other {len(rows) - OPEN_ROWS:,}")
    return [first, tag("details", more, rest)] if len(rows) > OPEN_ROWS else [first]


def listed(listing: Listing) -> list[Html]:
    more = [remark(f"And {listing.left_out:,} more.")] if listing.left_out else []
    return [remark(listing.caption), *folded(listing.header, listing.rows, "listing"), *more]
