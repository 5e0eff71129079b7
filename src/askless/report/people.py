"""Who answered, and how well they agree, as the report and the page both show it."""

from askless.goals.summary import Listing
from askless.results.status import Status


def alpha(status: Status) -> str | None:
    return status.agreement.lines()[0].removeprefix("Agreement: ") if status.agreement else None


def tables(status: Status) -> list[Listing]:
    if (agreement := status.agreement) is None:
        return []
    people = [
        [name, f"{agreed:,} of {pairs:,}", f"{agreed / pairs:.0%}"]
        for name, (agreed, pairs) in agreement.people.items()
    ]
    confused = [[f"{a} and {b}", f"{rows:,}"] for a, b, rows in agreement.confused]
    listings = (
        Listing(["person", "agreed", "share"], people, "The random repeats, by person."),
        Listing(["classes", "rows"], confused, "The classes most often given to the same row."),
    )
    return [listing for listing in listings if listing.rows]
