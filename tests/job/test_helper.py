"""A cheap helper beside the oracle."""

import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import askless
from askless.goals.helping import Prospect
from askless.job.ballot import identity_of
from askless.oracles.protocol import Function
from tests.helpers import answer, error

# Five classes on a grid of 16 squares, which takes the oracle alone many answers.
GRID = np.random.default_rng(0).random((700, 2))
CELLS = (GRID * 4).astype(int) @ [1, 3] % 5
TARGET = {"max_error": 0.1, "model": KNeighborsClassifier(3, weights="distance")}  # for speed


class Cheap:
    """Right on a share of the rows, and at random elsewhere. It fails after `lasts` calls."""

    def __init__(self, truth, right=0.85, lasts=None, fault=RuntimeError):
        rng, classes = np.random.default_rng(5), truth.max() + 1
        shifts = rng.integers(1, classes, len(truth)) * (rng.random(len(truth)) > right)
        self.votes, self.calls = (truth + shifts) % classes, []
        self._lasts, self._fault = lasts, fault

    def __call__(self, row):
        if len(self.calls) == self._lasts:
            raise self._fault("out of credit")
        self.calls.append(row)
        return self.votes[row]


def _run(helper, **options):
    with askless.Job(GRID, helper=helper, **TARGET, **options) as job:
        asked = answer(job, CELLS)
        return job.result(), asked


@pytest.fixture(scope="module")
def alone():
    return _run(None)


@pytest.fixture(scope="module")
def helped():
    helper = Cheap(CELLS)
    return *_run(helper), helper.calls


def test_a_good_helper_lowers_the_cost_and_its_votes_are_never_answers(alone, helped):
    result, asked, calls = helped
    assert (result.questions, result.helper_questions) == (len(asked), len(calls))
    assert len(set(calls)) == len(calls)
    assert result.cost == pytest.approx(len(asked) + 0.01 * len(calls))
    assert result.cost < 0.7 * alone[0].cost
    assert np.flatnonzero(result.source != "predicted").tolist() == sorted(asked)
    assert error(result, CELLS) <= result.certificate.max_error
    agreed, tried = result.status.helper_agreement
    assert agreed / tried > 0.7
    assert np.mean(result.predict(GRID + 1e-3) == CELLS) > 0.85


@pytest.mark.parametrize("options", [{"helper_cost": 1}, {"helper_budget": 0}])
def test_a_helper_that_cannot_pay_is_never_called(options):
    helper = Cheap(CELLS)
    answer(askless.Job(GRID, helper=helper, **TARGET, **options), CELLS, 25)
    assert helper.calls == []


def test_a_useless_helper_changes_no_question_and_brings_no_class(alone):
    job = askless.Job(GRID, helper=lambda row: f"I think {row}", **TARGET)
    assert answer(job, CELLS, 50) == alone[1][:50]
    assert 0 < job.status().helper_questions < 50
    assert "no better than chance" in str(job.status())
    assert set(job.classes) == set(CELLS)


def test_an_interrupted_round_is_finished_on_resuming_with_the_same_questions(helped, tmp_path):
    first, second = Cheap(CELLS, lasts=150, fault=KeyboardInterrupt), Cheap(CELLS)
    with askless.Job(GRID, tmp_path / "job", helper=first, **TARGET) as job:
        with pytest.raises(KeyboardInterrupt):
            answer(job, CELLS)
        before = [each.question.rows[0] for each in job.history(1000)[::-1]]
    _, after = _run(second, path=tmp_path / "job")
    assert (before + after, first.calls + second.calls) == helped[1:]


def test_failure_is_survived_and_said_and_another_helper_starts_afresh(tmp_path, caplog):
    def other(row):
        return "junk"

    failing = Cheap(CELLS, lasts=100)
    with askless.Job(GRID, tmp_path / "job", helper=failing, **TARGET) as job:
        answer(job, CELLS, 25)
        assert job.status().helper_questions == 100
        assert "helper failed" in str(job.status())
    assert caplog.text.count("RuntimeError: out of credit") == 1
    with askless.Job(GRID, tmp_path / "job", helper=other, **TARGET) as job:
        assert job.goal.snapshot().evidence.helped is None
        answer(job, CELLS, 20)
        assert job.status().helper_agreement[0] == 0
        assert job.status().helper_questions < 170


def test_the_budget_holds_across_runs_and_votes_outside_the_classes_abstain(tmp_path):
    helper = Cheap(CELLS)
    helper.votes[helper.votes == 4] = 9
    for _ in range(2):
        options = {"helper": helper, "helper_budget": 120, "classes": range(5)}
        with askless.Job(GRID, tmp_path / "job", **TARGET, **options) as job:
            answer(job, CELLS, 25)
            assert (job.classes, len(helper.calls)) == (list(range(5)), 120)


def test_a_person_is_asked_while_the_helper_hangs(tmp_path):
    is_released, is_called = threading.Event(), threading.Event()

    def slow(row):
        is_called.set()
        assert is_released.wait(60)
        return CELLS[row]

    with askless.Job(GRID, tmp_path / "job", helper=slow, oracle="people", **TARGET) as job:
        assert len(answer(job, CELLS, 35)) == 35
        assert is_called.wait(60)
        assert job.status().helper_questions == 0
        is_released.set()
        job._helper._worker.join()
    with askless.Job(GRID, tmp_path / "job", **TARGET) as job:
        assert job.status().helper_agreement == (job.status().helper_questions,) * 2 > (9, 9)


@pytest.mark.parametrize(
    ("answers", "avoidable", "calls"), [(1000, 300, 5000), (1000, 20, 0), (100, 1e5, 5000)]
)
def test_a_large_pool_gets_votes_on_its_doubtful_rows_as_far_as_they_pay(answers, avoidable, calls):
    """The student has its 20,000 votes, and the last 5,000 of 200,000 rows are doubtful."""
    rows = np.arange(200_000)
    doubt = np.where(rows >= 195_000, 0.3, 1e-4)
    fit = SimpleNamespace(judge=lambda some: SimpleNamespace(doubt=doubt[some]))
    pool = SimpleNamespace(shuffled=np.random.default_rng(0).permutation(rows))
    counts = {"avoidable": avoidable, "answers": answers, "votes": 20_000, "room": len(rows)}
    masks = {"is_free": rows >= 0, "is_voted": rows < 20_000, "is_seeking": False}
    chosen, _ = Prospect(pool, seed=0, cost=0.01, quality=0.5, **counts, **masks).choose(fit)
    assert len(chosen) == pytest.approx(calls, rel=0.3)
    assert (chosen[:3500] >= 195_000).all()


def test_examples_are_the_nearest_answers_but_never_the_row_itself():
    seen = []

    class Spy(Function):
        at_once = 4

        def answer(self, view, questions, tell):
            for question in questions:
                seen.append((view.show(question)[0]["x"], view.examples(question)))
                tell(question, question.rows[0] >= 100, 0.9)

    frame = pd.DataFrame({"x": np.arange(200) + 0.5})
    with askless.Job(frame, helper=Spy(None), helper_budget=10) as job:
        answer(job, frame.x > 100, 25)
    assert len(seen) == 10
    for x, examples in seen:
        gaps = [abs(cells["x"] - x) for cells, _ in examples]
        assert gaps[0] > gaps[-1] > 0
        assert all(label == (cells["x"] > 100) for cells, label in examples)


@pytest.mark.parametrize(
    ("options", "kind"),
    [({"helper": 3}, TypeError), ({"helper": len, "assume": "box"}, askless.InvalidOption)],
)
def test_bad_input_is_refused_before_anything_is_written(options, kind, tmp_path):
    with pytest.raises(kind, match="helper"):
        askless.Job(GRID, tmp_path / "job", **options)
    assert not (tmp_path / "job").exists()


def test_a_measurement_takes_a_helper_too():
    options = {"helper": Cheap(CELLS), "model": TARGET["model"], "margin": 0.05}
    result = askless.measure(GRID, CELLS.__getitem__, **options)
    assert result.helper_questions > 400
    assert result.shares[0].low <= np.mean(CELLS == 0) <= result.shares[0].high


def test_functions_are_told_apart_by_what_they_hold_but_not_by_their_counters():
    def made(model, votes):
        calls = []
        return lambda row: calls.append(model) or votes[row]

    first, lookups = made("a", CELLS), [CELLS, CELLS[::-1], [1, 2], {0: 1}, {0: 2}]
    name = identity_of(first)
    others = made("b", CELLS), made("a", CELLS + 1), partial(max, "a"), partial(max, "b")
    assert len({name, *map(identity_of, [*others, *(t.__getitem__ for t in lookups)])}) == 10
    first(0)
    assert identity_of(first) == identity_of(made("a", CELLS.copy())) == name


def test_a_helper_that_misspelled_the_classes_gets_a_new_trial_on_resuming(tmp_path):
    spelling = {}
    for names in "abcde", range(5):
        spelling.update(enumerate(names))
        options = {"helper": lambda row: spelling[CELLS[row]], **TARGET}
        with askless.Job(GRID, tmp_path / "job", **options) as job:
            answer(job, CELLS, 21)
            assert (job.status().helper_questions > 400) == (names != "abcde")
