"""The facts as linear constraints on the weights."""

from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.halfspace.centre import Centre, Envelope
from askless.shapes.halfspace.evidence import Evidence
from askless.shapes.halfspace.exact import Integers, integers
from askless.shapes.halfspace.frame import Frame, lengths
from askless.shapes.halfspace.order import ZERO

CORE = 16  # constraints per dimension that usually hem in the weights as well as all of them do


class Cone:
    """True weights have `normals @ w >= -fuzz * |w|`. Normal i comes from statement `used[i]`."""

    def __init__(self, frame: Frame, evidence: Evidence, *, exact_oracle: bool) -> None:
        self.frame, self.evidence, self.exact_oracle = frame, evidence, exact_oracle
        high, low = evidence.high, evidence.low
        normals = _at(frame.vectors, high) - _at(frame.vectors, low)
        fuzz = _at(frame.fuzz, high) + _at(frame.fuzz, low)
        sizes = lengths(normals)
        self.used = np.flatnonzero(sizes > fuzz)
        self.normals = normals[self.used] / sizes[self.used, None]
        self.fuzz = fuzz[self.used] / sizes[self.used]
        self.strict = evidence.strict[self.used]
        self.centre = Centre(self.normals, self.fuzz)

    @cached_property
    def core(self) -> Ints:
        """The tightest constraints. Thousands of slack ones would slow proofs and weaken bounds."""
        leverage = self.centre.spread(self.normals) * self.centre.pressure
        return np.argsort(-leverage, kind="stable")[: CORE * self.normals.shape[1]]

    @cached_property
    def envelope(self) -> Envelope:
        if len(self.core) == len(self.normals):
            return Envelope(self.centre)
        return Envelope(Centre(self.normals[self.core], self.fuzz[self.core]))

    @cached_property
    def blurred(self) -> bool:
        """Whether some strict answer holds only thanks to rounding."""
        room = self.normals @ self.centre.weights
        return bool((self.strict & (room < 4 * self.centre.give)).any())

    def guess(self, places: Ints) -> Mask:
        return np.asarray(self.frame.vectors[places] @ self.centre.weights >= 0)

    def signed(self, places: Ints, positive: Mask) -> Floats:
        """The vectors whose scores are positive if these labels are right."""
        return np.asarray(self.frame.vectors[places] * np.where(positive, 1.0, -1.0)[:, None])

    def as_integers(self, support: Ints, places: Ints) -> tuple[Integers, Integers]:
        """These normals and these points in the original columns, without any rounding."""
        ends = self.evidence.high[self.used[support]], self.evidence.low[self.used[support]]
        involved = np.concatenate([*ends, places])
        points = self.evidence.pool.points[involved][:, self.frame.columns]
        whole = integers(np.insert(points, 0, 1, axis=1))
        whole[involved == ZERO] = 0
        high, low, targets = np.split(whole, [len(support), 2 * len(support)])
        return high - low, targets


def _at(values: Floats, places: Ints) -> Floats:
    taken = values[places]
    taken[places == ZERO] = 0
    return taken
