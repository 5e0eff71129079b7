"""Questions and answers in a spreadsheet."""

import csv
import io
from pathlib import Path
from typing import Any

import polars as pl

from askless.errors import InvalidData
from askless.exchange.forms import ANSWER, GUIDANCE, KEY, TASK, Form, Reply, plainly
from askless.oracles.render import as_text, plain
from askless.tables import files, xlsx
from askless.tables.cells import defused
from askless.tables.grid import Grid

NEW_CLASS = "askless_new_class"
STUDIO = ("annotator", "annotation_id")
NARROW, WIDE = 12, 70


def _grid(forms: list[Form], guidance: str) -> list[list[str]]:
    """The header and a line for each form. The answer comes early, as a table may be wide."""
    lines: list[dict[str, Any]] = [
        {KEY: form.key, ANSWER: None, TASK: form.task or "Which class?"} | form.cells()
        for form in forms
    ]
    names = list(dict.fromkeys(name for line in lines for name in line))
    if not any(form.task for form in forms):
        names.remove(TASK)
    if guidance:
        names.append(GUIDANCE)
        lines[0][GUIDANCE] = guidance
    return [names, *([as_text(line.get(name)) for name in names] for line in lines)]


def write_csv(forms: list[Form], guidance: str, path: Path, separator: str) -> None:
    """A cell that could run as a formula gets an apostrophe. No such cell is read back."""
    text = io.StringIO()
    separator = "\t" if path.suffix.lower() == ".tsv" else separator
    csv.writer(text, delimiter=separator).writerows(
        map(defused, line) for line in _grid(forms, guidance)
    )
    # Without the mark, Excel takes UTF-8 for a local encoding.
    path.write_bytes(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"))


def write_xlsx(forms: list[Form], guidance: str, path: Path) -> None:
    """Every cell is text. An answer's cell has a list to choose from, with nothing chosen."""
    import xlsxwriter

    grid = _grid(forms, guidance)
    longest = max(len(cell) for line in grid for cell in line)
    xlsx.check_fits(len(forms), len(grid[0]), longest, "Write .csv or .json.")
    with xlsxwriter.Workbook(path) as book:
        sheet, lists = book.add_worksheet("Questions"), book.add_worksheet("Choices")
        lists.hide()
        body = {"num_format": "@", "text_wrap": True, "valign": "top"}
        usual, bold = book.add_format(body), book.add_format(body | {"bold": True})
        blank = book.add_format(body | {"bg_color": "#FFF8DC", "border": 1, "border_color": "gray"})
        for column, cells in enumerate(zip(*grid, strict=True)):
            width = min(WIDE, max(NARROW, *map(len, cells))) + 2
            sheet.set_column(column, column, width)
            for row, cell in enumerate(cells):
                style = bold if row == 0 else blank if cells[0] == ANSWER else usual
                if cell:
                    xlsx.write_text(sheet, row, column, cell, style)
                else:
                    sheet.write_blank(row, column, cell, style)
        sheet.freeze_panes(1, 2)
        for row, form in enumerate(forms, start=1):
            letter = "B" if form.task else "A"
            source = f"=Choices!${letter}$1:${letter}${len(form.choices)}"
            rule = {"validate": "list", "source": source, "show_error": False}
            sheet.data_validation(row, 1, row, 1, rule)
        for column, choices in {int(bool(form.task)): form.choices for form in forms}.items():
            for row, choice in enumerate(choices):
                xlsx.write_text(lists, row, column, choice)


def read(path: Path) -> list[Reply]:
    """Any table that askless reads. Label Studio's own CSV is one."""
    table = files.read(path)
    frame = table.frame if isinstance(table, Grid) else table
    if not isinstance(frame, pl.DataFrame):
        raise InvalidData(f"{path} has no named columns. Give the file of questions, filled in.")
    frame = frame.rename({n: ours for n in frame.columns if (ours := plainly(n)) in (KEY, ANSWER)})
    if KEY not in frame.columns or not {ANSWER, NEW_CLASS}.intersection(frame.columns):
        raise InvalidData(
            f"{path} needs the columns {KEY} and {ANSWER}, as askless questions writes them."
        )
    read = [name for name in frame.columns if name in (KEY, ANSWER, NEW_CLASS, *STUDIO)]
    rows = enumerate(frame[read].iter_rows(named=True), start=1)
    return [
        reply for number, row in rows for reply in replies(row, f"row {number} below the header")
    ]


def replies(row: dict[str, Any], place: str) -> list[Reply]:
    """A new class that was typed beside a chosen one is a second reply."""
    key, by = _text(row.get(KEY)), _text(row.get("annotator")) if "annotation_id" in row else None
    texts = [text for name in (ANSWER, NEW_CLASS) if (text := _text(row.get(name)))]
    return [Reply(key, text, place, by and f"label-studio:{by}") for text in texts or [""]]


def _text(cell: Any) -> str:
    return as_text(plain(cell)).strip()
