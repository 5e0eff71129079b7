"""The exact bound from one uniform sample of a size fixed beforehand."""

from bisect import bisect_left
from math import isqrt


def reserve(budget: int) -> int:
    """How much of a budget is kept for the sample.

    The bound's slack shrinks with the root of the sample, so a large budget keeps a smaller share.

    >>> reserve(300), reserve(10_000)
    (100, 1200)
    """
    return min(budget // 3, 12 * isqrt(budget))


def most_faults(rows: int, size: int, found: int, delta: float) -> int:
    """The most faults among `rows` rows that finding `found` in `size` draws does not rule out.

    >>> most_faults(10_000, 59, 0, 0.05)
    493
    """
    from scipy.stats import hypergeom

    def ruled_out(faults: int) -> bool:
        return bool(hypergeom.cdf(found, rows, faults, size) <= delta)

    if size == 0:
        return rows
    return found + bisect_left(range(found, rows - size + found + 1), True, key=ruled_out) - 1
