"""A smoothed confusion matrix: the true class, given that a vote is wrong or missing."""

import numpy as np
from scipy import sparse

from askless.base.arrays import Floats, Ints
from askless.schema.questions import UNKNOWN

# How many of a predicted class's own errors it takes to outweigh the classes' overall shares.
SMOOTHING = 4.0


class Confusion:
    """`shares` holds each class's rough share of the pool. Abstentions are the last row."""

    def __init__(self, votes: Ints, labels: Ints, shares: Floats) -> None:
        wrong, size = votes != labels, len(shares)
        cells = votes[wrong] % (size + 1), labels[wrong]
        self._counts = sparse.csr_array((np.ones(wrong.sum()), cells), (size + 1, size))
        self._totals = self._counts.sum(axis=1)
        self._shares = np.append(shares, 0)
        largest = np.append(np.argsort(-shares, kind="stable"), UNKNOWN)
        self._likeliest = np.where(np.arange(size + 1) == largest[0], largest[1], largest[0])
        self._likeliest[self._totals > 0] = self._counts.argmax(axis=1)[self._totals > 0]

    def likeliest(self, votes: Ints) -> Ints:
        """For each vote, the class that was most often the true one instead."""
        return np.asarray(self._likeliest[votes])

    def chances(self, votes: Ints, classes: Ints, own: Ints | None) -> Floats:
        """Of `classes` (candidates × rows), if the rows' votes are wrong.

        For the training rows, `own` holds their labels, and the estimate is leave-one-out.
        Otherwise a confusion that was seen once would look like a rule.
        """
        lines = np.broadcast_to(votes, classes.shape).ravel()
        counts = self._counts[lines, classes.ravel()].reshape(classes.shape)
        totals = self._totals[votes]
        if own is not None:
            counts, totals = counts - (classes == own) * (own != votes), totals - (own != votes)
        shares = self._shares[classes] / np.maximum(1 - self._shares[votes], 1e-9)
        chances = (counts + SMOOTHING * shares) / (totals + SMOOTHING)
        return np.where((classes == votes) | (classes == UNKNOWN), 0, chances)
