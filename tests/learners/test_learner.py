"""The contract that every learner keeps, and what the default learner must manage."""

import numpy as np
import pandas as pd
import pytest

import askless
from askless.goals.pick.experts import Experts
from askless.goals.pick.panel import panel_of
from askless.learners.ensemble.learner import Ensemble
from askless.learners.protocol import Evidence
from askless.learners.registry import learner_for
from askless.models.geometry import nearest, squared_distances
from askless.models.hedge import blend
from askless.models.kernel import CachedKernel, Ridge, laplace
from askless.pool.pool import Pool
from askless.schema.options import METHODS, SHAPES, Options
from askless.schema.questions import ALONE, UNKNOWN
from askless.tables.loading import load
from tests.helpers import blobs, error


def _evidence(rows, truth):
    rows = np.array(rows, dtype=int)
    return Evidence(np.column_stack([rows, np.full(len(rows), ALONE), truth[rows]]), positive=1)


KINDS = {
    "supplied": Options(model="hinge"),
    "advised": Options(predicted=["model"]),
    "advised, no features": Options(predicted=["model"], scores="x"),
}


@pytest.mark.parametrize("kind", [None, *SHAPES, *METHODS, *KINDS])
def test_contract(kind):
    points = np.random.default_rng(0).random(50)
    truth = (points > 0.4).astype(int)
    options, unaided = KINDS.get(kind, Options(assume=kind)), {UNKNOWN}
    if options.predicted:
        points, unaided = pd.DataFrame({"x": points, "model": truth ^ (points > 0.97)}), {0, 1}
    if kind in METHODS:  # the rows are five models' predictions, which need no answer
        points, unaided = (points[:, None] > [0.1, 0.3, 0.4, 0.6, 0.8]).astype(int), {0, 1}

    def make():
        if kind in METHODS:
            panel = panel_of(points, load(points), Options(models=[], method=kind))
            return Experts(panel, {0: 0, 1: 1})
        return learner_for(Pool(load(points), options), options, None, int)

    learner, asked = make(), []
    while len(rest := np.setdiff1d(np.arange(50), asked)):
        fit = learner.fit(_evidence(asked, truth))
        proposal = fit.propose(rest, 9)
        rows = proposal.rows.tolist()
        assert 1 <= len(set(rows)) == len(rows) == len(proposal.memos) <= 9
        assert set(rows) <= set(rest)
        assert make().fit(_evidence(asked, truth)).propose(rest, 9).rows.tolist() == rows
        belief = fit.judge(rest)
        assert set(belief.labels) <= (set(truth[asked]) or unaided)
        assert ((belief.doubt >= 0) & (belief.doubt <= 1)).all()
        asked += rows
    assert np.mean(fit.predict(load(points)) == truth) >= 0.96


def _after(budget, points, truth):
    return askless.label(points, truth.__getitem__, certify=False, budget=budget)


def test_a_small_class_in_its_own_far_cluster_is_found():
    points, truth = blobs(3000, classes=2, spread=1.5)
    points[:12], truth[:12] = points[:12] * 0.05 + [0, 15], 2
    assert set(_after(100, points, truth).labels[:12]) == {2}


def test_many_classes_are_covered_without_knowing_their_number():
    rng = np.random.default_rng(0)
    truth = rng.integers(60, size=2000)
    points = rng.normal(size=(60, 40))[truth] + 0.3 * rng.normal(size=(2000, 40))
    assert error(_after(90, points, truth), truth) < 0.02


def test_a_sharp_rule_among_irrelevant_columns():
    points = np.random.default_rng(0).random((2000, 15))
    truth = (points[:, 3] > 0.4) & (points[:, 8] < 0.7)
    assert error(_after(120, points, truth), truth) < 0.02


def test_rows_beyond_the_sample_are_labelled_and_asked(monkeypatch):
    monkeypatch.setattr("askless.pool.pool.SAMPLE", 300)
    points, truth = blobs(6000, spread=1.0)
    result = askless.label(points, truth.__getitem__, max_error=0.02)
    assert error(result, truth) <= 0.02
    assert result.questions < 1500


def test_more_known_labels_than_the_kernels_hold_keep_their_rare_class(monkeypatch):
    monkeypatch.setattr("askless.learners.ensemble.members.KERNEL_ROWS", 30)
    points, truth = blobs(600, classes=2)
    points[500:504], truth[500:504] = points[500:504] * 0.01 + [0, 9], 2
    fit = Ensemble(Pool(load(points), Options()), Options()).fit(_evidence(range(502), truth))
    assert fit.judge(np.arange(502, 600)).labels.tolist() == truth[502:].tolist()


def test_a_model_that_fails_to_fit_is_an_error(monkeypatch):
    def broken(*_, **__):
        raise np.linalg.LinAlgError("not positive definite")

    monkeypatch.setattr("scipy.linalg.cholesky", broken)
    points, truth = blobs()
    job = askless.Job(points)
    for question in job.ask(20):
        job.tell(question.id, truth[question.rows[0]])
    for call in (job.ask, job.result):
        with pytest.raises(askless.ModelError, match="failed to fit: not positive definite"):
            call()
    assert job.status().questions == 20


def test_recording_an_answer_never_trains(monkeypatch):
    points, truth = blobs()
    job = askless.Job(points)
    questions = job.ask(20)
    monkeypatch.setattr(Ensemble, "fit", None)
    for question in questions:
        job.tell(question.id, truth[question.rows[0]])
    assert job.status().questions == 20


def test_hedge_favours_the_model_that_forecasts_well():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    scores = 0.3 * rng.normal(size=(200, 2, 3))
    scores[np.arange(200), truth, 2] += 0.5
    assert blend(scores, truth, np.ones(200), np.ones(3))[2] > 0.75


@pytest.mark.parametrize(("points", "count"), [(1, 1), (7, 7), (999, 1), (2003, 41)])
def test_nearest_matches_a_full_sort(points, count):
    rng = np.random.default_rng(points)
    a, b = rng.normal(size=(300, 5)), rng.normal(size=(points, 5))
    expected = np.argsort(squared_distances(a, b), axis=1)[:, :count]
    assert np.array_equal(np.sort(nearest(a, b, count)), np.sort(expected))


def test_ridge_matches_scikit_learn():
    from sklearn.kernel_ridge import KernelRidge

    points, truth = blobs(80)
    ridge, targets = Ridge(points[:50], 0.1), np.eye(3)[truth[:50]]
    reference = KernelRidge(alpha=0.1, kernel="precomputed")
    reference.fit(laplace(points[:50], points[:50]), targets)
    expected = reference.predict(laplace(points[50:], points[:50]))
    assert ridge.fit(targets).scores(points[50:]) == pytest.approx(expected, abs=1e-4)


def test_cached_kernel_scores_do_not_depend_on_what_was_scored_before():
    points, truth = blobs(400)
    points, targets = points.astype("f4"), np.eye(3)[truth]
    used = CachedKernel(points)
    for rows in (slice(70), slice(1, 150), slice(200)):
        model = Ridge(points[rows], 0.1).fit(targets[rows])
        assert np.array_equal(used.scores(model), CachedKernel(points).scores(model))
        assert used.scores(model) == pytest.approx(model.scores(points), abs=0.01)


def test_a_resumed_job_reads_its_graph_from_the_cache(monkeypatch, tmp_path):
    points, truth = blobs()
    options = {"certify": False, "path": tmp_path / "job"}
    askless.label(points, truth.__getitem__, budget=20, **options)
    monkeypatch.setattr("askless.learners.ensemble.pool_graph.nearest", None)
    assert askless.label(points, truth.__getitem__, budget=24, **options).questions == 24
