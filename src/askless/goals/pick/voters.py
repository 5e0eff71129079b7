"""Who votes in a stack, and what is believed of their weights before any label.

Where some models abstain and the rest agree, the absent weight would be missing from a class that
is very likely right, and abstaining would seem to cost little. So stand-ins cast it.
"""

import numpy as np
from scipy.linalg import block_diag

from askless.base.arrays import Floats, Ints, Mask
from askless.goals.pick.contention import ABSTAINS, Contention

KINSHIP = 50.0  # models that differ on less than about 1/50 of the rows share one vote
SPREAD, SLACK = 1.5, 0.1
STAND_INS = 4  # one for each quarter of the weight that can be absent


class Voters:
    """The models, then the stand-ins. `means` and `prior` are their weights' Gaussian."""

    def __init__(self, contention: Contention) -> None:
        self.contention, predictions = contention, contention.predictions
        share = 1 / np.exp(-KINSHIP * contention.distances / len(predictions)).sum(axis=1)
        share /= share.sum()
        absent = _absent(contention, share)
        self._levels = np.ceil(STAND_INS * absent).astype(np.int8)
        self._used = np.flatnonzero(np.bincount(self._levels)[1:]) + 1
        present = self.present(np.arange(len(predictions))).T
        missing = np.array([absent[rows].mean() for rows in present])
        self.means: Floats = np.append(share, missing)
        own = SPREAD * np.diag(share) - (SPREAD - SLACK) * np.outer(share, share)
        self.prior: Floats = block_diag(own, np.diag(SLACK * missing))
        self.agreement = self.among(contention, present)

    def present(self, rows: Ints) -> Mask:
        """Rows × stand-ins: whether each votes. At most one does, for the only class named."""
        return np.asarray(self._levels[rows, None] == self._used)

    @staticmethod
    def among(contention: Contention, present: Mask) -> Ints:
        """The models' agreement on some rows, bordered by that of the stand-ins `present` there."""
        cast = [
            [np.count_nonzero((votes != ABSTAINS) & rows) for votes in contention.predictions.T]
            for rows in present
        ]
        border = np.array(cast, int).reshape(len(present), len(contention.agreement))
        return np.block([[contention.agreement, border.T], [border, np.diag(present.sum(axis=1))]])


def _absent(contention: Contention, share: Floats) -> Floats:
    """The share of the weight that abstains, on rows where the others name one class; else 0."""
    predictions = contention.predictions
    absent = np.zeros(len(predictions), np.float32)
    if (np.diag(contention.agreement) == len(predictions)).all():
        return absent
    named = predictions.max(axis=1)
    is_agreed = named != ABSTAINS
    for votes, weight in zip(predictions.T, share.astype(np.float32), strict=True):
        absent += weight * (votes == ABSTAINS)
        is_agreed &= (votes == named) | (votes == ABSTAINS)
    return np.asarray(np.minimum(absent, 1) * is_agreed)
