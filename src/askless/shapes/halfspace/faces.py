"""Labels that are forced without any margin, because the boundary may pass through their points.

An oracle that rounds can give such a point either label, whatever its neighbours on the boundary
got. The exception is a flat along which only some columns vary and the rest are fixed: if those
columns have no weight, the flat has one score, rounding included, and otherwise there is a margin.
"""

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.halfspace.conic import combine, in_use, inverse
from askless.shapes.halfspace.exact import in_cone
from askless.shapes.halfspace.order import ZERO
from askless.shapes.halfspace.version_space import VersionSpace
from askless.shapes.halfspace.whitening import lengths


def on_face(space: VersionSpace, support: Ints, targets: Floats, rounding: Floats) -> Mask:
    """Which targets are mixes of these normals, up to rounding."""
    normals = space.normals[support]
    mixes = np.maximum(targets @ inverse(normals), 0)
    return np.asarray(
        lengths(mixes @ normals - targets) <= 4 * (mixes @ space.rounding[support] + rounding)
    )


def forced_on_face(space: VersionSpace, support: Ints, places: Ints, positive: Mask) -> Mask:
    """Which of these labels are safe to infer, given the normals that the first is a mix of.

    A negative label needs a strict constraint in its mix. It always has one, as only negative
    labels make the constant coordinate negative.
    """
    targets, rounding = space.signed(places, positive), space.whitening.rounding[places]
    if space.exact_oracle:
        forced = on_face(space, support, targets, rounding)
    else:
        support = _within_flat(space, support, int(places[0]), targets[0])
        forced = on_face(space, support, targets, rounding) & _well_inside(
            space, support, targets, rounding
        )
    if forced.any():
        generators, whole = space.as_integers(support, places[forced])
        whole[~positive[forced]] *= -1
        forced[forced] = in_cone(generators, whole)
    return forced


def _well_inside(space: VersionSpace, support: Ints, targets: Floats, rounding: Floats) -> Mask:
    """Which targets are so far from the face's own rim that even small weights leave a margin."""
    solver = inverse(space.normals[support])
    mixes = targets @ solver
    depth = (mixes / lengths(solver.T)).min(axis=1, initial=np.inf)
    return np.asarray(depth > np.sqrt(np.abs(mixes) @ space.rounding[support] + rounding))


def _within_flat(space: VersionSpace, support: Ints, place: int, target: Floats) -> Ints:
    """Normals that span the face's widest such flat through the place and mix to it, or none."""
    normals, axes = space.normals[support], space.whitening.axes
    varies = lengths(axes @ inverse(normals) @ normals - axes) < 1e-9 * lengths(axes)
    ends = space.constraints.high[space.used], space.constraints.low[space.used]
    points = space.pool.points
    high, low = (
        np.delete(
            points[np.where(end == ZERO, place, end)], space.whitening.columns[varies], axis=1
        )
        for end in ends
    )
    inside = np.flatnonzero((high == low).all(axis=1))
    chosen = inside[in_use(combine(space.normals[inside], target))]
    return chosen if len(chosen) == 1 + varies.sum() else chosen[:0]
