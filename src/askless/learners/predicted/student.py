"""A student: models trained on cheap labels, which average those labels' random errors away.

No row's forecast has seen that row's own label, so it is evidence beside the label.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats, Ints, blocks
from askless.base.randomness import stream
from askless.features.encode import Views
from askless.features.space import FeatureSpace
from askless.learners.ensemble.learner import numerical
from askless.learners.predicted.noise import Stack, fit_stack
from askless.learners.predicted.student_models import Model, fit_models
from askless.schema.questions import UNKNOWN

# The training rows, and those times the classes, bound the time and memory of a fit.
MOST_ROWS, MOST_CELLS, STACKED_CELLS = 20_000, 4_000_000, 400_000
CONTENDERS = 4
# Added to a class's chance and to its share, so that no ratio is extreme.
LEAST_CHANCE = 1e-4


@dataclass(frozen=True)
class Ratios:
    """What a student makes of some rows' features, as log-likelihood ratios.

    `values` has a column for each of a row's likeliest `classes`, and a last one for any other.
    """

    classes: Ints
    values: Floats

    @classmethod
    def none(cls, rows: int) -> "Ratios":
        return cls(np.zeros((rows, 0), np.int16), np.zeros((rows, 1), np.float16))

    def __getitem__(self, rows: Ints | slice) -> "Ratios":
        return Ratios(self.classes[rows], self.values[rows])


@dataclass(frozen=True)
class Student:
    """`shares` are those of `classes` in its forecasts of its training rows.

    `skill` is the share of the classes' entropy that the features remove, from 0 to 1.
    """

    classes: Ints
    shares: Floats
    skill: float
    models: list[Model]
    stack: Stack

    def log_chances(self, views: Views) -> Floats:
        """Rows × `classes`. For a training row this is not cross-fitted."""
        return self.stack.log_chances(np.dstack([model.scores(views) for model in self.models]))

    def ratios(self, log_chances: Floats) -> Ratios:
        top = np.argsort(-log_chances, axis=1, kind="stable")[:, :CONTENDERS]
        chances, shares = (
            np.column_stack([part, (1 - part.sum(axis=1)).clip(0)]) + LEAST_CHANCE
            for part in (np.exp(np.take_along_axis(log_chances, top, 1)), self.shares[top])
        )
        return Ratios(
            self.classes[top].astype(np.int16), np.log(chances / shares).astype(np.float16)
        )

    @property
    def precision(self) -> Floats:
        """For each class, the estimated share of the rows labelled so that truly are."""
        joint = self.shares[:, None] * self.stack.transitions
        return np.asarray(joint.diagonal() / joint.sum(axis=0))


class CrossFit:
    """A student of some `rows` of a pool, whose forecasts of those rows are cross-fitted."""

    @numerical
    def __init__(self, space: FeatureSpace, rows: Ints, labels: Ints, seed: int) -> None:
        """Takes what `training_set` gives, with two classes or more."""
        order = np.argsort(rows)
        self.space, self._rows = space, rows[order]
        classes, labels = np.unique(labels[order], return_inverse=True)
        fits = fit_models(
            space.views(self._rows), labels, int(stream(seed, "student").integers(2**31))
        )
        models, parts = zip(*fits, strict=True)
        scores, stacked = np.dstack(parts), order < STACKED_CELLS // len(classes)
        stack = fit_stack(scores[stacked], labels[stacked])
        self._held_out = stack.log_chances(scores)
        chances = np.exp(self._held_out)
        shares = (chances.sum(axis=0) + 1) / (len(labels) + len(classes))
        skill = 1 - (chances * self._held_out).sum(axis=1).mean() / (shares @ np.log(shares))
        self.student = Student(classes, shares, max(0.0, float(skill)), list(models), stack)

    def log_chances(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Any rows of the pool, in blocks: the rows, and a column for each class."""
        for block in blocks(len(rows), MOST_CELLS // len(self.student.classes)):
            some = rows[block]
            places = np.searchsorted(self._rows, some).clip(max=len(self._rows) - 1)
            known, is_new = self._held_out[places], self._rows[places] != some
            if is_new.any():
                known[is_new] = np.vstack(self.space.map(self.student.log_chances, some[is_new]))
            yield some, known


def training_set(rows: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """The first of these rows that have a label, and those labels."""
    rows, labels = rows[labels != UNKNOWN][:MOST_ROWS], labels[labels != UNKNOWN][:MOST_ROWS]
    count = MOST_CELLS // max(1, len(np.unique(labels)))
    return rows[:count], labels[:count]
