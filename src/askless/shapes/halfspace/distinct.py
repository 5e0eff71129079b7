"""The pool's distinct points, in a random order. A place is an index into them."""

from collections.abc import Set

import numpy as np

from askless.base.arrays import Floats, Hashes, Ints, Mask
from askless.base.randomness import stream

SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Distinct:
    """Sorting by a keyed hash shuffles the rows and brings equal ones together in one pass.

    >>> pool = Distinct(np.array([[1.0], [0.0], [1.0], [-0.0]]), seed=0)
    >>> len(pool.points), pool.row(pool.places[0], skipped={0})
    (2, 2)
    """

    def __init__(self, points: Floats, seed: int) -> None:
        self._salt = stream(seed, "halfspace order").integers(2**63, dtype=np.uint64)
        keys = self._hash(points)
        self._rows = np.argsort(keys, kind="stable")
        ordered = points[self._rows]
        fresh = np.ones(len(points), dtype=bool)
        fresh[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
        self._starts = np.append(np.flatnonzero(fresh), len(points))
        self._keys = keys[self._rows[fresh]]
        self.points: Floats = ordered[fresh]
        self.places: Ints = np.empty(len(points), dtype=np.intp)
        self.places[self._rows] = np.cumsum(fresh) - 1

    def row(self, place: int, skipped: Set[int] = frozenset()) -> int | None:
        """The first row at this place that was not skipped."""
        rows = self._rows[self._starts[place] : self._starts[place + 1]]
        return next((int(row) for row in rows if row not in skipped), None)

    def find(self, points: Floats) -> tuple[Mask, Ints]:
        """Which of any points are in the pool, and the places of those."""
        places = np.searchsorted(self._keys, self._hash(points)).clip(max=len(self._keys) - 1)
        found = np.all(self.points[places] == points, axis=1)
        return found, places[found]

    def _hash(self, points: Floats) -> Hashes:
        keys = np.full(len(points), self._salt)
        for column in points.T:
            keys ^= (column + 0.0).view(np.uint64)  # the sum turns -0.0 into 0.0
            for _ in range(2):
                keys ^= keys >> np.uint64(32)
                keys *= SCRAMBLE
        return keys
