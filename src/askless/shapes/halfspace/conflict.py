"""Finding a few facts that no halfspace can have produced, even with the oracle's rounding."""

import numpy as np

from askless.base.arrays import Ints
from askless.shapes.halfspace.centre import Centre, Envelope
from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.exact import in_cone
from askless.shapes.halfspace.mixing import combine, in_use
from askless.shapes.halfspace.order import ZERO


def find_conflict(cone: Cone) -> tuple[int, ...]:
    """Places in the list of facts; empty if the facts fit."""
    statements = cone.evidence.order.cycle()
    if not len(statements) and cone.blurred:
        support = _cancelling(cone)
        if _no_room(cone) or (cone.exact_oracle and _cancel_exactly(cone, support)):
            statements = cone.used[support]
    return tuple(sorted(cone.evidence.sources[statements].tolist()))


def _no_room(cone: Cone) -> bool:
    """Whether every direction breaks some constraint by more than its fuzz."""
    evidence = cone.evidence
    if not evidence.one_class:
        return Envelope(cone.centre).empty
    # A constant score fits labels of one class and ties every pair, so leave the offset out.
    pairs = ((evidence.high != ZERO) & (evidence.low != ZERO))[cone.used]
    if not (pairs & cone.strict).any():
        return False
    return Envelope(Centre(cone.normals[pairs, 1:], cone.fuzz[pairs])).empty


def _cancelling(cone: Cone) -> Ints:
    """Normals, a strict one among them, that sum to zero: at most one more than the dimension."""
    generators = np.column_stack([cone.normals, cone.strict])
    target = np.eye(generators.shape[1])[-1]
    mix = combine(generators, target)
    if np.linalg.norm(mix @ generators - target) > 1e-9:
        return np.arange(len(mix))
    return np.flatnonzero(in_use(mix))


def _cancel_exactly(cone: Cone, support: Ints) -> bool:
    normals = cone.as_integers(support, support[:0])[0]
    strict = np.argmax(cone.strict[support])
    opposed = in_cone(np.delete(normals, strict, axis=0), -normals[[strict]])
    return bool(cone.strict[support[strict]] and opposed[0])
