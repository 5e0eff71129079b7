"""What existing models' predictions show without any answer."""

from dataclasses import replace

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.goals.pick.contention import ABSTAINS, Contention, contested
from askless.goals.pilot import Pilot
from askless.lab.diagnosis.findings import Estimate
from askless.lab.diagnosis.holdout import Holdout
from askless.lab.diagnosis.report import Diagnosis
from askless.lab.diagnosis.statistics import proportion
from askless.pool.predicted import Predicted, read_predicted, read_scores
from askless.schema.classes import Classes
from askless.schema.questions import Label


class Predictions:
    """Of a fair sample of the pool."""

    def __init__(self, pilot: Pilot) -> None:
        pool, self._classes = pilot.pool, Classes()
        self._table, self._scores = pool.table, pilot.options.scores
        self._places = pool.positions[pool.sample_of(np.arange(len(pool)), 0)]
        self._pilot, self._columns = pilot, list(read_predicted(pool.table, pilot.options))
        self._votes = np.column_stack([*map(self._coded, self._columns)])

    def _coded(self, predicted: Predicted) -> Ints:
        codes = [ABSTAINS if each is None else self._classes.add(each) for each in predicted.labels]
        return np.asarray(np.array(codes)[predicted.places[self._places]])

    def balance(self) -> dict[Label, Estimate]:
        """The models' mean share of each class, and the least and the most that one gives it."""
        labels, cast = self._classes.labels, [votes[votes >= 0] for votes in self._votes.T]
        shares = np.array([np.bincount(v, minlength=len(labels)) / len(v) for v in cast if len(v)])
        return {
            label: Estimate(float(column.mean()), float(column.min()), float(column.max()))
            for label, column in zip(labels, shares.T, strict=True)
        }

    def doubt(self) -> Floats | None:
        """What the first model says of itself, if its scores can be read as chances."""
        scores = read_scores(self._table, self._scores)[self._places]
        stated = ~np.isnan(scores)
        if not stated.any() or scores[stated].min() < 0 or scores[stated].max() > 1:
            return None
        return np.where(stated & (self._votes[:, 0] != ABSTAINS), 1 - scores, 0.5)

    def agreement(self, holdout: Holdout) -> dict[str, Estimate]:
        """How often each column gives the oracle's answer."""
        pilot, found = self._pilot, {}
        find, places = pilot.state.classes.find, pilot.pool.positions[holdout.rows]
        for name, column in zip(pilot.options.predicted or [], self._columns, strict=True):
            labels = (column.labels[place] for place in column.places[places])
            codes = [ABSTAINS if label is None else find(label) for label in labels]
            found[name] = proportion(int((np.array(codes) == holdout.answers).sum()), len(places))
        return found

    def described(self, found: Diagnosis) -> Diagnosis:
        """Adds how the models differ, if they do."""
        contention = Contention(self._votes)
        if len(contention.distinct) < 2:
            return found
        return replace(
            found,
            contested=float(contested(self._votes).mean()),
            zeta=Estimate(None, *contention.compactness()),
            disagreement_coefficient=coefficient(contention, found.max_error or 0),
        )


def coefficient(contention: Contention, least_radius: float) -> float:
    """The most rows in contention, per row of radius, over balls about the most central model.

    >>> coefficient(Contention(np.tri(100, 99, -1, dtype=int)), 0.01)
    2.0
    """
    votes, distances = contention.predictions, contention.distances
    centre = distances.sum(axis=1).argmin()
    order = np.argsort(distances[centre])
    differs = np.logical_or.accumulate(votes[:, order] != votes[:, [centre]], axis=1)
    radii = np.maximum(distances[centre, order], max(1, least_radius * len(votes)))
    return float((differs.sum(axis=0) / radii).max())
