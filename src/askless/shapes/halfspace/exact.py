"""Membership of a cone in integer arithmetic, for points that lie right on one of its faces."""

from math import gcd
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from askless.base.arrays import Floats, Mask

Integers: TypeAlias = NDArray[Any]  # of Python ints, which never overflow


def integers(points: Floats) -> Integers:
    """The points without any loss, each column multiplied by a power of two."""
    fractions, exponents = np.frexp(points)
    digits = np.ldexp(fractions, 53).astype(np.int64).astype(object)
    return np.asarray(digits << (exponents - exponents.min(axis=0)).astype(object))


def in_cone(generators: Integers, targets: Integers) -> Mask:
    """Which targets are non-negative combinations of linearly independent generators.

    >>> whole = integers(np.array([[1, 1, 0], [1, 0, 1], [2, 1, 1], [0, 1, -1], [2, 1, 1 + 1e-15]]))
    >>> in_cone(whole[:2], whole[2:]).tolist()
    [True, False, False]
    """
    size = generators.shape[1]
    table = np.hstack([generators.T, np.eye(size, dtype=int).astype(object)])
    free = list(range(size))
    for column in range(len(generators)):
        pivot = next((line for line in free if table[line, column]), None)
        if pivot is not None:
            free.remove(pivot)
            _eliminate(table, pivot, column)
    coordinates = targets @ table[:, -size:].T
    return np.asarray((coordinates >= 0).all(axis=1) & (coordinates[:, free] == 0).all(axis=1))


def _eliminate(table: Integers, pivot: int, column: int) -> None:
    """Clears a column outside the pivot's line, keeping every pivot positive."""
    if table[pivot, column] < 0:
        table[pivot] *= -1
    for line in range(len(table)):
        if line != pivot:
            mixed = table[line] * table[pivot, column] - table[pivot] * table[line, column]
            table[line] = mixed // gcd(*mixed)
