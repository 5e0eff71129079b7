"""Files as people save them, and files as askless writes them."""

import csv
import json
import stat
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import askless
from askless import InvalidData, InvalidOption, Job
from askless.tables.loading import load
from tests.helpers import blobs, tickets

CLEAN = 'id,note,kind\n007,"café, ""au lait""\nplease",NA\n8,,süd\n'
CELLS = [("007", 'café, "au lait"\nplease', "NA"), ("8", None, "süd")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN.encode()),
        ("A.CSV", CLEAN.encode("utf-8-sig")),
        ("a.csv", CLEAN.encode("cp1252")),
        ("a.csv", CLEAN.encode("utf-16")),
        ("a.csv", CLEAN.replace("\n0", "\r\n0").replace("\n8", "\r\n8").encode()),
        ("a.csv", CLEAN.replace(",", ";").replace("; ", ", ").encode()),
        ("a.tsv", CLEAN.replace(",", "\t").replace("\t ", ", ").encode()),
        ("a.csv", ("My export,,\n,,\n" + CLEAN + ",,\n\n").encode()),
        ("a.csv", ("My export\n\n" + CLEAN).encode()),
        ("a.csv", CLEAN.replace("id,note,kind", " id, note ,kind,").encode()),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    frame = load(tmp_path / name).frame
    assert (frame.columns, frame.rows()) == (["id", "note", "kind"], CELLS)


def test_one_column_of_text_is_not_split(tmp_path):
    (tmp_path / "a.csv").write_text("text\na; b\nc; d\ne; f\n")
    assert load(tmp_path / "a.csv").frame["text"].to_list() == ["a; b", "c; d", "e; f"]
    (tmp_path / "a.csv").write_text('text\nyes; no\n"a, b"\nthis | that\n')
    assert load(tmp_path / "a.csv").frame["text"].to_list() == ["yes; no", "a, b", "this | that"]


SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda frame, path: pl.DataFrame(frame.to_dict("list")).write_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_every_format_gives_the_labels_of_the_frame_and_is_written_back(tmp_path, suffix):
    frame = tickets()
    truth = frame.pop("label")
    SAVERS[suffix](frame, tmp_path / f"in.{suffix}")
    expected, result = (
        askless.label(data, truth.get, certify=False, budget=20)
        for data in (frame, tmp_path / f"in.{suffix}")
    )
    assert result.labels.tolist() == expected.labels.tolist()
    result.save(tmp_path / f"out.{suffix}")
    before, after = (load(tmp_path / f"{name}.{suffix}").frame for name in ("in", "out"))
    assert after.select(before.columns).equals(before)
    assert after["askless_label"].to_list() == result.labels.tolist()


def test_the_longest_sheet_is_read(tmp_path, caplog):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["exported today"]}).to_excel(book, sheet_name="Cover", index=False)
        tickets().to_excel(book, sheet_name="Rows", index=False)
    assert len(load(tmp_path / "a.xlsx")) == 300
    assert "reading 'Rows'" in caplog.text


def test_one_label_in_two_unicode_forms_is_one_class():
    frame = pl.DataFrame({"x": [1.5, 2.5], "have": ["caf\u00e9", "cafe\u0301"]})
    assert Job(frame, known="have").status().classes == {"caf\u00e9": 2}


def test_npy_is_memory_mapped(tmp_path):
    points, truth = blobs(spread=0.3)
    np.save(tmp_path / "a.npy", points)
    assert not load(tmp_path / "a.npy").matrix.flags.writeable
    assert askless.label(tmp_path / "a.npy", truth.__getitem__).labels.tolist() == truth.tolist()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "a.csv is empty"),
        ("a.csv", b"x,y\n", "a.csv is empty"),
        ("a.csv", b"x,y\n1,2\n3,4,5\n6,7\n", "a.csv, line 3: 3 cells, but the header has 2"),
        ("a.csv", b"text\nhello,you\nfine\nyes,no\n", "a.csv, line 2: 2 cells"),
        ("a.csv", b'x,y\n1,2\n3,"cut "in"\ntwo"\n', "a.csv, line 3: .*double quote"),
        ("a.csv", b"askless_answer,askless_answer\n1,2\n", "several columns named"),
        ("a.csv", b"x,y\n1,2\n3,inf\n", "a.csv, line 3, column 'y': the number is infinite"),
        ("a.jsonl", b'{"x": 1}\n{"x": \n', "a.jsonl, line 2: not JSON"),
        ("a.jsonl", b"[1]\n", "line 1: each line must be one JSON object"),
        ("a.parquet", b"x,y\n1,2\n", "a.parquet cannot be read as .parquet"),
        ("a.xlsx", b"x,y\n1,2\n", "a.xlsx cannot be read as .xlsx"),
        ("a.npy", b"x,y\n1,2\n", "a.npy cannot be read as .npy"),
        ("a.csv", "x,y\n1,2\n".encode("utf-16-le"), "--encoding utf-16"),
        ("a.csv.gz", b"x,y\n1,2\n", "a.csv.gz cannot be read as .csv"),
        ("a.json", b'[{"x": 1},\n{"x": }]', "a.json, line 2: not JSON"),
        ("a.json", b"[1, 2]", "one array, with an object"),
        ("a.ris", b"x,y\n1,2\n", "has no references"),
        ("a.docx", b"x", "askless reads .csv"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InvalidData, match=cause):
        Job(tmp_path / name)


@pytest.fixture
def risky(tmp_path):
    (tmp_path / "in.csv").write_text("cell\n=1+1\nb\nc\n")
    return askless.label(
        tmp_path / "in.csv", ["=SUM(A1)", "-1", "{=A1}"].__getitem__, path=tmp_path / "job.csv"
    )


def test_no_added_cell_runs_as_a_formula_and_the_users_cells_are_unchanged(risky, tmp_path):
    risky.save(tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[:2] for row in rows[1:3]] == [["=1+1", "'=SUM(A1)"], ["b", "-1"]]
    risky.save(tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    cells = [(sheet[name].value, sheet[name].data_type) for name in ("A2", "B2", "B4")]
    assert cells == [("=1+1", "s"), ("=SUM(A1)", "s"), ("{=A1}", "s")]


@pytest.mark.parametrize("name", ["in.csv", "job.csv", "link.csv"])
def test_the_input_and_the_job_file_are_never_overwritten(risky, tmp_path, name):
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(InvalidOption, match="never overwritten"):
        risky.save(tmp_path / name)


def test_a_failed_write_leaves_the_old_file_and_a_good_one_its_permissions(
    risky, tmp_path, monkeypatch
):
    out = tmp_path / "out.csv"
    out.write_text("old")
    out.chmod(0o600)

    def half_written(frame, file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InvalidOption, match="No space left"):
        patch.setattr(pl.DataFrame, "write_csv", half_written)
        risky.save(out)
    assert out.read_text() == "old"
    risky.save(out)
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


def test_a_pandas_index_is_saved(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5]}, index=pd.Index(["a", "b"], name="key"))
    askless.label(frame, str.upper).save(tmp_path / "out.csv")
    assert load(tmp_path / "out.csv").frame.select("key", "askless_label").rows() == [
        ("a", "A"),
        ("b", "B"),
    ]


ODD = {
    "moment": [datetime(2024, 1, 2, 3, tzinfo=UTC)] * 2,
    "day": [date(2024, 1, 2)] * 2,
    "hour": [time(0, 30)] * 2,
    "wait": [timedelta(hours=1)] * 2,
    "price": [Decimal("1.10")] * 2,
    "blob": [b"\xca\xfe"] * 2,
    "more": [{"k": 2}] * 2,
    "long": [2**60 + 2, 1],
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_cells_of_every_type_are_written_without_loss(tmp_path, suffix):
    index = pd.MultiIndex.from_tuples([("p", 1), ("p", 2)], names=["day", "part"])
    askless.label(pd.DataFrame(ODD, index), str).save(tmp_path / f"out.{suffix}")
    saved = load(tmp_path / f"out.{suffix}").frame
    first = {name: str(cell) for name, cell in saved.row(0, named=True).items()}
    assert (first["day_"], first["part"], first["day"]) == ("p", "1", "2024-01-02")
    assert (first["long"], first["hour"][:8]) == (str(2**60 + 2), "00:30:00")
    if suffix == "parquet":
        assert saved.select(list(ODD)).to_dict(as_series=False) == ODD


def test_json_values_of_mixed_kinds_lose_no_digit(tmp_path):
    rows = [{"a": 2**60 + 2, "b": "x"}, {"a": 0.5, "b": ["y"]}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert load(tmp_path / "a.jsonl").frame.rows() == [(str(2**60 + 2), "x"), ("0.5", '["y"]')]
