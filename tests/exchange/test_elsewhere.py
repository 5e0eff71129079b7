"""Questions that go out in a file, and answers that come back in it."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from askless import InvalidData, InvalidOption, Job
from askless.exchange import read_answers, write_questions

ROWS = pd.DataFrame({"x": np.arange(200) * 1.5})
TRUTH = np.where(ROWS.x > 120, "spam", "1")
FEW = {"classes": ["1", "spam"], "certify": False, "budget": 8}


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Job(ROWS, "job", **FEW) as job:
        yield job


def sheet(path="q.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def filled(frame):
    return frame.assign(askless_answer=TRUTH[frame.askless_row.astype(int)])


def answers(job):
    return {a.question.rows[0]: a.value for a in job.history(1000)}


def test_a_job_from_start_to_certificate_with_no_live_oracle(cli):
    ROWS.assign(guess=TRUTH).to_csv("rows.csv", index=False)
    start = ("label", "rows.csv", "--oracle", "elsewhere", "--ignore", "guess", "--max-error", 0.1)
    assert "askless questions rows.askless" in cli(*start)[2]
    asking, rounds = ("questions", "rows.askless", "--out", "q.csv", "--json"), []
    while (outcome := json.loads(cli(*asking)[1]))["written"]:
        rounds.append(sheet())
        filled(sheet()).to_csv("q.csv", index=False)
        receipt = json.loads(cli("answers", "rows.askless", "q.csv", "--json")[1])["answers"]
        assert receipt["recorded"] == outcome["written"]
    assert outcome["certificate"]["max_error"] == 0.1
    for frame in rounds:  # an audit's rows are posed in ascending order, which must not show
        assert list(frame) == ["askless_question", "askless_answer", "askless_row", "x"]
        assert len(frame) < 12 or not frame.askless_row.astype(int).is_monotonic_increasing
    assert cli("export", "rows.askless", "--out", "out.csv")[0] == 0
    assert np.mean(sheet("out.csv").askless_label != TRUTH) <= 0.1
    assert "--oracle elsewhere" in cli("questions", "rows.csv", "--out", "q.csv")[2]


@pytest.mark.parametrize(
    "save",
    [
        lambda f: f[::-1][f.columns[::-1]].to_csv("a.csv", sep=";", encoding="utf-8-sig"),
        lambda f: f.replace({"1": "1.0", "spam": "Spam "}).to_csv("a.tsv", sep="\t", index=False),
        lambda f: f.replace({"1": "1,0", "spam": "'spam"}).to_csv("a.csv", encoding="utf-16"),
        lambda f: f.replace({"1": 1}).to_excel("a.xlsx", index=False),
    ],
)
def test_a_file_that_a_spreadsheet_has_saved_gives_the_same_answers(job, save):
    write_questions(job, "q.csv")
    save(filled(sheet()))
    (path,) = Path().glob("a.*")
    assert read_answers(job, path).recorded == 8
    assert answers(job) == {int(row): TRUTH[int(row)] for row in sheet().askless_row}
    before = Path("job").read_bytes()
    assert str(read_answers(job, path)) == "Answers: 0 recorded, 8 on file already."
    assert Path("job").read_bytes() == before


def test_every_kind_of_answer_is_accounted_for(job):
    write_questions(job, "q.csv")
    lines = sheet().assign(askless_answer=["spam", "spam", "1", "", "?", "spma", "1", "?"])
    again = lines.iloc[[0, 1, 7]].assign(askless_answer=["SPAM", "1", "spam"])
    pd.concat([lines, again]).to_csv("a.csv", index=False)
    rows = lines.askless_row.astype(int).tolist()
    job.volunteer(rows[2], "spam")
    receipt = read_answers(job, "a.csv")
    assert (receipt.recorded, receipt.skipped, receipt.blank, receipt.duplicates) == (3, 1, 1, 1)
    assert "row 2 below the header says 'spam' and row 10 below the header says '1'" in str(receipt)
    assert "row 3 below the header says '1', but the job has 'spam'. Both are kept" in str(receipt)
    assert "row 6 below the header says 'spma', which is not a class" in str(receipt)
    expected = {0: "spam", 2: "spam", 4: None, 6: "1", 7: "spam"}
    assert answers(job) == {rows[at]: label for at, label in expected.items()}

    write_questions(job, "rest.csv")
    assert set(sheet("rest.csv").askless_row.astype(int)) == {rows[1], rows[3], rows[5]}
    receipt = read_answers(job, "a.csv", correct=True, new_classes=True)
    assert (receipt.corrected, receipt.new_classes, answers(job)[rows[2]]) == (1, ["spma"], "1")


def test_a_file_of_another_job_or_with_a_changed_key_is_refused_whole(job):
    with Job(ROWS, "twin", **FEW) as twin:
        write_questions(twin, "twin.csv")
    write_questions(job, "q.csv")
    assert set(sheet("twin.csv").x) == set(sheet().x)
    filled(sheet("twin.csv")).to_csv("twin.csv")
    with pytest.raises(InvalidData, match="none of this job's questions"):
        read_answers(job, "twin.csv")
    changed = filled(sheet())
    changed.loc[7, "askless_question"] = "q1"
    changed.to_csv("a.csv")
    with pytest.raises(InvalidData, match="row 8 below the header: this job has no question 'q1'"):
        read_answers(job, "a.csv")
    assert answers(job) == {}


def test_a_job_saved_from_memory_takes_its_answers(tmp_path):
    with Job(ROWS, **FEW) as job:
        write_questions(job, tmp_path / "q.csv", 3)
        job.save(tmp_path / "job")
    filled(sheet(tmp_path / "q.csv")).to_csv(tmp_path / "q.csv")
    with Job(ROWS, tmp_path / "job") as job:
        assert read_answers(job, tmp_path / "q.csv").recorded == 3


def test_neither_answers_nor_other_files_are_overwritten(job):
    ROWS.to_csv("rows.csv")
    write_questions(job, "q.csv")
    write_questions(job, "q.csv")
    filled(sheet()).to_csv("q.csv")
    for path, cause in ("q.csv", "not recorded"), ("rows.csv", "exists"), ("q.txt", "must end"):
        with pytest.raises(InvalidOption, match=cause):
            write_questions(job, path)
    assert read_answers(job, "q.csv").recorded == 8


def test_nothing_runs_as_a_formula_and_such_a_class_comes_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "{=1}", "-1.5"]
    rows = ROWS.assign(askless_answer="1", **{f"={n}": cell for n, cell in enumerate(cells)})
    with Job(rows, features=["x"], **FEW | {"classes": ["=yes", "-"]}) as job:
        write_questions(job, "q.xlsx")
        write_questions(job, "q.csv")
        book = openpyxl.load_workbook("q.xlsx")
        assert {c.data_type for page in book for row in page for c in row if c.value} == {"s"}
        assert [cell.value for cell in book["Questions"][2][5:]] == cells
        assert list(sheet())[4:6] == ["askless_answer_", "'=0"]
        assert list(sheet().iloc[0, 5:]) == ["'" + cell for cell in cells[:6]] + cells[6:]
        assert read_answers(job, "q.xlsx").blank == read_answers(job, "q.csv").blank == 8
        book["Questions"]["B2"] = "-"
        book.save("q.xlsx")
        sheet()[1:].assign(askless_answer="'=yes").to_csv("q.csv")
        assert read_answers(job, "q.xlsx").recorded + read_answers(job, "q.csv").recorded == 8
        assert job.status().classes == {"=yes": 7, "-": 1}


def test_copies_of_a_row_go_out_in_one_round(tmp_path):
    with Job(pd.DataFrame({"x": [1.0, 2.0] * 6}), max_error=0, opinions=1) as job:
        rounds = 0
        while write_questions(job, tmp_path / "q.csv"):
            frame = sheet(tmp_path / "q.csv")
            frame.assign(askless_answer=frame.x).to_csv(tmp_path / "q.csv")
            read_answers(job, tmp_path / "q.csv")
            rounds += 1
        assert (job.status().classes, rounds <= 2) == ({"1": 6, "2": 6}, True)


def test_comparisons_go_out_in_random_order_and_come_back_rightly(tmp_path):
    path, options = tmp_path / "q.csv", FEW | {"budget": 60, "positive": "spam"}
    shown = set()
    with Job(ROWS, compare=True, compare_cost=0.05, **options) as job:
        while write_questions(job, path, 20):
            lines = sheet(path).to_dict("records")
            for line in lines:
                if line.get("A: x"):
                    shown.add(pair := (int(line["A: askless_row"]), int(line["B: askless_row"])))
                    line["askless_answer"] = "a" if pair[0] > pair[1] else "B"
                else:
                    line["askless_answer"] = TRUTH[int(line["askless_row"])]
            pd.DataFrame(lines).to_csv(path)
            read_answers(job, path)
        compared = [a for a in job.history(100) if len(a.question.rows) == 2]
    assert all(a.value == (a.question.rows[0] >= a.question.rows[1]) for a in compared)
    assert {a.question.rows in shown for a in compared} == {True, False}


def test_a_pick_shows_no_models_prediction(cli):
    guesses = {"good": TRUTH, "poor": np.where(ROWS.x > 200, "spam", "1")}
    ROWS.assign(**guesses).to_csv("rows.csv", index=False)
    cli("pick", "rows.csv", "--models", "good,poor", "--oracle", "elsewhere")
    asking = ("questions", "rows.askless", "--out", "q.csv", "--json")
    while (outcome := json.loads(cli(*asking)[1]))["written"]:
        assert list(sheet()) == ["askless_question", "askless_answer", "askless_row", "x"]
        filled(sheet()).to_csv("q.csv", index=False)
        assert "Not recorded" not in cli("answers", "rows.askless", "q.csv")[1]
    assert outcome["certificate"]["best"] == "good"


def annotation(choice=None, who=1, **more):
    result = {"from_name": "askless_answer", "to_name": "text", "value": {"choices": [choice]}}
    return {"completed_by": who, "was_cancelled": False, "result": [result] * bool(choice)} | more


def test_label_studio_tasks_and_their_export(job):
    write_questions(job, "q.json")
    tasks, config = json.loads(Path("q.json").read_text()), ElementTree.parse("q.config.xml")
    assert [c.get("value") for c in config.iter("Choice")] == ["1", "spam", "(can't tell)"]
    assert {(*task, *task["data"]) for task in tasks} == {
        ("data", "askless_question", "task", "text")
    }
    annotations = [
        [annotation("spam", {"id": 7, "email": "a@example.org"})],
        [annotation("spam"), annotation("spam", 2)],
        [annotation("spam"), annotation("1", 2)],
        [annotation("spam", was_cancelled=True)],
        [annotation(was_cancelled=True), annotation("1", 2)],
        [annotation("(can't tell)")],
        [annotation()],
        [],
    ]
    extras = {"id": 1, "predictions": [annotation("spam")]}
    export = [t | extras | {"annotations": a} for t, a in zip(tasks, annotations, strict=True)]
    Path("export.json").write_text(json.dumps(export))
    assert str(read_answers(job, "export.json")).splitlines()[0] == (
        "Answers: 4 recorded, 1 recorded as can't tell, 2 kept beside another's, 2 left blank, "
        "1 cancelled, 1 conflicting."
    )
    assert job.status().people == {"label-studio:1": 3, "label-studio:2": 3, "label-studio:7": 1}
    flat = [tasks[7]["data"] | {"askless_answer": "1", "annotator": 3, "annotation_id": 9}]
    Path("min.json").write_text(json.dumps(flat))
    assert (read_answers(job, "min.json").recorded, job.history()[0].by) == (1, "label-studio:3")
    Path("other.json").write_text('[{"data": {"text": "hello"}}]')
    with pytest.raises(InvalidData, match="Label Studio export"):
        read_answers(job, "other.json")


def test_label_studio_gets_images_and_a_value_for_every_tag(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    pd.DataFrame({"file": ["a.png", "none"], "x": [1, 2]}).to_csv(tmp_path / "r.csv", index=False)
    with Job(tmp_path / "r.csv", features=["x"], classes=["$5 <b>"]) as job:
        write_questions(job, tmp_path / "q.json")
    tasks = [task["data"] for task in json.loads((tmp_path / "q.json").read_text())]
    config = ElementTree.parse(tmp_path / "q.config.xml")
    needed = {tag.get("value")[1:] for tag in config.iter() if tag.get("value")}
    assert all(set(task) == needed | {"askless_question"} for task in tasks)
    assert sorted(task["image_0"][:14] for task in tasks) == ["data:image/png", "data:image/svg"]
    assert tasks[0]["choices"][0] == {"value": "$5 <b>"}
    assert config.find("TextArea") is not None


def test_tasks_that_one_upload_cannot_hold_wait_for_the_next(job, monkeypatch):
    monkeypatch.setattr("askless.exchange.studio.UPLOAD_BYTES", 380)
    assert write_questions(job, "q.json") == len(json.loads(Path("q.json").read_text())) == 3
    assert job.status().open == 8


@pytest.mark.parametrize("name", ["q.csv", "q.json"])
def test_a_file_has_the_instructions_and_nothing_that_is_ignored(cli, name):
    ROWS.assign(key=[f"secret{n}" for n in range(200)]).to_csv("rows.csv", index=False)
    hidden = ("--id", "key", "--ignore", "key", "--instructions", "Go by x.")
    described = ("--describe", "spam=Over 120", "--describe", "ham=The rest")
    cli("label", "rows.csv", "--oracle", "elsewhere", *hidden, *described)
    assert cli("questions", "rows.askless", "--out", name)[0] == 0
    text = Path(name).read_text()
    assert ("secret" in text, "Go by x." in text, "spam: Over 120" in text) == (False, True, True)


@pytest.mark.parametrize("opinions", [1, 2])
def test_a_second_persons_file_is_kept_as_theirs_and_settled(cli, opinions):
    ROWS.to_csv("rows.csv", index=False)
    few = ("--classes", "1,spam", "--no-certify", "--budget", 8, "--opinions", opinions)
    cli("label", "rows.csv", "--oracle", "elsewhere", *few)
    cli("questions", "rows.askless", "--out", "q.csv")
    (lines := filled(sheet())).to_csv("q.csv")
    cli("answers", "rows.askless", "q.csv", "--by", "desk 1")
    right = lines.askless_answer[0]
    lines.loc[0, "askless_answer"] = other = "1" if right == "spam" else "spam"
    lines.to_csv("q.csv")
    assert "not recorded" in cli("questions", "rows.askless", "--out", "q.csv")[2]
    assert "With --correct" in cli("answers", "rows.askless", "q.csv", "--by", "desk 1")[1]
    assert "8 kept beside another's" in cli("answers", "rows.askless", "q.csv", "--by", "desk 2")[1]
    assert "8 on file already" in cli("answers", "rows.askless", "q.csv", "--by", "desk 2")[1]
    assert cli("questions", "rows.askless", "--out", "q.csv")[0] == 0

    (found,) = json.loads(cli("disagreements", "rows.askless", "--json")[1])["disagreements"]
    assert {a["by"]: a["label"] for a in found["answers"]} == {"desk 1": right, "desk 2": other}
    assert opinions == 2 or found["label"] == right
    settling = ("disagreements", "rows.askless", "--name", "Cy", "--settle")
    assert "no class 'ham'" in cli(*settling, f"{found['question']}=ham")[2]
    assert cli(*settling, f"{found['question']}={other}")[1] == "0 disagreements.\n"
    cli("export", "rows.askless", "--out", "out.csv")
    assert sheet("out.csv").askless_label[int(lines.askless_row[0])] == other


def test_second_opinions_go_to_another_persons_file(tmp_path):
    path, seen = tmp_path / "q.csv", {"desk 1": [], "desk 2": []}
    with Job(ROWS, overlap=0.5, **FEW | {"budget": 80}) as job:
        for name in ("desk 1", "desk 1", "desk 2", "desk 1", "desk 2"):
            if write_questions(job, path, to=name):
                filled(sheet(path)).to_csv(path)
                seen[name] += sheet(path).askless_row.tolist()
                read_answers(job, path, by=name)
    assert all(len(rows) == len(set(rows)) for rows in seen.values())
    assert set(seen["desk 1"]) & set(seen["desk 2"])
