"""A pool's distinct points, called sites. Axis-aligned shapes see only their ranks by column."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from askless.base.arrays import Floats, Ints, Mask
from askless.base.randomness import stream


class Sites:
    """Rows with equal points share a site. Sites are numbered in the order of their points.

    >>> sites = Sites(np.array([[5.0], [2.0], [5.0]]), seed=0)
    >>> sites.of_row.tolist(), sites.sizes.tolist()
    ([1, 0, 1], [1, 2])
    """

    def __init__(self, points: Floats, seed: int) -> None:
        columns = [np.unique(column, return_inverse=True) for column in points.T]
        self.values: list[Floats] = [values for values, _ in columns]
        self.of_row: Ints = columns[0][1]
        for values, ranks in columns[1:]:
            if self.of_row.max() + 1 < len(points):
                self.of_row = np.unique(self.of_row * len(values) + ranks, return_inverse=True)[1]
        self.sizes: Ints = np.bincount(self.of_row)
        self.starts: Ints = np.concatenate([[0], np.cumsum(self.sizes)])
        self.shuffled: Ints = stream(seed, "sites").permutation(len(points))
        self._rows = self.shuffled[np.argsort(self.of_row[self.shuffled], kind="stable")]
        examples = self._rows[self.starts[:-1]]
        # Columns × sites, so that one column is contiguous.
        self.ranks: Ints = np.array([ranks[examples] for _, ranks in columns], dtype=np.int32)

    def __len__(self) -> int:
        return len(self.sizes)

    def rows(self, site: int) -> Ints:
        """In random order, since a file's own order may follow the labels."""
        return self._rows[self.starts[site] : self.starts[site + 1]]

    @cached_property
    def random_order(self) -> Ints:
        """Every site once, in random order; those with many rows tend to come early."""
        visits = self.of_row[self.shuffled]
        return visits[np.sort(np.unique(visits, return_index=True)[1])]

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.ranks, axis=1, kind="stable")
        return order, np.take_along_axis(self.ranks, order, axis=1)

    def between(self, column: int, low: int, high: int) -> Ints:
        """The sites whose rank is strictly between `low` and `high`, in order of rank."""
        order, ranks = self._sorted
        start, stop = ranks[column].searchsorted(np.array([low + 1, high], dtype=ranks.dtype))
        return order[column, start:stop]

    def rank(self, points: Floats) -> Floats:
        """Columns × points. A value that the pool lacks falls halfway between two ranks."""
        ranks = np.empty(points.T.shape)
        for column, values in enumerate(self.values):
            order = np.argsort(points[:, column])  # a search in order stays in the cache
            rising = points[order, column]
            below = values.searchsorted(rising)
            ranks[column, order] = below - 0.5 * (values.take(below, mode="clip") != rising)
        return ranks

    @cached_property
    def points(self) -> Floats:
        """Columns × sites."""
        return np.array([v[r] for v, r in zip(self.values, self.ranks, strict=True)])

    def share_below(self, ranks: Floats | Ints) -> Floats:
        """On one column: the share of rows below each whole or half rank, ties counting half."""
        doubled = (2 * ranks).astype(np.intp) + 1
        low, high = (self.starts[at] / self.starts[-1] for at in (doubled // 2, (doubled + 1) // 2))
        return np.asarray((high - low) / 2 + low)

    def among(self, chosen: Ints, ranks: Floats) -> Mask:
        """Which of some ranked points are the point of a chosen site."""
        # Whole points are slow to compare, so the first column rules most sites out.
        chosen = chosen[np.isin(self.ranks[0, chosen], ranks[0].astype(int), kind="table")]
        return np.isin(_keys(ranks), _keys(self.ranks[:, chosen]))


def _keys(ranks: Floats | Ints) -> NDArray[np.void]:
    doubled = np.ascontiguousarray(2 * ranks.T, dtype=np.int32)
    return doubled.view(np.dtype((np.void, doubled.itemsize * len(ranks)))).ravel()
