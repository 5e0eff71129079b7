"""The array types that pass between layers, and the blocks in which rows are read."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Hashes: TypeAlias = NDArray[np.uint64]
Sparse: TypeAlias = Any  # a SciPy CSR matrix; SciPy ships no types
Matrix: TypeAlias = Any  # Floats or Sparse


def class_shares(odds: Floats) -> Floats:
    """The softmax of classes × rows. With few classes that is many times quicker than SciPy's.

    >>> class_shares(np.log([[1.0, 3.0], [1.0, 1.0]])).round(2).tolist()
    [[0.5, 0.75], [0.5, 0.25]]
    """
    shares = np.exp(odds - odds.max(axis=0))
    return np.asarray(shares / shares.sum(axis=0))


def blocks(rows: int, size: int = 8192) -> list[slice]:
    """Slices that cover `rows` rows, so that memory does not grow with the pool.

    >>> blocks(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
