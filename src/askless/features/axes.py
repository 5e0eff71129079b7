"""The few directions along which rows differ most, and rows' coordinates along them."""

import numpy as np

from askless.base.arrays import Floats, Matrix

EXACT_UP_TO = 1024
OVERSAMPLING, ITERATIONS = 10, 2
AXIS_LENGTH = 1024


def principal_axes(centred: Floats, rank: int) -> Floats:
    """Unit columns, the direction of most variance first."""
    if centred.shape[1] <= EXACT_UP_TO:
        vectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1]
        return vectors[:, : -rank - 1 : -1].astype(np.float32)
    return np.asarray(centred.T @ row_weights(centred, rank))


def row_weights(matrix: Matrix, rank: int) -> Floats:
    """`matrix.T @ weights` are its first right singular vectors, or zero beyond its rank.

    A randomised SVD (Halko, Martinsson and Tropp, 2011) that factorises only small Gram matrices.
    """
    size = min(rank + OVERSAMPLING, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], size), dtype=np.float32)
    for _ in range(ITERATIONS + 1):
        basis = matrix @ (matrix.T @ basis)
        basis = basis @ _whitening(basis.astype(np.float64), 1e-13)
    return np.asarray(basis @ _whitening(matrix.T @ basis, 1e-6)[:, :rank])


def _whitening(columns: Floats, floor: float) -> Floats:
    values, vectors = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    scales = np.where(values > floor * values[-1], values, np.inf) ** -0.5
    return np.asarray((vectors * scales)[:, ::-1], dtype=np.float32)


class Projection:
    """Multiplies by `axes` so that a row's result is the same in any company, to the last bit.

    BLAS rounds a row's sums according to its place in the block. So both factors are scaled and
    rounded to whole numbers, small enough that by Cauchy-Schwarz every partial sum is exact in
    float32. That moves a row by about a five-thousandth of its length.
    """

    def __init__(self, axes: Floats) -> None:
        self._axes = np.ascontiguousarray(np.rint(axes * AXIS_LENGTH), dtype=np.float32)
        longest = max(float(np.linalg.norm(self._axes, axis=0).max()), 1)
        self._row_length = 2**24 / longest - len(axes) ** 0.5

    def __call__(self, rows: Floats) -> Floats:
        """Overwrites `rows`."""
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        steps = np.maximum(lengths, 1e-15) / self._row_length
        rows /= steps
        points = np.rint(rows, out=rows) @ self._axes
        points *= steps / AXIS_LENGTH
        return np.asarray(points)
