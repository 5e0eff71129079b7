"""`askless_confidence` is about the pool, and not about the rows that were chosen for asking."""

import numpy as np
import pandas as pd
import pytest

import askless
from askless.forecast.calibration import calibrate


def test_answers_at_the_highest_doubts_do_not_settle_the_risk_of_easy_rows():
    doubt = np.repeat([0.4, 0.6], 1000)
    faulty = np.concatenate([np.arange(1000) < 300, np.arange(1000) < 700])
    risks = calibrate(doubt, faulty, np.ones(2000)).scenarios(np.array([0.4, 0.03]))
    assert risks[:, 0] == pytest.approx(0.3, abs=0.07)
    assert risks[:, 1].max() > 4 * risks[:, 1].min()


@pytest.mark.parametrize("options", [{"max_error": 0.1}, {"budget": 900}])
def test_the_estimate_follows_the_unasked_rows(options):
    """The scores single out a few hopeless rows, and say nothing of the others."""
    rng = np.random.default_rng(0)
    truth, sure = rng.integers(3, size=3000), rng.random(3000)
    wrong = rng.random(3000) < np.where(sure < 0.1, 0.5, 0.08)
    frame = pd.DataFrame({"model": (truth + wrong) % 3, "sure": sure})
    result = askless.label(frame, truth.__getitem__, predicted="model", scores="sure", **options)
    unasked = result.source == "predicted"
    true_error = np.mean(result.labels[unasked] != truth[unasked])
    assert 1 - result.confidence[unasked].mean() == pytest.approx(true_error, rel=0.4)
    assert wrong[~unasked].mean() > 1.5 * true_error
