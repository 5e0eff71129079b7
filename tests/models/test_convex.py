"""The five losses and their classifier, against theory and against scikit-learn's own solvers."""

import math
import pickle

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_breast_cancer, load_iris, make_circles
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from askless import ConvexClassifier, InvalidData, InvalidOption, ModelError
from askless.models.losses import LOSSES

each_loss = pytest.mark.parametrize("name", LOSSES)


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(200, 4)) * [1, 3, 0.3, 1] + 2
    return rows, rows[:, 0] - rows[:, 3] + rng.normal(size=200) > 0.5


def least_conditional_risk(loss, p):
    return optimize.minimize_scalar(
        lambda f: p * loss.value(f) + (1 - p) * loss.value(-f),
        bounds=(-5, 5),
        options={"xatol": 1e-10},
    )


@each_loss
def test_the_derivative_is_the_slope_of_the_value(name):
    loss, margins = LOSSES[name], np.linspace(-3, 3, 50)
    slopes = (loss.value(margins + 1e-6) - loss.value(margins - 1e-6)) / 2e-6
    assert loss.derivative(margins) == pytest.approx(slopes, abs=1e-6)
    assert pickle.loads(pickle.dumps(loss)) is loss


@each_loss
@pytest.mark.parametrize("p", [0.1, 0.55, 0.75, 0.97])
def test_link_and_psi_match_numerical_minimisation(name, p):
    loss = LOSSES[name]
    best = least_conditional_risk(loss, p)
    assert loss.psi(abs(2 * p - 1)) == pytest.approx(loss.value(0.0) - best.fun, abs=1e-7)
    if name == "hinge":
        assert loss.link is None
        assert best.x == pytest.approx(np.sign(2 * p - 1))
    else:
        assert loss.link(best.x) == pytest.approx(p, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "slope"),
    list(zip(LOSSES, [-0.009174, -0.1, -0.018396, -0.009578, -0.009174], strict=True)),
)
@pytest.mark.parametrize("intercept", [False, True])
def test_one_far_row_turns_the_fit_round(name, slope, intercept):
    half = np.array([1.0] * 9 + [-10.0])
    rows, labels = np.r_[half, -half][:, None], np.repeat([1, -1], 10)
    model = ConvexClassifier(name, C=math.inf, fit_intercept=intercept, tol=1e-7).fit(rows, labels)
    assert model.coef_.item() == pytest.approx(slope, abs=1e-5)
    assert model.score(rows, labels) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ({"loss": "logistic"}, LogisticRegression(C=0.5, tol=1e-10, solver="newton-cholesky")),
        ({"loss": "squared"}, RidgeClassifier(alpha=2)),
        ({"loss": "hinge"}, SVC(kernel="linear", C=0.5, tol=1e-8)),
        ({"loss": "hinge", "kernel": "rbf", "gamma": 0.1}, SVC(C=0.5, gamma=0.1, tol=1e-8)),
        (
            {"loss": "hinge", "kernel": "poly", "gamma": 0.1, "degree": 2},
            SVC(kernel="poly", C=0.5, gamma=0.1, degree=2, coef0=1, tol=1e-8),
        ),
    ],
)
def test_scores_match_scikit_learn(noisy, options, reference):
    rows, labels = noisy
    weights = np.linspace(0.2, 2, len(rows))
    ours = ConvexClassifier(C=0.5, tol=1e-6, **options).fit(rows, labels, weights)
    theirs = reference.fit(rows, labels, sample_weight=weights)
    assert ours.decision_function(rows) == pytest.approx(theirs.decision_function(rows), abs=5e-3)


def test_many_classes_match_one_against_the_rest():
    rows, labels = load_iris(return_X_y=True)
    theirs = OneVsRestClassifier(LogisticRegression(solver="newton-cholesky", tol=1e-10))
    ours = ConvexClassifier(tol=1e-7).fit(rows, labels).predict_proba(rows)
    assert ours == pytest.approx(theirs.fit(rows, labels).predict_proba(rows), abs=1e-4)


@each_loss
def test_no_general_solver_finds_a_lower_risk(noisy, name):
    rows, labels = noisy[0][:60], noisy[1][:60]

    def objective(point):
        margins = np.where(labels, 1, -1) * (rows @ point[:-1] + point[-1])
        return LOSSES[name].value(margins).sum() + point[:-1] @ point[:-1] / 2

    model = ConvexClassifier(name).fit(rows, labels)
    found = np.r_[model.coef_[0], model.intercept_]
    assert objective(found) <= optimize.minimize(objective, found, method="Nelder-Mead").fun + 2e-3


def test_the_linear_program_is_the_limit_of_a_vanishing_penalty(noisy):
    exact, near = (ConvexClassifier("hinge", C=C).fit(*noisy) for C in (math.inf, 1e5))
    assert exact.coef_ == pytest.approx(near.coef_, abs=0.02)
    assert exact.intercept_ == pytest.approx(near.intercept_, abs=0.05)


@each_loss
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_sparse_rows_give_the_same_scores(noisy, name, kernel):
    rows, labels = np.maximum(noisy[0][:60] - 2, 0), noisy[1][:60]
    dense, thin = (
        ConvexClassifier(name, kernel=kernel, tol=1e-6).fit(form, labels).decision_function(form)
        for form in (rows, sparse.csc_array(rows))
    )
    assert thin == pytest.approx(dense, abs=0.01)


@each_loss
def test_unscaled_constant_and_repeated_columns_converge(name):
    rows, labels = load_breast_cancer(return_X_y=True)
    rows = np.column_stack([rows, rows[:, 3], np.full(len(rows), 1e9)])
    assert ConvexClassifier(name).fit(rows, labels).score(rows, labels) > 0.95


@pytest.mark.parametrize("kernel", ["rbf", "poly", rbf_kernel])
def test_a_kernel_learns_a_ring_from_few_landmarks(kernel):
    rows, labels = make_circles(300, noise=0.05, factor=0.4, random_state=0)
    model = ConvexClassifier(kernel=kernel, landmarks=30).fit(rows[:200], labels[:200])
    assert len(model.landmarks_) == 30
    assert model.score(rows[200:], labels[200:]) == 1


@each_loss
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_scikit_learn_accepts_it(name, kernel):
    check_estimator(ConvexClassifier(name, kernel=kernel), on_skip=None)


def test_the_hinge_has_no_probabilities(noisy):
    assert not hasattr(ConvexClassifier("hinge").fit(*noisy), "predict_proba")


@pytest.mark.parametrize("name", ["hinge", "logistic"])
def test_an_unfinished_fit_is_an_error(noisy, name):
    with pytest.raises(ModelError, match=r"did not converge.*max_iter"):
        ConvexClassifier(name, max_iter=2).fit(*noisy)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "huber"}, "squared, hinge"),
        ({"kernel": "cubic"}, "linear, rbf"),
        ({"kernel": lambda a, b: -a @ b.T}, "not convex"),
        ({"C": 0}, "C is 0"),
        ({"C": math.nan}, "C is nan"),
        ({"gamma": "auto"}, "gamma"),
        ({"degree": 2.5}, "whole number"),
    ],
)
def test_a_bad_option_is_named(noisy, options, words):
    with pytest.raises(InvalidOption, match=words):
        ConvexClassifier(**options).fit(*noisy)


def test_a_far_row_does_not_stall_the_exponential_loss():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        rows, labels = rng.normal(size=(8, 1)), np.r_[0, 1, rng.integers(8, size=6)]
        rows[0] *= 300
        model = ConvexClassifier("exponential").fit(rows, labels)
        signs = np.where(labels[:, None] == model.classes_, 1, -1)
        scores = model.decision_function(rows).reshape(8, -1)
        signs = signs[:, -scores.shape[1] :]
        assert np.abs((signs * np.exp(-signs * scores)).mean(axis=0)).max() < 1e-4


def test_one_class_huge_cells_and_negative_weights_are_refused(noisy):
    with pytest.raises(InvalidData, match="Scale the columns"):
        ConvexClassifier().fit(noisy[0] * 1e200, noisy[1])
    with pytest.raises(InvalidData, match="one class"):
        ConvexClassifier().fit(noisy[0], np.ones(200))
    with pytest.raises(InvalidData, match="negative"):
        ConvexClassifier().fit(*noisy, sample_weight=-np.ones(200))
