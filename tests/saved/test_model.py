"""A saved model: what it agrees with, what it refuses, and the commands."""

import json
import shutil
import tracemalloc
import zipfile
from functools import cache

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import askless
from askless import InvalidData, InvalidOption, Job, ModelError
from askless.saved import archive, estimators
from tests.helpers import answer, blobs, texts
from tests.saved import jobs
from tests.saved.freeze import FROZEN

result_of = cache(jobs.result_of)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "kept.model"


def _reloaded(result, file):
    result.save_model(file)
    return askless.load_model(file)


@pytest.mark.parametrize("name", jobs.JOBS)
def test_a_saved_model_agrees_with_its_result(name, file):
    result, (new, truth, _) = result_of(name), jobs.JOBS[name](1)
    found, expected = _reloaded(result, file).label(new), result.model().label(new)
    assert found.labels.tolist() == result.predict(new).tolist()
    assert found.confidence == pytest.approx(expected.confidence, abs=1e-4)
    assert np.mean(found.labels == np.asarray(truth)) > 0.75
    assert "Not certified" in repr(found)
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(file).namelist()} == {"json", "npy"}
    frozen = (FROZEN / f"format-{archive.FORMAT}").glob("*.model")
    assert _classes(file) <= set().union(*map(_classes, frozen)), "freeze a model that holds it"


def _classes(file):
    objects = json.loads(zipfile.ZipFile(file).read(archive.INDEX))["objects"]
    return {entry["class"] for entry in objects if "class" in entry}


@pytest.mark.parametrize("file", sorted(FROZEN.glob("*/*.model")), ids=lambda file: file.stem)
def test_a_frozen_model_predicts_what_it_did(file):
    expected = json.loads(file.with_name("expected.json").read_text())[file.stem]
    found = askless.load_model(file).label(jobs.JOBS[file.stem](1)[0])
    assert found.labels.tolist() == expected["labels"]
    assert found.confidence == pytest.approx(expected["confidence"], abs=0.005)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "classifier",
    [ExtraTreesClassifier(5), RandomForestClassifier(5), LogisticRegression()],
)
def test_classifiers_as_arrays_give_the_same_probabilities(classifier, classes):
    points, truth = blobs(200, classes, spread=2)
    arrays = estimators.as_arrays(classifier.fit(points.round(), truth))
    new = np.vstack([points, points.round() + 0.5])  # some lie on the thresholds
    assert arrays.predict_proba(new) == pytest.approx(classifier.predict_proba(new), abs=1e-9)


def test_the_users_own_classifier_is_saved_unless_it_holds_code(file):
    new, result = blobs(50, seed=1)[0], jobs.result_of("loss", model=KNeighborsClassifier(3))
    assert _reloaded(result, file).predict(new).tolist() == result.predict(new).tolist()
    before = file.read_bytes()
    own = make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression())
    for model in own, askless.ConvexClassifier(kernel=lambda a, b: a @ b.T):
        with pytest.raises(ModelError, match="cannot be saved"):
            jobs.result_of("loss", model=model).save_model(file)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]


def test_a_text_model_is_found_again_and_must_be_the_same(text_model, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(text_model, "words")
    rows = pl.DataFrame({"note": ["goal team", "coach team goal", "soup salt", "salt oven"] * 5})
    truth = ["sport", "sport", "food", "food"] * 5
    askless.label(rows, truth.__getitem__, budget=4, certify=False, text_model="words").save_model(
        file
    )
    monkeypatch.chdir(text_model)
    assert askless.load_model(file).predict(["referee", "butter"]).tolist() == ["sport", "food"]
    moved = (tmp_path / "words").rename(tmp_path / "moved")
    with pytest.raises(ModelError, match="words"):
        askless.load_model(file).predict(["referee"])
    assert askless.load_model(file, text_model=moved).predict(["referee"]).tolist() == ["sport"]
    (moved / "tokenizer.json").write_text((moved / "tokenizer.json").read_text() + " ")
    with pytest.raises(ModelError, match="not the model whose vectors"):
        askless.load_model(file, text_model=moved).predict(["referee"])


def test_the_file_holds_no_text_of_the_rows_and_no_instructions(file):
    rows, truth = texts(40)
    data = {"note": rows, "guess": truth, "name": ["Secret"] * 40}
    options = {"predicted": "guess", "ignore": "name", "instructions": "Secret", "budget": 9}
    askless.label(data, truth.__getitem__, text_model="none", **options).save_model(file)
    with zipfile.ZipFile(file) as opened:
        content = b"".join(map(opened.read, opened.namelist()))
    assert [word in content for word in (b"sport", b"referee", b"Secret")] == [True, False, False]


def test_the_estimate_for_new_rows_counts_those_that_the_pool_had_answered():
    (points, truth), (new, new_truth) = blobs(200, spread=1.5), blobs(2000, spread=1.5, seed=1)
    result = askless.label(points, truth.__getitem__, budget=100, certify=False)
    found = result.model().label(new)
    wrong = np.mean(found.labels != new_truth)
    assert wrong > 3 * np.mean(result.labels != truth)
    for estimate in result.model().error, found.error:
        assert wrong / 1.7 < estimate < wrong * 1.7


def test_many_rows_take_little_memory_and_a_bad_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("askless.tables.table.BLOCK_ROWS", 500)
    model, rows = result_of("loss").model(), blobs(60_000)[0]
    tracemalloc.start()
    model.label(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * len(rows)
    rows[4321, 1] = np.inf
    with pytest.raises(InvalidData, match="row 4321 "):
        model.predict(rows)


def _rewritten(file, change):
    with zipfile.ZipFile(file) as opened:
        members = {name: opened.read(name) for name in opened.namelist()}
    members[archive.INDEX] = change(members[archive.INDEX].decode())
    with zipfile.ZipFile(file, "w") as opened:
        for name, content in members.items():
            opened.writestr(name, content)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace(f'"format": {archive.FORMAT}', '"format": 99'), "Upgrade"),
        (lambda text: text.replace('"Scaler"', '"Cache"'), "no part of a model"),
        (lambda text: text[:99], "not a whole saved model"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(change, cause, file):
    result_of("loss").save_model(file)
    _rewritten(file, change)
    with pytest.raises(ModelError, match=cause):
        askless.load_model(file)


def test_a_class_may_have_moved(file):
    result_of("loss").save_model(file)
    _rewritten(file, lambda text: text.replace("features.scaling", "models.elsewhere"))
    assert askless.load_model(file).predict([[3, 0]]).tolist() == [0]


def test_nothing_is_saved_of_a_pick_before_an_answer_or_over_another_file(file):
    picked = askless.pick({"a": [0, 1, 1], "b": [0, 1, 0]}, [0, 1, 1].__getitem__)
    for result, cause in (picked, "A pick trains no"), (Job(np.eye(3)).result(), "no model yet"):
        with pytest.raises(ModelError, match=cause):
            result.save_model(file)
    file.write_text("notes")
    with pytest.raises(InvalidOption, match="no saved model, so it stays"):
        result_of("loss").save_model(file)


def test_a_merged_or_retired_class_is_never_predicted(file):
    points, truth = blobs(90, spread=0.3)
    with Job(points, certify=False) as job:
        answer(job, np.array(["a", "b", "c"])[truth], limit=15)
        job.rename("b", "a")
        assert set(_reloaded(job.result(), file).predict(points)) == {"a", "c"}
        job.split("c")
        with pytest.raises(ModelError, match="middle of a split"):
            job.result().save_model(file)
        answer(job, np.where(truth < 2, "a", np.where(points[:, 0] < -1.5, "d", "e")), limit=30)
        model = _reloaded(job.result(), file)
        assert set(model.classes) == set(model.predict(points)) == {"a", "d", "e"}


def test_a_model_has_an_earlier_jobs_answers_but_no_estimate_until_it_is_tested(file, tmp_path):
    (old, truth), new = blobs(90, spread=0.3), blobs(30, spread=0.3, seed=1)[0]
    askless.label(old, truth.__getitem__, path=tmp_path / "job", budget=15, certify=False)
    found = _reloaded(Job(new, start_from=tmp_path / "job").result(), file).label(old)
    assert (found.labels.tolist(), found.error) == (truth.tolist(), None)


def test_a_job_that_measures_has_a_model_too(file):
    points, truth = blobs(200, spread=0.3)
    result = askless.measure(points, truth.__getitem__, margin=0.2)
    assert np.mean(_reloaded(result, file).predict(points) == truth) > 0.95


def test_the_commands_only_read_the_job(cli, tmp_path):
    (rows, truth), (new, expected) = texts(60), texts(20, seed=1)
    pl.DataFrame({"note": rows}).write_csv("rows.csv")
    pl.DataFrame({"n": range(20), "note": new}).write_csv("new.csv")
    with Job("rows.csv", "job", text_model="none", certify=False) as job:
        answer(job, truth, limit=45)
    before = (tmp_path / "job").read_bytes()
    code, printed, _ = cli("predict", "job", "new.csv", "--out", "a.csv")
    assert (code, printed.startswith("20 rows predicted. Not certified. An estimated")) == (0, True)
    for taken in "job", "rows.csv", "new.csv":
        assert cli("predict", "job", "new.csv", "--out", taken)[0] == 2
        assert cli("save-model", "job", "--out", taken)[0] == 2
    assert cli("save-model", "job", "--out", "kept.model")[0] == 0
    (tmp_path / "rows.csv").unlink()
    assert "Name them with --data" in cli("predict", "job", "new.csv", "--out", "b.csv")[2]
    printed = cli("predict", "kept.model", "new.csv", "--out", "b.csv", "--json")[1]
    assert json.loads(printed).items() >= {"rows": 20, "certificate": None}.items()
    out = pl.read_csv("b.csv")
    assert out.equals(pl.read_csv("a.csv"))
    assert (out["n"].to_list(), out["askless_label"].to_list()) == ([*range(20)], [*expected])
    assert out["askless_confidence"].is_between(0.3, 1).all()
    assert (tmp_path / "job").read_bytes() == before
