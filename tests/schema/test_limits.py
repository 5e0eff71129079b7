"""Past a limit, input is refused with the limit named, and nothing is lost."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import askless
from askless import InvalidAnswer, InvalidData, InvalidOption, Job
from askless.exchange import read_answers, write_questions
from askless.schema import limits
from askless.tables.loading import load
from tests.tables.test_files import SAVERS


def test_the_manual_lists_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text("utf-8")
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if f"| {value:,} " not in page] == []


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize(
    ("limit", "cause"),
    [("CELL", "(row 2|line [235]), column 'b': the cell has 3 "), ("COLUMNS", "3 columns")],
)
def test_every_format_has_the_same_limits(tmp_path, monkeypatch, suffix, limit, cause):
    path = tmp_path / f"in.{suffix}"
    SAVERS[suffix](pd.DataFrame({"a": [1, 2], "b": ["x", "äöü"], "c": [3, 4]}), path)
    monkeypatch.setattr(limits, limit, 3)
    assert len(load(path)) == 2
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InvalidData, match=cause):
        load(path)


def test_wide_input_is_refused_before_its_columns_are_built(tmp_path):
    names = [f"c{n}" for n in range(100_000)]
    (tmp_path / "a.csv").write_text(",".join(names) + "\n" + ",".join(names))
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({name: 1}) for name in names))
    for data in (tmp_path / "a.csv", tmp_path / "a.jsonl", pd.DataFrame(np.ones((2, 100_000)))):
        with pytest.raises(InvalidData, match="100,000 columns, and the limit"):
            Job(data)
    with pytest.raises(InvalidData, match="limit for an array"):
        Job(sparse.csr_matrix((2, 2**40)))


def test_a_gzipped_file_is_not_unpacked_past_the_limit(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a\n" * 1000))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1999)
    with pytest.raises(InvalidData, match="more than 1,999 bytes"):
        load(tmp_path / "a.csv.gz")


def test_a_sheet_is_never_cut_short(tmp_path, monkeypatch):
    result = askless.label(np.eye(2), str)
    monkeypatch.setattr(limits, "SHEET_COLUMNS", 4)
    with pytest.raises(InvalidOption, match="A sheet holds"):
        result.save(tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_a_sheet_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    pd.DataFrame(np.eye(3)).to_excel(path := tmp_path / "a.xlsx", index=False, startrow=10)
    monkeypatch.setattr(limits, "EMPTY_CELLS", 30)
    assert len(load(path)) == 3
    for limit, value, cause in (
        ("EMPTY_CELLS", 29, "column 3 and row 14"),
        ("UNPACKED_BYTES", 1000, "unpacks to"),
    ):
        monkeypatch.setattr(limits, limit, value)
        with pytest.raises(InvalidData, match=cause):
            load(path)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([f"c{n}" for n in range(1001)], "All 1,001 labels differ"),
        ([f"c{n // 2}" for n in range(10_002)], "one class too many"),
        (["a", "b" * 1001], "1,001 characters"),
    ],
)
def test_a_column_that_holds_no_classes_is_refused(labels, cause):
    frame = pl.DataFrame({"x": np.arange(len(labels)) / 2, "have": labels})
    with pytest.raises(InvalidData, match=f"column 'have': .*{cause}"):
        Job(frame, known="have")


def test_one_known_row_for_each_of_many_classes_is_taken():
    frame = pl.DataFrame({"x": np.arange(1501) / 2, "have": [*map(str, range(1500)), None]})
    assert len(Job(frame, known="have").classes) == 1500
    with pytest.raises(InvalidData, match="one class too many"):
        Job(frame, classes=range(5001))


@pytest.mark.parametrize(("limit", "cause"), [("CLASSES", "too many"), ("UNREPEATED", "All 6")])
def test_an_oracle_that_invents_classes_is_stopped(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InvalidAnswer, match=cause):
        askless.label(np.arange(30.0), str, path=tmp_path / "job")
    with Job(np.arange(30.0), tmp_path / "job") as job:
        assert job.status().questions == 5
        job.tell(job.ask()[0].id, job.classes[0])
        assert job.status().questions == 6


def test_a_long_answer_is_not_recorded_and_the_others_are(tmp_path):
    job, path = Job(np.arange(2.0)), tmp_path / "questions.csv"
    with pytest.raises(InvalidAnswer, match="1,001 characters"):
        job.tell(job.ask()[0].id, "a" * 1001)
    write_questions(job, path)
    pl.read_csv(path).with_columns(askless_answer=pl.Series(["a" * 1001, "b"])).write_csv(path)
    receipt = read_answers(job, path)
    assert (receipt.recorded, len(receipt.unrecognised), job.classes) == (1, 1, ["b"])
