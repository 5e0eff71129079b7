"""A certificate is about one task, says that something was checked, and leaks nothing."""

import numpy as np
import pandas as pd
import pytest

import askless
from askless import InvalidData, InvalidOption, Job
from tests.helpers import answer, blobs, error, tickets

PEOPLE = {"oracle": "people", "opinions": 1}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.askless"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"instructions": "Is it urgent?"}, "under the instructions 'Is it large"),
        ({"oracle": "llm:small"}, "those of people.*--helper"),
        ({"ignore": ["amount"]}, "has seen amount"),
        ({"classes": {"hi": "over 500", "lo": ""}}, "another description of 'hi'"),
    ],
)
def test_another_task_is_refused_unless_it_is_called_the_same(path, change, cause):
    frame = tickets(60)
    options = PEOPLE | {"classes": ["hi", "lo"], "instructions": "Is it large?"}
    with Job(frame, path, **options) as job:
        answer(job, frame.label, limit=8)
    before = path.read_bytes()
    with pytest.raises(InvalidOption, match=cause + ".*another job file.*--same-task"):
        Job(frame, path, **options | change)
    assert path.read_bytes() == before
    assert Job(frame, path, **options | change, same_task=True).status().questions == 8
    assert Job(frame, path, **options | change).status().questions == 8


def test_a_job_with_no_answer_takes_any_task(path):
    frame = tickets(60)
    Job(frame, path, oracle="llm:small", classes=["a", "b"]).ask(1)
    assert Job(frame, path, **PEOPLE, classes=["hi", "lo"]).status().classes == {"hi": 0, "lo": 0}


def test_a_job_that_never_named_its_oracle_goes_by_who_signed(path):
    points, _ = blobs(50)
    with Job(points, path) as job:
        job.tell(job.ask()[0].id, "a", by="llm:small")
    with pytest.raises(InvalidOption, match="those of llm:small"):
        Job(points, path, oracle="people")
    assert Job(points, path, oracle="llm:small").options.oracle == "llm:small"


def test_answered_classes_cannot_be_dropped_but_one_that_the_oracle_brought_is_welcome(path):
    points, truth = blobs(60)
    with Job(points, path, classes=[0, 1]) as job:
        answer(job, truth, limit=20)
    assert set(Job(points, path, classes=[0, 1]).status().classes) == {0, 1, 2}
    with pytest.raises(InvalidOption, match="answers of the class 1, which classes leaves out"):
        Job(points, path, classes=[0, 2], same_task=True)


def test_a_class_that_was_not_on_offer_starts_a_new_claim_over_the_old_answers_too(path):
    points, truth = blobs(500)
    askless.label(points, lambda row: min(truth[row], 1), path=path, classes=[0, 1], max_error=0.1)
    with Job(points, path, classes=[0, 1, 2]) as job:
        assert job.result().certificate is None
        assert "asked" not in job.result().source
        answer(job, truth)
        result = job.result()
    assert error(result, truth) <= result.certificate.max_error
    assert result.certificate.confidence == 0.95
    assert result.questions < 200


def test_no_label_has_a_class_whose_last_answer_was_corrected():
    points, truth = blobs(400, classes=2)
    job = Job(points, max_error=0.1)
    names = np.array(["refnud", "other"])[truth]
    answer(job, names)
    for row in np.flatnonzero((job.result().source == "asked") & (truth == 0)).tolist():
        job.volunteer(row, "refund")
    assert job.orphaned() == ("refnud", "refund")
    assert "refnud" not in job.result().labels
    assert job.result().certificate is None
    answer(job, names := np.array(["refund", "other"])[truth])
    assert error(job.result(), names) <= job.result().certificate.max_error


def test_texts_that_spell_one_number_do_not_share_an_answer():
    frame = pd.DataFrame({"version": ["3.1", "3.10"] * 20})
    job = Job(frame, **PEOPLE)
    answer(job, frame.version.map({"3.1": "old", "3.10": "new"}))
    assert job.result().labels.tolist() == ["old", "new"] * 20
    assert "Copies (38) share the answer of an identical row" in str(job.result().certificate)


def test_shared_answers_reopen_once_the_rows_look_different(path):
    frame = pd.DataFrame({"text": ["a", "b"] * 30, "amount": np.arange(60) / 2})
    truth = np.where(frame.amount > 12, "hi", "lo")
    with Job(frame, path, **PEOPLE, ignore="amount") as job:
        assert len(answer(job, truth)) == 2
    with Job(frame, path, **PEOPLE, features=["text", "amount"], same_task=True) as job:
        assert job.result().certificate is None
        assert "inferred" not in job.result().source


def test_copies_in_an_array_share_an_answer_with_reuse():
    points = np.repeat(np.arange(5.0), 20)
    assert askless.label(points, lambda row: points[row] > 1, reuse=True).questions == 5


@pytest.mark.parametrize(("missing", "classes"), [("NA", None), ("None", None), ("maybe", [0, 1])])
def test_a_known_label_outside_the_classes_is_refused_by_name(missing, classes):
    frame = pd.DataFrame({"x": np.arange(9.0), "have": ["0", "1", missing] * 3})
    with pytest.raises(InvalidData, match=f"row 2.*'{missing}' is not among the classes"):
        Job(frame, known="have", classes=classes)
    assert Job(frame, known="have", classes=[0, 1, missing]).status().given == 9


def test_given_labels_alone_certify_nothing():
    frame = tickets(50)
    result = askless.label(frame, frame.label.get, known="label")
    assert (result.questions, result.certificate) == (0, None)
    assert "as predicted, not as known" in str(result.status)
    frame.loc[7, "label"] = None
    assert askless.label(frame, lambda row: "hi", known="label").questions == 1


def test_our_own_predictions_are_not_taken_as_known():
    with pytest.raises(InvalidData, match="askless_source"):
        Job(tickets(9).rename(columns={"label": "askless_label"}), known="askless_label")


def test_a_list_of_one_class_is_that_class():
    rows = [{"x": 1.0, "tags": ["a"]}, {"x": 2.0, "tags": []}, {"x": 3.0, "tags": ["b"]}]
    assert Job(rows, known="tags").status().classes == {"a": 1, "b": 1}


def test_a_positive_class_that_the_answers_spell_otherwise_is_refused():
    points, truth = blobs(100, classes=2)
    with pytest.raises(InvalidOption, match="'Spam', but the answers say 'spam'"):
        askless.label(points, lambda r: ["ham", "spam"][truth[r]], min_recall=0.9, positive="Spam")


@pytest.mark.parametrize(("budget", "words"), [(None, "no rows"), (30, r"at most \d+ rows")])
def test_recall_with_no_positive_says_that_none_was_found(budget, words):
    result = askless.label(blobs(60)[0], lambda row: False, min_recall=0.9, budget=budget)
    assert pd.Series([str(result.certificate)]).str.contains(f"there are {words}.*none found")[0]
    assert result.status.is_certified == (budget is None)


def test_a_bound_that_says_nothing_is_no_success():
    points, truth = blobs(300)
    result = askless.label(points, truth.__getitem__, budget=8)
    assert result.certificate.is_weak
    assert not result.status.as_json()["certified"]
    assert "Certified" not in f"{result.status} {result!r} {result._repr_html_()}"


def test_skipped_rows_are_no_success_and_can_be_asked_again(path):
    points, truth = blobs(40)
    with Job(points, path) as job:
        answer(job, [label if row < 5 else None for row, label in enumerate(truth)])
        assert "Certified" not in str(job.status())
    with Job(points, path, retry_skipped=True) as job:
        answer(job, truth)
        assert job.status().skipped == 0
        assert (error(job.result(), truth) <= 0.05, job.status().is_certified) == (True, True)


def test_a_late_comparison_cannot_pass_the_budget(path):
    points = np.column_stack([np.cos(turns := np.linspace(0, 6, 300)), np.sin(turns)])
    with Job(
        points, path, assume="halfspace", compare=True, compare_cost=0.1, certify=False
    ) as job:
        while len((question := job.ask()[0]).rows) == 1:
            job.tell(question.id, points[question.rows[0], 0] > 0.999)
        spent = job.status().questions
    with Job(points, path, budget=spent) as job:
        job.tell(question.id, True)
        assert (job.status().questions, job.answer(question.id).value) == (spent, True)


def test_reading_a_longer_file_leaves_the_job_and_its_certificate_alone(path):
    frame = tickets(201)
    certificate = askless.label(frame[:200], frame.label.get, path=path, max_error=0.2).certificate
    before = path.read_bytes()
    with Job(frame[::-1], path, read_only=True) as job:
        result = job.result()
    assert (path.read_bytes(), result.certificate) == (before, certificate)
    assert [label is None for label in result.labels] == [True] + [False] * 200


def test_what_is_ignored_or_named_like_a_label_is_not_shown(tmp_path):
    frame = tickets(30).assign(guess="hi")[["ticket", "region", "label", "guess"]]
    job = Job(frame, id="ticket", ignore="ticket", predicted="guess")
    (question,) = job.ask()
    job.tell(question.id, "hi")
    job.result().save(tmp_path / "out.csv", shown_only=True)
    seen = [job.show(question), job.reference(question), job.result().references()]
    assert "T00" not in f"{seen} {(tmp_path / 'out.csv').read_text()}"
    assert set(job.show(question)[0]) == {"row", "region"}
    assert "label" in (other := Job(frame, features=["label"])).show(other.ask()[0])[0]


def test_a_reader_finds_a_row_by_the_files_own_id_or_its_line(tmp_path):
    frame = pd.DataFrame({"id": [70, 80], "x": [0.5, 1.5]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert Job(tmp_path / "rows.csv").result().references() == ("id", ["70", "80"])
    assert Job(tmp_path / "rows.csv", ignore="id").result().references() == ("line", [2, 3])


def test_undoing_a_correction_at_the_end_brings_the_certificate_back():
    points, truth = blobs(300)
    job = Job(points, max_error=0.1)
    answer(job, truth)
    certificate, audit = job.result().certificate, job._state.posed[-1]
    for posed in job._state.posed:
        audit = min(audit, posed, key=lambda each: each.reason != "audit")
    for row in audit.rows[:1].tolist():
        job.volunteer(row, (truth[row] + 1) % 3)
    job.ask()
    job.undo()
    assert (job.ask(), job.result().certificate) == ([], certificate)


def test_an_old_skip_does_not_overrule_the_retry_and_a_retry_needs_a_budget(path):
    with Job(blobs(40)[0], path, budget=9) as job:
        job.skip((skipped := job.ask()[0]).id)
        answer(job, np.zeros(40, int))
    with pytest.raises(InvalidOption, match="takes a budget of 10"):
        Job(blobs(40)[0], path, retry_skipped=True)
    with Job(blobs(40)[0], path, retry_skipped=True, budget=10) as job:
        job.tell(job.ask()[0].id, 1)
        job.skip(skipped.id)
        assert job.result().labels[skipped.rows[0]] == 1
