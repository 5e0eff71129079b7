"""Features and hashes: the same however the rows are reached, made once, and made when needed."""

import sqlite3
import threading
import time
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from xxhash import xxh3_64_intdigest

from askless import Job
from askless.features import axes
from askless.features.ngrams import BITS, WORD_WEIGHT, ngrams
from askless.features.scaling import Scaler
from askless.features.text import Encoder
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.tables import hashing
from askless.tables.loading import load
from tests.helpers import WORDS, answer, error, texts, tickets

RNG = np.random.default_rng(0)
WIDE = RNG.normal(size=(700, 300)).astype(np.float32)


@pytest.mark.parametrize(
    "data",
    [
        WIDE,
        np.where(WIDE > 2.5, np.nan, WIDE * np.arange(300)),
        sparse.csr_array(np.where(WIDE > 2, WIDE, 0)),
        tickets(700).assign(note=texts(700)[0], v=list(WIDE[:, :80])),
    ],
    ids=["embeddings", "gaps", "sparse", "table"],
)
def test_a_rows_features_do_not_depend_on_its_company(data, text_model, monkeypatch):
    monkeypatch.setattr("askless.tables.table.BLOCK_ROWS", 101)
    space = Pool(load(data), Options(text_model=str(text_model))).feature_space(0)
    together = space.views(np.arange(700)).points
    for rows in ([5], [699, 3, 3], range(17, 50), []):
        rows = np.array(rows, dtype=int)
        assert np.array_equal(space.views(rows).points, together[rows])
    assert np.array_equal(np.vstack(space.map(lambda v: v.points, np.arange(5, 700))), together[5:])
    assert np.array_equal(np.vstack([v.points for v in space.views_of(load(data))]), together)


def test_class_names_lie_beside_the_rows_that_they_describe(text_model):
    (rows, truth), options = texts(), Options(text_model=str(text_model))
    space = Pool(load(rows), options).feature_space(0)
    assert np.array_equal(space.views_of_texts(rows[:9]).points, space.views(np.arange(9)).points)
    space = Pool(load(tickets().assign(note=rows)), options).feature_space(0)
    names, pool = space.views_of_texts(["referee", "soup", "ferry"]), space.views(np.arange(300))
    assert truth[(names.points @ pool.points.T).argmax(axis=1)].tolist() == list(WORDS)
    assert names.columns == pytest.approx(np.tile(pool.columns.mean(axis=0), (3, 1)), abs=1e-5)
    assert Pool(load(WIDE), options).feature_space(0).views_of_texts(["soup"]) is None


@pytest.mark.parametrize("change", [lambda x: x * 1e200, lambda x: x * 1e-200, lambda x: x + 1e9])
def test_huge_tiny_and_offset_values_keep_their_precision(change):
    values = WIDE[:, :40].astype(np.float64)
    assert Scaler(change(values))(change(values)) == pytest.approx(Scaler(values)(values), abs=1e-4)


def test_a_column_of_zeros_in_the_sample_does_not_swamp_a_later_row():
    numbers = Scaler(np.column_stack([WIDE[:, 0], np.zeros(700)]))
    assert numbers(np.array([[0.0, 1.0]]))[0, 1] == 1


@pytest.mark.parametrize("exact_up_to", [0, 1024])
def test_the_projection_is_that_on_the_principal_axes(exact_up_to, monkeypatch):
    monkeypatch.setattr(axes, "EXACT_UP_TO", exact_up_to)
    rows = WIDE * np.float32(0.8) ** np.arange(300, dtype=np.float32)
    left, sizes, _ = np.linalg.svd(rows, full_matrices=False)
    points = axes.Projection(axes.principal_axes(rows, 8))(rows.copy())
    assert np.abs(points) == pytest.approx(np.abs(left * sizes)[:, :8], abs=0.01)


def test_ngrams_are_those_that_scikit_learn_counts():
    rows = [
        "",
        "Où est ma carte? Ma CARTE!",
        "a\tb  cd\nefg",
        "x",
        "привет, мир a_b 42",
        " ",
        "ma",
    ]
    ours = ngrams(rows)
    words = CountVectorizer(ngram_range=(1, 2)).fit_transform(rows) * WORD_WEIGHT
    runs = CountVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(rows)
    for found, expected in (ours[:, : 2**BITS], words), (ours[:, 2**BITS :], runs):
        assert np.array_equal((found @ found.T).toarray(), (expected @ expected.T).toarray())


@pytest.mark.parametrize(
    ("text", "word", "terms"),
    [
        ("今天天气很好。", "天气", 3),
        ("新しいiPhoneを買った", "iphone", 1),
        ("मुझे पानी चाहिए", "पानी", 1),
    ],
)
def test_a_word_is_found_in_any_script(text, word, terms):
    words = ngrams([text, word])[:, : 2**BITS]
    assert words[1].nnz == words[0].multiply(words[1]).nnz == terms


@pytest.mark.parametrize(
    "cells",
    [
        pl.Series([0.1, -0.0, 1e-30, None, float("nan")]),
        pl.Series([0.1, 16777216.0, None], dtype=pl.Float32),
        pl.Series([1e300, float("inf"), 0.5]),
        pl.Series([0, -7, None, 10**15 - 1]),
        pl.Series([3, 10**15, 10**18 + 1]),
    ],
)
def test_a_number_has_the_hash_of_its_spelling(cells):
    spelled = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    typed, text = (hashing.contents(load(c.alias("a")), ["a"]) for c in (cells, spelled))
    assert typed.tolist() == text.tolist()


def test_hashes_of_arrays_and_lists_are_those_that_job_files_hold():
    rows = np.asfortranarray(np.where(WIDE > 0, WIDE, 0)[:99])
    expected = [xxh3_64_intdigest(row.astype("<f8").tobytes()) for row in rows]
    assert hashing.contents(load(rows), []).tolist() == expected
    lists = hashing.contents(load(pl.DataFrame({"v": rows.tolist()})), ["v"])
    assert lists.tolist() == [xxh3_64_intdigest(h.to_bytes(8, "little")) for h in expected]
    pairs = [np.column_stack([row.nonzero()[0], row[row != 0]]).astype("<f8") for row in rows]
    stored = hashing.contents(load(sparse.csr_array(rows)), [])
    assert stored.tolist() == [xxh3_64_intdigest(row.tobytes()) for row in pairs]


@pytest.mark.parametrize("mode", ["r", "c"])
def test_letting_go_of_mapped_pages_loses_nothing(mode, tmp_path, monkeypatch):
    monkeypatch.setattr("askless.tables.table.MAPPED_AT_ONCE", 50_000)
    np.save(tmp_path / "rows.npy", WIDE)
    mapped, expected = np.load(tmp_path / "rows.npy", mmap_mode=mode), WIDE.copy()
    if mode == "c":
        mapped[600] = expected[600] = 7
    rows = RNG.permutation(700)
    assert np.array_equal(load(mapped).dense(rows), expected[rows])
    assert np.array_equal(mapped, expected)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the model is given, in a product that finds 600 short ones too many."""
    seen, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda own, rows: seen.extend(rows) or encode(own, rows))
    monkeypatch.setattr("askless.features.growth.ALL_AT_ONCE", 1000)
    monkeypatch.setattr("askless.features.growth.FIRST_WORK", 0)
    return seen


def _idle(monkeypatch):
    monkeypatch.setattr("askless.features.inputs.Inputs.prepare", lambda *_: None)


def _working_ahead():
    return [thread for thread in threading.enumerate() if thread.name == "askless-ahead"]


def test_a_large_pool_of_texts_starts_on_a_few(embedded, text_model, monkeypatch):
    _idle(monkeypatch)
    pool = Pool(load(texts(700)[0]), Options(text_model=str(text_model)))
    assert [pool.sample_size(answers) for answers in (0, 29, 30, 120)] == [100, 100, 400, 700]
    assert pool.feature_space(0) is pool.feature_space(29)
    assert 90 < len(embedded) <= 100
    assert len(pool.feature_space(30).rows) == 400
    assert len(embedded) == len(set(embedded))


def test_the_rest_is_embedded_meanwhile_and_never_again(embedded, text_model, tmp_path):
    rows, options = texts(700)[0], Options(text_model=str(text_model))
    with closing(Pool(load(rows), options, tmp_path / "cache")) as pool:
        pool.feature_space(0)
        for thread in _working_ahead():
            thread.join(60)
        assert sorted(embedded) == sorted(set(rows))
    embedded.clear()
    with closing(Pool(load(rows), options, tmp_path / "cache")) as pool:
        pool.feature_space(120)
    assert not embedded


def test_closing_a_job_stops_the_work_ahead(embedded, text_model, monkeypatch):
    rows, encode = [f"soup and salt {n}" for n in range(5000)], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda *given: time.sleep(0.2) or encode(*given))
    with Job(rows, text_model=text_model):
        assert _working_ahead()
    assert not _working_ahead()
    assert len(embedded) < 2500


def test_neither_work_ahead_nor_a_cache_changes_a_question(
    embedded, text_model, tmp_path, monkeypatch
):
    rows, truth = texts(700)

    def questions():
        (tmp_path / "job").unlink(missing_ok=True)
        with Job(rows, tmp_path / "job", text_model=text_model, certify=False) as job:
            asked = answer(job, truth, limit=40)
            assert error(job.result(), truth) == 0
        return asked

    first = questions()
    with closing(sqlite3.connect(tmp_path / "job-cache")) as db, db:
        db.execute("UPDATE arrays SET value = randomblob(length(value)) WHERE rowid % 2")
    _idle(monkeypatch)
    assert questions() == first


def test_another_model_under_the_same_name_does_not_get_the_old_vectors(
    embedded, text_model, tmp_path
):
    for padding in ("", " "):
        (tmp_path / "model.onnx").write_bytes((text_model / "model.onnx").read_bytes())
        (tmp_path / "tokenizer.json").write_text(
            (text_model / "tokenizer.json").read_text() + padding
        )
        pool = Pool(
            load(["a goal", "a soup"]), Options(text_model=str(tmp_path)), tmp_path / "cache"
        )
        pool.feature_space(0)
    assert len(embedded) == 4


def test_a_cache_that_cannot_be_written_is_done_without(text_model, tmp_path):
    (tmp_path / "cache").mkdir()
    pool = Pool(load(texts(50)[0]), Options(text_model=str(text_model)), tmp_path / "cache")
    assert pool.feature_space(0).views(np.arange(50)).points.any()


def test_reopening_a_job_makes_no_features(text_model, tmp_path, monkeypatch):
    rows, truth = texts(60)
    with Job(rows, tmp_path / "job", text_model=text_model) as job:
        answer(job, truth, limit=3)
    monkeypatch.delattr(Pool, "feature_space")
    with Job(rows, tmp_path / "job") as job:
        assert job.status().questions == 3
