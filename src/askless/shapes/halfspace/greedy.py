"""The question whose answer is least predictable, which about halves the weights that fit."""

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.evidence import Evidence
from askless.shapes.halfspace.frontier import Frontier

STREAK = 6  # labels alike in a row that are unlikely if each of them is a toss-up
RIVALS = 16


def greedy_question(cone: Cone, frontier: Frontier, *, compare: bool) -> tuple[int, ...]:
    """One place to label or two to compare; empty if nothing in the window is open."""
    found = frontier.open_among(cone, _by_promise(cone, frontier.window), 1)
    if found and compare and _labels_stall(cone.evidence, len(cone.frame.columns)):
        return closest_call(cone, found[0], frontier.window) or (found[0],)
    return tuple(found)


def _by_promise(cone: Cone, places: Ints) -> Ints:
    vectors = cone.frame.vectors[places]
    if cone.evidence.one_class:
        # The other class may be tiny, so look where it must be if it exists: at the far end.
        scores = vectors @ cone.centre.weights
        distance: Floats = scores if cone.evidence.answers.all() else -scores
    else:
        distance = cone.centre.certainty(vectors)
    return places[np.argsort(distance, kind="stable")]


def _labels_stall(evidence: Evidence, columns: int) -> bool:
    """Labels that keep coming out alike only chip at the pool, but one is due now and then."""
    patience = 3 if evidence.one_class else STREAK
    return columns > 1 and evidence.streak >= patience and evidence.since_label < min(columns, 4)


def closest_call(cone: Cone, place: int, among: Ints) -> tuple[int, ...]:
    """The place, and the other one that is hardest to rank against it; empty if none is left."""
    rivals = among[among != place]
    certainty = cone.centre.certainty(cone.frame.vectors[rivals] - cone.frame.vectors[place])
    for rival in rivals[np.argsort(certainty, kind="stable")[:RIVALS]].tolist():
        if (place, rival) not in cone.evidence.compared:
            return place, rival
    return ()
