"""How well a helper agrees with the oracle, read from the journal alone.

Only the trial's rows count. Later questions go where the helper's vote is in doubt, so on those
even a good helper is right about half the time.
"""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from askless.base.arrays import Ints
from askless.store.state import State

# A helper must beat chance by this many standard errors. Its kappa is then lowered by CAUTION.
SIGNIFICANT, CAUTION = 2.0, 0.5
# With fewer answers outside the largest class, kappa says nothing, and the votes are the cheapest
# way to find more. A helper that agrees on this share of the rows is then given this kappa.
FEW_OTHERS, PLAUSIBLE, HOPED_KAPPA = 3, 0.7, 0.2


@dataclass(frozen=True)
class Trial:
    """The present helper's `calls` on trial, and its votes beside the answers that stand."""

    calls: int
    votes: Ints
    answers: Ints

    @classmethod
    def of(cls, state: State) -> "Trial":
        helper = state.options.helper
        own = (r for r in reversed(state.delegated) if r.by == helper)
        rounds = (r for r in takewhile(lambda r: r.reason != "retry", own) if r.reason == "trial")
        tried = {row for each in rounds for row in each.rows.tolist()}
        batches = [batch for batch in state.helped if batch.by == helper and batch.rows[0] in tried]
        answers = state.answers[[row for batch in batches for row in batch.rows]]
        votes = state.voted_classes(batches)
        return cls(len(votes), votes[answers >= 0], answers[answers >= 0])

    @property
    def agreed(self) -> int:
        return int((self.votes == self.answers).sum())

    def kappa(self) -> float:
        """A cautious estimate of Cohen's kappa; 0 unless the helper seems to beat chance.

        >>> answers = np.arange(40) % 2
        >>> [round(Trial(40, v, answers).kappa(), 2) for v in (answers, np.arange(40) // 20)]
        [0.92, 0.0]
        """
        if not (count := len(self.answers)):
            return 0.0
        agreement = self.agreed / count
        if count - np.bincount(self.answers).max() < FEW_OTHERS:
            return HOPED_KAPPA * (agreement >= PLAUSIBLE)
        chance = (self.votes[:, None] == self.answers).mean()
        kappa, error = (agreement - chance) / (1 - chance), np.sqrt(chance / (1 - chance) / count)
        return float(kappa - CAUTION * error) if kappa > SIGNIFICANT * error else 0.0


def helper_warnings(state: State, trial: Trial) -> list[str]:
    last = state.delegated[-1] if state.delegated else None
    if last is not None and last.by == state.options.helper and last.reason == "failed":
        return ["The helper failed, and the job went on without it."]
    if len(trial.answers) and not trial.kappa():
        return [
            "On trial the helper has been no better than chance, so it gets no more rows. Check "
            "that it spells the classes as the oracle does. Under another name it gets a new trial."
        ]
    return []
