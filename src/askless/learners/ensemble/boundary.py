"""The localised model in the default learner: when it is fitted, and which rows it asks about."""

import numpy as np
from scipy.special import logit

from askless.base.arrays import Floats, Ints
from askless.learners.ensemble.neighbours import Anchored
from askless.models.geometry import standardised
from askless.models.hedge import SHARPNESS
from askless.models.localised import Localised, fit_localised

# Narrowing a band takes some twenty answers per column, so wider pools would never get there.
MOST_COLUMNS, LEAST_ANSWERS_PER_COLUMN = 64, 4
# Of a batch, once this model leads. The rest goes where the other models would contradict it.
BAND_SHARE = 0.7


class Boundary:
    """A member like the others, for two classes."""

    def __init__(self, model: Localised) -> None:
        self._model = model

    @classmethod
    def fit(cls, anchored: Anchored, labels: Ints) -> "Boundary | None":
        width = anchored.views.points.shape[1]
        if width > min(MOST_COLUMNS, len(labels) / LEAST_ANSWERS_PER_COLUMN):
            return None
        return cls(fit_localised(standardised(anchored.views.points), labels == 1))

    def __call__(self, anchored: Anchored) -> Floats:
        odds = logit(self._model.chances(standardised(anchored.views.points))) / SHARPNESS
        return np.asarray(odds[:, None] * [-0.5, 0.5], dtype=np.float32)

    def band(self, anchored: Anchored, count: int) -> Ints:
        """The indices of the rows whose side is least certain.

        Doubt would not find them: under noise, every row is doubtful.
        """
        certainty = np.abs(self._model.certainty(standardised(anchored.views.points)))
        return np.argsort(certainty, kind="stable")[:count]
