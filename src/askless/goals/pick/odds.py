"""How sure a stack's ranking is. These are beliefs: no certificate rests on them."""

from functools import cached_property

import numpy as np

from askless.base.arrays import Floats
from askless.goals.pick.stacking import Stack

DRAWS = 400
RANGE = 1.645  # standard deviations in a 90% range
# A stack takes its own form on trust, and its 90% ranges held the truth about 80% of the time.
# So they are widened, and some doubt stays about every unread row on which two models differ.
WIDER, MISFIT = 1.4, 0.05


class Odds:
    def __init__(self, stack: Stack, rng: np.random.Generator) -> None:
        self._stack, self._rng = stack, rng

    @cached_property
    def _errors(self) -> Floats:
        """Plausible differences between the models' numbers right and their estimates."""
        covariance = self._stack.covariance
        jitter = np.eye(len(covariance)) * (1e-6 + 1e-10 * covariance.max())
        root = np.linalg.cholesky(covariance + jitter)
        return np.asarray(self._rng.standard_normal((DRAWS, len(root))) @ root.T)

    def chance_within(self, model: int, rows: int) -> float:
        """That no model is right on more than so many rows beyond this one."""
        right = self._stack.ahead + self._errors
        return float(np.mean(right.max(axis=1) - right[:, model] <= rows + 0.5))

    @cached_property
    def chances(self) -> Floats:
        """Each model's, of being the best. Models that tie share it."""
        right = self._stack.ahead + WIDER * self._errors
        tied = right >= right.max(axis=1, keepdims=True) - 0.5
        return np.asarray((tied / tied.sum(axis=1, keepdims=True)).mean(axis=0))

    def gaps(self, model: int) -> Floats:
        """Each model's accuracy less this one's: a line each of estimates, lows and highs."""
        stack = self._stack
        mean, deviation = stack.gaps(model)
        unread = stack.contention.distances[model] - stack.read.distances[model]
        reach = RANGE * np.hypot(WIDER * deviation, MISFIT * unread)
        lead = stack.right - stack.right[model]
        # A model can gain only where it votes, and not as the other does.
        alike = stack.contention.agreement - stack.read.agreement
        least, most = (
            lead - (alike[model, model] - alike[model]),
            lead + np.diag(alike) - alike[model],
        )
        gaps = np.clip([mean, mean - reach, mean + reach], least, most)
        return np.asarray(gaps / len(stack.contention.predictions))
