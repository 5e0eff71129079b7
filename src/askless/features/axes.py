"""Principal component analysis, with a projection whose result does not depend on the block."""

from typing import Any

import numpy as np

from askless.base.arrays import Floats, Matrix

#: Up to this many columns, decomposing the covariance matrix is quicker than a randomised SVD.
EXACT_UP_TO = 1024
#: On TF-IDF, a second iteration captures 5% more of the variance, and takes a tenth longer.
POWER_ITERATIONS = 2
#: Axes are scaled to this length before they are rounded to whole numbers.
AXIS_LENGTH = 1024


def principal_axes(centred: Floats, rank: int) -> Floats:
    """Unit columns, the direction of most variance first."""
    if centred.shape[1] <= EXACT_UP_TO:
        vectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1]
        return vectors[:, : -rank - 1 : -1].astype(np.float32)
    return np.asarray(truncated_svd(centred, rank)[2].T, dtype=np.float32)


def truncated_svd(matrix: Matrix, rank: int) -> Any:
    """U, the singular values and V transposed, the same on every call."""
    from sklearn.utils.extmath import randomized_svd  # slow to import, for a saved model's load

    return randomized_svd(
        matrix, rank, n_iter=POWER_ITERATIONS, power_iteration_normalizer="LU", random_state=0
    )


class Projection:
    """Multiplies by `axes` so that a row's result is the same in any block, to the last bit.

    BLAS rounds a row's sums according to its place in the block. So both factors are scaled and
    rounded to whole numbers, small enough that by Cauchy-Schwarz every partial sum is exact in
    float32. That moves a row by about a five-thousandth of its length.
    """

    def __init__(self, axes: Floats) -> None:
        self._axes = np.ascontiguousarray(np.rint(axes * AXIS_LENGTH), dtype=np.float32)
        longest = max(float(np.linalg.norm(self._axes, axis=0).max()), 1)
        self._row_length = 2**24 / longest - len(axes) ** 0.5

    @property
    def width(self) -> int:
        return int(self._axes.shape[1])

    def __call__(self, rows: Floats) -> Floats:
        """Overwrites `rows`."""
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        steps = np.maximum(lengths, 1e-15) / self._row_length
        rows /= steps
        points = np.rint(rows, out=rows) @ self._axes
        points *= steps / AXIS_LENGTH
        return np.asarray(points)
