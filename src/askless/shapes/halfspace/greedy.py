"""Uncertainty sampling at the analytic centre, which about halves the version space."""

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.shapes.halfspace.constraints import Constraints
from askless.shapes.halfspace.frontier import Frontier
from askless.shapes.halfspace.version_space import VersionSpace

STREAK = 6  # labels alike in a row that are unlikely if each of them is a toss-up
RIVALS = 16  # partners tried for a comparison that has not been asked yet


def greedy_question(space: VersionSpace, frontier: Frontier, *, compare: bool) -> tuple[int, ...]:
    """One place to label or two to compare; empty if nothing in the window is open."""
    found = frontier.open_among(space, _by_uncertainty(space, frontier.window), 1)
    if found and compare and _labels_stall(space.constraints, len(space.whitening.columns)):
        return least_certain_pair(space, found[0], frontier.window) or (found[0],)
    return tuple(found)


def _by_uncertainty(space: VersionSpace, places: Ints) -> Ints:
    vectors = space.vectors[places]
    if space.constraints.one_class:
        # The other class may be tiny, so look where it must be if it exists: at the far end.
        scores = vectors @ space.centre.weights
        distance: Floats = scores if space.constraints.answers.all() else -scores
    else:
        distance = space.centre.certainty(vectors)
    return places[np.argsort(distance, kind="stable")]


def _labels_stall(constraints: Constraints, columns: int) -> bool:
    """Labels that keep coming out alike only chip at the pool, but one is due now and then."""
    patience = 3 if constraints.one_class else STREAK
    return (
        columns > 1 and constraints.streak >= patience and constraints.since_label < min(columns, 4)
    )


def least_certain_pair(space: VersionSpace, place: int, among: Ints) -> tuple[int, ...]:
    """The place, and the other one that is hardest to rank against it; empty if none is left."""
    rivals = among[among != place]
    certainty = space.centre.certainty(space.vectors[rivals] - space.vectors[place])
    for rival in rivals[np.argsort(certainty, kind="stable")[:RIVALS]].tolist():
        if (place, rival) not in space.constraints.compared:
            return place, rival
    return ()
