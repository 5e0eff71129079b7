"""Draws one round, and writes down all that its bets need."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from askless.base.arrays import Floats, Ints, blocks
from askless.goals.measure.sets import Sets
from askless.schema.records import Drawn

#: From rows of the pool to their chances of each class.
Forecaster = Callable[[Ints], Floats]

CELLS = 2**20  # rows times classes in memory at once


def moments(sets: Sets, number: int, rows: Ints, weights: Floats, forecast: Forecaster) -> Floats:
    """Five lines about one set's rows, by class. With f a forecast and w a weight, the sums of f,
    f(1 - f) and f(1 - f) / w, and the largest f / w and (1 - f) / w. `weights` is for all rows."""
    rows = sets.within_reach(number, rows)
    classes = forecast(rows[:0]).shape[1]
    result = np.zeros((5, classes))
    for block in blocks(len(rows), CELLS // classes):
        inside, scale = sets.inside(number, rows[block], classes), 1 / weights[rows[block], None]
        chances = forecast(rows[block]) * inside
        against = inside - chances
        noise = chances * against
        result[:3] += chances.sum(axis=0), noise.sum(axis=0), scale[:, 0] @ noise
        result[3:] = np.maximum(result[3:], [(x * scale).max(axis=0) for x in (chances, against)])
    return result


def draw(
    sets: Sets,
    earlier: Sequence[Drawn],
    rows: Ints,
    uniforms: Floats,
    count: int,
    weights: Floats,
    forecast: Forecaster,
) -> dict[str, Any]:
    """`count` draws among `rows`, as fields of `Drawn`. All other rows count as known.

    Taken in order of an exponential over their weight, rows are drawn without replacement, each
    time with chances in proportion to the weights.
    """
    drawn = rows[np.argsort(-np.log1p(-uniforms) / weights[rows], kind="stable")[:count]]
    is_new = np.ones(len(sets.parts), bool)
    is_new[rows] = False
    for other in earlier:
        is_new[other.known] = is_new[other.rows] = False
    table = [moments(sets, number, rows, weights, forecast) for number in range(len(sets))]
    return {
        "rows": drawn.astype(np.int32),
        "weights": weights[drawn],
        "mass": float(weights[rows].sum()),
        "least_weight": float(weights[rows].min()),
        "known": np.flatnonzero(is_new).astype(np.int32),
        "chances": forecast(drawn),
        "moments": np.stack(table, axis=1),
        "codes": sets.codes,
    }
