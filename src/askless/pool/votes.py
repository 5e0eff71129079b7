"""Reads pairwise votes that were cast before the job."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from askless.errors import InvalidData
from askless.tables.loading import load


def read_votes(votes: Any, ids: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The places in `ids` of each winner and loser.

    `votes` is a file or frame with the columns `winner` and `loser`, or a sequence of such pairs.
    """
    table = None
    if isinstance(votes, list | tuple | np.ndarray):
        pairs = list(votes)
        if any(not isinstance(vote, list | tuple | np.ndarray) or len(vote) != 2 for vote in pairs):
            raise InvalidData("Each vote must be a pair of row ids: the winner, then the loser.")
    else:
        table = load(votes)
        names = {name.lower(): name for name in table.frame.columns}
        sides = (table.column(names.get(side, side), "votes") for side in ("winner", "loser"))
        pairs = list(zip(*sides, strict=True))
    rows = {str(row_id).strip(): row for row, row_id in enumerate(ids)}
    rows |= {str(row_id): row for row, row_id in enumerate(ids)}

    def find(number: int, row_id: object) -> int:
        text = str(row_id).strip()
        # A column with a gap in it turns 7 into 7.0.
        row = rows.get(str(row_id), rows.get(text, rows.get(text.removesuffix(".0"))))
        if row is None:
            place = f"Vote {number} (counting from 0)" if table is None else table.place(number)
            raise InvalidData(
                f"{place}: no row has the id {row_id!r}. Votes name rows by the id column, "
                "or without one by position from 0."
            )
        return row

    found = [(find(n, winner), find(n, loser)) for n, (winner, loser) in enumerate(pairs)]
    return [(winner, loser) for winner, loser in found if winner != loser]
