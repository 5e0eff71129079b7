"""Rows come back as they came, or the format is refused before any question."""

import json
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import polars as pl
import pytest
import rispy

from askless import InvalidOption
from askless.tables import export, files
from askless.tables.loading import load
from tests.tables.test_sheets import saved, sheet


def written(data, path, columns=None, label="yes"):
    table = load(data)
    export.check(table, path)
    added = pl.DataFrame({"askless_label": [label] * len(table), "askless_source": "asked"})
    export.save(table, added, path, None, columns)
    return path


def cells(path):
    return list(openpyxl.load_workbook(path).active.values)


def test_repeated_columns_are_written_under_their_own_names(tmp_path):
    rows = [("at", "at_2", "at"), ("x", "y", "z")]
    for path in saved(tmp_path, "at,at_2,at\nx,y,z\n"), sheet(tmp_path / "in.xlsx", rows):
        assert load(path).frame.columns == ["at", "at_2", "at_3"]
        assert load(path).fields(["at"]) == ["at", "at_3"]
        assert written(path, tmp_path / "o.csv").read_text().startswith("at,at_2,at,askless_label")
        assert [row[:3] for row in cells(written(path, tmp_path / "o.xlsx"))] == rows


UNEVEN = [
    {"note": "a", "meta": {}, "none": {}, "spans": [[0, 2, "X"]], "askless_label": "old"},
    {"note": "b\u2028\ud83d", "meta": {"secret": 1}, "deep": [{}]},
    {},
]


@pytest.mark.parametrize("name", ["in.jsonl", "in.json"])
def test_json_objects_come_back_as_they_came(tmp_path, monkeypatch, name):
    monkeypatch.setattr("askless.tables.table.BLOCK_ROWS", 2)
    text = json.dumps(UNEVEN) if name == "in.json" else "\n".join(map(json.dumps, UNEVEN))
    path = saved(tmp_path, text, name)
    expected = [row | {"askless_label": "yes", "askless_source": "asked"} for row in UNEVEN]
    assert json.loads(written(path, tmp_path / "o.json").read_bytes()) == expected
    lines = written(path, tmp_path / "o.jsonl").read_bytes().splitlines()
    assert list(map(json.loads, lines)) == expected
    back = pl.read_parquet(written(path, tmp_path / "o.parquet"))
    assert back["none", "meta.secret"].rows() == [("{}", None), (None, 1), (None, None)]
    assert b"secret" not in written(path, tmp_path / "o.jsonl", ["note"]).read_bytes()


RIS = """Provider: a database

TY  - JOUR
T1  - Kettles and
  their leaks
AU  - Ash, A.
AU  - Birch, B.
AB  - Aims.
AB  - Results.
PY  - 2020/05//
ZZ  - private
ER  -

TY  - BOOK
TI  - Tea
"""
PUBMED = """
PMID- 17
DP  - 2020 May
TI  - Kettles and
      their leaks
LID - S01 [pii]
LID - 10.1000/k1 [doi]
AB  - Aims.
      ER  - Results.
FAU - Ash, A.
FAU - Birch, B.

PMID- 18
TI  - Tea"""


@pytest.mark.parametrize(("name", "text"), [("a.ris", RIS), ("a.nbib", PUBMED), ("a.txt", PUBMED)])
def test_references_are_read_and_written_back_with_their_labels(tmp_path, name, text):
    table = load(saved(tmp_path, text.replace("\n", "\r\n"), name))
    assert table.frame["title", "authors", "year"].rows() == [
        ("Kettles and their leaks", "Ash, A.; Birch, B.", "2020"),
        ("Tea", None, None),
    ]
    assert table.frame["abstract"][0].replace("ER  - ", "") == "Aims. Results."
    assert table.lines.tolist() == ([3, 14] if text == RIS else [2, 13])
    first = written(table, tmp_path / "first.ris", label="no")
    again = written(first, tmp_path / "again.ris", label="yes\nER  - ")
    assert [r["keywords"] for r in rispy.load(again)] == [["askless_label: yes ER  -"]] * 2
    assert (
        load(first)
        .frame.drop("askless_source")
        .equals(table.frame.with_columns(askless_label=pl.lit("no")))
    )
    assert ("ZZ  - private" in again.read_text()) == (text == RIS)
    shown = written(table, tmp_path / "shown.ris", ["title"]).read_text()
    assert "Ash" not in shown and "private" not in shown


def test_no_added_text_runs_as_a_formula(tmp_path):
    export.save(load(["=own"]), pl.DataFrame({"group": ["=A1"]}), tmp_path / "o.csv", None)
    assert (tmp_path / "o.csv").read_text() == "text,group\n=own,'=A1\n"


def test_a_sheet_keeps_long_numbers_and_old_dates(tmp_path):
    frame = pl.DataFrame(
        {
            "id": [Decimal(10**18 + 1), Decimal(10**18 + 2)],
            "price": [Decimal("1.10"), None],
            "day": [date(1850, 1, 2), date(1950, 1, 2)],
            "at": [datetime(1899, 12, 31, 3), None],
        }
    )
    assert [row[:4] for row in cells(written(frame, tmp_path / "o.xlsx"))[1:]] == [
        (str(10**18 + 1), 1.1, "1850-01-02", "1899-12-31 03:00:00"),
        (str(10**18 + 2), None, datetime(1950, 1, 2), None),
    ]


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (["a"] * 99 + ["🫖" * 20_000], "o.xlsx", "32,767 characters"),
        (np.zeros((2, 16_383)), "o.xlsx", "16,384 columns"),
        (np.zeros(2**20), "o.xlsx", "1,048,575 rows"),
        (["a"], "o.ris", "a title or an abstract"),
    ],
    ids=["cell", "columns", "rows", "ris"],
)
def test_an_output_that_cannot_hold_the_rows_is_refused_beforehand(tmp_path, data, name, cause):
    with pytest.raises(InvalidOption, match=cause):
        export.check(load(data), tmp_path / name)


@pytest.mark.parametrize("suffix", files.WRITERS)
def test_a_full_disk_is_named(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    table, added = load(np.arange(500.0)), pl.DataFrame({"askless_label": range(500)})
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InvalidOption, match=r"cannot be written: .*File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
        try:
            export.save(table, added, tmp_path / f"o{suffix}", None)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("last", [2.5, float("nan")])
def test_vectors_are_written_to_csv_as_json(tmp_path, last):
    vectors = pl.Series("v", [[0.1, -1e-30], None, [3.0, last]], pl.List(pl.Float32))
    back = load(written(vectors.to_frame(), tmp_path / "o.csv")).frame["v"]
    assert pl.Series([cell and json.loads(cell) for cell in back], dtype=vectors.dtype).equals(
        vectors
    )


@pytest.mark.parametrize("name", ["o.csv", "o.tsv"])
def test_each_vector_stays_in_its_cell(tmp_path, monkeypatch, name):
    monkeypatch.setattr("askless.tables.export.VECTORS_AT_ONCE", 2)
    cells = {"u": [None, [1.0], [2.0, 3.0]], "t": ["a,", '"', "b"], "v": [[4.0, 5.0], [], None]}
    back = load(written(pl.DataFrame(cells), tmp_path / name)).frame
    assert back[list(cells)].rows() == [
        (None, "a,", "[4.0,5.0]"),
        ("[1.0]", '"', "[]"),
        ("[2.0,3.0]", "b", None),
    ]
