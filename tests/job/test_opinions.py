"""Second opinions: what they cost, who gets them, and what they say of agreement."""

import numpy as np
import pytest

import askless
from askless import InvalidOption, Job
from tests.helpers import answer, blobs, error


def slipping(truth, rate, seed=0):
    rng, classes = np.random.default_rng(seed), truth.max() + 1
    return lambda row: (truth[row] + rng.integers(1, classes) * (rng.random() < rate)) % classes


def test_second_opinions_make_slips_cheap_and_one_opinion_says_so(caplog):
    points, truth = blobs(1000, classes=4, spread=0.5)
    two = askless.label(points, slipping(truth, 0.1), max_error=0.05, opinions=2)
    assert "contradicted" not in caplog.text
    one = askless.label(points, slipping(truth, 0.1), max_error=0.05)
    assert "keep being contradicted" in caplog.text
    assert two.questions < one.questions / 2
    assert error(two, truth) < 0.05 < error(one, truth)
    assert "have a label that two answers would both reject" in str(two.certificate)


def test_a_steady_oracle_is_hardly_asked_twice():
    points, truth = blobs(1000, spread=1.1)
    asked = answer(Job(points, max_error=0.03, opinions=2), truth)
    assert 0 < len(asked) - len(set(asked)) < 0.12 * len(asked)


def test_one_person_gets_a_repeat_later_and_among_agreed_rows():
    points, truth = blobs(1000, classes=4, spread=0.5)
    job, oracle, said = Job(points, max_error=0.02, opinions=2), slipping(truth, 0.1), []
    while questions := job.ask():
        assert job.answer(questions[0].id) is None
        said.append((row := questions[0].rows[0], oracle(row)))
        job.tell(questions[0].id, said[-1][1])
    rows = [row for row, _ in said]
    again = [(rows.index(row), at) for at, row in enumerate(rows[:-30]) if rows.index(row) < at]
    assert min(later - first for first, later in again) >= 12
    assert {said[first][1] == truth[rows[first]] for first, _ in again} == {True, False}


def test_people_have_two_opinions_unless_their_audit_has_begun(tmp_path):
    points, truth = blobs(200)
    assert Job(points, oracle="people").options.opinions == 2
    assert Job(points, oracle="llm:small").options.opinions is None
    answer(Job(points, tmp_path / "job", max_error=0.2), truth)
    assert Job(points, tmp_path / "job", oracle="people").result().certificate.opinions == 1
    assert Job(points, tmp_path / "job", opinions=2).result().certificate is None
    with pytest.raises(InvalidOption, match="Second opinions are for labelling jobs"):
        Job(np.eye(3, dtype=int), pick=True, opinions=2)


def test_every_persons_answer_is_kept_until_one_settles(tmp_path):
    job = Job(blobs(50)[0], tmp_path / "job", opinions=2)
    first, second = job.ask(2)
    for question, labels in (first, "aa"), (second, "ab"):
        for name, label in zip(("desk 1", "desk 2"), labels, strict=True):
            job.tell(question.id, label, by=name)
    job = Job(blobs(50)[0], tmp_path / "job")
    assert job.status().people == {"desk 1": 2, "desk 2": 2}
    assert [each.value for each in job.history(by="desk 1")] == ["a", "a"]
    (disputed,) = job.disagreements()
    assert [(each.by, each.value) for each in disputed.answers] == [
        ("desk 1", "a"),
        ("desk 2", "b"),
    ]
    assert job.result().confidence[second.rows[0]] == 0.5
    job.settle(second.id, "a", by="desk 3")
    assert (job.disagreements(), job.result().labels[second.rows[0]]) == ([], "a")
    assert job.undo(by="desk 3")
    assert job.disagreements() == [disputed]


def test_alpha_is_krippendorffs():
    job = Job(np.arange(100.0), certify=False, overlap=0.01)
    for question, a, b in zip(job.ask(10), "0100000010", "1110010000", strict=True):
        job.tell(question.id, a, by="desk 1")
        job.tell(question.id, b, by="desk 2")
    found = job.status().agreement
    # Six of the twenty answers are 1, and four of the ten pairs differ.
    assert (found.alpha, found.pairs) == (pytest.approx(1 - 19 * 4 / (14 * 6)), 10)
    assert found.low < found.alpha < found.high
    assert (found.people["desk 2"], found.confused) == ((6, 10), [("0", "1", 4)])


@pytest.mark.parametrize("opinions", [1, 2])
def test_agreement_rests_on_the_random_repeats_alone(opinions):
    points, truth = blobs(600, classes=4, spread=0.5)
    options = {"opinions": opinions, "overlap": 0.3, "budget": 400, "certify": False}
    result = askless.label(points, slipping(truth, 0.1), **options)
    differ = 1 - 0.9**2 - 0.1**2 / 3
    assert result.agreement.low < 1 - differ / 0.75 < result.agreement.high
    assert result.agreement.pairs == pytest.approx(0.3 * (result.source == "asked").sum(), rel=0.3)
    assert result.questions == 400


def test_an_answer_that_many_copies_share_is_checked():
    points = np.append(np.zeros(300), np.linspace(1, 2, 20))
    job, slipped = Job(points, opinions=2, reuse=True), False
    while questions := job.ask():
        is_copy = points[questions[0].rows[0]] == 0
        job.tell(
            questions[0].id, "slip" if is_copy and not slipped else ["one", "zero"][int(is_copy)]
        )
        slipped = slipped or is_copy
    assert set(job.result().labels[:300]) == {"zero"}


def test_a_slip_that_refutes_a_shape_is_asked_again():
    values, calls = np.linspace(0, 1, 2000), []

    def oracle(row):
        calls.append(row)
        return (values[row] > 0.3) != (len(calls) == 3)

    result = askless.label(values, oracle, assume="threshold", opinions=2, max_error=0.02)
    assert (result.contradiction, error(result, values > 0.3) < 0.02) == ([], True)


def test_a_reviewers_corrections_are_not_random_repeats():
    job = Job(np.arange(100.0), certify=False)
    for question in job.ask(20):
        job.tell(question.id, question.id % 2, by="desk 1")
        job.tell(question.id, 1 - question.id % 2, by="desk 2")
    assert (job.status().agreement, len(job.disagreements())) == (None, 20)
