"""Labels that are forced without any margin, because the boundary may pass through their points.

An oracle that rounds can give such a point either label, whatever its neighbours on the boundary
got. The exception is a flat along which only some columns vary and the rest are fixed: if those
columns have no weight, the flat has one score, rounding included, and otherwise there is a margin.
"""

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.exact import in_cone
from askless.shapes.halfspace.frame import lengths
from askless.shapes.halfspace.mixing import combine, in_use, inverse
from askless.shapes.halfspace.order import ZERO


def on_face(cone: Cone, support: Ints, targets: Floats, fuzz: Floats) -> Mask:
    """Which targets are mixes of these normals, up to rounding."""
    normals = cone.normals[support]
    mixes = np.maximum(targets @ inverse(normals), 0)
    return np.asarray(lengths(mixes @ normals - targets) <= 4 * (mixes @ cone.fuzz[support] + fuzz))


def forced_on_face(cone: Cone, support: Ints, places: Ints, positive: Mask) -> Mask:
    """Which of these labels are safe to infer, given the normals that the first is a mix of.

    A negative label needs a strict constraint in its mix. It always has one, as only negative
    labels make the constant coordinate negative.
    """
    targets, fuzz = cone.signed(places, positive), cone.frame.fuzz[places]
    if cone.exact_oracle:
        forced = on_face(cone, support, targets, fuzz)
    else:
        support = _within_flat(cone, support, int(places[0]), targets[0])
        forced = on_face(cone, support, targets, fuzz) & _well_inside(cone, support, targets, fuzz)
    if forced.any():
        generators, whole = cone.as_integers(support, places[forced])
        whole[~positive[forced]] *= -1
        forced[forced] = in_cone(generators, whole)
    return forced


def _well_inside(cone: Cone, support: Ints, targets: Floats, fuzz: Floats) -> Mask:
    """Which targets are so far from the face's own rim that even small weights leave a margin."""
    unmix = inverse(cone.normals[support])
    mixes = targets @ unmix
    depth = (mixes / lengths(unmix.T)).min(axis=1, initial=np.inf)
    return np.asarray(depth > np.sqrt(np.abs(mixes) @ cone.fuzz[support] + fuzz))


def _within_flat(cone: Cone, support: Ints, place: int, target: Floats) -> Ints:
    """Normals that span the face's widest such flat through the place and mix to it, or none."""
    normals, axes = cone.normals[support], cone.frame.axes
    varies = lengths(axes @ inverse(normals) @ normals - axes) < 1e-9 * lengths(axes)
    ends = cone.evidence.high[cone.used], cone.evidence.low[cone.used]
    points = cone.evidence.pool.points
    high, low = (
        np.delete(points[np.where(end == ZERO, place, end)], cone.frame.columns[varies], axis=1)
        for end in ends
    )
    inside = np.flatnonzero((high == low).all(axis=1))
    chosen = inside[in_use(combine(cone.normals[inside], target))]
    return chosen if len(chosen) == 1 + varies.sum() else chosen[:0]
