"""The labels that a job has changed, against those that its rows came with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from askless.base.arrays import Ints
from askless.pool.predicted import read_predicted
from askless.schema.classes import Classes
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN, Label
from askless.tables.table import Table


def changes(
    table: Table, options: Options, classes: Classes, labels: NDArray[Any]
) -> tuple[Ints, list[Label]]:
    """Where `labels` differ from the first `predicted` column: the positions, and its labels.

    A row that lacks either label has not changed, and neither has one whose class was renamed.
    """
    if not options.predicted or options.predicted[0] not in table.frame.columns:
        return np.zeros(0, int), []
    column, new = read_predicted(table, options)[0], labels.tolist()
    found = ((label, classes.find(label)) for label in {*column.labels, *new} if label is not None)
    codes: dict[Label | None, int] = {label: code for label, code in found if code is not None}
    before = np.array([codes.get(label, UNKNOWN) for label in column.labels])[column.places]
    after = np.array([codes.get(label, UNKNOWN) for label in new])
    positions = np.flatnonzero((before != after) & (before != UNKNOWN) & (after != UNKNOWN))
    return positions, classes.values(before[positions]).tolist()
