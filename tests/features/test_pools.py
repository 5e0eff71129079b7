"""Every kind of input, and what is made of its columns."""

import logging
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import askless
from askless import InvalidData, InvalidOption, Job, ModelError
from askless.features.columns import classify, parse_numbers
from askless.features.text import Encoder
from tests.helpers import WORDS, blobs, error, texts, tickets


def _after(data, truth, budget=40, **options):
    return askless.label(data, truth.__getitem__, certify=False, budget=budget, **options)


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        pl.DataFrame,
        sparse.csr_array,
        sparse.coo_matrix,
        lambda points: (points * 20).astype(np.int8),
        lambda points: points.astype(np.float16),
        lambda points: points * [1e200, 1e-200],
        lambda points: points.reshape(-1, 2, 1),
        lambda points: points.astype(object),
        lambda points: [{"x": x, "y": y} for x, y in points],
        lambda points: pd.DataFrame(points).apply(pd.to_timedelta, unit="h"),
        lambda points: pl.DataFrame({"embedding": points.tolist()}),
        lambda points: pd.DataFrame({"embedding": list(points)}),
    ],
)
def test_numbers_in_every_form(form):
    points, truth = blobs(200, spread=0.3)
    result = _after(form(points), truth, 24)
    assert result.labels.tolist() == result.predict(form(points)).tolist() == truth.tolist()
    assert result.to_frame()["askless_label"].to_list() == truth.tolist()


@pytest.mark.parametrize("form", [list, np.array, pd.Series, lambda rows: pl.Series("t", rows)])
def test_texts_in_every_form_without_a_network(form, caplog):
    rows, truth = texts()
    result = _after(form(rows), truth)
    assert error(result, truth) == 0
    assert "could not be downloaded. Going on with n-grams" in caplog.text


def test_the_embedding_carries_over_to_words_that_no_ngram_knows(text_model):
    rows = ["goal team", "coach team goal", "soup salt", "salt oven soup"] * 5
    truth = ["sport", "sport", "food", "food"] * 5
    result = _after(rows, truth, 4, text_model=text_model)
    assert result.predict(["referee", "butter", ""]).tolist()[:2] == ["sport", "food"]


def test_an_embedding_does_not_depend_on_its_batch(text_model):
    encoder = Encoder(str(text_model))
    together = encoder.encode(["goal " * 999, "soup salt", "train"])
    assert together[1] == pytest.approx(encoder.encode(["soup salt"])[0])
    assert np.linalg.norm(together, axis=1) == pytest.approx(1)


def test_a_folder_that_is_no_model_is_an_error(tmp_path):
    with pytest.raises(ModelError, match=r"holds no tokenizer\.json"):
        Job(texts()[0], text_model=tmp_path)


def test_a_mixed_table_needs_no_set_up(caplog):
    caplog.set_level(logging.INFO)
    frame = tickets().assign(note=texts()[0], version=1, row=range(300), flag=[True, False] * 150)
    frame.loc[::11, "amount"] = np.nan
    frame["label"] = np.where((frame.amount > 120) | (frame.region == "east"), "hi", "lo")
    result = _after(frame, frame.label, 80, ignore="label", text_model="none")
    assert error(result, frame.label) < 0.04
    assert caplog.messages == [
        "Using amount, flag as numbers; region as categories; opened as dates; note as text "
        "(n-grams). Leaving out ticket, row as ids; version as the same in every row."
    ]
    new = frame[:2].assign(region=["east", "never seen"], amount=[None, 900.0])
    assert result.predict(new).tolist() == ["hi", "hi"]
    with pytest.raises(InvalidOption, match="'amount'"):
        result.predict(new.drop(columns="amount"))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("a", ["1", " 2.5", "NA", "", "-3e2"], "number"),
        ("a", ["1,5", "2,25", "1.000,5"], "number"),
        ("a", ["$1,200.50", "$3", "$17.25"], "number"),
        ("zip", ["00501", "10001", "00501"], "category"),
        ("a", ["2024-01-31", "2023-12-01", None], "date"),
        ("a", ["31/01/2024", "01/12/2023"], "date"),
        ("a", ["2024-01-31T10:00:00Z", "2023-12-01T09:30:00+02:00"], "date"),
        ("a", ["Jan 5, 2024", "Dec 31, 2023"], "date"),
        ("a", ["red", "dark green"] * 9, "category"),
        ("a", ["one two three four five", "six seven eight nine"] * 9, "text"),
        ("a", [f"今天天气很好{n}" for n in range(30)], "text"),
        ("a", [f"4f9c-{n:x}" for n in range(30)], "id"),
        ("user_id", [17, 4, 99], "id"),
        ("paid", [17, 4, 99], "number"),
        ("user_id", [17, 4, 4], "number"),
        ("a", [None, None], "constant"),
        ("tags", [[1], [2, 3], [1, 2, 3]] * 3, "category"),
    ],
)
def test_what_a_column_is(name, cells, kind):
    assert classify(pl.Series(name, cells), chosen=False).kind == kind


@pytest.mark.parametrize(
    ("codes", "rows", "kind"),
    [(1000, 10_000, "category"), (10_000, 100_000, "category"), (50_000, 100_000, "text")],
)
def test_codes_that_repeat_are_categories_even_if_the_sample_hides_it(codes, rows, kind):
    sample = np.random.default_rng(0).integers(codes, size=min(rows, 40_000))
    cells = pl.Series("part", [f"K{code}X" for code in sample])
    assert classify(cells, chosen=False, rows=rows).kind == kind


@pytest.mark.parametrize("embeds", [True, False])
def test_no_text_column_crowds_out_another(embeds, text_model):
    (rows, truth), rng = texts(150), np.random.default_rng(1)
    words = [*(word for some in WORDS.values() for word in some), *(f"w{n}" for n in range(300))]
    frame = {
        "authors": ["; ".join(rng.choice(words, 300)).title() for _ in rows],
        "summary": [f"{row} {'-' * 3000}" for row in rows],
    }
    result = _after(frame, truth, 20, text_model=text_model if embeds else "none")
    assert error(result, truth) <= 0.02


def test_names_and_addresses_weigh_less_than_prose():
    def weight(pattern):
        return classify(pl.Series([pattern.format(n) for n in range(200)]), chosen=True).weight

    names = ["Ada K.; Bo L.; Cy M{}.", "{} Elm Road, Leeds, England", "https://example.org/{}"]
    prose = ["A Trial Of Aspirin In {} Adults", "gout; diet; cohort {}", "今天天气很好{}"]
    assert max(map(weight, names)) < min(map(weight, prose)) == 1


def test_numbers_as_people_write_them():
    assert parse_numbers(pl.Series(["1,234.5", "€ 7", "12%", "x"]), ".").to_list() == [
        1234.5,
        7,
        12,
        None,
    ]
    assert parse_numbers(pl.Series(["1.234,5", "0,5", "1 000"]), ",").to_list() == [
        1234.5,
        0.5,
        1000,
    ]


def test_a_chosen_column_is_used_even_if_it_looks_like_an_id():
    frame = pd.DataFrame({"id": range(200), "noise": np.random.default_rng(0).random(200)})
    assert error(_after(frame, frame.id > 77, features=["id"]), frame.id > 77) < 0.01


@pytest.mark.parametrize(
    "index", [lambda n: np.arange(n)[::-1] * 3, lambda n: [f"r{i}" for i in range(n)]]
)
def test_ids_and_extra_columns_round_trip(index):
    frame = tickets().set_axis(index(300))
    out = _after(frame, frame.label, ignore="label").to_frame()
    pd.testing.assert_frame_equal(out[frame.columns], frame)
    assert list(out.columns[-3:]) == ["askless_label", "askless_source", "askless_confidence"]
    asked = out[out.askless_source == "asked"]
    assert (len(asked), (asked.askless_label == asked.label).all()) == (40, True)
    assert out.askless_confidence.between(0, 1).all()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.array([[1, 2], [3, np.inf]]), {}, r"row 1 \(counting from 0\), column 1: .*infinite"),
        (sparse.csr_array([[0, 0], [-np.inf, 1]]), {}, "row 1 .*, column 0: .*infinite"),
        (pd.DataFrame({"a": [1, 2], "b": [1, np.inf]}), {}, "row 1 .*, column 'b': .*infinite"),
        (pl.DataFrame({"v": [[1, 2], [3], *[[4, 5]] * 9]}), {}, "row 1 .*'v': a list of length 1"),
        (pd.DataFrame({"a": [1, 2]}, index=[5, 5]), {}, "index repeats 5"),
        (pl.DataFrame({"a": [1, 2], "k": ["x", None]}), {"id": "k"}, "id column 'k' is empty"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "several columns named 'a'"),
        ([[1, 2], [3]], {}, "differ in length"),
        ({1, 2}, {}, "cannot come as set"),
    ],
)
def test_bad_rows_name_the_cause(data, options, cause):
    with pytest.raises(InvalidData, match=cause):
        Job(data, **options)


def test_a_label_column_cannot_be_a_feature():
    with pytest.raises(InvalidOption, match="cannot be a feature"):
        Job(tickets(), known="label", features=["amount", "label"])


def test_sparse_input_stays_sparse():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=500)
    columns = rng.integers(40, size=(500, 8)) * 9999 + truth[:, None]
    cells = np.ones(4000), (np.repeat(np.arange(500), 8), columns.ravel())
    matrix = sparse.csr_array(cells, shape=(500, 1_000_000))
    tracemalloc.start()
    result = _after(matrix, truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert error(result, truth) < 0.02
    assert peak < 200e6  # dense, it would take 4 GB


@pytest.mark.parametrize("pattern", ["some text here {}", "photo {}", "cut \ud83d off {}"])
def test_nearly_equal_texts(pattern):
    truth = ["ab"[row % 2] for row in range(60)]
    rows = [pattern.format(row) for row in range(60)]
    assert error(askless.label(rows, truth.__getitem__, text_model="none"), truth) <= 0.05


def test_new_rows_that_do_not_fit_are_named():
    frame = pl.DataFrame({"v": blobs(40)[0].tolist()})
    result = _after(frame, blobs(40)[1], 20)
    assert len(result.predict(pl.DataFrame({"v": [None]}))) == 1
    with pytest.raises(InvalidData, match="a list of length 3"):
        result.predict(pl.DataFrame({"v": [[1.0, 2, 3]]}))
    with pytest.raises(InvalidData, match="put it in a list"):
        result.predict("where is my card? " * 30)
