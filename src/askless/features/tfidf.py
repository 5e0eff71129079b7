"""TF-IDF weights for sparse counts, and their dense summary by latent semantic analysis (LSA)."""

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from xxhash import xxh3_128

from askless.base.arrays import Floats, Sparse
from askless.features.axes import truncated_svd
from askless.features.cache import Cache
from askless.features.scaling import unit_rows

LSA_COMPONENTS = 200
#: A singular value below this share of the largest is float32's rounding, not a direction.
NEGLIGIBLE = 1e-3


class Tfidf:
    """Keeps the terms that two or more rows of the sample have."""

    def __init__(self, sample: Sparse, cache: Cache) -> None:
        terms, frequencies = np.unique(sample.indices, return_counts=True)
        self._terms = terms[frequencies > 1] if (frequencies > 1).any() else np.zeros(1, dtype=int)
        self._idf = TfidfTransformer().fit(sample[:, self._terms].sign()).idf_.astype(np.float32)
        weights = self(sample)
        self._axes = np.ascontiguousarray(weights.T @ _lsa_coefficients(weights, cache))
        self._centre = np.asarray(weights.mean(axis=0), dtype=np.float32).ravel() @ self._axes

    def __call__(self, counts: Sparse) -> Sparse:
        """Rows of length 1. A user's sparse matrix may hold negative values and NaN."""
        kept = counts[:, self._terms]
        tf = np.sign(data := np.nan_to_num(kept.data)) * np.log1p(np.abs(data))
        kept.data = tf.astype(np.float32) * self._idf[kept.indices]
        return normalize(kept, copy=False) if kept.nnz else kept

    def lsa(self, weights: Sparse) -> Floats:
        return unit_rows(weights @ self._axes - self._centre)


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
