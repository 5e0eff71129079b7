"""Whole jobs whose learner believes a helper that is confidently wrong on a hidden set of rows."""

import numpy as np
import pytest
from scipy.stats import binom

from askless import Job
from askless.certify import ladder
from askless.forecast import pacing
from askless.learners.protocol import Belief, Proposal
from askless.oracles.protocol import Function
from tests.helpers import answer

ROWS, CONFIDENCE, RUNS = 300, 0.8, 40
POINTS = np.arange(ROWS, dtype=float)
TRUTH = np.arange(ROWS) % 2
LIMIT = binom.ppf(0.999, RUNS, 1 - CONFIDENCE)


class Deceiver(Function):
    """Wrong on half of the rows, more than any ladder allows, and surest of those."""

    at_once = ROWS

    def answer(self, view, questions, tell):
        for question in questions:
            (row,) = question.rows
            tell(question, TRUTH[row] ^ (row < ROWS // 2), 0.9999 - row / 1e5)


class Credulous:
    """Takes every vote at its word. Its first questions, and so the trial, miss the hidden rows."""

    theory = None

    def __init__(self, helped=None):
        self.labels, self.doubt = np.zeros(ROWS, int), np.full(ROWS, 0.5, np.float32)
        if helped is not None:
            self.labels[helped.rows], self.doubt[helped.rows] = helped.labels, 1 - helped.confidence

    def check(self):
        pass

    def fit(self, evidence):
        return Credulous(evidence.helped)

    def judge(self, rows):
        return Belief(self.labels[rows], self.doubt[rows], self.doubt[rows])

    def propose(self, rows, count):
        return Proposal(rows[-count:], np.zeros((len(rows[-count:]), 0), np.float32))


def _is_false(seed):
    options = {"classes": [0, 1], "confidence": CONFIDENCE, "max_error": 0.1, "seed": seed}
    options["helper_cost"] = 0
    with Job(POINTS, helper=Deceiver(None), **options) as job:
        answer(job, TRUTH, batch=ROWS)
        result = job.result()
    assert result.helper_questions == ROWS
    return (result.labels != TRUTH).sum() > result.certificate.max_wrong


@pytest.mark.parametrize("rates", [1, 0.25])
def test_false_certificates_stay_within_the_promise_unless_the_rates_are_cut(monkeypatch, rates):
    monkeypatch.setattr("askless.goals.labelling.goal.learner_for", lambda *_: Credulous())
    # Validity must not depend on the forecasts, so a crude one, which is quicker, will do.
    monkeypatch.setattr(pacing.Prospect, "best_delay", lambda self, cost: (self.free, self.free))
    scale = ladder.smallest_scale
    monkeypatch.setattr(ladder, "smallest_scale", lambda *shape: rates * scale(*shape))
    false = sum(map(_is_false, range(RUNS)))
    assert 0 < false <= LIMIT if rates == 1 else false > LIMIT
