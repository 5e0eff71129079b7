"""Finding a few facts that no halfspace can have produced, even with the oracle's rounding."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from askless.arrays import Ints
from askless.shapes.halfspace.centre import Centre, Envelope
from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.evidence import ZERO, Evidence
from askless.shapes.halfspace.exact import in_cone
from askless.shapes.halfspace.mixing import combine, in_use


def find_conflict(cone: Cone) -> tuple[int, ...]:
    """Places in the list of facts; empty if the facts fit."""
    statements = _cycle(cone.evidence)
    if not len(statements) and cone.blurred:
        support = _cancelling(cone)
        if _no_room(cone) or (cone.exact_oracle and _cancel_exactly(cone, support)):
            statements = cone.used[support]
    return tuple(sorted(cone.evidence.sources[statements].tolist()))


def _cycle(evidence: Evidence) -> Ints:
    """Statements that rank a score above itself, which not even rounding can explain."""
    if not evidence.strict.any():
        return np.empty(0, dtype=np.intp)
    nodes, ends = np.unique([evidence.high, evidence.low], return_inverse=True)
    high, low = ends.reshape(2, -1).astype(np.int32)
    graph = csr_array((np.ones(len(high)), (high, low)), shape=(len(nodes), len(nodes)))
    component = connected_components(graph, connection="strong")[1]
    cycle = np.flatnonzero(evidence.strict & (component[high] == component[low]))[-1:].tolist()
    if cycle:
        start, node = low[cycle[0]], high[cycle[0]]
        parents = breadth_first_order(graph, start)[1]
        while node != start:
            cycle.append(int(np.argmax((high == parents[node]) & (low == node))))
            node = parents[node]
    return np.array(cycle, dtype=np.intp)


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
