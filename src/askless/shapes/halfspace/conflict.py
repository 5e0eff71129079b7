"""Finding a few facts that no halfspace can have produced, even with the oracle's rounding."""

import numpy as np

from askless.base.arrays import Ints
from askless.shapes.halfspace.centre import AnalyticCentre, Ellipsoid
from askless.shapes.halfspace.conic import combine, in_use
from askless.shapes.halfspace.exact import in_cone
from askless.shapes.halfspace.order import ZERO
from askless.shapes.halfspace.version_space import VersionSpace


def find_conflict(space: VersionSpace) -> tuple[int, ...]:
    """Places in the list of facts; empty if the facts fit."""
    statements = space.constraints.order.cycle()
    if not len(statements) and space.rests_on_rounding:
        support = _cancelling(space)
        if _no_room(space) or (space.exact_oracle and _cancel_exactly(space, support)):
            statements = space.used[support]
    return tuple(sorted(space.constraints.sources[statements].tolist()))


def _no_room(space: VersionSpace) -> bool:
    """Whether every direction breaks some constraint by more than its rounding error."""
    constraints = space.constraints
    if not constraints.one_class:
        return Ellipsoid(space.centre).empty
    # A constant score fits labels of one class and ties every pair, so leave the offset out.
    pairs = ((constraints.high != ZERO) & (constraints.low != ZERO))[space.used]
    if not (pairs & space.strict).any():
        return False
    return Ellipsoid(AnalyticCentre(space.normals[pairs, 1:], space.rounding[pairs])).empty


def _cancelling(space: VersionSpace) -> Ints:
    """Normals, a strict one among them, that sum to zero: at most one more than the dimension."""
    generators = np.column_stack([space.normals, space.strict])
    target = np.eye(generators.shape[1])[-1]
    mix = combine(generators, target)
    if np.linalg.norm(mix @ generators - target) > 1e-9:
        return np.arange(len(mix))
    return np.flatnonzero(in_use(mix))


def _cancel_exactly(space: VersionSpace, support: Ints) -> bool:
    normals = space.as_integers(support, support[:0])[0]
    strict = np.argmax(space.strict[support])
    opposed = in_cone(np.delete(normals, strict, axis=0), -normals[[strict]])
    return bool(space.strict[support[strict]] and opposed[0])
