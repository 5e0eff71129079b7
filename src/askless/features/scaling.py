"""Standardises numbers, and one-hot encodes categories."""

from typing import Any

import numpy as np
import polars as pl

from askless.base.arrays import Floats, blocks

MAX_LEVELS = 100
#: Scores are clipped here, so that their squares stay finite in float32.
MAX_SCORE = 1e4
#: So many columns, none of a range this many times the median one, are pixels or an embedding.
COMMON_COLUMNS, COMMON_RANGE = 32, 4
LONG_TAIL_SKEW = 2


class Scaler:
    """Imputes medians, flags the gaps, and standardises; long tails mostly by their quantiles.

    Pixels and embeddings are on a `common` scale already, and keep it. Unlike scikit-learn's
    transformers, this bears values whose squares overflow, and its state is plain arrays.
    """

    def __init__(self, sample: Floats, *, common: bool | None = None) -> None:
        parts = [_summary(sample[:, block]) for block in blocks(sample.shape[1], 32)]
        gaps, self._fill, size, mean, spread, spans, skew = map(np.hstack, zip(*parts, strict=True))
        self._flagged = np.flatnonzero(gaps)
        largest = size.max() or 1.0
        shares = size / largest
        if common is None:
            spans = spans * shares
            common = len(spans) >= COMMON_COLUMNS and spans.max() < COMMON_RANGE * np.median(spans)
        self.common = bool(common)
        if common:
            mean, spread = mean * shares, np.sqrt(np.mean((spread * shares) ** 2, keepdims=True))
        self._size = np.full(1, largest) if common else np.where(size > 0, size, 1)
        self._mean, self._spread = mean, np.where(spread > 0, spread, 1)
        self._quantiles = {
            column: _quantile_map(
                (_filled(sample[:, column], self._fill[column]) / size[column] - mean[column])
                / spread[column]
            )
            for column in ([] if common else np.flatnonzero(np.abs(skew) > LONG_TAIL_SKEW).tolist())
        }
        # float32 is several times faster, but too coarse for huge, tiny or far offset values.
        fits = (self._size > 1e-12) & (self._size < 1e12) & (self._spread > 1e-3)
        self._in_float32 = bool(fits.all()) and not self._quantiles

    def __call__(self, values: Floats) -> Floats:
        flags = np.isnan(values[:, self._flagged])
        if values.dtype.kind == "f" and np.isnan(values.max(initial=0)):
            values = _filled(values, self._fill)
        with np.errstate(over="ignore"):  # what overflows is clipped
            if self._in_float32:
                centre = (self._mean * self._size).astype(np.float32)
                scores = np.subtract(values, centre, dtype=np.float32, order="C")
                scores *= (1 / (self._spread * self._size)).astype(np.float32)
            else:
                scores = (values / self._size - self._mean) / self._spread
        for column, (knots, mapped) in self._quantiles.items():
            scores[:, column] = np.interp(scores[:, column], knots, mapped)
        np.clip(scores, -MAX_SCORE, MAX_SCORE, out=scores)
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


def _quantile_map(scores: Floats) -> tuple[Floats, Floats]:
    """Knots, and their values: standardised ranks plus some of the clipped score, for outliers."""
    knots, counts = np.unique(scores, return_counts=True)
    mapped = np.cumsum(counts) - counts / 2
    for extra in (0, np.clip(knots, -4, 4) / 2):
        mapped = mapped + extra
        mapped -= np.average(mapped, weights=counts)
        mapped /= np.sqrt(np.average(mapped**2, weights=counts))
    return knots, mapped


class OneHot:
    """One column per frequent level of a category. An empty cell is a level like any other."""

    def __init__(self, sample: pl.Series) -> None:
        counts = sample.alias("level").value_counts().sort("count", "level", descending=True)
        self._levels = counts["level"].head(MAX_LEVELS).to_list()

    def __call__(self, cells: pl.Series) -> Floats:
        numbers = np.arange(len(self._levels))
        codes = cells.replace_strict(self._levels, numbers.tolist(), default=-1).to_numpy()
        return np.asarray(codes[:, None] == numbers, dtype=np.float32)


def unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1), dtype=np.float32)
