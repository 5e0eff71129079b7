"""The version space: the cone of weight vectors that agree with the answers."""

from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.halfspace.centre import AnalyticCentre, Ellipsoid
from askless.shapes.halfspace.constraints import Constraints
from askless.shapes.halfspace.exact import Integers, integers
from askless.shapes.halfspace.order import ZERO
from askless.shapes.halfspace.whitening import Whitening, lengths

CORE = 16  # constraints per dimension that usually hem in the weights as well as all of them do


class VersionSpace:
    """True weights have `normals @ w >= -rounding * |w|`. Normal i is from statement `used[i]`."""

    def __init__(
        self, whitening: Whitening, constraints: Constraints, *, exact_oracle: bool
    ) -> None:
        self.whitening, self.constraints, self.exact_oracle = whitening, constraints, exact_oracle
        self.vectors, self.pool = whitening.vectors, constraints.pool
        high, low = constraints.high, constraints.low
        normals = _at(whitening.vectors, high) - _at(whitening.vectors, low)
        rounding = _at(whitening.rounding, high) + _at(whitening.rounding, low)
        sizes = lengths(normals)
        self.used = np.flatnonzero(sizes > rounding)
        self.normals = normals[self.used] / sizes[self.used, None]
        self.rounding = rounding[self.used] / sizes[self.used]
        self.strict = constraints.strict[self.used]
        self.centre = AnalyticCentre(self.normals, self.rounding)

    @cached_property
    def core(self) -> Ints:
        """The tightest constraints. Thousands of slack ones would slow proofs and weaken bounds."""
        leverage = self.centre.spread(self.normals) * self.centre.duals
        return np.argsort(-leverage, kind="stable")[: CORE * self.normals.shape[1]]

    @cached_property
    def ellipsoid(self) -> Ellipsoid:
        if len(self.core) == len(self.normals):
            return Ellipsoid(self.centre)
        return Ellipsoid(AnalyticCentre(self.normals[self.core], self.rounding[self.core]))

    @cached_property
    def rests_on_rounding(self) -> bool:
        """Whether some strict answer holds only thanks to rounding."""
        room = self.normals @ self.centre.weights
        return bool((self.strict & (room < 4 * self.centre.relaxation)).any())

    def guess(self, places: Ints) -> Mask:
        return np.asarray(self.vectors[places] @ self.centre.weights >= 0)

    def signed(self, places: Ints, positive: Mask) -> Floats:
        """The vectors whose scores are positive if these labels are right."""
        return np.asarray(self.vectors[places] * np.where(positive, 1.0, -1.0)[:, None])

    def as_integers(self, support: Ints, places: Ints) -> tuple[Integers, Integers]:
        """These normals and these points in the original columns, without any rounding."""
        ends = self.constraints.high[self.used[support]], self.constraints.low[self.used[support]]
        involved = np.concatenate([*ends, places])
        points = self.pool.points[involved][:, self.whitening.columns]
        whole = integers(np.insert(points, 0, 1, axis=1))
        whole[involved == ZERO] = 0
        high, low, targets = np.split(whole, [len(support), 2 * len(support)])
        return high - low, targets


def _at(values: Floats, places: Ints) -> Floats:
    taken = values[places]
    taken[places == ZERO] = 0
    return taken
