"""Puts numbers, categories and sparse counts on scales where distances mean something."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh3_128

from askless.base.arrays import Floats, Ints, Sparse, blocks
from askless.features.axes import row_weights
from askless.features.cache import Cache

MAX_LEVELS = 100
TOPICS = 200
FARTHEST = 1e4


class Numbers:
    """Fills gaps and scales. Pixels and embeddings share one scale already, and keep it."""

    def __init__(self, sample: Floats, *, common: bool | None = None) -> None:
        parts = [_summary(sample[:, block]) for block in blocks(sample.shape[1], 32)]
        gaps, self._fill, size, mean, spread, spans, skew = map(np.hstack, zip(*parts, strict=True))
        self._gappy = np.flatnonzero(gaps)
        largest = size.max() or 1.0
        shares = size / largest
        if common is None:
            spans = spans * shares
            common = len(spans) >= 32 and bool(spans.max() < 4 * np.median(spans))
        self.common = common
        if common:
            mean, spread = mean * shares, np.sqrt(np.mean((spread * shares) ** 2, keepdims=True))
        self._size = np.full(1, largest) if common else np.where(size > 0, size, 1)
        self._mean, self._spread = mean, np.where(spread > 0, spread, 1)
        self._quantiles = {
            column: _tamed(
                (_filled(sample[:, column], self._fill[column]) / size[column] - mean[column])
                / spread[column]
            )
            for column in ([] if common else np.flatnonzero(np.abs(skew) > 2).tolist())
        }
        # float32 is several times faster, but too coarse for huge, tiny or far offset values.
        is_tame = (self._size > 1e-12) & (self._size < 1e12) & (self._spread > 1e-3)
        self._single = bool(is_tame.all()) and not self._quantiles

    def __call__(self, values: Floats) -> Floats:
        flags = np.isnan(values[:, self._gappy])
        if values.dtype.kind == "f" and np.isnan(values.max(initial=0)):
            values = _filled(values, self._fill)
        with np.errstate(over="ignore"):  # what overflows is clipped
            if self._single:
                centre = (self._mean * self._size).astype(np.float32)
                scores = np.subtract(values, centre, dtype=np.float32, order="C")
                scores *= (1 / (self._spread * self._size)).astype(np.float32)
            else:
                scores = (values / self._size - self._mean) / self._spread
        for column, (knots, tamed) in self._quantiles.items():
            scores[:, column] = np.interp(scores[:, column], knots, tamed)
        np.clip(scores, -FARTHEST, FARTHEST, out=scores)
        if flags.shape[1]:
            scores = np.hstack([scores, flags])
        return np.ascontiguousarray(scores, dtype=np.float32)


def _filled(values: Floats, fill: Floats) -> Floats:
    return np.asarray(np.where(np.isnan(values), fill, values), dtype=np.float64)


def _summary(sample: Floats) -> tuple[Any, ...]:
    """Per column: any gaps, their fill, the largest size, and its moments as shares of that size.

    Squares of huge numbers would overflow, and those of shares cannot.
    """
    values = np.array(sample, dtype=np.float64, order="C")
    gaps = np.isnan(values)
    gappy, fill = gaps.any(axis=0), np.zeros(values.shape[1])
    for column in np.flatnonzero(gappy):
        if len(present := values[~gaps[:, column], column]):
            fill[column] = np.median(present)
        values[gaps[:, column], column] = fill[column]
    low, high = values.min(axis=0), values.max(axis=0)
    size = np.maximum(-low, high)
    unit = np.where(size > 0, size, 1)
    values /= unit
    mean = values.mean(axis=0)
    values -= mean
    spread = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    values /= np.where(spread > 0, spread, 1)
    skew = np.einsum("ij,ij,ij->j", values, values, values) / len(values)
    return gappy, fill, size, mean, spread, high / unit - low / unit, skew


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

    def __init__(self, sample: Sparse, cache: Cache) -> None:
        columns, rows_with = np.unique(sample.indices, return_counts=True)
        self._kept = columns[rows_with > 1] if (rows_with > 1).any() else np.zeros(1, dtype=int)
        rows_with = rows_with[rows_with > 1] if (rows_with > 1).any() else np.ones(1, dtype=int)
        self._rarity = (np.log((1 + sample.shape[0]) / (1 + rows_with)) + 1).astype(np.float32)
        weighed = self.weigh(sample)
        self._axes = np.ascontiguousarray(weighed.T @ _topic_weights(weighed, cache))
        self._centre = np.asarray(weighed.mean(axis=0), dtype=np.float32).ravel() @ self._axes

    def weigh(self, counts: Sparse) -> Sparse:
        """Rows of length 1."""
        kept = counts[:, self._kept]
        values = np.sign(data := np.nan_to_num(kept.data)) * np.log1p(np.abs(data))
        values = values.astype(np.float32) * self._rarity[kept.indices]
        sizes = np.diff(kept.indptr)
        squares = np.add.reduceat(np.square(values), kept.indptr[:-1][sizes > 0])
        values /= np.repeat(np.sqrt(np.where(squares > 0, squares, 1)), sizes[sizes > 0])
        return sparse.csr_matrix((values, kept.indices, kept.indptr), kept.shape)

    def topics(self, weighed: Sparse) -> Floats:
        return unit_rows(weighed @ self._axes - self._centre)


def _topic_weights(weighed: Sparse, cache: Cache) -> Floats:
    """The slow part of fitting topics, cached under everything that it depends on."""
    rank = min(TOPICS, *weighed.shape)
    digest = xxh3_128(f"topics 1 {rank} {weighed.shape}".encode())
    for array in (weighed.data, weighed.indices, weighed.indptr):
        digest.update(array)
    key = digest.digest()
    if (stored := cache.read([key]).get(key)) is None:
        cache.write({key: (stored := row_weights(weighed, rank).astype("<f4").tobytes())})
    return np.frombuffer(stored, "<f4").reshape(-1, rank)


def unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1), dtype=np.float32)
