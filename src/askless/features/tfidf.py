"""TF-IDF weights for sparse counts, and their dense summary by latent semantic analysis (LSA)."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np
from xxhash import xxh3_128

from askless.base.arrays import Floats, Sparse
from askless.features.axes import truncated_svd
from askless.features.cache import Cache
from askless.features.scaling import unit_rows

LSA_COMPONENTS = 200
#: A singular value below this share of the largest is float32's rounding, not a direction.
NEGLIGIBLE = 1e-3

#: A matrix of counts, and its weight, for each text column.
Counts = Sequence[tuple[Sparse, float]]


class Tfidf:
    """Keeps the terms that two or more rows of the sample have."""

    def __init__(self, sample: Counts, cache: Cache) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        present = reduce(operator.add, (counts for counts, _ in sample))
        terms, frequencies = np.unique(present.indices, return_counts=True)
        self._terms = terms[frequencies > 1] if (frequencies > 1).any() else np.zeros(1, dtype=int)
        idf = TfidfTransformer().fit(present[:, self._terms].astype(bool)).idf_
        self._idf = idf.astype(np.float32)
        weights = self(sample)
        self._axes = np.ascontiguousarray(weights.T @ _lsa_coefficients(weights, cache))
        self._centre = np.asarray(weights.mean(axis=0), dtype=np.float32).ravel() @ self._axes

    def __call__(self, columns: Counts) -> Sparse:
        """Rows of length 1, in which a short column counts as much as a long one."""
        if len(columns) == 1:
            return self._weighted(columns[0][0])
        parts = (self._weighted(counts) * np.float32(weight) for counts, weight in columns)
        return _normalised(reduce(operator.add, parts))

    def _weighted(self, counts: Sparse) -> Sparse:
        """A user's sparse matrix may hold negative values and NaN."""
        kept = counts[:, self._terms]
        tf = np.sign(data := np.nan_to_num(kept.data)) * np.log1p(np.abs(data))
        kept.data = tf.astype(np.float32) * self._idf[kept.indices]
        return _normalised(kept)

    def lsa(self, weights: Sparse) -> Floats:
        return unit_rows(weights @ self._axes - self._centre)


def _normalised(rows: Sparse) -> Sparse:
    from sklearn.preprocessing import normalize

    return normalize(rows, copy=False) if rows.nnz else rows


def _lsa_coefficients(weights: Sparse, cache: Cache) -> Floats:
    """The LSA axes as combinations of the rows, which is smaller to cache than the axes are."""
    rank = min(LSA_COMPONENTS, *weights.shape)
    digest = xxh3_128(f"lsa {rank} {weights.shape}".encode())
    for array in (weights.data, weights.indices, weights.indptr):
        digest.update(array)
    key = digest.digest()
    if (stored := cache.read([key]).get(key)) is None:
        left, sizes, _ = truncated_svd(weights, rank)
        left /= np.where(sizes > NEGLIGIBLE * sizes[0], sizes, np.inf)
        cache.write({key: (stored := left.astype("<f4").tobytes())})
    return np.frombuffer(stored, "<f4").reshape(-1, rank)
