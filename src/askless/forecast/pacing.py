"""When to learn and when to audit, so that the two together cost the fewest questions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.certify import ladder
from askless.certify.delta import split_delta
from askless.forecast.cost import COARSE, FINE, Ladders, Shape, Walk, cheapest
from askless.schema.options import DEFAULT_ERROR

# Below the least default, an audit would ask about most rows of an ordinary pool.
LEAST_DEFAULT_ERROR = 0.002
# The risks fall as answers ** -LEARNING_RATE, beyond the errors that the answers remove.
LEARNING_RATE = 0.55
# The audit's first answers are the only evidence on the confident rows, and the doubtful ones can
# still be learned afterwards. So an audit starts, and takes its first rungs, a little early: when
# that seems to cost a share EAGERNESS more, with at most FAULT_EXCESS times the allowed faults.
EAGERNESS, FAULT_EXCESS, EARLY_RUNGS = 0.03, 1.4, 0.15
# With this many times the allowed faults, the most doubtful rows would be asked on any ladder. So
# they are asked first, and the ladder, which cannot be changed, is chosen on more evidence.
MOST_EXCESS = 2.5
# A block takes this share of the audit's remaining questions, so that it is refitted a few times.
BLOCK_SHARE, LEAST_BLOCK = 0.15, 12
# A random row teaches little, and more of them made neither the estimates nor the pacing better.
# Past RANDOM_UNTIL answers their number grows as the root of the answers.
RANDOM_SHARE, RANDOM_UNTIL = 1 / 32, 100


@dataclass(frozen=True)
class Prospect:
    """The `free` rows, after `seen` answers. For recall, the positive ones are off the walk."""

    walk: Walk
    free: int
    seen: int
    batch: int
    learnable: float = 1.0
    #: A reviewer wants the positives in hand early, so a search finds them before it audits.
    is_search: bool = False
    #: Within a budget there may be no room to restart an audit, so its ladder must be longer.
    is_budgeted: bool = False

    def after(self, asked: int) -> Walk:
        """The walk that more learning would leave. Questions go first to the rows off it."""
        factor = (self.seen / (self.seen + asked)) ** (LEARNING_RATE * self.learnable)
        return self.walk.shortened(max(0, asked - (self.free - self.walk.rows[-1])), factor)

    def cheapest(
        self, asked: int, allowed: int, delta: float, grid: tuple[Shape, ...] = COARSE
    ) -> tuple[float, Shape]:
        """The cost and shape of the best ladder after more learning. `delta` has its reserve."""
        spent, reserve = split_delta(delta, allowed)
        may_restart = bool(reserve) and not self.is_budgeted
        return cheapest(self.after(asked), allowed, spent, grid, may_restart=may_restart)

    def best_delay(self, cost: Callable[[int], float]) -> tuple[float, int]:
        """The least total cost if one batch or more is learned first, and how many questions."""
        best, asked = (float(self.free), self.free), self.batch
        while asked < best[0]:
            best = min(best, (asked + cost(asked), asked))
            asked *= 2
        return best


@dataclass(frozen=True)
class Plan:
    """`left` forecasts the questions still to come. `ready` says to audit now, not to learn."""

    left: float
    ready: bool
    delay: int


def plan_claim(prospect: Prospect, allowed: Callable[[int], int], delta: float) -> Plan:
    """`allowed(asked)` is the number of faults that the target allows after more questions."""

    def cost(asked: int) -> float:
        return prospect.cheapest(asked, allowed(asked), delta)[0]

    now, (later, delay) = cost(0), prospect.best_delay(cost)
    faults = prospect.walk.faults[:, -1].mean()
    if prospect.is_search:
        # An audit reads the likeliest rows last, so the search must have found its share first.
        is_found = allowed(0) and faults <= allowed(0)
        return Plan(min(now, later), bool(is_found and now <= later), 0 if now <= later else delay)
    if now <= later:
        return Plan(now, bool(allowed(0) and faults <= MOST_EXCESS * (allowed(0) + 1)), 0)
    is_near = faults <= FAULT_EXCESS * allowed(0)
    is_cheap = now <= min(later + EAGERNESS * (prospect.seen + later), prospect.free / 2)
    return Plan(later, bool(is_near and is_cheap and allowed(delay) == allowed(0)), delay)


def build_ladder(
    prospect: Prospect, delay: int, allowed: int, delta: float
) -> tuple[Floats, float]:
    """The rates that suit the walk after `delay` more answers, and their cost on a bad day."""
    walk, shape = prospect.after(delay), prospect.cheapest(delay, allowed, delta, FINE)[1]
    scale = ladder.smallest_scale(allowed, *shape, split_delta(delta, allowed)[0])
    rates = ladder.rates_for(scale, *shape)
    return rates, delay + float(np.quantile(walk.costs(Ladders([rates])), 0.9))


def plan_walk(prospect: Prospect, rates: Floats, caught: int) -> Plan:
    """Doubtful rows are still asked outright while that is cheaper than auditing them."""
    rest = Ladders([rates[caught:]])

    def cost(asked: int) -> float:
        return float(prospect.after(asked).costs(rest).mean())

    now, (later, delay) = cost(0), prospect.best_delay(cost)
    ready = (now <= later and caught < len(rates)) or caught < EARLY_RUNGS * len(rates)
    return Plan(min(now, later), ready or not prospect.walk.rows[-1], delay)


def block_share(walk: Walk, rates: Floats, left: float) -> float:
    """How much of the walk to freeze next. The models are refitted between blocks."""
    if not walk.rows[-1]:
        return 1.0
    return walk.reach(rates, max(LEAST_BLOCK, BLOCK_SHARE * left)) / float(walk.rows[-1])


def random_share(seen: int) -> float:
    """The share of a batch to draw at random, after `seen` answers.

    >>> random_share(50), random_share(400)
    (0.03125, 0.015625)
    """
    return float(RANDOM_SHARE * min(1, np.sqrt(RANDOM_UNTIL / seen)))


def default_target(counts: Ints | Floats) -> float:
    """From the predicted size of each class. At a plain 5%, a rare class could be lost whole.

    >>> [default_target(np.array(c)) for c in ([600, 400], [980, 20], [1000])]
    [0.05, 0.004, 0.002]
    """
    outside = 1 - counts.max() / counts.sum()
    return float(np.clip(round(outside / 5, 4), LEAST_DEFAULT_ERROR, DEFAULT_ERROR))
