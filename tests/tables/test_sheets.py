"""Spreadsheets and hand-typed tables: what is a row, what a cell means, and what comes back."""

import csv
import io
import random
import re
import zipfile
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
import xlsxwriter

import askless
from askless import InvalidData, InvalidOption, Job
from askless.exchange import read_answers, write_questions
from askless.features.columns import classify
from askless.pool.votes import read_votes
from askless.tables.loading import load

HEADER = "id,price,kg,day,kind\n"
BODY = "".join(f"r{n},{n * 7 % 11}.5,{n % 4},2024-03-{n + 1:02},a\n" for n in range(12))


def saved(tmp_path, text, name="in.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def sheet(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_cells_are_those_that_the_standard_library_reads(tmp_path):
    rng = random.Random(0)
    cells = ["a", "", " ", '"q"', '""', '"a,b"', '"x\r\n""y"', '5" disk', 'a"b"', "é", '"\r"']
    for _ in range(100):
        lines = [",".join(rng.choices(cells, k=rng.randint(1, 3))) for _ in range(5)]
        text = "x,y,z\n1,2,3" + "".join(rng.choice(["\n", "\r\n", "\r"]) + line for line in lines)
        rows = [row for row in csv.reader(io.StringIO(text, newline="")) if "".join(row).strip()]
        expected = [tuple(cell or None for cell in [*row, "", ""][:3]) for row in rows[1:]]
        assert load(saved(tmp_path, text)).frame.rows() == expected


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\n" + (HEADER + BODY).replace(",", ";"),
        "Export\n" + (HEADER + BODY).replace(",", ";"),
        "Exported:,2024-09-01\nBy:,me\n" + HEADER + BODY,
        "Details,Values,,,\n" + HEADER + BODY,
        HEADER + BODY.replace("\n", ', ,""\n'),
    ],
)
def test_what_stands_around_a_table_is_left_out(tmp_path, text):
    clean = load(saved(tmp_path, HEADER + BODY)).frame
    assert load(saved(tmp_path, text)).frame.equals(clean)


def test_one_row_with_notes_beside_it_is_not_taken_for_the_header(tmp_path):
    text = "name,score,,\na,1,,\nb,absent,ill,phoned\n" + "c,2,,\n" * 5
    assert load(saved(tmp_path, text)).frame["name"].to_list() == [*"abccccc"]


def test_a_space_may_stand_before_a_quoted_cell(tmp_path):
    assert load(saved(tmp_path, 'a, b\n1, "x, y"\n')).frame.rows() == [("1", "x, y")]


def test_a_header_of_numbers_is_pointed_out(tmp_path, caplog):
    assert load(saved(tmp_path, "2019,2020\n3,4\n")).frame.columns == ["2019", "2020"]
    assert load(saved(tmp_path, "1,2,3\n3,4,4\n")).frame.columns == ["1", "2", "3"]
    assert "is taken for the header" in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BODY + "\nTotal,61.0,18,,\n", "line 15 .Total, 61.* totals"),
        (BODY + ",61.0,18,,\n", "line 14 .* totals"),
        (BODY + "Average,5.1,1.5,,\n", "line 14 .* totals"),
        (BODY + "(12 rows)\n", "line 14 .* footer"),
        (",$,kg,,\n" + BODY, r"line 2 \(\$, kg\) .* units"),
        ("Nummer,Preis,Gewicht,Tag,Art\n" + BODY, "line 2 .* second header"),
        (BODY + HEADER + BODY, "line 14 .* header again"),
    ],
)
def test_a_line_that_is_no_row_is_refused(tmp_path, suffix, text, cause):
    path = saved(tmp_path, HEADER + text)
    if suffix == "xlsx":
        rows = csv.reader(io.StringIO(HEADER + text))
        typed = [[float(c) if c.replace(".", "").isdigit() else c or None for c in r] for r in rows]
        path = sheet(tmp_path / "in.xlsx", typed)
    with pytest.raises(InvalidData, match=cause):
        Job(path, tmp_path / "job")
    assert not (tmp_path / "job").exists()


@pytest.mark.parametrize(
    "text",
    [
        BODY + "Total,3.5,1,2024-04-01,a\n",
        BODY + "r99,61.0,18,2024-04-01,a\n",
        BODY + ",3.5,1,,\n",
        BODY + "r99,,,,\n",
        "r99,n/a,?,-,a\n" + BODY,
        "r99,unknown,unknown,unknown,a\n" + BODY,
        "r99,free,2,soon,m\n" + BODY,
        ",,,,m\n" + BODY,
    ],
)
def test_an_odd_row_is_still_a_row(tmp_path, text):
    assert Job(saved(tmp_path, HEADER + text)).status().rows == 13


def test_a_job_goes_on_with_a_line_that_it_already_has(tmp_path):
    total = "Total,61.0,18,,\n"
    Job(saved(tmp_path, HEADER + total + BODY), tmp_path / "job").close()
    with Job(saved(tmp_path, HEADER + BODY + total), tmp_path / "job") as job:
        assert job.status().rows == 13


def numbers(name, cells):
    table = load(pl.DataFrame({name: cells}))
    return classify(table.frame[name], chosen=False).numbers(table)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(1.5)", "2.5-", "-$3.50", "¥4"], [-1.5, -2.5, -3.5, 4]),
        (["1,5 kg", "20 kg", "3,25kg"], [1.5, 20, 3.25]),
        (["1.230", "950", "120", "333"], [1230, 950, 120, 333]),
        (["1.234", "950", "120", "333"], [1.234, 950, 120, 333]),
        (["1.230", "0.950", "120.000"], [1.23, 0.95, 120]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert numbers("x", cells)[:, 0].tolist() == values


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: f"{day:%d/%m/%Y}",
        lambda day: f"{day.month}/{day.day}/{day.year} 12:00 AM",
        lambda day: f"{day:%b %d, %Y}",
        lambda day: (day - date(1899, 12, 30)).days,
        lambda day: str((day - date(1899, 12, 30)).days),
    ],
)
def test_one_late_day_settles_the_order_of_day_and_month(spell, caplog):
    days = [date(2024, 1 + n % 12, 1 + n % 11) for n in range(99)] + [date(2024, 1, 31)]
    assert np.array_equal(numbers("created", list(map(spell, days))), numbers("created", days))
    assert not caplog.text


def test_dates_that_read_both_ways_are_pointed_out(caplog):
    assert numbers("day", ["01/02/2024", "03/04/2024"])[:, 1].tolist() == [2, 4]
    assert "01/02/2024 are read with the day first" in caplog.text


def test_only_a_column_named_like_a_date_holds_serials():
    assert classify(pl.Series("salary", [45000, 46000, 46000]), chosen=False).kind == "number"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-8-sig"])
def test_results_have_commas_and_questions_suit_the_spreadsheet(tmp_path, encoding):
    path = saved(tmp_path, 'nr;preis;ort\n007;1,50;Köln\n;;\n8;2,0;"a;b"\n', encoding=encoding)
    with Job(path) as job:
        job.volunteer(0, "süd")
        job.result().save(tmp_path / "out.csv")
        write_questions(job, tmp_path / "questions.csv")
    lines = (tmp_path / "out.csv").read_text("utf-8").splitlines()
    assert lines[0] == "nr,preis,ort,askless_label,askless_source,askless_confidence"
    assert lines[1] == '007,"1,50",Köln,süd,given,1.0'
    assert lines[2].startswith('8,"2,0",a;b,süd,predicted,0.')
    questions = (tmp_path / "questions.csv").read_text("utf-8")
    assert questions.startswith("askless_question;askless_answer")


MIXED = [
    ["id", "size", "when", "flag", "kind", "note"],
    ["007", 1.1234567890123, datetime(2024, 1, 2), True, 1, "<r>a</r>"],
    [8, "n/a", "soon", 3, "NA", "12"],
    ["9", 7, datetime(2024, 1, 2, 3, 4), False, 2, "NULL"],
]


def test_a_sheets_cells_come_back_with_their_own_types(tmp_path):
    path = sheet(tmp_path / "in.xlsx", MIXED)
    result = askless.label(path, str, id="id", known="kind", classes=["1", "NA", "2"])
    assert result.labels.tolist() == ["1", "NA", "2"]
    result.save(tmp_path / "out.xlsx")
    back = [row[:6] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.values]
    assert repr(back) == repr(list(map(tuple, MIXED)))
    result.save(tmp_path / "out.csv")
    assert load(tmp_path / "out.csv").frame["size"].to_list() == ["1.1234567890123", "n/a", "7"]


def test_errors_and_durations_come_back_and_an_error_is_no_label(tmp_path):
    rows = [("wait", "size", "kind"), (timedelta(hours=31), "#DIV/0!", "#N/A")]
    rows.append((timedelta(minutes=5), 2.5, "a"))
    path = sheet(tmp_path / "in.xlsx", [[], *([None, *row] for row in rows)])
    result = Job(path, known="kind").result()
    assert result.source.tolist() == ["predicted", "given"]
    result.save(tmp_path / "out.xlsx")
    assert [row[:3] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.values] == rows


def test_answers_in_a_sheet_keep_na_and_take_the_commonest_spelling(tmp_path):
    for answers, classes in (
        ([1, "NA", 2, 1], {"1": 2, "NA": 1, "2": 1}),
        (["SPAM", "Spam ", "Spam", "spam."], {"Spam": 4}),
    ):
        job, path = Job(np.arange(4.0)), tmp_path / f"{len(classes)}.xlsx"
        write_questions(job, path)
        keys = load(path).frame["askless_question"]
        sheet(path, [["Askless Question", "Askless Answer"], *zip(keys, answers, strict=True)])
        read_answers(job, path)
        assert job.status().classes == classes


@pytest.mark.parametrize("label", ["=1", "+A1", "-inf", "@x", "\uff1d1", "=\n1"])
def test_a_formula_is_defused_and_read_back_as_it_was(tmp_path, label):
    askless.label(np.arange(2.0), lambda _: label).save(tmp_path / "out.csv")
    assert load(tmp_path / "out.csv").frame["askless_label"][0] == "'" + label
    assert Job(tmp_path / "out.csv", known="askless_label").classes == [label]


@pytest.mark.parametrize("target", ["in.csv", "job", "job-cache"])
@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_nothing_is_written_over_the_jobs_files_through_a_link(tmp_path, target, link):
    with Job(saved(tmp_path, HEADER + BODY), tmp_path / "job") as job:
        (tmp_path / "job-cache").touch()
        getattr(tmp_path / "out.csv", link)(tmp_path / target)
        for write in (job.result().save, lambda path: write_questions(job, path)):
            with pytest.raises(InvalidOption, match="never overwritten"):
                write(tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (r'<dimension ref="\w+:\w+"', '<dimension ref="A1:XFD1048576"', None),
        (r'uniqueCount="\d+"', 'uniqueCount="4000000000"', None),
        ("</sheetData>", f'<row r="999999">{"<c><v>1</v></c>" * 99}</row></sheetData>', "99 and"),
    ],
    ids=["dimension", "texts", "unplaced"],
)
def test_a_tiny_sheet_that_claims_to_be_huge_is_read_or_refused(
    tmp_path, monkeypatch, old, new, cause
):
    monkeypatch.setattr("askless.schema.limits.EMPTY_CELLS", 200_000)
    pl.DataFrame({"a": ["x", "y"]}).write_excel(honest := io.BytesIO())
    with zipfile.ZipFile(honest) as parts, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as book:
        for name in parts.namelist():
            book.writestr(name, re.sub(old, new, parts.read(name).decode()))
    if cause is None:
        assert len(load(tmp_path / "a.xlsx")) == 2
    else:
        with pytest.raises(InvalidData, match=cause):
            load(tmp_path / "a.xlsx")


def test_a_far_cell_is_refused_and_far_formatting_is_not(tmp_path):
    for name, far in ("cell.xlsx", "x"), ("style.xlsx", None):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            page = book.add_worksheet()
            page.write_column(0, 0, ["a", 1, 2])
            page.write(9999, 16_383, far, book.add_format({"bold": True}))
    assert len(load(tmp_path / "style.xlsx")) == 2
    with pytest.raises(InvalidData, match=r"163840000 cells.*Delete the stray cells"):
        load(tmp_path / "cell.xlsx")


def test_votes_as_a_spreadsheet_saves_them(tmp_path):
    votes = saved(tmp_path, "Winner;Loser\r\n007; 8.0\r\n;\r\n8;x\r\n")
    assert read_votes(votes, ["007", 8, " x"]) == [(0, 1), (1, 2)]
