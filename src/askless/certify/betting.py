"""Exact confidence bounds on a total, by betting against each candidate value.

Each draw gives an unbiased estimate of the total: a forecast made before the draw, plus the drawn
row's residual divided by its chance. A bettor is given `delta` in all and bets that each
estimate exceeds the candidate. If the total does not, no bet has an expected gain, and
by Ville's inequality it ever reaches 1 with probability at most `delta`. `docs/measure.md` has the
proof. An upper bound is the lower bound of the negated estimates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from askless.base.arrays import Floats, blocks

# No constant here can make a bound false. They only decide how tight it is.
# Stakes follow the STaR rule, raised by this factor to make up for their soft cap.
BOLDNESS = 1.1
# The share of wealth that the worst possible draw may take: rounding must not ruin a bettor.
MOST_AT_RISK = 0.999
# This share of delta is paid in bit by bit, half of it by so many draws. A bettor whom a bad guess
# at the variance has ruined can then start again.
RESERVE, HALF_LIFE = 0.05, 100
# The forecast variance counts for this many draws against the one observed. Below the given share
# of a draw's squared range, it is too small to be checked by so few.
PRIOR_DRAWS, LEAST_CHECKED = 30, 0.02
# Bounds are found to 9 ** -5 of their range; those on a ratio, on a grid of 400 steps.
SECTIONS, PASSES, RATIO_STEPS = 9, 5, 400
# What exactness costs, in variance against the normal approximation, and against the bound that a
# run without any residual gives. Both are from simulated draws of three-valued residuals.
VARIANCE_COST, RANGE_COST = 1.15, 1.1
CELLS = 2**20  # draws times bets in memory at once


@dataclass(frozen=True)
class Estimates:
    """Estimates `forecast + residual` of some totals. Every array is draws by totals.

    All but `residual` are fixed before the draw. The residual has mean zero, and lies between
    `-drop` and `rise`. `variance` is a guess at its variance, and `ahead` at that of the sum of all
    the residuals still to come, this one included. A wrong guess costs width, never coverage.
    """

    forecast: Floats
    residual: Floats
    drop: Floats
    rise: Floats
    variance: Floats
    ahead: Floats

    def __len__(self) -> int:
        return len(self.forecast)

    @property
    def totals(self) -> int:
        return int(self.forecast.shape[1])

    def __getitem__(self, totals: Any) -> "Estimates":
        return Estimates(*(part[:, totals] for part in vars(self).values()))

    def __neg__(self) -> "Estimates":
        return replace(
            self, forecast=-self.forecast, residual=-self.residual, drop=self.rise, rise=self.drop
        )

    def __mul__(self, factor: Floats | float) -> "Estimates":
        """The factor must not be negative."""
        parts = zip(vars(self).values(), (1, 1, 1, 1, 2, 2), strict=True)
        return Estimates(*(part * factor**power for part, power in parts))

    def __add__(self, other: "Estimates") -> "Estimates":
        """For totals over disjoint rows, so that a draw gives at most one of them a residual."""
        return Estimates(
            self.forecast + other.forecast,
            self.residual + other.residual,
            np.maximum(self.drop, other.drop),
            np.maximum(self.rise, other.rise),
            self.variance + other.variance,
            self.ahead + other.ahead,
        )

    def summed(self) -> "Estimates":
        """The sum of all the totals, which must be over disjoint rows."""
        ways: tuple[Any, ...] = (np.sum, np.sum, np.max, np.max, np.sum, np.sum)
        parts = zip(ways, vars(self).values(), strict=True)
        return Estimates(*(way(part, axis=1, keepdims=True, initial=0) for way, part in parts))

    @staticmethod
    def beside(all_: "Sequence[Estimates]") -> "Estimates":
        """The totals of several, which rest on the same draws."""
        return Estimates(*map(np.hstack, zip(*(vars(e).values() for e in all_), strict=True)))

    @staticmethod
    def joined(all_: "Sequence[Estimates]") -> "Estimates":
        """The draws of several, one after the other."""
        return Estimates(*map(np.vstack, zip(*(vars(e).values() for e in all_), strict=True)))


def shortfall(estimates: Estimates, candidates: Floats, delta: float) -> Floats:
    """Minus the log wealth of the bettors against `total <= candidate`; 0 once that is rejected.

    `candidates` has a line for each total, and so has the result. It never falls as the candidate
    grows, so the rejected candidates are those below some bound.
    """
    result = np.empty(candidates.shape)
    deposits = -RESERVE * delta * np.diff(HALF_LIFE / (HALF_LIFE + np.arange(len(estimates) + 1)))
    for part in blocks(estimates.totals, max(1, CELLS // max(1, len(estimates)))):
        some, tried = estimates[part], candidates[part]
        wealth = np.full(tried.shape, (1 - RESERVE) * delta)
        worst, seen = some.forecast - some.drop, some.forecast + some.residual
        draws = (array[:, :, None] for array in (worst, np.maximum(seen, worst), _scales(some)))
        for deposit, least, estimate, scale in zip(deposits, *draws, strict=True):
            wealth = np.minimum(wealth + deposit, 1)
            loss = np.maximum(tried - least, 1e-9)
            stake = -MOST_AT_RISK * np.expm1(-scale * np.sqrt(-np.log(wealth)) * loss) / loss
            wealth *= 1 + stake * (estimate - tried)
        result[part] = -np.log(np.minimum(wealth, 1))
    return result


def _scales(estimates: Estimates) -> Floats:
    """Each draw's stake, but for the factor `sqrt(shortfall)`. Earlier draws correct the guess."""
    reach = np.maximum(estimates.drop, estimates.rise)
    weight = 1 / (estimates.variance + LEAST_CHECKED * reach**2 + 1e-100)
    seen = PRIOR_DRAWS + sum_before(weight * estimates.residual**2)
    expected = PRIOR_DRAWS + sum_before(weight * estimates.variance)
    return np.asarray(BOLDNESS * np.sqrt(2 / (estimates.ahead * seen / expected + 1e-100)))


def sum_before(terms: Any) -> Floats:
    """For each line, the sum of the lines above it.

    >>> sum_before(np.array([1, 2, 4])).tolist()
    [0.0, 1.0, 3.0]
    """
    sums = np.zeros(terms.shape)
    np.cumsum(terms[:-1], axis=0, out=sums[1:])
    return sums


def lower_bounds(estimates: Estimates, low: Floats, high: Floats, delta: float) -> Floats:
    """For each total, known to lie from `low` to `high`, a bound that it is below with
    probability at most `delta`. That holds wherever the draws stop.

    With 100 draws and not one residual, errors in 3% of the rows could still have been missed:

    >>> ones = np.ones((100, 1))
    >>> draws = Estimates(0.5 * ones, 0 * ones, ones, ones, 0 * ones, 0 * ones)
    >>> lower_bounds(draws, np.zeros(1), np.ones(1), delta=0.05).round(2).tolist()
    [0.47]
    """
    step = np.asarray(high - low, dtype=float)
    for _ in range(PASSES):
        step = step / SECTIONS
        candidates = low[:, None] + step[:, None] * np.arange(1, SECTIONS)
        low = low + step * _leading_zeros(shortfall(estimates, candidates, delta))
    return low


def lower_ratios(hits: Estimates, misses: Estimates, delta: float) -> Floats:
    """Lower bounds on `hits / (hits + misses)`, for totals over disjoint rows.

    The ratio is at most r if `(1 - r) * hits - r * misses <= 0`. Rejection need not be monotone in
    r, so a fixed grid is tested from 0 up, and only as far as the first value that stands.
    """
    rejected, active = np.zeros(hits.totals, int), np.arange(hits.totals)
    for part in blocks(RATIO_STEPS, RATIO_STEPS // 8):
        grid = np.arange(part.start, part.stop) / RATIO_STEPS
        for some in blocks(len(active), max(1, CELLS // (len(grid) * max(1, len(hits))))):
            totals, ratios = np.repeat(active[some], len(grid)), np.tile(grid, len(active[some]))
            balance = hits[totals] * (1 - ratios) + -misses[totals] * ratios
            left = shortfall(balance, np.zeros((len(totals), 1)), delta)
            rejected[active[some]] += _leading_zeros(left.reshape(-1, len(grid)))
        active = active[rejected[active] == part.stop]
    return np.asarray(np.maximum(rejected - 1, 0) / RATIO_STEPS)


def _leading_zeros(lines: Floats) -> Any:
    return np.logical_and.accumulate(lines == 0, axis=1).sum(axis=1)


def draws_needed(left: Any, distance: Any, variance: Any, reach: Any) -> Floats:
    """About how many draws, with replacement, reject a candidate at this `distance` from the truth.

    `left` is its bettor's shortfall, and `reach` the largest residual that goes against the bettor.

    >>> round(float(draws_needed(np.log(40), 0.03, 0.25, 0.5)), -2)
    1200.0
    """
    quantile = np.maximum(-ndtri(np.exp(-np.minimum(left, 500))), 0)
    normal = VARIANCE_COST * quantile**2 * variance / distance**2
    return np.asarray(
        normal / 2 + np.sqrt(normal**2 / 4 + RANGE_COST * (left * reach / distance) ** 2)
    )
