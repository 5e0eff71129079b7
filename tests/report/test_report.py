"""The report, and a result in a notebook."""

import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import askless
from askless import InvalidOption, Job, report
from askless.report import projection
from tests.helpers import answer, blobs, tickets


class Parsed(HTMLParser):
    """A document's tags, its text, and the cells of each table."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.text, self.tables, self._cell = Counter(), "", [], None
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("th", "td"):
            self._cell = self.tables[-1][-1]
            self._cell.append("")

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self._cell = None

    def handle_data(self, data):
        self.text += data
        if self._cell:
            self._cell[-1] += data


def read(path):
    return Parsed(Path(path).read_text(encoding="utf-8"))


def dots(path):
    return re.findall(r'<circle cx="(.*?)" cy="(.*?)".*?<title>(.*)', Path(path).read_text("utf-8"))


@pytest.fixture(autouse=True)
def small_maps(monkeypatch):
    monkeypatch.setattr(projection, "MOST_ROWS", 60)


@pytest.fixture
def simulated(cli):
    tickets().to_csv("rows.csv", index=False)
    flags = "--oracle", "column:label", "--id", "ticket", "--max-error", 0.15, "--job", "job"
    assert cli("label", "rows.csv", *flags)[0] == 0


def test_the_report_agrees_with_the_labels_when_the_rows_are_reordered(cli, simulated):
    tickets().sample(frac=1, random_state=0).to_csv("rows.csv", index=False)
    code, out, _ = cli("report", "job", "--out", "report.html")
    cli("export", "job", "--out", "out.csv")
    page, rows = read("report.html"), pd.read_csv("out.csv", index_col="ticket")
    assert code == 0
    assert out.partition("Certified. ")[2].strip() in page.text

    (_, *classes), (heading, *doubtful), (_, *more) = page.tables
    doubtful += more
    assert heading[0] == "ticket"
    counts = pd.crosstab(rows.askless_label, rows.askless_source)
    assert {line[0]: line[3:5] for line in classes} == counts.astype(str).T.to_dict("list")
    for name, share, *_ in classes:
        low, high = map(float, re.findall(r"([\d.]+)%", share))
        assert low <= 100 * (rows.label == name).mean() <= high <= low + 31
    listed = rows.loc[[line[0] for line in doubtful]]
    assert listed.askless_confidence.tolist() == sorted(rows.askless_confidence)[:25]
    for line, row in zip(doubtful, listed.itertuples(), strict=True):
        assert line[1].startswith(f"amount: {row.amount} ")
        assert line[2] == row.askless_label
    assert "label: " not in page.text  # the hidden column
    by_amount = rows.groupby("amount").askless_label.agg(set)
    tips = re.findall(r"<title>(\w+)\namount: (\S+)", Path("report.html").read_text("utf-8"))
    assert 60 <= len(tips) == len(dots("report.html")) <= 68
    assert all(label in by_amount[float(amount)] for label, amount in tips)


def test_without_the_input_the_report_keeps_what_the_job_file_holds(cli, simulated):
    Path("rows.csv").rename("moved.csv")
    code, _, notes = cli("report", "job", "--out", "report.html")
    page = read("report.html")
    assert (code, "--data" in notes) == (0, True)
    assert "With 95% confidence" in page.text
    assert "A map needs the job's rows" in page.text
    assert re.fullmatch(r"T\d{4}", page.tables[1][1][0])
    assert cli("report", "job", "--out", "report.html")[0] == 2
    assert cli("report", "job", "--out", "report.html", "--data", "moved.csv")[0] == 0
    assert dots("report.html")


def test_nothing_is_overwritten_by_mistake(cli, tmp_path):
    tickets(20).to_csv("rows.csv", index=False)
    Job("rows.csv", "job.html").close()
    Path("link.html").symlink_to("rows.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    causes = {"job.html": "job file", "link.html": "input", "a.csv": ".html", "no/a.html": "cannot"}
    for out, cause in causes.items():
        code, _, notes = cli("report", "job.html", "--out", out)
        assert (code, cause in notes) == (2, True)
    with Job("rows.csv", "job.html") as job, pytest.raises(InvalidOption, match="job file"):
        report.save(job, "job.html")
    assert {path: path.read_bytes() for path in before} == before
    assert set(tmp_path.iterdir()) == set(before)


@pytest.mark.parametrize("answers", [0, 1, 25])
def test_an_unfinished_job_claims_nothing(answers, tmp_path):
    points, truth = blobs(spread=1.5)
    with Job(points, max_error=0.01) as job:
        answer(job, truth, answers)
        report.save(job, tmp_path / "report.html")
        page, shown = read(tmp_path / "report.html"), Parsed(job.result()._repr_html_())
    for text in (page.text, shown.text, Parsed(job._repr_html_()).text):
        assert "Not certified" in text
        assert not re.search("% confidence|Certified|certified: at", text)
    for words in "No label yet: 400 rows", "No label has been predicted yet":
        assert (words in page.text) == (answers == 0)
    assert ("counts of labels, and not the classes' shares" in page.text) == (answers > 0)
    assert re.search(r"Made on \d{4}-\d\d-\d\d", page.text)


def test_the_curve_has_each_estimate_and_the_figures_have_the_last(tmp_path):
    points, truth = blobs(spread=1.5)
    with Job(points, max_error=0.01) as job:
        answer(job, truth, 120, batch=20)
        report.save(job, tmp_path / "report.html")
        curve, status = job.curve(), job.status()
    (line,) = re.findall(r'<polyline points="(.*?)"', (tmp_path / "report.html").read_text("utf-8"))
    heights = [-float(point.partition(",")[2]) for point in line.split()]
    assert np.corrcoef(heights, [error for _, error in curve])[0, 1] > 0.999
    assert f"≈ {status.estimated_error:.1%}" in read(tmp_path / "report.html").text


def test_a_job_of_skips_has_no_error_to_estimate(tmp_path):
    with Job(np.arange(5.0)) as job:
        answer(job, [None] * 5)
        report.save(job, tmp_path / "report.html")
    assert not re.search("Certified|0.0%", read(tmp_path / "report.html").text)


@pytest.mark.parametrize("heading", ["id", "line"])
def test_a_row_is_named_as_its_file_names_it(tmp_path, heading):
    rows = pd.DataFrame({"x": np.arange(40) + 0.5, "id": np.arange(40) * 7 + 100})
    rows[["x", "id"] if heading == "id" else ["x"]].to_csv(tmp_path / "rows.csv", index=False)
    with Job(tmp_path / "rows.csv") as job:
        answer(job, rows.x > 20, 6)
        report.save(job, tmp_path / "report.html")
    header, *lines = read(tmp_path / "report.html").tables[1]
    assert header[0] == heading
    for name, content, *_ in lines:
        position = int(re.search(r"(\d+)\.5", content)[1])
        assert int(name) == (rows.id[position] if heading == "id" else position + 2)


def test_a_measuring_job_draws_its_intervals_and_no_labels(tmp_path):
    rows = tickets(200).assign(guess="lo")
    result = askless.measure(
        rows.drop(columns="label"), rows.label.get, margin=0.2, by="region", accuracy_of="guess"
    )
    report.save(result, tmp_path / "report.html")
    page = read(tmp_path / "report.html")
    lines = [line for table in page.tables for line in table[1:]]
    assert sorted(line[2] for line in lines) == sorted(
        str(each.interval) for each in result.findings.lines
    )
    by_group = {line[2] for line in page.tables[2][1:] if line[0].endswith("süd")}
    assert by_group == set(map(str, result.groups["süd"].values()))
    assert page.tags["b"] >= len(lines) - 2  # a dot for each estimate
    assert not re.search("doubtful|Labels by class|Learning curve", page.text)


@pytest.mark.parametrize(
    "data",
    [[[1.0]], np.arange(3.0), np.eye(4), np.outer(np.arange(70), [1, 2, 3]), np.ones((9, 3))],
    ids=["one row", "a line", "four rows", "a slanted line", "one point"],
)
def test_tiny_and_flat_pools_are_mapped(data, tmp_path):
    report.save(askless.label(data, lambda row: row > 1, max_error=0.3), tmp_path / "report.html")
    places = np.array([dot[:2] for dot in dots(tmp_path / "report.html")], dtype=float)
    assert len(places) >= min(len(data), 60)
    assert ((places > 0) & (places < 800)).all()


def test_many_classes_are_all_counted_and_mapped_and_stay_text(tmp_path):
    names = [f"<script>$x$ {n}</script>" for n in np.arange(300) % 50]
    frame = pd.DataFrame({"x": np.arange(300) % 50 + 0.5, "known": names})
    frame.loc[299, "known"] = None
    result = askless.label(frame, lambda row: None, known="known", max_error=0)
    report.save(result, tmp_path / "report.html")
    page, shown = read(tmp_path / "report.html"), Parsed(result._repr_html_())
    assert {line[0] for table in page.tables for line in table[1:]} == set(names)
    assert len({dot[2] for dot in dots(tmp_path / "report.html")}) >= 50
    assert shown.tables[0][-1][0] == "39 more classes"
    assert sum(int(line[1]) for line in shown.tables[0][1:]) == 299
    for parsed in (page, shown):
        assert not parsed.tags["script"]
        assert "Skipped, and so without a label: 1 row." in parsed.text


def test_doubtful_images_are_embedded(tmp_path):
    Image.new("RGB", (300, 200), "red").save(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("not an image")
    points, truth = blobs(20)
    photos = [str(tmp_path / name) for name in ("good.png", "bad.png")] * 10
    with Job(pd.DataFrame({"x": points[:, 0], "photo": photos}), features=["x"]) as job:
        asked = answer(job, truth, 5)
        report.save(job, tmp_path / "report.html")
    embedded = (tmp_path / "report.html").read_text("utf-8").count('<img src="data:image/png')
    assert embedded == len(set(range(0, 20, 2)) - set(asked))


def test_a_shapes_rule_is_stated(tmp_path):
    values = np.linspace(0, 1, 500)
    result = askless.label(values, lambda row: values[row] > 0.3, assume="threshold")
    report.save(result, tmp_path / "report.html")
    assert f"Rule for True: {result.rule}" in read(tmp_path / "report.html").text
    assert result.rule in Parsed(result._repr_html_()).text


def test_the_report_says_who_answered_and_how_well_they_agree(tmp_path):
    with Job(blobs(60)[0], classes={"a": "the first", "b": ""}, opinions=2) as job:
        for place, question in enumerate(job.ask(12)):
            job.tell(question.id, "ab"[place % 2], by="desk1")
            job.tell(question.id, "ab"[(place + (place < 3)) % 2], by="<s>desk2")
        report.save(job, tmp_path / "report.html")
        agreement = job.status().agreement
    page = read(tmp_path / "report.html")
    assert "Answered by desk1 (12), <s>desk2 (12)." in page.text
    assert page.text.count(f"alpha is {agreement.alpha:.2f} (95% interval {agreement.low:.2f}") == 1
    people, confused, classes, *_ = page.tables
    assert people[1:] == [["<s>desk2", "9 of 12", "75%"], ["desk1", "9 of 12", "75%"]]
    assert confused[1:] == [["a and b", "3"]]
    assert {line[0] for line in classes[1:]} == {"athe first", "b"}


def test_the_labels_that_a_job_changed_are_listed(tmp_path):
    rows = tickets(60)
    wrong = rows.index % 12 == 0
    given = rows.label.mask(wrong, rows.label.map({"hi": "lo", "lo": "hi"}))
    frame = rows.drop(columns="label").assign(given=given)
    truth = rows.set_index("ticket").label
    result = askless.label(frame, truth.get, id="ticket", predicted="given", max_error=0)
    report.save(result, tmp_path / "report.html")
    page = read(tmp_path / "report.html")
    _, (_, *pairs), (header, *changed) = page.tables
    assert "Against the column 'given', this job changed 5 labels." in page.text
    assert header == ["ticket", "content", "was", "now", "source"]
    expected = zip(rows.ticket[wrong], given[wrong], rows.label[wrong], strict=True)
    assert {(name, was, now) for name, _, was, now, _ in changed} == set(expected)
    assert sum(int(count) for _, count in pairs) == 5


def test_a_recall_job_shows_what_it_has_found(tmp_path):
    points, truth = blobs(200, classes=4)
    with Job(points, min_recall=0.9) as job:
        found = (truth[answer(job, truth == 0, 40)] == 0).sum()
        report.save(job, tmp_path / "report.html")
    page = read(tmp_path / "report.html")
    assert f"positive rows found{found}" in page.text
    assert f'"{found} rows found in 40 questions"' in (tmp_path / "report.html").read_text("utf-8")
    assert "Learning curve" not in page.text


def test_a_helpers_calls_and_cost_are_stated(tmp_path):
    points, truth = blobs(200)
    result = askless.label(points, truth.item, helper=truth.item, helper_cost=0.01, max_error=0.1)
    report.save(result, tmp_path / "report.html")
    calls = f"Helper: {result.helper_questions} calls, for a total cost of {result.cost:.1f}"
    assert calls in read(tmp_path / "report.html").text


def test_a_refuted_shape_is_mentioned(tmp_path):
    with Job(np.arange(20.0), assume="threshold") as job:
        for row, label in (2, "low"), (9, "middle"), (15, "high"):
            job.volunteer(row, label)
        report.save(job, tmp_path / "report.html")
    assert "No threshold fits the answers" in read(tmp_path / "report.html").text


def test_a_pick_ranks_its_models_and_claims_nothing_about_labels(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    wrong = rng.random((600, 17)) < [0.3] * 16 + [0.02]
    frame = pd.DataFrame(truth[:, None] ^ wrong, columns=[f"<s>{n}" for n in range(17)])
    result = askless.pick(frame, lambda row: truth[row], within=0.05)
    report.save(result, tmp_path / "report.html")
    page, shown = read(tmp_path / "report.html"), Parsed(result._repr_html_())
    ranked = [place.model for place in result.leaderboard]
    assert [line[0] for table in page.tables[:2] for line in table[1:]] == ranked
    assert [line[0] for line in shown.tables[0][1:]] == ranked[:10]
    assert page.tags["polyline"] == 1
    assert "does not bound how many labels are wrong" in page.text
    assert len(dots(tmp_path / "report.html")) >= 60
    for parsed in (page, shown):
        assert str(result.certificate) in parsed.text
        assert not parsed.tags["s"]


@pytest.mark.parametrize("options", [{"ignore": ["label"]}, {"models": ["label", "guess"]}])
def test_a_report_does_not_disturb_whoever_is_answering(cli, options):
    rows = tickets(100)
    rows.assign(guess=rows.label[::-1].to_numpy()).to_csv("rows.csv", index=False)
    with Job("rows.csv", "job", reuse=True, **options) as job:
        answer(job, rows.label, 3, batch=1)
        before = Path("job").read_bytes()
        assert cli("report", "job", "--out", "report.html", "--json")[0] == 0
        assert Path("job").read_bytes() == before
    assert "Not certified" in read("report.html").text
