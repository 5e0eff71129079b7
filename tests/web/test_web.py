"""The page's server: who may reach it, and how it shares one job among tabs."""

import io
import json
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from starlette.testclient import TestClient

import askless
from askless import AsklessError, InvalidOption, Job, JobFileError
from askless.web import leases, serve
from askless.web.routes import application
from askless.web.shared import SharedJob
from tests.helpers import blobs

POINTS, TRUTH = blobs(150, classes=2, spread=0.3)
FOR_EVERYONE = "people", "classes", "rename", "agreement"


class Tab:
    def __init__(self, client, name):
        self.client, self.name = client, name

    def post(self, call, **fields):
        person = {"tab": self.name, "name": self.name, "former": []}
        return self.client.post(f"/api/{call}", json=person | fields)

    def __call__(self, call, **fields):
        return self.post(call, **fields).raise_for_status().json()

    def question(self):
        return (self("next")["question"] or {}).get("id")

    def history(self, search="", *, everyone=False, count=9):
        return self("history", count=count, everyone=everyone, search=search)["entries"]


def connect(job, finished=lambda: None):
    job.use_oracle("people")
    app = application(SharedJob(job, finished), "secret", lambda: None)
    client = TestClient(app, "http://127.0.0.1:8000")
    client.params = {"token": "secret"}
    return client, Tab(client, "desk1"), Tab(client, "desk2")


def chosen(label):
    return {"class": str(label)}


def finish(job, tab):
    while number := tab.question():
        tab("answer", question=number, choice=chosen(TRUTH[job.question(number).rows[0]]))


@pytest.fixture
def job(tmp_path):
    with Job(POINTS, tmp_path / "job", classes=[0, 1], max_error=0.2) as job:
        yield job


@pytest.fixture
def lapse(monkeypatch):
    """Lets every lease run out."""
    now = [0.0]
    monkeypatch.setattr(leases, "monotonic", lambda: now[0])
    return lambda seconds=leases.TERM + 1: now.insert(0, now[0] + seconds)


@pytest.mark.parametrize("token", [None, "", "secre", "secrets", "sécret"])
def test_everything_about_the_job_needs_the_token(job, token):
    client, desk1, _ = connect(job)
    number = desk1.question()
    client.params = {} if token is None else {"token": token}
    for path in ("/", "/image/1/0", "/download/labelled.csv"):
        assert client.get(path).status_code == 403
    for call in (
        "next",
        "answer",
        "undo",
        "review",
        "history",
        "heartbeat",
        "close",
        *FOR_EVERYONE,
    ):
        assert desk1.post(call, question=number, choice=chosen(0)).status_code == 403
    assert job.status().questions == 0


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # a tunnel
        ({"Host": "example.test:8000"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Host": "localhost:1@example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(job, headers, code):
    client, desk1, _ = connect(job)
    client.headers.update(headers)
    assert client.get("/").status_code == desk1.post("undo").status_code == code


def test_the_page_allows_only_its_own_files(job):
    client, _, _ = connect(job)
    page = client.get("/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    for link in re.findall(r'(?:src|href)="(.*?)"', page.text):
        assert link.startswith("static/")
        assert client.get(link).status_code == 200
    assert client.get("/static/..%2Fdesk.py").status_code == 404


def test_only_the_images_that_a_question_shows_are_served(tmp_path):
    for name in ("shown", "hidden"):
        Image.new("L", (4, 4), len(name)).save(tmp_path / f"{name}.png")
    cells = {"photo": "shown.png", "other": "hidden.png", "file": "rows.csv", "gone": "gone.png"}
    pd.DataFrame({"x": POINTS[:, 0]} | cells).to_csv(tmp_path / "rows.csv", index=False)
    client, desk1, _ = connect(Job(tmp_path / "rows.csv", features=["x"], ignore=["other"]))
    (row,) = desk1("next")["question"]["rows"]
    assert [cell["column"] for cell in row if cell["image"]] == ["photo"]

    def get(path, column):
        return client.get(path, params={"token": "secret", "column": column})

    assert get("/image/1/0", "photo").content == (tmp_path / "shown.png").read_bytes()
    for column in ("other", "file", "gone", "hidden.png", str(tmp_path / "hidden.png")):
        assert get("/image/1/0", column).status_code == 404
    assert get("/image/1/1", "photo").status_code == 404
    assert get("/image/999/0", "photo").status_code == 400


@pytest.mark.parametrize(
    "fields",
    [
        *(
            {"choice": c}
            for c in ({"class": "2"}, 0, True, 0.5, [0], " ", "a" * 201, "\ud800", "a\x1b[2J")
        ),
        *({"choice": "a", "question": q} for q in (0, 999, "1", None)),
        *({"choice": "a", "name": n} for n in ("", 3, "\ud800")),
        {},
    ],
    ids=ascii,
)
def test_a_bad_answer_is_refused_and_nothing_is_written(job, fields):
    client, desk1, _ = connect(job)
    person = {"tab": "desk1", "name": "desk1", "former": []}
    body = json.dumps(person | {"question": desk1.question()} | fields)
    assert client.post("/api/answer", content=body).status_code == 400
    assert job.status().questions == 0


def test_a_large_or_malformed_request_is_refused(job):
    client, desk1, _ = connect(job)
    assert desk1.post("next", padding="x" * 70_000).status_code == 413
    assert client.post("/api/next", content=iter([b" " * 70_000])).status_code == 413
    for body in (b"", b"[]", b"\xff", b"[" * 60_000):
        assert client.post("/api/next", content=body).status_code == 400


def test_a_tab_keeps_its_question_until_it_is_abandoned(job, lapse):
    client, desk1, desk2 = connect(job)
    first, second = desk1.question(), desk2.question()
    assert first != second
    assert (desk1.question(), desk2.question()) == (first, second)
    lapse(leases.TERM - 1)
    desk1("heartbeat", present=True), desk2("heartbeat", present=False)
    lapse(2)
    assert desk2("heartbeat", present=False)["question"] == second  # nobody has wanted it yet
    assert Tab(client, "desk3").question() == second
    assert [tab("heartbeat", present=True)["question"] for tab in (desk1, desk2)] == [first, None]
    assert desk2.question() not in (first, second)


@pytest.mark.parametrize("late", [0, 1])
def test_a_late_answer_is_kept_and_stays_its_authors_own(job, lapse, late):
    _, desk1, desk2 = connect(job)
    desk2("answer", question=(earlier := desk2.question()), choice=chosen(1))
    number = desk1.question()
    lapse()
    assert desk2.question() == number
    desk1("answer", question=number, choice=chosen(0))
    assert desk2("answer", question=number, choice=chosen(late))["said"] == str(late)
    for tab, said in (desk1, "0"), (desk2, str(late)):
        newest = tab("next")["recent"][0]
        assert (newest["id"], newest["said"], newest["by"]) == (number, said, tab.name)
    assert desk2("undo")["undone"] == number
    assert (job.answer(number).by, job.answer(earlier).value) == ("desk1", 1)


def test_someone_who_is_overruled_still_sees_their_own_answer(job):
    _, desk1, desk2 = connect(job)
    desk1("answer", question=(number := desk1.question()), choice=chosen(0))
    desk2("answer", question=number, choice=chosen(1), settles=True)
    assert [(entry["said"], entry["by"]) for entry in desk1.history()] == [("0", "desk1")]
    standing = desk1("review", question=number)["standing"]
    assert (standing["said"], standing["by"]) == ("1", "desk2")
    assert job.result().labels[job.question(number).rows[0]] == 1


def test_a_correction_under_a_new_name_is_no_second_opinion(job):
    _, desk1, _ = connect(job)
    desk1("answer", question=(number := desk1.question()), choice=chosen(0))
    desk1("answer", question=number, choice=chosen(1), name="front desk", former=["desk1"])
    assert (job.answer(number).value, job.history(by="front desk")) == (1, [])


def test_someone_who_changes_their_name_stays_one_person(tmp_path):
    options = {"classes": [0, 1], "opinions": 2, "overlap": 0.1, "certify": False}
    with Job(POINTS, tmp_path / "job", **options) as job:
        _, desk1, desk2 = connect(job)
        renamed = {"name": "front desk", "former": ["desk1"]}
        for number in range(1, len(job.ask(4)) + 1):
            for tab, who in (desk2, {}), (desk1, renamed if number > 2 else {}):
                tab("answer", question=number, choice=chosen(number % 2), **who)
        desk1("next", **renamed)
        desk2("next", former=["front desk"])  # who once had that name, which is now taken
    with Job(POINTS, tmp_path / "job") as job:
        assert job.status().people == {"desk2": 4, "front desk": 4}
        assert job.status().agreement.people == {"desk2": (4, 4), "front desk": (4, 4)}
        job.tell(5, 0, by="desk1")
        assert job.status().people == {"desk2": 4, "desk1": 3, "front desk": 2}


def test_the_count_of_answers_falls_after_an_undo(job):
    _, desk1, _ = connect(job)
    desk1("answer", question=desk1.question(), choice=chosen(0))
    assert desk1("next")["progress"]["answered"] == 1
    desk1("undo")
    assert desk1("next")["progress"]["answered"] == 0


def test_undoing_a_correction_at_the_end_brings_the_certificate_back(job):
    _, desk1, desk2 = connect(job)
    finish(job, desk1)
    ending, reopened = desk1("next")["progress"]["ending"], 0
    for each in job.history(4):
        desk1("answer", question=each.question.id, choice=chosen(1 - each.value), settles=True)
        reopened += bool(desk1.question())
        desk2.question()
        desk1("undo")
        for tab in desk1, desk2:
            assert tab("next")["progress"]["ending"]["certificate"] == ending["certificate"]
    assert ending["certificate"]
    assert reopened


def test_downloads_hold_nothing_that_is_ignored(tmp_path):
    secrets = {name: [f"{name}-{n}" for n in range(40)] for name in ("private", "patient")}
    pd.DataFrame({"x": POINTS[:40, 0]} | secrets).to_csv(tmp_path / "rows.csv", index=False)
    job = Job(tmp_path / "rows.csv", id="patient", ignore=list(secrets), classes=[0, 1], budget=6)
    client, desk1, _ = connect(job)
    sent = [desk1.post("next").text]
    while number := desk1.question():
        desk1("answer", question=number, choice=chosen(number % 2))
    sent += [
        desk1.post("next").text,
        str(desk1.history()),
        client.get("/download/report.html").text,
    ]
    assert "content" in sent[-1]
    assert not re.search(r"(private|patient)-\d", " ".join(sent))
    readers = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "jsonl": partial(pd.read_json, lines=True),
    }
    for suffix, read in readers.items():
        frame = read(io.BytesIO(client.get(f"/download/labelled.{suffix}").content))
        assert [name for name in frame if not name.startswith("askless_")] == ["x"]


def test_a_bound_that_says_nothing_is_no_success():
    job = Job(POINTS, classes=[0, 1], budget=8)
    client, desk1, _ = connect(job)
    finish(job, desk1)
    ending = desk1("next")["progress"]["ending"]
    assert job.status().certificate.is_weak
    assert ending["certificate"] is None
    assert "says too little" in ending["caveats"][0]
    assert 'class="verdict certified"' not in client.get("/download/report.html").text


def test_a_programs_job_is_not_served_to_people(tmp_path):
    askless.label(POINTS, lambda row: TRUTH[row], path=tmp_path / "job", budget=3)
    before = (tmp_path / "job").read_bytes()
    with Job(POINTS, tmp_path / "job") as job, pytest.raises(AsklessError, match=r"same.task"):
        serve(job, announce=pytest.fail)
    assert (tmp_path / "job").read_bytes() == before


def test_a_measuring_job_shows_its_figures_only_at_the_end():
    job = Job(POINTS, classes=[0, 1], measure=True, margin=0.2)
    client, desk1, _ = connect(job)
    for _ in range(3):
        desk1(
            "answer",
            question=(number := desk1.question()),
            choice=chosen(TRUTH[job.question(number).rows[0]]),
        )
    assert desk1("next")["progress"]["estimate"] is None
    finish(job, desk1)
    ending, shares = desk1("next")["progress"]["ending"], job.result().shares
    assert [row[1:] for row in ending["listing"]["rows"]] == [
        [str(c), *shares[c].cells()] for c in (0, 1)
    ]
    figures = pd.read_csv(io.BytesIO(client.get("/download/figures.csv").content))
    assert figures.low.tolist() == pytest.approx([shares[0].low, shares[1].low])


def test_undo_and_history_are_each_persons_own(job):
    _, desk1, desk2 = connect(job)
    first, second = desk1.question(), desk2.question()
    (
        desk1("answer", question=first, choice="new"),
        desk2("answer", question=second, choice=chosen(1)),
    )
    assert [e["said"] for e in desk1.history()] == ["new"]
    assert [e["by"] for e in desk1.history(everyone=True)] == ["desk2", "desk1"]
    assert desk1("undo")["undone"] == first
    assert desk2.question() != first == desk1.question()
    assert (desk1("undo")["undone"], job.answer(second).value) == (None, 1)
    assert desk2.post("review", question=first).status_code == 400


def test_the_history_is_searched_whole_without_regard_to_accents():
    notes = [f"{'x' * 300} Brûlée {n}." for n in range(40)]
    frame = pd.DataFrame({"x": np.arange(40.0), "note": notes})
    job = Job(frame, features=["x"], classes=["Café", "tea"], certify=False)
    for place, question in enumerate(questions := job.ask(12)):
        job.tell(question.id, "Café" if place < 2 else "tea", by="desk1")
    _, desk1, desk2 = connect(job)
    oldest, second = (question.id for question in questions[:2])

    def found(search, tab=desk1, **options):
        return [entry["id"] for entry in tab.history(search, **options)]

    assert found(f"BRULEE cafe {questions[0].rows[0]}.", count=2)[-1:] == [oldest]
    assert found("cafe") == found("café desk1", desk2, everyone=True) == [second, oldest]
    assert found("no. 3") == found("#3") == found("Question 3 desk1") == [3]
    assert found("cafe", desk2) == found("no. 999") == []
    pages = (desk1("history", count=n, everyone=False, search="") for n in (11, 12))
    assert [page["more"] for page in pages] == [True, False]


def test_tabs_at_once_never_share_a_question_and_the_journal_names_them(job):
    client, _, _ = connect(job)

    def work(name):
        tab, answered = Tab(client, name), []
        while not (state := tab("next"))["progress"]["ending"]:
            if question := state["question"]:
                answered.append(number := question["id"])
                tab("answer", question=number, choice=chosen(TRUTH[job.question(number).rows[0]]))
        return answered

    with ThreadPoolExecutor(3) as threads:
        shares = dict(zip("abc", threads.map(work, "abc"), strict=True))
    assert sum(map(len, shares.values())) == job.status().questions
    with Job(POINTS, job.path) as reopened:
        assert reopened.status().certificate
        assert all(reopened.answer(n).by == name for name in shares for n in shares[name])


def test_a_tab_waits_while_another_has_the_last_question(lapse):
    job = Job(POINTS, classes=[0, 1], budget=1, certify=False)
    _, desk1, desk2 = connect(job)
    number, waiting = desk1.question(), desk2("next")
    assert (waiting["question"], waiting["progress"]["ending"]) == (None, None)
    lapse()
    assert desk2.question() == number
    desk2("answer", question=number, choice=chosen(0))
    ending = desk1("next")["progress"]["ending"]
    assert ending["certificate"] is None
    assert "budget is spent" in ending["caveats"][0]


def test_two_people_at_a_pick_each_get_a_question():
    truth = np.arange(400) % 2
    wrong = np.random.default_rng(0).random((400, 3)) < 0.3
    frame = pd.DataFrame(truth[:, None] ^ wrong, columns=list("abc"))
    job = Job(frame.assign(text=[f"row {n}" for n in range(400)]), models=list("abc"))
    _, *tabs = connect(job)
    busy = []
    for _ in range(6):
        numbers = {tab: number for tab in tabs if (number := tab.question())}
        busy.append(len(set(numbers.values())))
        for tab, number in numbers.items():
            tab("answer", question=number, choice=str(truth[job.question(number).rows[0]]))
    assert busy[1:] == [2] * 5


def repeating():
    return Job(POINTS, classes=[0, 1], opinions=2, overlap=1.0, max_error=0.2)


def give_truth(job, tab, number):
    tab("answer", question=number, choice=chosen(TRUTH[job.question(number).rows[0]]))


def test_a_repeat_goes_to_someone_else_while_they_are_at_work(lapse):
    _, desk1, desk2 = connect(job := repeating())
    desk2("heartbeat", present=True)
    rows = []
    while len(rows) < 20 and (number := desk1.question()):
        rows.append(job.question(number).rows)
        give_truth(job, desk1, number)
    assert len(set(rows)) == len(rows) > 12
    assert job.question(desk2.question()).rows in rows
    lapse()
    assert job.question(desk1.question()).rows in rows


def test_a_repeat_looks_like_any_question_and_its_earlier_answer_is_out_of_sight():
    _, desk1, _ = connect(job := repeating())
    firsts = {}
    while (rows := job.question((view := desk1("next")["question"])["id"]).rows) not in firsts:
        firsts[rows] = view
        give_truth(job, desk1, view["id"])
    assert view | {"id": None} == firsts[rows] | {"id": None}
    for everyone in False, True:
        listed = {entry["id"] for entry in desk1.history(count=99, everyone=everyone)}
        assert listed == {first["id"] for first in firsts.values()} - {firsts[rows]["id"]}


def test_a_choice_made_before_a_merge_never_becomes_another_class():
    _, desk1, desk2 = connect(job := Job(POINTS, classes=["a", "b", "c", "d"]))
    question = desk1("next")["question"]
    assert desk2("rename", choice=chosen("a"), to="b")["merged"]
    gone, _, kept, _ = (each["choice"] for each in question["listed"])
    assert desk1.post("answer", question=question["id"], choice=gone).status_code == 400
    assert desk1("answer", question=question["id"], choice=kept)["said"] == "c"
    assert job.classes == ["b", "c", "d"]


def test_nobody_waits_for_a_helper_whose_calls_are_then_counted():
    begun, free = threading.Event(), threading.Event()

    def helper(row):
        begun.set()
        assert free.wait(30)
        return int(truth[row])

    points, truth = blobs(600, classes=2, spread=2)
    with Job(points, classes=[0, 1], helper=helper, helper_cost=0.001, max_error=0.01) as job:
        _, desk1, _ = connect(job)

        def answer_next():
            number = desk1.question()
            desk1("answer", question=number, choice=chosen(truth[job.question(number).rows[0]]))

        while not begun.is_set():
            answer_next()
        for _ in range(3):
            answer_next()
        assert desk1("next")["progress"]["helper"] == []
        free.set()
        while not (lines := desk1("next")["progress"]["helper"]):
            answer_next()
    assert re.match(r"Helper: \d+ calls?, for a total cost of", *lines)


def test_a_lease_is_renewed_while_the_job_is_learning(job, monkeypatch):
    _, desk1, desk2 = connect(job)
    number, begun, free, ask = desk1.question(), threading.Event(), threading.Event(), job.ask
    monkeypatch.setattr(job, "ask", lambda *a, **k: (begun.set(), free.wait(30), ask(*a, **k))[2])
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(desk2.question)
        begun.wait(30)
        assert desk1("heartbeat", present=True)["question"] == number
        assert not slow.done()
        free.set()


def test_the_end_is_announced_again_after_a_correction_and_offers_downloads(job):
    endings = []
    client, desk1, _ = connect(job, lambda: endings.append(job.status().certificate))
    desk1.question()
    assert client.get("/download/labelled.csv").status_code == 400
    finish(job, desk1)
    assert desk1("next")["progress"]["ending"]["certificate"] == str(*endings)
    labelled = pd.read_csv(io.BytesIO(client.get("/download/labelled.csv").content))
    assert labelled.askless_label.tolist() == job.result().labels.tolist()
    assert client.get("/download/job").status_code == 404
    desk1("undo")
    assert desk1("next")["progress"]["ending"] is None
    finish(job, desk1)
    assert len(endings) == 2


def test_labels_that_cannot_be_written_can_still_be_downloaded():
    def finished():
        raise InvalidOption("out.csv cannot be written.")

    job = Job(POINTS, classes=[0, 1], budget=2, certify=False)
    client, desk1, _ = connect(job, finished)
    finish(job, desk1)
    assert desk1("next")["progress"]["ending"]["trouble"] == "out.csv cannot be written."
    assert client.get("/download/labelled.xlsx").status_code == 200


def test_a_failed_write_is_not_acknowledged(job, monkeypatch):
    _, desk1, _ = connect(job)
    number = desk1.question()

    def full(*_):
        raise JobFileError("The disk is full.")

    monkeypatch.setattr(job._state.journal, "append", full)
    reply = desk1.post("answer", question=number, choice=chosen(0))
    assert (reply.status_code, reply.text) == (500, "The disk is full.")
    assert desk1.question() == number


def test_classes_keep_their_own_values():
    classes = [2**60 + 1, 0.5, "x"]
    job = Job(np.arange(30.0), classes=classes)
    _, desk1, _ = connect(job)
    for place in range(3):
        question = desk1("next")["question"]
        desk1("answer", question=question["id"], choice=question["listed"][place]["choice"])
    assert [answer.value for answer in reversed(job.history())] == classes


def test_a_port_in_use_is_named(job):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InvalidOption) as error:
        serve(job, port=taken.getsockname()[1])
    assert "Name another" in str(error.value)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_command_listens_on_loopback_and_writes_the_labels_when_terminated(tmp_path):
    from urllib.request import ProxyHandler, build_opener

    pd.DataFrame(POINTS, columns=["x", "y"]).to_csv(tmp_path / "rows.csv", index=False)
    command = [sys.executable, "-m", "askless", "label", "rows.csv", "--oracle", "web"]
    with subprocess.Popen(
        [*command, "--out", "out.csv"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(line for line in process.stderr if "http://" in line).split()[-1]
            person = {"tab": "t", "name": "desk1", "former": []}
            body = json.dumps(person | {"question": 1, "choice": "spam"})
            build_opener(ProxyHandler({})).open(url.replace("/?", "/api/answer?"), body.encode())
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", url)
    assert process.returncode == 0
    assert set(pd.read_csv(tmp_path / "out.csv").askless_label) == {"spam"}
    with closing(sqlite3.connect(tmp_path / "rows.askless")) as journal:
        (fields,) = journal.execute("SELECT fields FROM journal WHERE kind = 'Answered'").fetchone()
    assert json.loads(fields)["by"] == "desk1"


def test_images_are_served_as_every_oracle_sees_them(tmp_path):
    Image.fromarray(np.array([[1000, 2000, 5000]], dtype=np.uint16)).save(tmp_path / "deep.tif")
    drawing = np.array([[[0, 0, 0, 255], [0, 0, 0, 0], [0, 0, 0, 0]]], dtype=np.uint8)
    Image.fromarray(drawing).save(tmp_path / "drawing.png")
    client, *tabs = connect(Job(tmp_path, image_model="none"))
    seen = {}
    for tab in tabs:
        question = tab("next")["question"]
        ((cell,),) = question["rows"]
        query = {"token": "secret", "column": cell["column"]}
        reply = client.get(f"/image/{question['id']}/0", params=query)
        assert reply.headers["Content-Type"] == "image/png"
        seen[cell["text"]] = np.asarray(Image.open(io.BytesIO(reply.content)).convert("L")).tolist()
    assert seen == {"deep.tif": [[0, 64, 255]], "drawing.png": [[0, 255, 255]]}


def test_the_last_screen_and_its_downloads_name_no_hidden_group():
    rows = pd.DataFrame({"note": "same", "site": ["Oslo", "Lima"] * 10})
    job = Job(rows, classes=[0, 1], by="site", ignore="site", margin=0.3)
    client, desk1, _ = connect(job)
    finish(job, desk1)
    ending = desk1("next")["progress"]["ending"]
    files = [client.get(f"/download/{name}").text for name in ("figures.csv", "report.html")]
    assert ending["listing"]["rows"]
    assert all("share" in str(shown) and "Oslo" not in str(shown) for shown in (ending, *files))
