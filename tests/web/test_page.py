"""The page, in a browser."""

import threading
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from askless import Job, JobFileError, report
from askless.web import leases
from benchmarks.browser import enter, served, shown
from tests.helpers import answer, blobs

PHONE = {"width": 375, "height": 667}
POINTS, TRUTH = blobs(150, classes=2, spread=0.3)
MARKUP = '<img src=x onerror="document.title=1"></dd><script>document.title=2</script> &amp;'
CLASSES = ["<b>bold</b>", '"><i>x</i>']


def marked_up(path=None):
    notes = [f"{MARKUP} {row}" for row in range(len(POINTS))]
    frame = pd.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], "<u>note</u>": notes})
    return Job(frame, path, features=["x", "y"], classes=CLASSES, max_error=0.2)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        shown(page)


def dialog(page, text):
    """The open dialog, once it says this."""
    expect(found := page.get_by_role("dialog")).to_contain_text(text)
    return found


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def values(job):
    return [each.value for each in reversed(job.history(99))]


def test_two_tabs_label_rows_that_hold_html_to_the_certificate(browser, visit, tmp_path):
    job, endings = marked_up(tmp_path / "job"), []
    tabs = first, second = visit(
        job, ["desk1", "desk2"], instructions=MARKUP, finished=lambda: endings.append(1)
    )
    before = [shown(tab) for tab in tabs]
    first.reload()
    assert [shown(tab) for tab in tabs] == before
    assert len(set(before)) == 2
    expect(first.locator("#instructions p")).to_have_text(MARKUP)
    assert first.locator("#choices span").all_inner_texts() == CLASSES

    seen = []
    while not first.locator("#certificate").count():
        for tab in tabs:
            if number := shown(tab):
                row = int(tab.locator(".texts dd").inner_text().removeprefix(MARKUP))
                seen.append(number)
                press(tab, str(TRUTH[row] + 1))

    status = job.status()
    assert len(seen) == len(set(seen)) == status.questions < 75
    assert len({each.by for each in job.history(99)}) == 2
    assert endings == [1]
    for tab in tabs:
        expect(tab.locator("#certificate")).to_have_text(str(status.certificate))
        press(tab, "h", "Escape")
        assert tab.locator("body :is(b, i, u, img, script)").count() == 0
        assert tab.title() == "job · askless"
    expect(first.locator("#estimate")).to_contain_text("An estimate, not a guarantee")
    if browser.browser_type.name == "chromium":  # stock Firefox reports no downloads
        with first.expect_download() as download:
            click(first, "Download labels as CSV")
        labels = pd.read_csv(download.value.path()).askless_label
        assert (labels != np.take(CLASSES, TRUTH)).sum() <= status.certificate.max_wrong
    click(first, "Stop")
    dialog(first, "closes the page for everyone")
    press(first, "Escape")
    click(first, "Stop")
    click(dialog(first, "closes the page for everyone"), "Stop")
    expect(first.locator("#number")).to_have_text("Stopped")
    expect(second.locator("#trouble")).to_contain_text("cannot reach askless")


def test_nothing_answers_a_question_that_has_not_been_seen(visit, monkeypatch):
    job = Job(POINTS, classes=["a", "b"])
    (page,) = visit(job)
    for _ in range(4):  # the first is a press, and the others are its repeats
        page.keyboard.down("1")
        shown(page)
    page.keyboard.up("1")
    assert values(job) == ["a"]

    box = page.get_by_role("button", name="b", exact=True).bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    page.mouse.down(), page.mouse.up()
    shown(page)
    page.dispatch_event("body", "pointerdown")
    # The second half of a double click, which arrives after the next question.
    page.get_by_role("button", name="b", exact=True).dispatch_event("click", {"detail": 2})
    shown(page)
    press(page, "Enter", "Space")  # no button keeps the focus, or is preselected
    assert values(job) == ["a", "b"]

    free, ask = threading.Event(), job.ask
    monkeypatch.setattr(job, "ask", lambda *a, **k: (free.wait(30), ask(*a, **k))[1])
    page.keyboard.press("1")
    expect(page.locator("#note")).to_have_text("Saved question 3: a")
    expect(page.locator("#learning")).to_be_visible()
    page.keyboard.type("22su")
    page.mouse.down()
    free.set()
    shown(page)
    page.mouse.up()
    assert (shown(page), values(job)) == (4, ["a", "b", "a"])


def test_search_new_class_skip_undo_and_correction(visit):
    names = [f"{verb} {n}" for verb in ("find", "lose", "süd") for n in range(50)]
    job = Job(POINTS, classes=names)
    (page,) = visit(job)
    assert page.locator("#choices button").count() == 9
    press(page, "Enter")
    assert page.locator("#choices .selected").count() == len(values(job)) == 0
    for typed, keys in ("Süd 17", []), ("se 4", ["ArrowDown"] * 2):
        page.keyboard.type(typed)
        press(page, *keys, "Enter")
    press(page, "Control+e")
    page.keyboard.type("Other")
    press(page, "Enter")
    listed = page.locator("#choices span").all_inner_texts()
    press(page, "3", "Enter", "Control+s")
    assert values(job) == ["süd 17", "lose 14", "Other", listed[2], None]
    press(page, "Control+z", "Control+z")
    assert (shown(page), len(values(job))) == (4, 3)

    press(page, "Control+k")
    page.keyboard.type("lose")
    expect(page.locator("#history [aria-busy=false] li")).to_have_count(1)
    press(page, "ArrowDown", "Enter")
    expect(page.locator("#number")).to_have_text("Correcting question 2")
    page.get_by_role("button", name="All classes").click()
    page.get_by_role("button", name="find 49").click()
    assert (shown(page), job.answer(2).value) == (4, "find 49")


@pytest.mark.parametrize("declared", [False, True])
def test_enter_saves_only_what_was_typed(visit, declared):
    names = ["not spam", "billingg", "cafe", "top_up", "refund"]
    job = Job(POINTS, classes=[*names, *"tuvwxyz"] if declared else None)
    for question, name in zip(job.ask(5), names, strict=True):
        job.tell(question.id, name)
    (page,) = visit(job)

    def enter_name(typed, offered, key):
        page.keyboard.type(f"{typed}\n")
        dialog(page, offered)
        press(page, key)

    for typed, alike in zip(["spam", "billing", "café"], names, strict=False):
        enter_name(typed, alike, "n")
    enter_name("topup", "top_up", "Escape")
    assert page.input_value("#search") == "topup"
    enter_name("", "top_up", "1")
    enter_name("refnud", "refund", "1")
    if declared:
        enter_name("2fa problem", "Add it?", "n")
    else:
        page.keyboard.type("2fa problem\n")
    shown(page)
    assert values(job)[5:] == ["spam", "billing", "café", "top_up", "refund", "2fa problem"]


def test_a_class_that_someone_has_just_added_is_offered_for_a_near_miss(visit):
    job = Job(POINTS)
    (page,) = visit(job)
    job.volunteer(0, "refund", by="desk2")
    page.keyboard.type("refnud\n")
    dialog(page, "Choose the class that you meant")
    press(page, "1")
    job.volunteer(1, "billing", by="desk2")
    page.keyboard.type("billing")
    press(page, "Enter")
    assert [each.value for each in job.history(by="desk1")] == ["billing", "refund"]
    assert job.classes == ["refund", "billing"]


def test_a_long_search_says_so_and_leaves_the_row_in_view_on_a_phone(visit):
    frame = pd.DataFrame({"x": POINTS[:, 0], "note": ["a long complaint " * 20] * len(POINTS)})
    job = Job(frame, features=["x"], classes=[f"card problem of kind {n}" for n in range(27)])
    (page,) = visit(job, viewport=PHONE)
    row, dock = (page.locator(part).bounding_box() for part in ("article", "#dock"))
    assert row["y"] + row["height"] <= dock["y"] + 1
    page.keyboard.type("card")
    expect(page.locator("#hint")).to_contain_text("8 of 27 matches")
    click(page, "All classes")
    assert page.locator("#choices button:not(.fresh)").count() == 27
    press(page, "Escape")
    assert (page.input_value("#search"), page.locator("#choices button").count()) == ("", 9)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_new_class_among_few_and_the_list_of_keys(visit):
    job = Job(POINTS, classes=[1, 0])
    (page,) = visit(job)
    press(page, "0", "n", "x", "Escape", "n")
    page.keyboard.type("unsure 1")
    press(page, "Enter", "s", "2", "?")
    dialog(page, "Without a search box")
    press(page, "1", "Escape")
    click(page, "Keys")
    click(dialog(page, "Without a search box"), "Close")
    assert values(job) == [0, "unsure 1", None, "unsure 1"]


def test_a_name_is_asked_once_and_outlasts_tabs_restarts_and_a_change(new_window, tmp_path):
    def recent(page):
        shown(page)
        return page.inner_text("#name"), page.locator("#recent .said").all_inner_texts()

    def change_name(page, name):
        page.click("#name")
        dialog(page, "Your name").get_by_role("textbox").fill(name)

    own, other = new_window(), new_window().new_page()
    with Job(POINTS, tmp_path / "job", classes=["a", "b"]) as job, served(job) as url:
        enter(first := own.new_page(), url, "café desk; 1")
        press(first, "1")
        first.close()
        (page := own.new_page()).goto(url)
        assert recent(page) == ("café desk; 1", ["a"])
        change_name(page, "cancelled")
        press(page, "Escape")
        assert recent(page) == ("café desk; 1", ["a"])
        change_name(page, "café desk")
        press(page, "Enter", "2")
        assert [each.by for each in job.history()] == ["café desk", "café desk; 1"]
    with Job(POINTS, tmp_path / "job") as job, served(job) as url:  # on another port
        (page := own.new_page()).goto(url)
        assert recent(page) == ("café desk", ["b", "a"])
        other.goto(url)
        click(dialog(other, "What is your name?"), "I am café desk")
        assert recent(other) == ("café desk", ["b"])
        change_name(other, "desk2")
        click(other, "Hand over to this person")
        assert recent(other) == ("desk2", [])
        press(page, "u", "u")
        assert values(job) == []


def test_whoever_gives_no_name_stays_the_same_guest(new_window):
    with Job(POINTS, classes=["a", "b"]) as job, served(job) as url:
        window = new_window()
        (page := window.new_page()).goto(url)
        dialog(page, "What is your name?")
        press(page, "Escape", "1")
        (page := window.new_page()).goto(url)
        shown(page)
        assert page.inner_text("#name") == job.answer(1).by
        assert job.answer(1).by.startswith("guest-")


def test_a_failed_write_is_shown_and_the_question_stays(visit, monkeypatch):
    job = Job(POINTS, classes=["a", "b"])
    (page,) = visit(job)

    def full(*_, **__):
        raise JobFileError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(job, "tell", full)
        press(page, "1")
    expect(page.get_by_role("alert")).to_have_text("Your answer was not saved. The disk is full.")
    assert (shown(page), page.locator("#note").inner_text()) == (1, "")
    with monkeypatch.context() as patch:
        patch.setattr(job, "ask", full)
        press(page, "2", "1")
    assert (shown(page), values(job)) == (None, ["b"])
    press(page, "Enter")
    assert (shown(page), page.get_by_role("alert").count()) == (2, 0)


def test_an_abandoned_question_moves_on_and_a_late_answer_is_kept(visit, monkeypatch):
    monkeypatch.setattr(leases, "TERM", 0)
    job = Job(POINTS, classes=["a", "b"])
    first, second = visit(job, ["desk1", "desk2"])
    expect(first.locator("#number")).to_have_text("Paused")
    # Without its heartbeat a tab does not hear that its question has gone.
    second.evaluate("for (let timer = 0; timer < 99; timer++) clearInterval(timer)")
    press(first, "1", "Enter")
    assert shown(first) == shown(second) == 1
    press(first, "1")
    press(second, "2")
    expect(second.locator("#note")).to_have_text("Saved question 1: b")
    assert [job.history(by=name)[0].value for name in ("desk1", "desk2")] == ["a", "b"]


def test_agreement_is_shown_and_a_disagreement_is_current(visit):
    job = Job(POINTS, classes=["a", "b"], opinions=2, overlap=0.1, budget=12, certify=False)
    for place, question in enumerate(questions := job.ask(12)):
        job.tell(question.id, "ab"[place % 2], by="desk1")
        job.tell(question.id, "ab"[(place + (place == 4)) % 2], by="<b>desk2</b>")
    answer(job, np.take(["a", "b"], TRUTH))
    (page,) = visit(job, ["desk3"])
    alpha = f"alpha is {job.status().agreement.alpha:.2f}"
    expect(page.locator("#alpha")).to_contain_text(alpha)
    click(page, "Disagreements to settle: 1")
    tables = dialog(page, alpha).locator("tbody tr").all_inner_texts()
    assert [" ".join(line.split()) for line in tables] == [
        "<b>desk2</b> 11 of 12 92%",
        "desk1 11 of 12 92%",
        "a and b 1",
    ]
    page.get_by_role("button", name="a (desk1) · b (<b>desk2</b>)").click()
    expect(page.locator("#number")).to_have_text(f"Settling question {questions[4].id}")
    press(page, "2")
    assert job.result().labels[questions[4].rows[0]] == "b"
    click(page, "Agreement")
    click(dialog(page, "Disagreements to settle: 0"), "Close")
    press(page, "u")
    assert len(job.disagreements()) == 1


def test_classes_are_described_renamed_and_merged(visit):
    job = Job(POINTS, classes={"bill": "<i>about money</i>", "ship": "", "post": "letters"})
    page, other = visit(job, ["desk1", "desk2"])
    expect(page.locator("#choices small").first).to_have_text("<i>about money</i>")
    press(page, "2", "3")

    def rename(old, new):
        click(page, "Classes")
        click(dialog(page, "about money"), f"Rename {old}")
        dialog(page, f"Rename “{old}”").get_by_role("combobox").fill(new)

    rename("bill", "cancelled")
    press(page, "Escape")
    rename("bill", "billing")
    press(page, "Enter")
    assert job.classes == ["billing", "ship", "post"]
    expect(other.locator("#question")).to_contain_text("renamed or merged")
    for key, classes in ("Escape", 3), ("m", 2):
        rename("post", "Ship")
        page.keyboard.press("Enter")
        dialog(page, "Merge “post” into “ship”?")
        press(page, key)
        assert page.locator("#choices button").count() == classes
    assert values(job) == ["ship", "ship"]
    press(page, "u")
    expect(page.locator("#note")).to_have_text("Renaming taken back.")
    assert values(job) == ["ship", "post"]


@pytest.mark.parametrize(("key", "is_merged"), [("m", True), ("Escape", False)])
def test_correcting_the_last_answer_of_a_class_offers_a_merge(visit, key, is_merged):
    job = Job(POINTS)
    for question, label in zip(job.ask(2), ["refund", "refnud"], strict=True):
        job.tell(question.id, label, by="desk1")
    (page,) = visit(job)
    page.locator("#recent button").first.click()
    expect(page.locator("#number")).to_have_text("Correcting question 2")
    shown(page)
    page.keyboard.type("refund\n")
    dialog(page, "No answer is “refnud” any more")
    press(page, key)
    assert (values(job), "refnud" not in job.classes) == (["refund"] * 2, is_merged)


def test_the_history_opens_on_ones_own_answers_and_pages_through_everyones(visit):
    job = Job(np.arange(230.0), classes=["a", "b"], certify=False)
    while job.status().answered < 210:
        for question in job.ask(210 - job.status().answered):
            job.tell(question.id, "ab"[question.rows[0] % 2], by="café desk")
    (page,) = visit(job)
    lines = page.locator("#history [aria-busy=false] button")
    press(page, "h")
    dialog(page, "No answers from desk1 yet").get_by_label("Everyone's answers").check()
    expect(lines).to_have_count(200)
    click(page, "Show older answers")
    expect(lines).to_have_count(210)
    page.fill("#filter", "cafe no. 3")
    expect(lines).to_have_count(1)
    press(page, "ArrowDown", "ArrowUp", "ArrowDown", "Enter")
    expect(page.locator("#number")).to_have_text("Settling question 3")
    expect(page.locator("#note")).to_contain_text("by café desk")
    press(page, "Escape")
    assert (shown(page), job.history(by="desk1")) == (211, [])


def test_a_comparison_shows_two_images_side_by_side(visit, tmp_path):
    sizes = np.random.default_rng(0).permutation(np.arange(1, 61))
    for size in sizes:
        Image.new("L", (size, 1)).save(tmp_path / f"{size}.png")
    frame = pd.DataFrame({"x": sizes * 0.5, "photo": [str(tmp_path / f"{n}.png") for n in sizes]})
    job = Job(
        frame, features=["x"], classes=[False, True], compare=True, compare_cost=0.05, certify=False
    )
    while len((question := job.ask()[0]).rows) == 1:
        job.tell(question.id, bool(sizes[question.rows[0]] > 20))
    (page,) = visit(job)
    images = page.locator("article img")
    widths = images.evaluate_all("images => images.map(image => image.naturalWidth)")
    assert widths == sizes[list(question.rows)].tolist()
    left, right = (image.bounding_box() for image in images.all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] < right["x"]
    press(page, "ArrowRight")
    assert job.answer(question.id).value is False
    expect(page.locator("#note")).to_contain_text(": B")
    for key, verdict in ("1", True), ("2", False), ("3", None), ("ArrowLeft", True), ("s", None):
        press(page, "u")
        expect(page.locator("#prompt")).to_contain_text("A or B?")
        press(page, key)
        assert job.answer(question.id).value is verdict


def test_an_image_can_be_enlarged_and_a_damaged_one_is_named(visit, tmp_path):
    Image.effect_noise((600, 850), 40).save(tmp_path / "scan.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "scan.png").read_bytes()[:2000])
    (tmp_path / "text.png").write_text("not an image")
    files = {name: str(tmp_path / f"{name}.png") for name in ("scan", "cut", "text")}
    job = Job(pd.DataFrame({"x": POINTS[:, 0]} | files), features=["x"], classes=["a", "b"])
    (page,) = visit(job)
    notices = page.locator(".broken").all_inner_texts()
    assert [("damaged" in each, each[-7:]) for each in notices] == [
        (True, "ext.png"),
        (True, "cut.png"),
    ]
    widths = [page.locator("article img").bounding_box()["width"]]
    press(page, "e")
    for _ in range(2):
        widths.append((image := page.locator("#enlarged img")).bounding_box()["width"])
        image.click(position={"x": 50, "y": 50})
    assert widths[0] * 4 < widths[1] * 2 <= widths[2] + 1
    press(page, "1", "Escape")
    page.click("article img")
    click(dialog(page, "zoom"), "Close")
    assert values(job) == []


def test_the_report_loads_nothing_and_fits_a_phone(new_window, tmp_path):
    with marked_up() as job:
        answer(job, np.take(CLASSES, TRUTH), 10)
        report.save(job, tmp_path / "report.html")
    with new_window(viewport=PHONE).new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert set(requests) <= {page.url}
        assert MARKUP in page.locator(".rows").first.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_names_on_the_map_are_legible_and_apart(new_window, tmp_path):
    points, truth = blobs(200, classes=40, spread=0.1)
    with Job(points, certify=False) as job:
        answer(job, [f"card payment problem {n}" for n in truth], 60, batch=60)
        report.save(job, tmp_path / "report.html")
    page = new_window().new_page()
    page.goto((tmp_path / "report.html").as_uri())
    for size in PHONE, {"width": 1000, "height": 700}:
        page.set_viewport_size(size)
        names = page.locator(".map text:visible")
        boxes = names.evaluate_all("all => all.map(name => name.getBoundingClientRect().toJSON())")
        assert len(boxes) >= 5
        assert min(box["height"] for box in boxes) >= 11
        for a, b in combinations(boxes, 2):
            width = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert width <= 0 or min(a["bottom"], b["bottom"]) <= max(a["top"], b["top"])


def test_a_recall_job_counts_and_draws_its_finds(visit):
    job = Job(POINTS, classes=[0, 1], min_recall=0.9)
    found = TRUTH[answer(job, TRUTH, 40)].sum()
    (page,) = visit(job)
    expect(page.locator("#estimate strong")).to_have_text(f"{found} found")
    expect(page.get_by_role("img", name=f"Rows found, from 0 to {found}")).to_be_visible()
    assert "labels wrong" not in page.inner_text("#estimate")


def test_a_pick_hides_its_models_until_the_end(visit):
    truth = np.arange(40) % 2
    votes = {"<b>good</b>": truth, "poor": truth ^ (np.arange(40) < 30)}
    frame = pd.DataFrame({"text": [f"row {n}" for n in range(40)]} | votes)
    job = Job(frame, models=list(votes), within=0.3)
    (page,) = visit(job)
    assert page.inner_text("#estimate") == ""
    while shown(page):
        assert "good" not in page.inner_text("body")
        press(page, str(truth[int(page.inner_text("article dd").split()[1])]))
    expect(page.locator("#certificate")).to_contain_text("more accurate than '<b>good</b>'")
    expect(page.locator(".verdict")).to_contain_text("Best model: '<b>good</b>'.")
    assert page.locator(".listing tbody th").all_inner_texts() == list(votes)
