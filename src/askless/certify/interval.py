"""A figure with its confidence interval."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """`value` is an estimate, NaN if there is none. The guarantee is about `low` and `high`.

    In words, the bounds are rounded outwards:

    >>> print(Interval(0.25, 0.2229, 0.2781))
    25.0% (22.2% to 27.9%)

    But a figure that is known exactly reads as one number:

    >>> print(Interval(0.7054, 0.7054, 0.7054))
    70.5% (70.5% to 70.5%)
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "{} ({} to {})".format(*self.cells())

    def cells(self) -> tuple[str, str, str]:
        low, high = math.floor(round(1000 * self.low, 6)), math.ceil(round(1000 * self.high, 6))
        value = "?" if math.isnan(self.value) else f"{self.value:z.1%}"
        if self.low == self.high:
            return value, f"{self.low:z.1%}", f"{self.high:z.1%}"
        return value, f"{low / 1000:.1%}", f"{high / 1000:.1%}"

    @property
    def margin(self) -> float:
        """Half of the width."""
        return (self.high - self.low) / 2
