"""Notices a column of `accuracy_of` whose classes are not the oracle's."""

import numpy as np

from askless.base.text import some
from askless.store.state import State

#: So many answered rows must have predictions that no answer has ever been.
ENOUGH = 10


def mismatches(state: State) -> list[str]:
    """A warning for each such column: it is the wrong one, or spells some classes otherwise."""
    claim, warnings = state.surveys[-1].claim, []
    rows = np.flatnonzero(state.answers >= 0)
    answers = state.answers[rows]
    codes = np.array(list(map(state.classes.find, claim.labels)), int)
    for name in state.options.accuracy_of or []:
        places = claim.parts[rows, 1 + claim.models.index(name)]
        strays = places[np.isin(places, np.flatnonzero(~np.isin(codes, answers)))]
        is_never_right = not (np.append(codes, -1)[places] == answers).any()
        if is_never_right and len(rows) >= min(ENOUGH, len(state)):
            problem = f"None of the {len(rows):,} answers matches its prediction in {name!r}."
        elif len(strays) >= ENOUGH:
            problem = f"Some classes that {name!r} predicts have never been an answer."
        else:
            continue
        if len(strays):
            predicted = some([repr(claim.labels[place]) for place in np.unique(strays)])
            given = some([repr(state.classes.labels[code]) for code in np.unique(answers)])
            problem += f" It has {predicted} where the answers are {given}."
        warnings.append(
            f"{problem} Such predictions count as wrong. Check that accuracy_of names the right "
            "column; if it only spells a class otherwise, rename that class to the answer's."
        )
    return warnings
