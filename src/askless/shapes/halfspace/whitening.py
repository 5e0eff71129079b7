"""Well-conditioned coordinates, and how far rounding can move a score in them."""

import numpy as np

from askless.base.arrays import Floats, Ints, blocks

EPSILON = float(np.finfo(np.float64).eps)
NEGLIGIBLE = 2.0**-44  # a relative difference that a few hundred roundings can make
SPAN = 2.0**200  # the largest coordinate, so that squares stay finite


def lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def triangular(matrix: Floats) -> Floats:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


class Whitening:
    """Turns each point into a vector, so that a halfspace is the sign of a dot product.

    The first coordinate is constant and the others are whitened. Columns that are constant, or
    that follow from earlier ones up to rounding, are left out of `columns`.

    If the weights have length 1, a score that the oracle computed in floats from the original
    columns is within the point's `rounding` error of the dot product.

    >>> Whitening(np.array([[0.1, 7, 0.3, 1], [0.2, 7, 0.6, 0], [0.7, 7, 2.1, 5]])).columns.tolist()
    [0, 3]
    """

    def __init__(self, points: Floats) -> None:
        self.columns = np.flatnonzero((points != points[0]).any(axis=0))
        self._exponents = np.frexp(np.abs(points[:, self.columns]).max(axis=0))[1]
        shrunk = np.ldexp(points[:, self.columns], -self._exponents)
        self._middle = np.median(shrunk, axis=0)
        self._spread = np.array([_typical(column) for column in (shrunk - self._middle).T])
        standard = self._standardise(points)
        sizes = np.abs(standard) + np.append(0, 2 * np.abs(self._middle) / self._spread)
        # Rows count equally, or one outlier would make all columns look collinear.
        triangle = triangular(standard / lengths(standard)[:, None])
        kept = _independent(standard, sizes, triangle)
        self._keep(np.array(kept[1:], dtype=np.intp) - 1)
        self._whiten = np.linalg.inv(triangular(triangle[:, kept]))
        self._whiten *= np.sqrt(len(points)) / len(kept)
        self.vectors: Floats = standard[:, kept] @ self._whiten
        unit = 2 * (points.shape[1] + 3) * EPSILON
        self.rounding: Floats = sizes[:, kept] @ (unit * lengths(self._whiten))
        self.rounding += NEGLIGIBLE * lengths(self.vectors)

    @property
    def axes(self) -> Floats:
        """For each of `columns`, the direction in which a vector moves when only it changes."""
        return self._whiten[1:]

    def embed(self, points: Floats) -> Floats:
        return self._standardise(points) @ self._whiten

    def slopes(self, weights: Floats) -> Floats:
        """The weights of `columns` in their own units, up to a positive factor."""
        slopes = (self._whiten @ weights)[1:] / self._spread
        return np.asarray(np.ldexp(slopes, self._exponents.min(initial=0) - self._exponents))

    def _standardise(self, points: Floats) -> Floats:
        standard = np.ones((len(points), 1 + len(self.columns)))
        with np.errstate(over="ignore"):  # only points far outside the pool overflow
            shrunk = np.ldexp(points[:, self.columns], -self._exponents)
            standard[:, 1:] = ((shrunk - self._middle) / self._spread).clip(-4 * SPAN, 4 * SPAN)
        return standard

    def _keep(self, kept: Ints) -> None:
        self.columns, self._exponents = self.columns[kept], self._exponents[kept]
        self._middle, self._spread = self._middle[kept], self._spread[kept]


def _typical(deviations: Floats) -> float:
    sizes = np.abs(deviations[deviations != 0])
    return max(float(np.median(sizes)), 1 / SPAN)


def _independent(standard: Floats, sizes: Floats, triangle: Floats) -> list[int]:
    kept = [0]
    for column in range(1, standard.shape[1]):
        if len(kept) == len(standard):
            break
        relation = np.zeros(standard.shape[1])
        relation[kept] = np.linalg.lstsq(triangle[:, kept], triangle[:, column])[0]
        relation[column] = -1
        if not _holds(relation, standard, sizes):
            kept.append(column)
    return kept


def _holds(relation: Floats, standard: Floats, sizes: Floats) -> bool:
    """Whether a combination of columns is zero in every row, but for rounding."""
    for block in blocks(len(standard)):
        reach = lengths(standard[block])
        # The cap keeps a column that varies only in its last digits: a rule can still cut it.
        allowed = np.minimum(NEGLIGIBLE * (sizes[block] @ np.abs(relation) + reach), 1e-4)
        if (np.abs(standard[block] @ relation) > allowed).any():
            return False
    return True
