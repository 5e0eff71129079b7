"""What an experiment is given, and what it hands back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from askless.base.randomness import stream


@dataclass(frozen=True)
class Trial:
    """The randomness of one run of an experiment."""

    seed: int = 0

    def rng(self, purpose: str, step: int = 0) -> np.random.Generator:
        return stream(self.seed, purpose, step)


@dataclass(frozen=True)
class Claim:
    """A statement, which holds if `measured` lies within the limits. NaN lies within none.

    >>> print(Claim("Few questions", 28, most=40))
    ok      Few questions: 28 (claimed: at most 40)
    """

    text: str
    measured: Any
    least: float | None = None
    most: float | None = None

    @classmethod
    def near(cls, text: str, measured: Any, value: float, within: float = 0) -> "Claim":
        return cls(text, measured, value - within, value + within)

    @property
    def holds(self) -> bool:
        is_enough = self.least is None or self.measured >= self.least
        return bool(is_enough and (self.most is None or self.measured <= self.most))

    def __str__(self) -> str:
        if self.least is None or self.most is None:
            limit = self.most if self.least is None else self.least
            limits = f"at {'most' if self.least is None else 'least'} {_number(limit)}"
        else:
            limits = " to ".join(dict.fromkeys(map(_number, (self.least, self.most))))
        verdict = "ok" if self.holds else "FAILED"
        return f"{verdict:8}{self.text}: {_number(self.measured)} (claimed: {limits})"


@dataclass(frozen=True)
class Outcome:
    figure: Figure
    claims: list[Claim]


def exponent(sizes: Any, values: Any) -> float:
    """The power of the size with which the values grow.

    >>> round(exponent([1, 10, 100], [5, 0.5, 0.05]), 6)
    -1.0
    """
    return float(np.polyfit(np.log(sizes), np.log(values), 1)[0])


def spread(values: Any) -> float:
    """The largest value over the smallest; 1 if they are flat."""
    return float(np.max(values) / np.min(values))


def _number(value: Any) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{float(value):.4g}"
