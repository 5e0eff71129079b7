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


def blocks(rows: int, size: int = 8192) -> list[slice]:
    """Slices that cover `rows` rows, so that memory does not grow with the pool.

    >>> blocks(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
