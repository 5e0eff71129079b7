"""Keeps a pool's student and its forecasts from one fit of the learner to the next."""

from threading import Lock

import numpy as np

from askless.base.arrays import Ints
from askless.learners.predicted.student import CONTENDERS, CrossFit, Ratios, training_set
from askless.pool.pool import Pool

# With fewer labels, or fewer than this many for each class, there is no noise to average out.
FEWEST_ROWS, FEWEST_PER_CLASS = 50, 3


class StudentCache:
    """Keeps the last student, since the cheap labels change far less often than the answers."""

    def __init__(self, pool: Pool, seed: int) -> None:
        self._pool, self._seed = pool, seed
        self._last: tuple[tuple[int, bytes], CachedStudent] | None = None
        self._lock = Lock()

    def trained_on(self, rows: Ints, labels: Ints, answers: int) -> "CachedStudent | None":
        training = training_set(rows, labels)
        classes = len(np.unique(training[1]))
        if classes < 2 or len(training[1]) < max(FEWEST_ROWS, FEWEST_PER_CLASS * classes):
            return None
        key = self._pool.sample_size(answers), np.concatenate(training).tobytes()
        with self._lock:
            if self._last is None or self._last[0] != key:
                fit = CrossFit(self._pool.feature_space(answers), *training, self._seed)
                self._last = key, CachedStudent(fit, len(self._pool))
            return self._last[1]


class CachedStudent:
    """A student, and its ratios for the rows that it has scored so far."""

    def __init__(self, fit: CrossFit, rows: int) -> None:
        self.fit = fit
        width = min(CONTENDERS, len(fit.student.classes))
        self._ratios = Ratios(np.zeros((rows, width), "i2"), np.zeros((rows, width + 1), "f2"))
        self._is_scored = np.zeros(rows, bool)

    def ratios(self, rows: Ints) -> Ratios:
        for some, log_chances in self.fit.log_chances(rows[~self._is_scored[rows]]):
            new = self.fit.student.ratios(log_chances)
            self._ratios.classes[some], self._ratios.values[some] = new.classes, new.values
            self._is_scored[some] = True
        return self._ratios[rows]
