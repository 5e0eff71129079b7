"""Asking, telling, undoing and correcting."""

import numpy as np
import pandas as pd
import pytest

import askless
from askless import Job
from tests.helpers import answer, blobs, error, tickets


def test_unanswered_questions_come_again_and_answers_attach_by_id():
    job = Job(blobs()[0])
    first = job.ask(10)
    assert job.ask(10) == first
    assert len(first) == 10
    for question in first[:3:-1]:
        job.tell(question.id, f"row {question.rows[0]}")
    assert job.ask(10)[:4] == first[:4]
    labels = job.result().labels
    assert all(labels[q.rows[0]] == f"row {q.rows[0]}" for q in first[4:])


def test_a_result_exists_before_any_answer():
    result = Job(blobs()[0]).result()
    assert (set(result.labels), result.questions, result.certificate) == ({None}, 0, None)
    with pytest.raises(askless.ModelError, match="no model yet"):
        result.predict(blobs()[0])


def test_the_seed_fixes_the_questions_and_looking_changes_none():
    points, truth = blobs(spread=1.2)
    watched, asked = Job(points), []
    while rows := answer(watched, truth, limit=7, batch=1):
        asked += rows
        watched.result(), watched.status()
    assert asked == answer(Job(points), truth, batch=1)
    assert asked != answer(Job(points, seed=1), truth, batch=1)


def test_repeating_an_answer_is_harmless_and_changing_it_corrects():
    job = Job(blobs()[0])
    (question,) = job.ask(1)
    for label in ("a", "a", "b"):
        job.tell(question.id, label)
    assert (job.result().labels[question.rows[0]], job.result().questions) == ("b", 1)
    assert job.undo()
    assert job.result().labels[question.rows[0]] == "a"
    job.undo()
    assert job.ask(1) == [question]
    assert not job.undo()


def test_predictions_follow_a_correction():
    points, truth = blobs(classes=2, spread=0.3)
    job = Job(points, certify=False)
    questions = job.ask(20)
    for flip in (1, 0):
        for question in questions:
            job.tell(question.id, truth[question.rows[0]] ^ flip)
        assert error(job.result(), truth) == flip


def test_a_class_that_was_corrected_away_is_no_longer_predicted():
    points, truth = blobs()
    job = Job(points)
    (question,) = job.ask(1)
    job.tell(question.id, "typo")
    job.undo()
    answer(job, truth)
    assert set(job.result().labels) == set(job.status().classes) == {0, 1, 2}


@pytest.mark.parametrize(
    ("question", "label"), [(0, "a"), (999, "a"), ("1", "a"), (1, ["a"]), (1, {"a": 1})]
)
def test_a_bad_answer_is_refused_and_changes_nothing(question, label):
    job = Job(blobs()[0])
    before = job.ask(3)
    with pytest.raises(askless.InvalidAnswer):
        job.tell(question, label)
    assert (job.ask(3), job.status().questions) == (before, 0)


def test_a_new_class_shifts_no_other_label():
    points, truth = blobs(spread=0.3)
    names = np.array(["m", "z", "q"])[truth]
    job = Job(points, classes=["z", "unused"])
    answer(job, names, limit=40)
    row = int(np.flatnonzero(job.result().source == "predicted")[0])
    job.volunteer(row, "a")
    result = job.result()
    assert (result.labels[row], result.source[row], result.questions) == ("a", "given", 40)
    assert set(result.labels[result.labels != names]) == {"a"}
    assert error(result, names) < 0.05


def test_a_volunteered_row_is_not_asked():
    job = Job(blobs()[0])
    (question,) = job.ask(1)
    job.volunteer(question.rows[0], "a")
    assert question not in job.ask(20)
    with pytest.raises(askless.InvalidAnswer, match="No row has the id 'x'"):
        job.volunteer("x", "a")


def test_known_labels_train_the_model_and_are_never_asked():
    frame = tickets()
    frame["have"] = frame.label.where(frame.index < 120)
    job = Job(frame, known="have", ignore=["label"])
    assert error(job.result(), frame.label) < 0.05
    assert min(answer(job, frame.label)) >= 120
    result = job.result()
    assert np.flatnonzero(result.source == "given").tolist() == list(range(120))
    assert "Given labels (120) are taken as true" in str(result.certificate)


def test_known_labels_read_as_text_or_floats_are_the_oracles_classes(tmp_path):
    points, truth = blobs(spread=0.3)
    frame = pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "have": truth})
    frame.loc[10:, "have"] = np.nan
    frame.to_csv(tmp_path / "rows.csv", index=False)
    for data in (frame, tmp_path / "rows.csv"):
        labels = askless.label(data, truth.__getitem__, known="have").labels
        assert (labels.dtype.kind, labels.tolist()) == ("i", truth.tolist())


def test_a_batch_holds_one_of_many_copies():
    points, truth = blobs(classes=2)
    points[:150], truth[:150] = 0, 0
    job = Job(points)
    while questions := job.ask(50):
        assert sum(question.rows[0] < 150 for question in questions) <= 1
        for question in questions:
            job.tell(question.id, truth[question.rows[0]])


def test_copies_share_an_answer_only_with_reuse():
    frame = pd.DataFrame({"colour": ["red", "green", "blue"] * 40})
    assert "inferred" not in askless.label(frame, frame.colour.get).source
    job = Job(frame, reuse=True)
    assert len(answer(job, frame.colour)) == 3
    assert (job.result().source == "inferred").sum() == 117
    job.tell(1, "corrected")
    assert (job.result().labels == "corrected").sum() == 40
    job.undo()
    assert job.result().labels.tolist() == frame.colour.tolist()


def test_equal_rows_with_different_labels_are_not_passed_off_as_right():
    truth = np.arange(200) % 2
    result = askless.label(np.ones((200, 2)), truth.__getitem__, max_error=0.1)
    assert error(result, truth) <= 0.1


def test_an_estimate_is_never_shown_as_a_certificate():
    points, truth = blobs(1000, spread=0.3)
    job = Job(points)
    answer(job, truth, limit=20)
    while job.ask(1):
        status = job.status()
        assert status.certificate is job.result().certificate is None
        assert ("Estimate, not a guarantee" in str(status)) == (status.estimated_error is not None)
        assert str(status).endswith("Not certified.")
        assert status.questions_left > 0
        answer(job, truth, limit=1)
    assert status.estimated_error is not None
    assert "Certified. With 95% confidence" in str(job.status())


def test_a_row_is_shown_without_its_labels_or_ignored_columns():
    frame = tickets().assign(have=None, askless_label="leak")
    job = Job(frame, id="ticket", known="have", ignore="label")
    assert list(job.show(job.ask(1)[0])[0]) == ["ticket", "amount", "region", "opened"]


def test_likely_classes_come_in_a_neutral_order():
    points, truth = blobs(600, classes=20, spread=0.1)
    names = np.array([f"class {code:02}" for code in truth])
    job = Job(points)
    answer(job, names, limit=60)
    for question in job.ask(4):
        likely = job.likely(question, 5)
        assert likely == sorted(likely)
        assert len(likely) == 5
        assert names[question.rows[0]] in likely


def test_an_oracles_stray_spaces_are_dropped_and_a_near_twin_class_is_pointed_out(caplog):
    job = Job(blobs()[0])
    for question, label in zip(job.ask(3), ["spam", " spam\n", "Spam."], strict=True):
        job.tell(question.id, label)
    assert job.status().classes == {"spam": 2, "Spam.": 1}
    assert "'Spam.' is a new class beside 'spam'" in caplog.text


def test_our_own_predictions_are_never_taken_for_known_labels():
    frame = tickets()
    first = askless.label(frame, frame.label.get, ignore="label", certify=False, budget=25)
    status = Job(first.to_frame(), known="askless_label", ignore="label").status()
    assert (status.given, status.certificate) == (25, None)


def test_a_late_answer_does_not_exceed_the_budget():
    points, truth = blobs()
    job = Job(points, budget=30)
    (late,) = job.ask(1)
    job.volunteer(late.rows[0], "first")
    answer(job, truth)
    job.tell(late.id, "second")
    assert (job.result().questions, job.result().labels[late.rows[0]]) == (30, "second")
