"""Bayesian stacking: which model is right most often, from the models' votes and a few labels.

A cell is a row and a class that some model gives it. Whether that class is the row's label is
taken to be the sum of its voters' weights, plus noise. The weights are Gaussian, so every model's
number of right rows is Gaussian too, and only counts of agreement are needed to find it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.goals.pick.contention import ABSTAINS, Contention
from askless.goals.pick.voters import Voters

NOISE = 0.2
RIVALS = 12


@dataclass(frozen=True)
class Cells:
    """`votes` is cells × models. A cell's row is `rows[owners[cell]]`."""

    rows: Ints
    owners: Ints
    classes: Ints
    votes: Floats

    @classmethod
    def of(cls, predictions: Ints, rows: Ints) -> "Cells":
        block = predictions[rows]
        owners, voters = np.nonzero(block != ABSTAINS)
        classes = int(block.max(initial=0)) + 1
        keys, cells = np.unique(owners * classes + block[owners, voters], return_inverse=True)
        votes = np.zeros((len(keys), block.shape[1]), np.float32)
        votes[cells, voters] = 1
        return cls(rows, keys // classes, keys % classes, votes)


class Stack:
    """The belief after `labels` for `rows`. `ahead` is each model's expected number right.

    `read` is the models' contention on those rows, and `right` counts the labels that each matched.
    """

    def __init__(self, voters: Voters, rows: Ints, labels: Ints) -> None:
        self._voters, self.contention = voters, (contention := voters.contention)
        asked, present = contention.predictions[rows], voters.present(rows).T
        self.read = Contention(asked)
        seen, means, prior = voters.among(self.read, present), voters.means, voters.prior
        self.right: Ints = (asked == labels[:, None]).sum(axis=0)
        right = np.append(self.right, (present & (asked.max(axis=1) == labels)).sum(axis=1))
        self._doubt = np.linalg.solve(np.eye(len(means)) + prior @ seen / NOISE, prior)
        weights = means + self._doubt @ (right - seen @ means) / NOISE
        models = len(self.right)
        self.weights: Floats = weights[:models]
        self._unseen = (voters.agreement - seen)[:models]
        self.ahead: Floats = self.right + self._unseen @ weights
        self.leader = int(contention.distinct[self.ahead[contention.distinct].argmax()])

    @cached_property
    def covariance(self) -> Floats:
        """Of the models' numbers right."""
        unseen = self._unseen
        return np.asarray(unseen @ self._doubt @ unseen.T + NOISE * unseen[:, : len(unseen)])

    def gaps(self, model: int) -> tuple[Floats, Floats]:
        """How many rows each model gets right beyond `model`: the mean and standard deviation."""
        both = self.covariance
        variance = np.diag(both) - 2 * both[model] + both[model, model]
        return self.ahead - self.ahead[model], np.sqrt(np.maximum(variance, 0))

    def choose(self, cells: Cells, free: Ints, count: int) -> Ints:
        """Of the rows at the places `free`, those that say most about the leader's close rivals."""
        mean, deviation = self.gaps(self.leader)
        deviation = np.maximum(deviation, 1e-3)
        urgency = np.where(
            deviation > 1e-3, -0.5 * (mean / deviation) ** 2 - np.log(deviation), -1e9
        )
        rivals = np.argsort(-urgency, kind="stable")[:RIVALS]
        contrasts = np.eye(len(mean))[:, rivals] - np.eye(len(mean))[:, [self.leader]]
        contrasts *= np.exp((urgency[rivals] - urgency.max()) / 2)

        present = self._voters.present(cells.rows[cells.owners])
        votes = np.hstack([cells.votes, present]) if present.size else cells.votes
        moves = votes @ self._doubt.astype(np.float32)
        variance = np.einsum("ij,ij->i", moves, votes) + NOISE
        pull = self._doubt @ self._unseen.T @ contrasts
        pull[: len(mean)] += NOISE * contrasts
        links = votes @ pull.astype(np.float32)
        chosen: list[int] = []
        is_free = np.zeros(len(cells.rows), bool)
        is_free[free] = True
        while True:
            gains = np.einsum("ij,ij->i", links, links) / variance
            worth = np.bincount(cells.owners, gains, len(is_free))
            chosen.append(place := int(np.where(is_free, worth, -1).argmax()))
            if len(chosen) >= min(count, len(free)):
                return cells.rows[chosen]
            is_free[place] = False
            # The answer is not known yet, but what it will settle is.
            for cell in np.flatnonzero(cells.owners == place):
                shared = votes @ moves[cell]
                step = shared / variance[cell]
                links -= np.outer(step, links[cell])
                moves -= np.outer(step, moves[cell])
                variance = np.maximum(variance - step * shared, NOISE)
