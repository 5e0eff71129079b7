"""Halfspaces: few questions, no wrong inference, and the same questions after any interruption."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from askless.errors import InvalidData, InvalidOption
from askless.shapes.halfspace import Halfspace
from askless.shapes.protocol import Compared, Labelled

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def answer(scores, question):
    if len(question) == 1:
        return Labelled(question[0], bool(scores[question[0]] >= 0))
    return Compared(*question, bool(scores[question[0]] >= scores[question[1]]))


def run(points, scores, *, oracle=answer, facts=(), compare=True, seed=0, **options):
    shape, facts, asked = Halfspace(points, seed, compare=compare, **options), list(facts), set()
    while question := (solution := shape.solve(facts)).question:
        assert frozenset(question) not in asked
        assert compare or len(question) == 1
        asked.add(frozenset(question))
        facts.append(oracle(scores, question))
    return solution, facts


def count_questions(points, scores, **options):
    """Runs to the end, where every row must be settled and right."""
    solution, facts = run(points, scores, **options)
    positive, doubt = solution.judge(points)
    assert not solution.conflict
    assert solution.forced().all()
    assert (positive == (scores >= 0)).all()
    assert not doubt.any()
    return len(facts) - len(options.get("facts", ()))


def gaussian(rows, columns, share=0.3, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, columns))
    scores = points @ rng.normal(size=columns)
    return points, scores - np.quantile(scores, 1 - share)


def circle(rows, seed=0):
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, rows)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    scores = points @ points[0]
    return points, scores - np.sort(scores)[-2:].mean()


def grid(reach, seed=0):
    return np.random.default_rng(seed).integers(-reach, reach + 1, (20_000, 3)).astype(float)


def random_facts(scores, count, rng):
    sizes = rng.integers(1, 3, count)
    return [answer(scores, rng.integers(len(scores), size=size).tolist()) for size in sizes]


def fits(points, facts):
    """One linear programme. By scaling the weights, any strict inequality can have a gap of 1."""
    vectors = np.column_stack([points, np.ones(len(points))])
    lines, bounds = [], []
    for fact in facts:
        if isinstance(fact, Labelled):
            line, said = vectors[fact.row], fact.positive
        else:
            line, said = vectors[fact.left] - vectors[fact.right], fact.at_least
        lines.append(-line if said else line)
        bounds.append(0 if said else -1)
    return linprog(np.zeros(vectors.shape[1]), lines, bounds, bounds=(None, None)).status == 0


@st.composite
def awkward_pools(draw):
    """Small integers with ties and duplicates, scores, and the same pool in awkward columns."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, columns = draw(st.integers(1, 24)), draw(st.integers(1, 3))
    plain = rng.integers(-2, 3, (rows, columns)).astype(float)
    scores = plain @ rng.integers(-2, 3, columns) + rng.integers(-2, 3)
    points = plain + draw(st.sampled_from([0, 1000, 2**20]))
    if draw(st.booleans()):
        points = np.column_stack([points, points @ rng.integers(-2, 3, columns), np.full(rows, 7)])
    if draw(st.booleans()):
        points = points * 2.0 ** rng.integers(-300, 300, points.shape[1])
    return plain, scores, points, rng


@pytest.mark.parametrize(
    ("pool", "limit"),
    [
        (lambda: circle(20_000), 80),
        (lambda: gaussian(200_000, 2), 60),
        (lambda: gaussian(100_000, 5, share=0.001), 120),
        (lambda: gaussian(1500, 20), 250),
        (lambda: (grid(5), grid(5) @ [1, 2, -3]), 150),
        (lambda: (grid(4), grid(4) @ [1, 1, 1]), 150),
    ],
)
def test_few_questions_settle_the_pool(pool, limit):
    assert count_questions(*pool()) <= limit


def test_labels_alone_do_for_a_round_cloud_but_not_for_a_circle():
    assert count_questions(*gaussian(20_000, 3), compare=False) <= 70
    points, _ = circle(150)
    assert count_questions(points, np.full(150, -1.0), compare=False) == 150
    assert count_questions(points, points[:, 0] - 2) <= 40


@seeded
@given(awkward_pools(), st.integers(0, 14))
def test_inference_matches_a_linear_programme_per_row(pool, count):
    plain, scores, points, rng = pool
    facts = random_facts(scores, count, rng)
    truth = scores >= 0
    expected = [not fits(plain, [*facts, Labelled(row, not y)]) for row, y in enumerate(truth)]
    for exact_oracle in (True, False):
        solution = Halfspace(points, 0, compare=True, exact_oracle=exact_oracle).solve(facts)
        forced = solution.forced()
        assert not solution.conflict
        assert (forced == expected).all() if exact_oracle else (forced <= expected).all()
        assert (solution.judge(points)[0] == truth)[forced].all()


@pytest.mark.parametrize("columns", [3, 10])
def test_allowing_for_rounding_loses_nothing_in_general_position(columns):
    points, scores = gaussian(60, columns)
    facts = random_facts(scores, 12 * columns, np.random.default_rng(0))
    expected = [not fits(points, [*facts, Labelled(i, s < 0)]) for i, s in enumerate(scores)]
    assert Halfspace(points, 0, compare=True).solve(facts).forced().tolist() == expected


@seeded
@given(awkward_pools(), st.booleans(), st.sampled_from(["default", "published"]))
def test_awkward_pools_end_settled_and_right(pool, compare, method):
    _, scores, points, _ = pool
    count_questions(points, scores, compare=compare, method=method)


@pytest.mark.parametrize(
    ("step", "weights", "offset"),
    [(1, [0.1, 0.1, 0.1], -0.1 * 3), (0.1, [1, 2, -3], 0), (1, [0.3, 0.3, 0], -0.9)],
)
def test_an_oracle_that_rounds_on_the_boundary_causes_no_wrong_label(step, weights, offset):
    points = grid(4) * step
    scores = (points * weights).sum(axis=1) + offset
    assert ((scores < 0) & (scores > -1e-12)).any()
    count_questions(points, scores)


def test_a_sliver_that_rounding_made_is_not_a_margin():
    # Row 3 is inside the triangle of positives only by rounding, so an oracle may call it negative.
    points = np.array([[0, 1], [1, 0], [1, 1], [0.5, 0.5 + 1e-14], [0, 0]])
    facts = [Labelled(row, True) for row in range(3)]
    assert not Halfspace(points, 0, compare=False).solve(facts).forced()[3]
    assert Halfspace(points, 0, compare=False, exact_oracle=True).solve(facts).forced()[3]


def test_rows_on_the_boundary_are_inferred_where_that_is_safe():
    points = grid(10)
    assert count_questions(points, points @ [1, 1, 1], exact_oracle=True) <= 60
    points[:, 1:] = gaussian(len(points), 2)[0]
    assert count_questions(points, 0.1 * points[:, 0] - 0.1 * 3) <= 100


def test_comparisons_clear_rows_that_a_boundary_might_pass_through():
    rng = np.random.default_rng(1)
    points = rng.integers(0, 2, (10_000, 10)).astype(float)
    scores = points @ rng.normal(size=10)
    scores -= np.median(scores)
    assert count_questions(points, scores) < 0.75 * count_questions(points, scores, compare=False)


def test_outliers_and_last_digits_are_not_taken_for_collinearity():
    points, scores = gaussian(200, 2)
    points[0] = 1e30
    count_questions(points, points @ [1, -2])
    points[:, 0] = 1 + (scores >= 0) * 2.0**-52
    count_questions(points, scores)


@pytest.mark.parametrize("seed", range(3))
def test_published_rounds_keep_their_bound(seed):
    count = count_questions(*circle(4000, seed), method="published", seed=seed)
    assert 18 <= count <= 20 * np.log2(4000)


def test_rounds_take_over_when_greedy_questions_stall(monkeypatch):
    def useless(space, frontier, *, compare):
        return tuple(frontier.open_among(space, frontier.window, 1))

    monkeypatch.setattr("askless.shapes.halfspace.search.greedy_question", useless)
    assert count_questions(*circle(4000)) <= 20 * np.log2(4000)


def test_comparisons_cannot_help_on_the_hard_family_in_three_dimensions():
    steps = np.arange(14.0)  # further rows would make the scores too long for a float
    points = 8 ** steps[:, None] * np.column_stack([steps**0, steps, steps**2])
    _, facts = run(points, points[:, 0], exact_oracle=True)
    touched = {getattr(fact, end, None) for fact in facts for end in ("row", "left", "right")}
    assert touched >= set(range(14))
    for row in (0, 6, 13):
        scores = points @ [2 * row**2 - 1, -4 * row, 2]
        assert np.flatnonzero(scores < 0).tolist() == [row]
        count_questions(points, scores)


@pytest.mark.parametrize("method", ["default", "published"])
def test_replay_and_undo_ask_what_a_live_run_asked(method):
    points, scores = gaussian(600, 3, share=0.02)
    rng = np.random.default_rng(0)
    shape, facts, live = Halfspace(points, 1, compare=True, method=method), [], []
    strangers = random_facts(scores, 100, rng)
    while (solution := shape.solve(facts)).question:
        live.append(solution)
        unasked = 8 <= len(facts) < 24 or rng.random() < 0.15
        facts.append(strangers.pop() if unasked else answer(scores, solution.question))
    for count in [len(live) - 1, *rng.integers(len(live), size=5)]:
        for other in (shape, Halfspace(points, 1, compare=True, method=method)):
            again = other.solve(facts[:count])
            assert again.question == live[count].question
            assert (again.forced() == live[count].forced()).all()
    corrected = [*facts[:2], replace(facts[2], positive=None), *facts[3:12]]
    fresh = Halfspace(points, 1, compare=True, method=method)
    assert shape.solve(corrected).question == fresh.solve(corrected).question


def test_thousands_of_imported_facts_save_questions():
    points, scores = gaussian(20_000, 4)
    facts = random_facts(scores, 3000, np.random.default_rng(0))
    assert count_questions(points, scores, facts=facts) <= 30


@pytest.mark.parametrize("method", ["default", "published"])
def test_an_oracle_that_can_never_tell_costs_little_more_than_labels(method):
    def undecided(scores, question):
        return answer(scores, question) if len(question) == 1 else Compared(*question, None)

    points, scores = circle(120)
    scores -= 1
    alone = count_questions(points, scores, compare=False, method=method)
    assert alone < count_questions(points, scores, oracle=undecided, method=method) <= alone + 8


def test_a_skipped_row_is_left_open_unless_it_has_a_twin():
    def skipping(scores, question):
        return Labelled(question[0], None) if question[0] in (4, 5) else answer(scores, question)

    points = np.array([*range(10), 5.0])[:, None]
    solution, _ = run(points, points[:, 0] - 4.5, oracle=skipping, compare=False)
    assert np.flatnonzero(~solution.forced()).tolist() == [4]


@seeded
@given(awkward_pools())
def test_an_exact_oracle_has_a_conflict_just_when_no_halfspace_fits(pool):
    plain, _, points, rng = pool
    facts = random_facts(rng.normal(size=len(plain)), 8, rng)
    shape = Halfspace(points, 0, compare=True, exact_oracle=True)
    for count in range(1, 9):
        if conflict := shape.solve(facts[:count]).conflict:
            assert not fits(plain, [facts[place] for place in conflict])
            break
        assert fits(plain, facts[:count])


@pytest.mark.parametrize("seed", range(6))
def test_a_conflict_is_small_and_found_when_it_arises(seed):
    rng = np.random.default_rng(seed)
    points, scores = gaussian(50, 3, seed=seed)
    facts = random_facts(np.sin(3 * scores), 80, rng)
    if seed % 2:
        facts = [fact for fact in facts if isinstance(fact, Compared)]
    count = next(count for count in range(1, len(facts)) if not fits(points, facts[:count]))
    shape = Halfspace(points, 0, compare=True)
    assert not shape.solve(facts[: count - 1]).conflict
    solution = shape.solve(facts[:count])
    assert 2 <= len(solution.conflict) <= 5
    assert not fits(points, [facts[place] for place in solution.conflict])
    assert not solution.question


def test_twins_with_different_labels_conflict():
    points = np.array([[0.0, 1], [2, 3], [5, 1], [0, 1]])
    facts = [Labelled(0, True), Labelled(1, True), Labelled(3, False)]
    assert Halfspace(points, 0, compare=False).solve(facts).conflict == (0, 2)


def test_doubt_is_graded_and_about_calibrated():
    points, scores = gaussian(3000, 5)
    shape = Halfspace(points, 0, compare=False)
    assert (shape.solve([]).judge(points)[1] == 0.5).all()
    solution = shape.solve([answer(scores, (row,)) for row in range(30)])
    positive, doubt = solution.judge(points)
    assert ((doubt == 0) == solution.forced()).all()
    assert 0.3 < doubt.mean() / (positive != (scores >= 0)).mean() < 3
    assert np.isfinite(solution.judge(np.full((1, 5), 1e308))[1]).all()


@pytest.mark.parametrize(
    ("weights", "offset", "rule"),
    [
        ([1, 2, -3], 0, "a + 2*b - 3*c >= 0"),
        ([0, -1, 0], 2, "b <= 2"),
        ([0, 0, 0], 0, "all rows"),
        ([1, 0, 0], -9, "no rows"),
    ],
)
def test_rule_is_short(weights, offset, rule):
    points = grid(3)
    assert run(points, points @ weights + offset)[0].rule().words("abc") == rule


def test_rule_gives_the_labels_in_original_units():
    points, scores = gaussian(2000, 3)
    points = points * [1e-6, 1, 1e6] + [0, 500, 0]
    rule = run(points, scores)[0].rule().words("abc")
    assert (eval(rule, dict(zip("abc", points.T, strict=True))) == (scores >= 0)).all()
    assert len(rule) < 60


def test_bad_input_is_refused():
    with pytest.raises(InvalidOption, match="published"):
        Halfspace(np.zeros((1, 1)), 0, compare=True, method="fast")
    with pytest.raises(InvalidData, match="finite"):
        Halfspace(np.array([[np.nan]]), 0, compare=True)
