"""No row is garbled, dropped or merged, and the jobs of version 0.1 still find their rows."""

import gzip
import json
from datetime import date

import openpyxl
import pytest

from askless import InvalidData, InvalidOption, Job
from askless.tables.loading import earlier_readings, load
from tests.tables.test_sheets import saved, sheet

NOTES = [f"the kettle number {n} leaks" for n in range(12)]
ROWS = [(note, "ab"[n % 2]) for n, note in enumerate(NOTES)]


def lines(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("cell", ["€98", "Kettle™", "a\u200bb", "~{ab~} \x1b$B", "\0\1"])
def test_valid_utf8_is_utf8(tmp_path, caplog, cell):
    assert load(saved(tmp_path, f"note,n\n{cell},1\n")).frame.rows() == [(cell, "1")]
    assert not caplog.text


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        ("cp1252", "voilà São Paulo"),
        ("cp1251", "Чайник протекает и не греет воду"),
        ("cp949", "주전자에서 물이 새고 있습니다"),
        ("cp932", "荷物が届きません。返金してください"),
        ("gb18030", "水壶漏水了我想申请退款"),
    ],
)
def test_another_encoding_is_guessed_and_named(tmp_path, caplog, encoding, cell):
    path = saved(tmp_path, "note,n\n" + f"{cell},1\n" * 3, encoding=encoding)
    assert load(path).frame["note"][0] == cell
    assert "line 2 is not UTF-8" in caplog.text
    assert encoding[-4:] in caplog.text.partition("read as")[2]


def test_a_named_encoding_is_used_or_refused(tmp_path, caplog):
    path = saved(tmp_path, "note,n\nok,1\n好,2\n", encoding="gbk")
    assert (load(path, encoding="gbk").frame["note"][1], caplog.text) == ("好", "")
    with pytest.raises(InvalidData, match="line 3: this is not utf-8"):
        load(path, encoding="utf-8")
    with pytest.raises(InvalidOption, match="'klingon'"):
        load(path, encoding="klingon")


def test_one_bad_byte_garbles_nothing(tmp_path, caplog):
    (tmp_path / "a.csv").write_bytes("note\ncrème\nbrûlée\n".encode() + "thé\n".encode("cp1252"))
    assert load(tmp_path / "a.csv").frame["note"].to_list() == ["crème", "brûlée", "thé"]
    assert "line 4" in caplog.text


@pytest.mark.parametrize("separator", "\t;")
@pytest.mark.parametrize(
    "odd", [{2: '"never again', 7: 'a 24"'}, {2: '"Quiet" it is not'}, {2: '"open', 11: '"too'}]
)
def test_stray_quotes_are_text(tmp_path, caplog, separator, odd):
    rows = [(odd.get(n, note), kind) for n, (note, kind) in enumerate(ROWS)]
    table = load(saved(tmp_path, lines([("note", "kind"), *rows], separator)))
    assert (table.frame.rows(), table.lines.tolist()) == (rows, list(range(2, 14)))
    assert "line 4" in caplog.text


def test_a_quoted_cell_may_hold_lines_that_look_like_rows(tmp_path, caplog):
    table = load(saved(tmp_path, 'n,address\n1,"2 High St\nLeeds, UK"\n2,Hull\n'))
    assert table.frame.rows() == [("1", "2 High St\nLeeds, UK"), ("2", "Hull")]
    assert table.place(1).endswith("in.csv, line 4")
    assert "line 2: a quoted cell" in caplog.text


@pytest.mark.parametrize(
    "rows", [ROWS, [("1.5", "0.25"), ("2", "3")], [("T-1", "a"), ("T-20", "b"), ("T-3", "a")]]
)
def test_a_file_without_a_header_keeps_its_first_row(tmp_path, rows):
    for path in saved(tmp_path, lines(rows)), sheet(tmp_path / "a.xlsx", rows):
        frame = load(path).frame
        assert (frame.columns, frame.rows()) == (["column_1", "column_2"], rows)


@pytest.mark.parametrize("header", [("note", "a"), ("What went wrong with it?", "kind")])
def test_a_header_that_is_partly_like_the_rows_stays_with_a_note(tmp_path, caplog, header):
    assert load(saved(tmp_path, lines([header, *ROWS]))).frame.columns == list(header)
    assert "is taken for the header" in caplog.text


def test_one_column_keeps_its_commas_and_tells_of_its_gaps(tmp_path, caplog):
    text = 'note\nleaks, badly\n""\n"hot, and loud"\n\nfine, thanks\n\n'
    cells = load(saved(tmp_path, text)).frame["note"].to_list()
    assert cells == ["leaks, badly", "hot, and loud", "fine, thanks"]
    assert "2 empty rows left out, from line 3" in caplog.text


QUALTRICS = [("Q1", "Q2"), ("Why?", "Which?"), ('"{""ImportId"":""a""}"', '"{""ImportId"":""b""}"')]


def test_the_header_of_a_qualtrics_export_has_three_lines(tmp_path):
    assert load(saved(tmp_path, lines(QUALTRICS + ROWS))).frame.rows() == ROWS


OBJECTS = [{"note": note, "kind": kind} for note, kind in ROWS]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)


@pytest.mark.parametrize("pack", ["", ".gz"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(OBJECTS, indent=1).encode()),
        ("a.json", json.dumps({"count": 12, "tags": ["x"], "data": OBJECTS}).encode()),
        ("a.json", JSON_LINES.encode()),
        ("a.jsonl", JSON_LINES.encode()),
        ("a.jsonl", json.dumps(OBJECTS, indent=1).encode()),
        ("a.tab", lines([("note", "kind"), *ROWS], "\t").encode()),
        ("a.txt", lines([("note", "kind"), *ROWS], "\t").encode("utf-16")),
    ],
    ids=["array", "wrapped", "lines", "jsonl", "misnamed", "tab", "excel"],
)
def test_other_formats_give_the_same_rows(tmp_path, name, content, pack):
    (path := tmp_path / (name + pack)).write_bytes(gzip.compress(content) if pack else content)
    assert load(path).frame.to_dicts() == OBJECTS


def test_each_line_of_a_text_is_a_row(tmp_path):
    table = load(saved(tmp_path, 'one, two\r\n\r\n"three\nfour\tfive\n', "a.txt"))
    assert table.frame["text"].to_list() == ["one, two", '"three', "four\tfive"]
    assert table.lines.tolist() == [1, 3, 4]


def test_nested_fields_are_columns(tmp_path):
    rows = [{"m": {"a": 1, "b": {"c": "x"}}, "n": {"k": 1}, "n.k": 2}, {"m": None}]
    table = load(saved(tmp_path, json.dumps(rows), "a.json"))
    assert table.frame.row(0, named=True) == {"m.a": 1, "m.b.c": "x", "n": {"k": 1}, "n.k": 2}
    assert table.fields(["m", "n"]) == ["m.a", "m.b.c", "n"]


def test_ignoring_an_object_hides_all_its_fields(tmp_path):
    rows = [{"data": {"n": n}, "meta": {"who": "me", "kind": "a"}} for n in range(5)]
    path = saved(tmp_path, json.dumps(rows), "a.json")
    for options in {"ignore": "meta"}, {}:
        with Job(path, tmp_path / "job", **options) as job:
            assert list(job.show(job.ask()[0])[0]) == ["data.n"]
            job.result().save(tmp_path / "shown.jsonl", shown_only=True)
        assert "who" not in (tmp_path / "shown.jsonl").read_text()


def test_a_sheet_may_hold_large_numbers_among_text_and_any_error(tmp_path):
    book = openpyxl.Workbook()
    for row in ("id", "size"), (31_000_000, 2), ("x", "#SPILL!"):
        book.active.append(row)
    book.active["B3"].data_type = "e"
    book.save(tmp_path / "a.xlsx")
    assert load(tmp_path / "a.xlsx").frame.rows() == [("31000000", "2"), ("x", "#SPILL!")]


@pytest.mark.parametrize(
    ("name", "text", "first", "is_row_for_row"),
    [
        ("a.csv", "note,n\n€9,1\n", ("€9".encode().decode("cp1252"), "1"), True),
        ("a.jsonl", '{"m": {"a": 1}}\n', ({"a": 1},), True),
        ("a.tsv", 'a\tb\n"x\t1\ny"\t2\n', ("x\t1\ny", "2"), False),
        ("a.csv", lines(ROWS), ROWS[1], False),
        ("a.csv", "note\nhot, loud\ncold, quiet\nwet, old\n", ("cold", " quiet"), False),
        ("a.csv", lines(QUALTRICS + ROWS), QUALTRICS[1], False),
    ],
    ids=["encoding", "nested", "quotes", "header", "column", "qualtrics"],
)
def test_an_earlier_reading_has_the_cells_of_version_one(
    tmp_path, name, text, first, is_row_for_row
):
    table = load(saved(tmp_path, text, name))
    earlier = next(other for other in earlier_readings(table) if other.frame.row(0) == first)
    assert table.frame.row(0) != first
    assert (earlier.lines.tolist() == table.lines.tolist()) == is_row_for_row


def test_an_earlier_reading_of_a_sheet_gives_each_column_one_type(tmp_path):
    rows = [[*"abcd"], [True, 1 / 3, date(2024, 1, 2), "#N/A"], [2, "x", 3, 4], ["NA", True, 4, 5]]
    (earlier,) = earlier_readings(load(sheet(tmp_path / "a.xlsx", rows)))
    assert earlier.frame.rows() == [
        (1, "0.333333333", "2024-01-02 00:00:00", None),
        (2, "x", "3", 4),
        (None, "true", "4", 5),
    ]
