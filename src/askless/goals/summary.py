"""What a goal concludes from the journal alone, in a form that any interface can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from askless.certify.certificate import Certificate

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Listing:
    """A table in words. The first cell of each row heads it."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str
    left_out: int = 0

    def __str__(self) -> str:
        rows = [[name[:1].upper() + name[1:] for name in self.header], *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        return "\n".join(lines + [f"... and {self.left_out:,} more."] * bool(self.left_out))


class Findings:
    """What a goal finds beside labels, such as a leaderboard."""

    def headline(self) -> list[str]:
        return []

    def beliefs(self) -> list[str]:
        """Lines that lead until there is a certificate. Above one, they would pass for proved."""
        return []

    def listing(self) -> Listing | None:
        return None

    def remarks(self) -> list[str]:
        return []

    def as_json(self) -> dict[str, Any]:
        return {}

    def frame(self) -> "pl.DataFrame | None":
        """The job's result as a table, where that is something other than the labelled rows."""
        return None


@dataclass(frozen=True)
class Summary:
    """`left` is the number of questions to come, where the goal knows better than the forecast."""

    certificate: Certificate | None
    findings: Findings | None = None
    left: int | None = None
    warnings: Sequence[str] = ()
