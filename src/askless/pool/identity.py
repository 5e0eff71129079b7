"""Recognises rows from one session to the next, so that no answer lands on another row."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence

import numpy as np
import polars as pl
import polars.selectors as cs

from askless.base.arrays import Hashes, Ints
from askless.tables.table import Table


def match(
    old: tuple[Sequence[Hashable], Hashes], new: tuple[Sequence[Hashable], Hashes], *, by_id: bool
) -> tuple[Ints, bool]:
    """For each old row, given as ids and contents, its new position or -1; and if ids sufficed.

    A row is the same if its id and content are. Without `by_id` an id may be no more than a
    position, so the rows left over are then paired by content alone, copies in order.
    """
    (old_ids, before), (new_ids, now) = old, new
    same_ids = old_ids == new_ids or list(old_ids) == list(new_ids)
    same_ids = same_ids or list(map(str, old_ids)) == list(map(str, new_ids))
    if same_ids and np.array_equal(before, now):
        return np.arange(len(before)), True
    by_text = {str(value): position for position, value in enumerate(new_ids)}
    positions = np.array([by_text.get(str(value), -1) for value in old_ids], dtype=np.int64)
    positions[now[positions] != before] = -1
    ids_suffice = by_id or bool((positions >= 0).all())
    if not ids_suffice:
        free: defaultdict[int, deque[int]] = defaultdict(deque)
        for position in np.setdiff1d(np.arange(len(now)), positions).tolist():
            free[int(now[position])].append(position)
        for row in np.flatnonzero(positions < 0):
            if twins := free[int(before[row])]:
                positions[row] = twins.popleft()
    return positions, ids_suffice


def hash_shown(part: Table) -> Hashes:
    """A hash of each row's texts, letter for letter. It is good for this process only."""
    texts = (cs.string() | cs.categorical() | cs.enum()).cast(pl.String)
    if not (cells := part.columns().select(texts)).width:
        return np.zeros(len(part), np.uint64)
    return cells.hash_rows().to_numpy()
