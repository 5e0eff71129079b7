"""Reads pairwise votes that were cast before the job."""

from collections.abc import Hashable, Sequence
from typing import Any

from askless.errors import InvalidData
from askless.pool.table import load


def read_votes(votes: Any, ids: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The places in `ids` of each winner and loser.

    `votes` is a file or frame with the columns `winner` and `loser`, or a sequence of such pairs.
    """
    if isinstance(votes, list | tuple) or hasattr(votes, "flat"):
        if any(
            isinstance(vote, str) or not hasattr(vote, "__len__") or len(vote) != 2
            for vote in votes
        ):
            raise InvalidData("Each vote must be a pair of row ids: the winner, then the loser.")
        pairs, place = list(votes), lambda number: f"Vote {number} (counting from 0)"
    else:
        table = load(votes)
        pairs = list(
            zip(*(table.column(name, "votes") for name in ("winner", "loser")), strict=True)
        )
        place = table.place
    rows = {str(row_id): row for row, row_id in enumerate(ids)}

    def find(number: int, row_id: object) -> int:
        row = rows.get(str(row_id), rows.get(str(row_id).strip()))
        if row is None:
            raise InvalidData(
                f"{place(number)}: no row has the id {row_id!r}. Votes name rows by the id column, "
                "or without one by position from 0."
            )
        return row

    found = [(find(n, winner), find(n, loser)) for n, (winner, loser) in enumerate(pairs)]
    return [(winner, loser) for winner, loser in found if winner != loser]
