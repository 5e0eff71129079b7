"""The ladder's arithmetic.

Rows are walked in an order fixed before their coins, and each is asked with the probability of the
current rung. A fault that is caught moves one rung up; past the last rung every row is asked. So
the faults missed on a rung are at most a geometric count, whatever the rows are.
"""

from functools import lru_cache

import numpy as np

from askless.base.arrays import Floats, Ints, Mask


def rates_for(scale: float, rungs: int, power: float) -> Floats:
    """The odds of asking on rung j are `scale * j ** power`."""
    odds = scale * np.arange(1, rungs + 1) ** power
    return np.asarray(odds / (1 + odds))


def tail(rates: Floats, allowed: int) -> float:
    """The chance that more than `allowed` faults are missed, if faults never run out.

    >>> round(tail(np.array([0.5]), 2), 6)
    0.125
    """
    from scipy.signal import lfilter

    missed = np.zeros(allowed + 1)
    missed[0] = 1
    for rate in rates:
        missed = lfilter([rate], [1, rate - 1], missed)
    return float(1 - missed.sum())


@lru_cache(maxsize=64)
def smallest_scale(allowed: int, rungs: int, power: float, delta: float) -> float:
    """The lowest scale whose tail is at most `delta`.

    >>> round(smallest_scale(100, 17, 0.5, 0.05), 4)
    0.1052
    """
    from scipy.optimize import brentq

    def excess(log_scale: float) -> float:
        return tail(rates_for(np.exp(log_scale), rungs, power), allowed) - delta

    log_scale = brentq(excess, -30, 30, xtol=1e-6)
    while excess(log_scale) > 0:
        log_scale += 2e-6
    return float(np.exp(log_scale))


def climb(
    rates: Floats, coins: Floats, faults: Mask, kinds: Ints | None = None
) -> tuple[Mask, int]:
    """Which rows of the walk are to be asked, and how many faults those have caught.

    `faults` marks the faults known so far. One that comes to light later can only raise the rates
    after it, so a row that is to be asked stays so, and answers may come in any order.

    Rows of one kind share an answer. A catch puts all of them right, so the later ones are no
    longer faults.
    """
    steps = np.append(rates, 1.0)
    catches: list[int] = []
    mended: set[int] = set()
    for place in np.flatnonzero(faults).tolist():
        kind = place if kinds is None else int(kinds[place])
        if len(catches) < len(rates) and coins[place] < steps[len(catches)] and kind not in mended:
            catches.append(place)
            mended.add(kind)
    rungs: Ints = np.searchsorted(catches, np.arange(len(coins)))
    return coins < steps[rungs], len(catches)
