"""Classes that are renamed, merged and split, and jobs that start from others."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import askless
from askless import InvalidAnswer, InvalidData, InvalidOption, Job
from askless.schema.records import Helped
from tests.helpers import answer, blobs, error, tickets

POINTS, CODES = blobs(600, classes=6, spread=0.45)
FINE = np.array(list("abcdef"))[CODES]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.askless"


def test_a_merge_costs_no_question_and_can_be_undone(path):
    before = askless.label(POINTS, FINE.__getitem__, path=path, classes=list("abcdef"))
    with Job(POINTS, path) as job:
        job.rename("a", "b")
        job.rename("a", "b")
        job.rename("b", "ab")
    with Job(POINTS, path, classes=list("abcdef")) as job:
        assert (job.ask(), job.result().certificate) == ([], before.certificate)
        merged = np.where(np.isin(before.labels, ["a", "b"]), "ab", before.labels)
        assert job.result().labels.tolist() == merged.tolist()
        assert job.classes == list(job.status().classes) == ["ab", *"cdef"]
        assert set(job.result().predict(POINTS)) == set(job.classes)
        assert job.undo() and job.undo()
        assert job.result().labels.tolist() == before.labels.tolist()


def test_an_oracle_may_go_on_with_the_old_name_in_mid_audit():
    job = Job(POINTS, max_error=0.05)
    while not job._state.claims:
        answer(job, FINE, limit=5, batch=5)
    job.rename("a", "b")
    answer(job, FINE)
    result = job.result()
    assert error(result, np.where(FINE == "a", "b", FINE)) <= 0.05
    assert ("a" in result.labels, result.certificate.claims) == (False, 1)


def test_a_recall_claim_outlasts_a_new_name_but_not_a_merge():
    job = Job(POINTS, min_recall=0.7, positive="a")
    answer(job, FINE)
    job.rename("a", "first")
    job.rename("c", "d")
    assert job.result().certificate.positive == "first"
    job.rename("b", "first")
    assert job.result().certificate is None
    answer(job, FINE)
    assert np.mean(job.result().labels[CODES < 2] == "first") >= 0.7


def test_a_merge_that_others_have_relied_on_stays():
    job = Job(POINTS)
    first, second, third = job.ask(3)
    job.tell(first.id, "a")
    job.tell(second.id, "b")
    job.rename("a", "b", by="desk 1")
    job.tell(third.id, "b", by="desk 2")
    with pytest.raises(InvalidAnswer, match="cannot be taken back"):
        job.undo(by="desk 1")
    with pytest.raises(InvalidOption, match=r"no class 'z'. Its classes: 'b'"):
        job.rename("z", "b")


def test_a_merge_in_a_pick_joins_the_predictions_too():
    truth = np.arange(300) % 3
    votes = np.column_stack(
        [np.where(truth == 0, 1, truth), np.where(np.arange(300) < 60, 2, truth)]
    )
    job = Job(votes, pick=True)
    answer(job, truth)
    assert job.result().best == 1
    job.rename(0, 1)
    answer(job, truth)
    assert (job.result().best, 0 in job.result().labels) == (0, False)


@pytest.mark.parametrize("options", [{}, {"predicted": "old"}])
def test_a_split_keeps_what_else_was_learned_and_retires_the_class(path, options):
    coarse = np.where(CODES < 2, "ab", FINE)
    frame = pd.DataFrame(POINTS).assign(**{"old": coarse} if options else {})
    first = askless.label(frame, coarse.__getitem__, path=path, max_error=0.05, **options)
    with Job(frame, path) as job:
        forecast = job.split_cost("ab")
        job.split("ab")
        assert "ab" not in [*job.result().labels, *job.classes]
        assert job.result().certificate is None
    result = askless.label(frame, FINE.__getitem__, path=path)
    assert (error(result, FINE) <= 0.05, result.certificate.confidence) == (True, 0.95)
    assert "ab" not in result.labels
    assert (result.source[(first.source == "asked") & (CODES > 1)] == "asked").all()
    assert forecast / 3 < result.questions - first.questions < 3 * forecast


def test_weeks_can_be_chained_without_the_old_rows(tmp_path):
    results = []
    for week in range(3):
        frame = tickets(400, seed=week).drop(columns="opened").assign(secret="hush")
        frame.to_csv(rows := tmp_path / "rows.csv", index=False)
        old = tmp_path / f"{week - 1}.askless"
        before = old.read_bytes() if week else None
        options = (
            {"start_from": old} if week else {"ignore": ["ticket", "secret"], "max_error": 0.1}
        )
        for _ in range(2):  # the same call resumes
            result = askless.label(
                rows, frame.label.get, path=tmp_path / f"{week}.askless", **options
            )
        assert not week or old.read_bytes() == before
        assert (result.certificate.max_error, result.certificate.confidence) == (0.1, 0.95)
        assert (error(result, frame.label) <= 0.1, result.pool.visible) == (
            True,
            ["amount", "region"],
        )
        results.append(result)
    with Job(rows, tmp_path / "3.askless", start_from=tmp_path / "2.askless") as job:
        assert error(job.result(), frame.label) < 0.05
        assert len(job._state.inherited.labels) == sum(each.questions for each in results)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_labels_that_have_drifted_are_noticed_and_learned_anew(path, form):
    job = Job(form(POINTS), max_error=0.1)
    answer(job, FINE)
    job.save(path)
    points, codes = blobs(600, classes=6, spread=0.45, seed=1)
    truth = np.array(list("bacdef"))[codes]
    result = askless.label(form(points), truth.__getitem__, start_from=path)
    assert "drifted" in str(result.status)
    assert error(result, truth) <= 0.1
    assert result.questions < 250


def test_a_job_cannot_start_from_other_rows_or_twice(path, tmp_path):
    with Job(POINTS, path) as job:
        answer(job, FINE, limit=9)
    with pytest.raises(InvalidData, match="another form or width"):
        Job(np.ones((9, 3)), tmp_path / "new", start_from=path)
    assert not (tmp_path / "new").exists()
    with pytest.raises(InvalidOption, match="has begun already"):
        Job(POINTS, path, start_from=path)


def test_appended_rows_leave_the_delivered_labels_as_they_were(path):
    points, truth = blobs(600, spread=1.4)
    before = askless.label(points[:300], truth.__getitem__, path=path, max_error=0.2)
    after = askless.label(points, truth.__getitem__, path=path)
    changed = after.labels[:300] != before.labels
    assert set(after.source[:300][changed]) == {"asked"}
    assert f"have changed {changed.sum()} earlier label" in str(after.status)
    assert after.certificate.rows == 600


def test_a_class_that_comes_with_a_split_but_is_no_part_of_it_reopens_the_other_answers(path):
    before = np.array(["ab", "ab", "c", "c", "e", "f"])[CODES]
    askless.label(
        POINTS, before.__getitem__, path=path, classes=["ab", "c", "e", "f"], max_error=0.1
    )
    with Job(POINTS, path) as job:
        job.split("ab")
    result = askless.label(POINTS, FINE.__getitem__, path=path, classes=list("abcdef"))
    assert "c" not in result.labels[(CODES == 3) & (result.source == "asked")]
    assert error(result, FINE) <= 0.1


def test_in_the_middle_of_a_split_there_is_no_undo_and_no_model():
    job = Job(POINTS)
    first, second = job.ask(2)
    job.tell(second.id, "a")
    job.tell(first.id, "a")
    job.tell(first.id, "b")
    job.split("a")
    with pytest.raises(InvalidAnswer, match="before a split"):
        job.undo()
    with pytest.raises(askless.ModelError, match="middle of a split"):
        job.result().predict(POINTS)
    assert "A split is unfinished" in str(job.status())


@pytest.mark.parametrize("renames", [{"a": "b"}, {"a": "ab", "b": "ab"}])
def test_a_merged_class_can_be_split_back(path, renames):
    options = {"classes": list("abcdef"), "max_error": 0.1}
    with Job(POINTS, path, **options) as job:
        answer(job, FINE, limit=40)
        for old, new in renames.items():
            job.rename(old, new)
    with pytest.raises(InvalidOption, match="'a' and 'b', which have become the one class"):
        Job(POINTS, start_from=path, **options)
    with Job(POINTS, path, **options) as job:
        job.split(new)
        assert set(job.status().classes) == set("abcdef")
    assert error(askless.label(POINTS, FINE.__getitem__, path=path, **options), FINE) <= 0.1


def test_votes_under_a_new_name_outlast_undoing_it():
    job = Job(POINTS, classes=["a", "b"], helper=FINE.__getitem__)
    job.rename("a", "first")
    job._state.record(Helped(np.arange(2), ["first", "b"], np.full(2, np.nan), job.options.helper))
    job.undo()
    assert set(job.result().labels) <= {"a", "b", None}


def test_a_class_that_is_added_once_a_split_has_answers_reopens_them_all(path):
    points, codes = POINTS[:60], CODES[:60]
    options = {"max_error": 0, "model": "squared"}
    with Job(points, path, classes=["ab", "rest"], **options) as job:
        answer(job, np.where(codes < 2, "ab", "rest"))
        job.split("ab")
        answer(job, np.where(codes < 2, FINE[:60], "rest"))
    truth = np.where(codes < 2, FINE[:60], "rest")
    truth[::5] = "z"
    result = askless.label(points, truth.__getitem__, path=path, classes=["a", "b", "rest", "z"])
    assert error(result, truth) == 0
