"""How many questions the shapes need, and how they bear wrong answers and false assumptions."""

import numpy as np
import pytest

from askless.shapes.box import Box
from askless.shapes.intervals import Interval, Intervals
from askless.shapes.noisy import NoisyInterval, NoisyThreshold
from askless.shapes.protocol import Labelled
from askless.shapes.threshold import Threshold
from askless.shapes.tree import Tree
from tests.shapes.asking import interview

LINE = (np.arange(1000) / 1000)[:, None]
X = LINE[:, 0]


def test_threshold_needs_the_fewest_questions_possible():
    points = LINE[:64]
    shape = Threshold(points, 0)
    for cut in range(64):
        for truth in (np.arange(64) >= cut, np.arange(64) < cut):
            facts, solution = interview(shape, truth)
            assert len(facts) == 7  # 128 hypotheses
            assert (solution.judge(points)[0] == truth).all()


@pytest.mark.parametrize(
    ("shape", "low", "high", "limit"),
    [
        (Threshold, [0.4172], [1], 18),
        (Interval, [0.3], [0.4], 45),
        (Box, [0.1, 0.4], [0.5, 0.9], 80),
    ],
)
def test_large_pools(shape, low, high, limit):
    points = np.random.default_rng(0).random((100_000, len(low)))
    truth = ((low <= points) & (points <= high)).all(axis=1)
    facts, solution = interview(shape(points, 0), truth)
    assert len(facts) <= limit
    assert solution.forced().all() and (solution.judge(points)[0] == truth).all()


def test_intervals_finds_every_run():
    truth = (abs(LINE - [0.11, 0.42, 0.83]) < 0.0105).any(axis=1)
    _, solution = interview(Intervals(LINE, 0), truth, limit=90)
    assert (
        solution.rule().words("x") == "0.1 <= x <= 0.12 or 0.41 <= x <= 0.43 or 0.82 <= x <= 0.84"
    )


def test_tree_finds_its_splits():
    points = np.random.default_rng(0).integers(100, size=(10_000, 3)).astype(float)
    a, b, c = points.T
    _, solution = interview(Tree(points, 0), np.where(a > 40, b > 30, c < 65), limit=120)
    assert solution.rule().words("abc") == "a <= 40 and c <= 64 or a >= 41 and b >= 31"


def test_box_leaves_out_columns_that_do_not_matter():
    points = np.random.default_rng(0).integers(10, size=(3000, 4)).astype(float)
    _, solution = interview(Box(points, 0), (points[:, 1] >= 3) & (abs(points[:, 3] - 4) <= 2))
    assert solution.rule().words("abcd") == "b >= 3 and 2 <= d <= 6"


def test_tree_fits_labels_that_have_no_pattern():
    truth = np.arange(400) % 2 == 0
    solution = Tree(LINE, 0).solve([Labelled(*fact) for fact in enumerate(truth)])
    assert (solution.judge(LINE[:400])[0] == truth).all()


NOISY = [(NoisyThreshold, X >= 0.417), (NoisyInterval, abs(X - 0.3) < 0.05)]


@pytest.mark.parametrize(("shape", "truth"), NOISY)
@pytest.mark.parametrize(("rate", "questions", "errors"), [(0, 35, 0), (0.1, 50, 2), (0.2, 90, 5)])
def test_wrong_answers_are_outvoted(shape, truth, rate, questions, errors):
    runs = []
    for seed in range(12):
        flips = np.random.default_rng(seed).random(1000) < rate
        facts, solution = interview(shape(LINE, seed), truth ^ flips)
        assert solution.settled and not solution.conflict
        runs.append((len(facts), (solution.judge(LINE)[0] != truth).sum()))
    assert (np.mean(runs, axis=0) <= (questions, errors)).all()


@pytest.mark.parametrize(("shape", "truth"), NOISY)
def test_noise_is_no_conflict(shape, truth):
    answers = truth ^ (np.random.default_rng(0).random(1000) < 0.25)
    assert not shape(LINE, 0).solve([Labelled(*fact) for fact in enumerate(answers)]).conflict


@pytest.mark.parametrize(
    ("shape", "trusting"), [(NoisyThreshold, Threshold), (NoisyInterval, Interval)]
)
@pytest.mark.parametrize(
    "answers", [abs(abs(X - 0.5) - 0.3) < 0.05, np.random.default_rng(0).random(1000) < 0.5]
)
def test_a_false_assumption_is_a_conflict(shape, trusting, answers):
    facts = [Labelled(row, answers[row]) for row in range(0, 1000, 2)]
    solution = shape(LINE, 0).solve(facts)
    assert len(solution.conflict) == 3 and not solution.question
    assert trusting(LINE, 0).solve([facts[place] for place in solution.conflict]).conflict
