"""What every axis-aligned shape promises, whatever it is asked about."""

import numpy as np
import pytest

from askless.shapes.box import Box
from askless.shapes.intervals import Interval, Intervals
from askless.shapes.noisy import NoisyInterval, NoisyThreshold
from askless.shapes.protocol import Compared, Labelled
from askless.shapes.threshold import Threshold
from askless.shapes.tree import Tree
from tests.shapes.asking import interview

TRUTHS = {
    Threshold: lambda x: x[:, 0] < 0.6,
    NoisyThreshold: lambda x: x[:, 0] > 0.3,
    Interval: lambda x: abs(x[:, 0] - 0.4) < 0.15,
    NoisyInterval: lambda x: abs(x[:, 0] - 0.4) < 0.15,
    Intervals: lambda x: np.sin(15 * x[:, 0]) > 0.3,
    Box: lambda x: (abs(x[:, :2] - 0.45) < 0.3).all(axis=1),
    Tree: lambda x: np.where(x[:, 0] > 0.5, x[:, 1] > 0.3, x[:, 2] < 0.6),
}
POOLS = {
    "distinct": lambda x: x,
    "tied": lambda x: np.round(5 * x) / 5,
    "constant column": lambda x: np.column_stack([np.full(len(x), 0.4), x[:, 1:]]),
    "one row": lambda x: x[:1],
    "two rows": lambda x: x[:2],
}
every_shape = pytest.mark.parametrize("shape", TRUTHS)
every_pool = pytest.mark.parametrize("pool", POOLS)


def case(shape, pool="distinct"):
    points = POOLS[pool](np.random.default_rng(0).random((120, 3 if shape in (Box, Tree) else 1)))
    return points, TRUTHS[shape](points)


def summary(solution, points):
    arrays = (solution.forced(), *solution.judge(points))
    words = solution.rule().words("abc")
    return solution.question, solution.conflict, solution.settled, words, np.array(arrays).tolist()


@every_shape
@every_pool
def test_ends_settled_and_right(shape, pool):
    points, truth = case(shape, pool)
    facts, solution = interview(shape(points, 0), truth)
    assert len({fact.row for fact in facts}) == len(facts)
    assert solution.settled and not solution.conflict
    assert solution.forced().all()
    assert (solution.judge(points)[0] == truth).all()


@every_shape
@every_pool
@pytest.mark.parametrize("skipped", [0.3, 1])
def test_works_around_skips(shape, pool, skipped):
    points, truth = case(shape, pool)
    skips = np.random.default_rng(1).random(len(points)) < skipped
    facts, solution = interview(shape(points, 0), np.where(skips, None, truth))
    rows, forced = [fact.row for fact in facts], solution.forced()
    assert len(set(rows)) == len(rows)
    assert set(np.flatnonzero(~forced)) <= set(rows)
    assert (solution.judge(points)[0] == truth)[forced].all()


@every_shape
@pytest.mark.parametrize("pool", ["distinct", "tied"])
@pytest.mark.parametrize("wrong", [0, 0.2])
def test_replay_matches_and_old_solutions_keep(shape, pool, wrong):
    points, truth = case(shape, pool)
    rng = np.random.default_rng(2)
    answers = np.where(rng.random(120) < 0.1, None, truth ^ (rng.random(120) < wrong))
    running, facts, solutions = shape(points, 3), [], []
    while len(facts) < 36:
        solutions.append(running.solve(facts))
        if not solutions[-1].question:
            break
        row = int(rng.integers(120)) if len(facts) % 5 == 4 else solutions[-1].question[0]
        facts.append(Compared(0, 1, True) if len(facts) == 2 else Labelled(row, answers[row]))
    for count in range(len(solutions) - 1, -1, -3):
        expected = summary(shape(points, 3).solve(facts[:count]), points)
        assert summary(solutions[count], points) == expected
        assert summary(running.solve(facts[:count]), points) == expected


@every_shape
def test_notices_a_correction_made_in_place(shape):
    points, truth = case(shape)
    running = shape(points, 0)
    facts, _ = interview(running, truth, limit=4)
    facts[0] = Labelled(facts[0].row, not facts[0].positive)
    assert summary(running.solve(facts), points) == summary(shape(points, 0).solve(facts), points)


@every_shape
@pytest.mark.parametrize("count", [0, 3, 10, 30])
def test_words_are_the_rule_that_judges(shape, count):
    points, truth = case(shape)
    _, solution = interview(shape(points, 0), truth, limit=count)
    others = np.random.default_rng(4).uniform(-1, 2, points.shape)
    words = solution.rule().words("abc")
    code = {"no rows": "False", "all rows": "True"}.get(words, words)
    for sample in (points, others):
        positive, doubt = solution.judge(sample)
        assert [eval(code, dict(zip("abc", x, strict=False))) for x in sample] == positive.tolist()
        assert ((doubt >= 0) & (doubt <= 0.5)).all()
    assert (solution.judge(points)[1][~solution.forced()] > 0).all()


@pytest.mark.parametrize("shape", [Interval, Intervals, NoisyInterval, Box, Tree])
def test_doubt_falls_as_a_search_finds_nothing(shape):
    points, _ = case(shape)
    ends = [interview(shape(points, 0), [False] * 120, limit=n)[1] for n in (0, 4, 16, 64)]
    doubts = [solution.judge(points)[1].mean() for solution in ends]
    assert all(solution.settled and solution.question for solution in ends)
    assert ends[-1].rule().words("abc") == "no rows"
    assert (np.diff(doubts) < 0).all() and doubts[0] > 0.25 and 0 < doubts[-1] < 0.02


@every_shape
def test_is_unsettled_while_a_boundary_is_loose(shape):
    points, truth = case(shape)
    rows = [*np.flatnonzero(truth)[:3], *np.flatnonzero(~truth)[:3]]
    assert not shape(points, 0).solve([Labelled(row, truth[row]) for row in rows]).settled


@every_shape
def test_extreme_values_stay_apart(shape):
    points = np.array([[-1.7e308], [0], [5e-324], [1], [np.nextafter(1, 2)], [1.7e308]])
    for cut in range(7):
        truth = np.arange(6) >= cut
        assert (interview(shape(points, 0), truth)[1].judge(points)[0] == truth).all()
