"""Where models disagree, and how compact their predictions are. None of this needs a label.

`predictions` is rows × models, of class numbers from 0, with `ABSTAINS` where a model gives none.
Large arrays are read fastest in Fortran order.
"""

from functools import cached_property

import numpy as np

from askless.base.arrays import Hashes, Ints, Mask, blocks

ABSTAINS = -1


def contested(predictions: Ints) -> Mask:
    """The points of contention: rows on which the models are not unanimous."""
    return np.asarray(predictions.min(axis=1) != predictions.max(axis=1))


def compactness(predictions: Ints) -> tuple[float, float]:
    """A lower and an upper bound on ζ, at most a factor of 2 apart.

    ζ is the most, over sets of models, of their points of contention divided by the largest
    disagreement between two of them.

    >>> compactness(np.tri(5, dtype=int)), compactness(np.eye(5, dtype=int))
    ((1.0, 2.0), (2.5, 2.5))
    """
    return Contention(predictions).compactness()


class Contention:
    """Holds each bit of the class numbers packed, so that one operation compares 64 rows."""

    def __init__(self, predictions: Ints) -> None:
        self.predictions = predictions
        bits = int(predictions.max(initial=0)).bit_length()
        self._voting = _packed(predictions.T != ABSTAINS)
        self._planes = [_packed(predictions.T & (1 << bit)) for bit in range(bits)]

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        models, words = self._voting.shape
        agree, both = np.zeros((2, models, models), np.int64)
        for block in blocks(words, max(1, 2**17 // models**2)):
            voting = self._voting[:, block].T
            alike = voting[:, :, None] & voting[:, None]
            both += np.bitwise_count(alike).sum(axis=0, dtype=np.int32)
            for plane in self._planes:
                bits = plane[:, block].T
                alike &= ~bits[:, :, None] ^ bits[:, None]
            agree += np.bitwise_count(alike).sum(axis=0, dtype=np.int32)
        votes = np.diag(both)
        return agree, votes[:, None] + votes - both - agree

    @property
    def agreement(self) -> Ints:
        """For each two models, the rows on which they name the same class."""
        return self._pairs[0]

    @property
    def distances(self) -> Ints:
        """For each two models, the rows on which they differ."""
        return self._pairs[1]

    @cached_property
    def distinct(self) -> Ints:
        """The models that are no copy of an earlier one."""
        return np.unique((self.distances == 0).argmax(axis=1))

    def compactness(self) -> tuple[float, float]:
        """Any set lies in a ball about one of its members, no wider than its own diameter."""
        low = high = 1.0
        for centre in self.distinct:
            ball = self.distinct[np.argsort(self.distances[centre, self.distinct])]
            diameters = np.maximum.accumulate(np.tril(self.distances[np.ix_(ball, ball)]).max(1))
            differs = self._voting ^ self._voting[centre]
            for plane in self._planes:
                differs |= plane ^ plane[centre]
            union, sizes = differs[centre], np.zeros(len(ball) - 1)
            for place, model in enumerate(ball[1:]):
                union |= differs[model]
                sizes[place] = np.bitwise_count(union).sum()
            low = float((sizes / diameters[1:]).max(initial=low))
            high = float((sizes / self.distances[centre, ball[1:]]).max(initial=high))
        return low, high


def _packed(flags: Ints | Mask) -> Hashes:
    octets = np.packbits(flags, axis=1)
    words = np.zeros((len(flags), -(-octets.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words
