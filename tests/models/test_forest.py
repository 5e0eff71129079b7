import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from askless.models import forest
from tests.helpers import blobs


@pytest.mark.parametrize("regressed", [0, 10**6])
def test_it_votes_like_scikit_learns_forest(monkeypatch, regressed):
    monkeypatch.setattr(forest, "REGRESSED_CELLS", regressed)
    points, truth = blobs(300, classes=3, spread=2)
    ours = forest.fit_forest(points[:100], np.eye(3)[truth[:100]], 0).predict_proba(points[100:])
    theirs, again = (
        ExtraTreesClassifier(forest.TREES, random_state=seed)
        .fit(points[:100], truth[:100])
        .predict_proba(points[100:])
        for seed in (0, 1)
    )
    assert 0 < abs(ours - theirs).mean() < 1.3 * abs(again - theirs).mean()
