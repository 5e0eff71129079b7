"""Where a threshold or an interval lies, given answers that are wrong at an unknown rate.

Cut c lies just below site c. The sites that were asked about (the marks) divide the cuts into
blocks, and no answer tells two cuts of a block apart. So the work grows with the answers alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from askless.base.arrays import Floats, Ints, Mask

# The noise rates that are averaged over, from a careful oracle to a poor one, and their prior.
RATES = np.array([0.002, 0.03, 0.1, 0.2, 0.3])[:, None]
PRIOR = np.array([0.3, 0.2, 0.25, 0.15, 0.1])[:, None]
LOG_ODDS = np.log((1 - RATES) / RATES)


@dataclass(frozen=True)
class Tally:
    """The answers at each mark, in the order of the sites, and the number of `sites` in all."""

    marks: Ints
    positives: Ints
    negatives: Ints
    sites: int

    @property
    def walls(self) -> Ints:
        return np.concatenate([[-1], self.marks, [self.sites]])

    def log_ratios(self) -> Floats:
        """Rates × blocks: what the log-likelihood gains if all sites below a block are positive."""
        return np.asarray(
            LOG_ODDS * np.concatenate([[0], np.cumsum(self.positives - self.negatives)])
        )

    def baseline(self) -> Floats:
        """Per rate: the log of its prior, times the likelihood that every site is negative."""
        wrong, right = self.positives.sum(), self.negatives.sum()
        return np.asarray(np.log(PRIOR) + wrong * np.log(RATES) + right * np.log1p(-RATES))


class Posterior:
    """The chance that each site is positive.

    For a site with t of its block's cuts below and u above, it is a + bt + cu + dtu. The four
    `terms` say that none, a rising one, a falling one, or both of the boundaries lie in the block.
    """

    def __init__(self, walls: Ints, terms: Floats) -> None:
        self._walls, self._widths, self._terms = walls, np.diff(walls), terms

    def _at(self, block: Ints | slice, below: Floats | Ints | int) -> Floats:
        flat, rising, falling, both = self._terms[:, block]
        above = self._widths[block] - below
        return np.asarray(flat + rising * below + (falling + both * below) * above)

    def chance(self, ranks: Floats | Ints) -> Floats:
        block = self._walls.searchsorted(ranks) - 1
        return self._at(block, ranks - self._walls[block])

    def extremes(self) -> tuple[Floats, Floats]:
        """The least and the greatest chance in each block, leaving out its mark."""
        _, rising, falling, both = self._terms
        last, every = self._widths - 1, slice(None)
        peak = np.round(self._widths / 2 + (rising - falling) / np.maximum(2 * both, 1e-200))
        least = np.minimum(self._at(every, 1), self._at(every, last))
        return least, self._at(every, np.clip(peak, 1, np.maximum(last, 1)))

    def expected_errors(self) -> float:
        """Among the sites that are not marks, if each block were given its likelier label."""
        flat, rising, falling, both = self._terms
        widths = self._widths.astype(float)
        mean = flat + (rising + falling) * widths / 2 + both * widths * (widths + 1) / 6
        return float(np.minimum(mean, 1 - mean) @ (widths - 1))


def _before(logs: Floats) -> Floats:
    """For each block, the log of the total weight of the blocks below it."""
    totals = np.full_like(logs, -np.inf)
    np.logaddexp.accumulate(logs[:, :-1], axis=1, out=totals[:, 1:])
    return totals


def _after(logs: Floats) -> Floats:
    return _before(logs[:, ::-1])[:, ::-1]


def threshold_posterior(tally: Tally) -> Posterior:
    """Under a uniform prior on the cut and the direction."""
    log_ratios, widths = tally.log_ratios(), np.diff(tally.walls)
    logs = tally.baseline() + np.array([log_ratios[:, -1:] - log_ratios, log_ratios])
    weights = np.exp(logs - logs.max()).sum(axis=1)
    rising, falling = weights / (weights @ widths).sum()
    risen, fallen = np.cumsum(rising * widths), np.cumsum(falling * widths)
    flat = risen - rising * widths + fallen[-1] - fallen
    return Posterior(tally.walls, np.array([flat, rising, falling, np.zeros_like(flat)]))


def interval_posterior(tally: Tally) -> Posterior:
    """Under a uniform prior on pairs of cuts, the empty interval counting as one of them."""
    log_ratios, widths, base = tally.log_ratios(), np.diff(tally.walls), tally.baseline()
    sizes = np.log(widths)
    starts, stops = _before(sizes - log_ratios), _after(sizes + log_ratios)
    within = np.log(1 + widths @ (widths - 1) / 2)
    spanning = logsumexp(starts + sizes + log_ratios, axis=1, keepdims=True)
    base = base - logsumexp(base + np.logaddexp(within, spanning))
    logs = (starts + stops, stops - log_ratios, starts + log_ratios, np.zeros_like(log_ratios))
    return Posterior(tally.walls, np.array([np.exp(base + log).sum(axis=0) for log in logs]))


def best_threshold(gains: Floats | Ints) -> Mask:
    """The start or the end of a sequence, perhaps empty, with the greatest sum."""
    sums, places = np.concatenate([[0], np.cumsum(gains)]), np.arange(len(gains))
    rising = sums[-1] - sums.min() >= sums.max()
    return np.asarray(places >= sums.argmin() if rising else places < sums.argmax())


def best_interval(gains: Floats | Ints) -> Mask:
    """The run, perhaps empty, with the greatest sum.

    >>> best_interval(np.array([1, -2, 3, -1, 2, -1])).astype(int).tolist()
    [0, 0, 1, 1, 1, 0]
    """
    sums, places = np.concatenate([[0], np.cumsum(gains)]), np.arange(len(gains))
    stop = (sums - np.minimum.accumulate(sums)).argmax()
    return np.asarray((sums[: stop + 1].argmin() <= places) & (places < stop))
