"""Job files that released versions wrote. They stand for users' files, so they are never remade."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from askless import Job

FROZEN = Path(__file__).parent.parent / "frozen"


@pytest.mark.parametrize(
    ("name", "rows", "answered"),
    [
        ("format-2-mid-audit", "orders.csv", 60),
        ("format-2-awkward", "awkward.csv", 15),
        ("format-2-stray-quotes", "stray-quotes.tsv", 15),
        ("format-2-xlsx", "orders.xlsx", 15),
    ],
)
def test_an_unfinished_job_resumes_and_finishes(tmp_path, name, rows, answered):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    then = pl.read_csv(tmp_path / f"{name}-labels.csv")
    asked = (then["askless_source"] == "asked").to_numpy()
    with Job(tmp_path / rows, tmp_path / f"{name}.askless") as job:
        now = job.result()
        assert now.questions == asked.sum() == answered
        assert np.array_equal(now.source == "asked", asked)
        assert now.labels[asked].tolist() == then["askless_label"].filter(asked).to_list()
        cells = job.table.column("truth", "truth").to_list()
        truth = dict(zip(job.table.ids(job.options.id), cells, strict=True))
        while questions := job.ask(10):
            for question in questions:
                job.tell(question.id, truth[question.rows[0]])
        result = job.result()
    assert result.certificate.claims == 1
    assert (result.labels != cells).sum() <= result.certificate.max_wrong


@pytest.mark.parametrize("name", ["3-opinions", "3-split", "3-next", "3-measure", "4-restart"])
def test_a_later_job_opens_whole_and_finishes(tmp_path, name):
    shutil.copytree(FROZEN, tmp_path, dirs_exist_ok=True)
    then, rows = pl.read_csv(tmp_path / f"format-{name}-labels.csv"), tmp_path / "orders.csv"
    asked = (then["askless_source"] == "asked").to_numpy()
    truth = dict(pl.read_csv(rows).select("ticket", "truth").rows())
    with Job(rows, tmp_path / f"format-{name}.askless") as job:
        now = job.result()
        assert np.array_equal(now.source == "asked", asked)
        assert now.labels[asked].tolist() == then["askless_label"].filter(asked).to_list()
        while questions := job.ask(50):
            for question in questions:
                job.tell(question.id, truth[question.rows[0]])
        result = job.result()
    assert result.status.is_certified
    assert set(result.labels[result.source != "skipped"]) == {"hi", "lo"}
