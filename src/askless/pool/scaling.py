"""Puts numbers, categories and sparse counts on scales where distances mean something."""

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from askless.arrays import Floats, Ints, Sparse

MAX_LEVELS = 100
TOPICS = 200


class Numbers:
    """Fills gaps and scales. Pixels and embeddings share one scale already, and keep it."""

    def __init__(self, sample: Floats, *, common: bool | None = None) -> None:
        gaps = np.isnan(sample)
        self._gappy = np.flatnonzero(gaps.any(axis=0))
        self._size = np.fmax(np.fmax.reduce(np.abs(sample), axis=0), 1e-300).astype(np.float64)
        self._fill = np.zeros(sample.shape[1])
        for column in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
            self._fill[column] = np.nanmedian(sample[:, column])
        if common is None:
            spans = np.ptp(self._filled(sample), axis=0) * (self._size / self._size.max())
            common = len(spans) >= 32 and bool(spans.max() < 4 * np.median(spans))
        self.common = common
        if common:
            self._size[:] = self._size.max()
        values = self._filled(sample)
        self._mean, spread = values.mean(axis=0), values.std(axis=0)
        self._spread = np.sqrt(np.mean(spread**2, keepdims=True)) if common else spread
        self._spread[self._spread == 0] = 1
        self._quantiles: dict[int, tuple[Floats, Floats]] = {}
        if not common:
            scores = (values - self._mean) / self._spread
            for column in np.flatnonzero(np.abs(np.mean(scores**3, axis=0)) > 2):
                self._quantiles[int(column)] = _tamed(scores[:, column])

    def _filled(self, values: Floats) -> Floats:
        """Divided by the largest value, so that squares of huge numbers do not overflow."""
        return np.asarray(np.where(np.isnan(values), self._fill, values) / self._size)

    def __call__(self, values: Floats) -> Floats:
        scores = (self._filled(values) - self._mean) / self._spread
        for column, (knots, tamed) in self._quantiles.items():
            scores[:, column] = np.interp(scores[:, column], knots, tamed)
        flags = np.isnan(values[:, self._gappy])
        return np.hstack([np.clip(scores, -1e4, 1e4), flags], dtype=np.float32)


def _tamed(scores: Floats) -> tuple[Floats, Floats]:
    """A long tail squeezes most rows into one point; mostly ranks, it spreads them out."""
    knots, counts = np.unique(scores, return_counts=True)
    tamed = np.cumsum(counts) - counts / 2
    for extra in (0, np.clip(knots, -4, 4) / 2):
        tamed = tamed + extra
        tamed -= np.average(tamed, weights=counts)
        tamed /= np.sqrt(np.average(tamed**2, weights=counts))
    return knots, tamed


class Levels:
    """One column per frequent level of a category. An empty cell is a level like any other."""

    def __init__(self, sample: pl.Series) -> None:
        counts = sample.alias("level").value_counts().sort("count", "level", descending=True)
        self._levels = counts["level"].head(MAX_LEVELS).to_list()

    def codes(self, cells: pl.Series) -> Ints:
        numbers = list(range(len(self._levels)))
        return cells.replace_strict(self._levels, numbers, default=-1).to_numpy()

    def __call__(self, codes: Ints) -> Floats:
        return np.asarray(codes[:, None] == np.arange(len(self._levels)), dtype=np.float32)


class Terms:
    """Weighs sparse columns by their rarity, and sums them up in a few dense topics."""

    def __init__(self, sample: Sparse, seed: int) -> None:
        columns, rows_with = np.unique(sample.indices, return_counts=True)
        self._kept = columns[rows_with > 1] if (rows_with > 1).any() else np.zeros(1, dtype=int)
        rarity = np.log((1 + sample.shape[0]) / (1 + sample[:, self._kept].getnnz(axis=0))) + 1
        self._rarity = sparse.diags(rarity.astype(np.float32))
        weighed = self.weigh(sample)
        rank = min(TOPICS, *weighed.shape)
        axes = randomized_svd(weighed, rank, n_iter=2, random_state=seed, transpose=False)[2]
        self._axes = np.ascontiguousarray(axes.T)
        self._centre = np.asarray(weighed.mean(axis=0)).ravel() @ self._axes

    def weigh(self, counts: Sparse) -> Sparse:
        kept = counts[:, self._kept]
        kept.data = np.sign(kept.data) * np.log1p(np.abs(np.nan_to_num(kept.data)))
        return normalize(kept.astype(np.float32) @ self._rarity)

    def topics(self, weighed: Sparse) -> Floats:
        return np.asarray(normalize(weighed @ self._axes - self._centre), dtype=np.float32)
