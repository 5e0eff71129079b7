"""A measuring job, as its users drive it."""

import json
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import askless
from askless import InvalidData, InvalidOption, Job
from askless.goals.measure.sample import Sample
from askless.results.status import status
from askless.store.state import State
from tests.helpers import answer, blobs

#: With no features there is no model to fit, so these tests are quick.
QUICK = {"ignore": ["region"], "id": "id"}


def _tickets(rows=1500, seed=0):
    """The column `model` is right for 90% of the rows, and `poor` says nothing."""
    rng = np.random.default_rng(seed)
    region = rng.choice(["north", "south"], rows, p=[0.7, 0.3])
    truth = np.where(rng.random(rows) < np.where(region == "north", 0.2, 0.6), "refund", "other")
    model = np.where(rng.random(rows) < 0.2, rng.choice(["refund", "other"], rows), truth)
    poor = rng.choice(["refund", "other"], rows)
    frame = pd.DataFrame({"id": range(rows), "region": region, "model": model, "poor": poor})
    return frame, truth.astype(object)


FRAME, TRUTH = _tickets()
ONE = FRAME.drop(columns="poor")


def _measure(frame=ONE, truth=TRUTH, **options):
    options = QUICK | {"margin": 0.06, "accuracy_of": "model"} | options
    return askless.measure(frame, truth.__getitem__, **options)


def _job(path=None, frame=ONE, **options):
    return Job(frame, path, **(QUICK | {"margin": 0.06, "accuracy_of": "model"} | options))


def _holds(interval, true):
    return interval.low <= true <= interval.high and interval.low <= interval.value <= interval.high


@pytest.fixture(scope="module")
def grouped():
    return _measure(by="region", confidence=0.999)


def test_every_figure_holds_the_truth(grouped):
    refund, said, north = TRUTH == "refund", FRAME.model == "refund", FRAME.region == "north"
    assert _holds(grouped.shares["refund"], refund.mean())
    assert _holds(grouped.groups["south"]["refund"], refund[~north].mean())
    difference = grouped.difference("north", "south")["refund"]
    assert _holds(difference, refund[north].mean() - refund[~north].mean())
    assert difference.high < 0
    assert _holds(grouped.accuracy["model"], (said == refund).mean())
    assert _holds(grouped.precision["model"]["refund"], refund[said].mean())
    assert _holds(grouped.recall["model"]["refund"], said[refund].mean())
    assert grouped.recall["model"]["refund"].margin < 0.15
    assert sum(share.value for share in grouped.shares.values()) == pytest.approx(1, abs=1e-9)


def test_the_margin_is_met_in_every_group(grouped):
    assert all(0.04 < shares["refund"].margin <= 0.072 for shares in grouped.groups.values())
    assert grouped.certificate.short_of is None


def test_the_figures_as_text_json_frame_file_and_html(grouped, tmp_path):
    text, frame = str(grouped.status), grouped.to_frame()
    for words in (
        "taken alone",
        "new claim",
        "north minus south",
        "recall of model",
    ):
        assert words in text
        assert words in grouped._repr_html_()
    figures = json.loads(json.dumps(grouped.status.as_json(), allow_nan=False))["figures"]
    assert len(figures) == len(frame) == 13
    south = frame[
        (frame.figure == "share") & (frame.group == "south") & (frame["class"] == "refund")
    ]
    assert south.low.item() == pytest.approx(grouped.groups["south"]["refund"].low)
    for suffix in ("csv", "xlsx", "parquet", "jsonl"):
        grouped.save(tmp_path / f"figures.{suffix}")
    assert pd.read_csv(tmp_path / "figures.csv").high.tolist() == frame.high.tolist()
    assert (grouped.to_frame(rows=True).askless_source == "asked").sum() == grouped.questions


def test_the_default_learner_saves_questions():
    points, truth = blobs(4000, classes=2)
    result = askless.measure(points, truth.__getitem__, margin=0.03, model="squared")
    assert result.questions < 843 / 3  # a plain sample's
    assert _holds(result.shares[1], truth.mean())


def test_a_model_that_says_nothing_costs_about_a_plain_sample():
    result = _measure(FRAME.drop(columns="model"), accuracy_of="poor")
    accuracy = result.accuracy["poor"]
    assert _holds(accuracy, (FRAME.poor == TRUTH).mean())
    plain = 1 / (1 / (0.98 / accuracy.margin) ** 2 + 1 / len(FRAME))
    assert result.questions < 1.4 * plain


def test_no_oracle_sees_a_measured_column_even_once_it_is_dropped(tmp_path):
    for columns in (["model", "poor"], ["poor"]):
        with Job(FRAME, tmp_path / "job", accuracy_of=columns) as job:
            assert not {"model", "poor"} & set(job.show(job.ask()[0])[0])


def test_order_restarts_undo_and_corrections_change_no_draw(tmp_path):
    with _job() as job:
        asked, expected = answer(job, TRUTH, batch=20), job.result().shares
    again = []
    while True:
        with _job(tmp_path / "job") as job:
            if not job.ask(20):
                assert job.result().shares == expected
                break
            questions = job.ask(job.status().open)
            job.tell(questions[0].id, "refund")
            job.undo()
            job.tell(questions[-1].id, "refund")
            for question in reversed(questions):
                job.tell(question.id, TRUTH[question.rows[0]])
            again += [question.rows[0] for question in questions]
    assert again == asked
    with closing(State.existing(tmp_path / "job")) as state:
        assert status(state).shares == expected


def test_a_correction_replays_the_same_draws():
    with _job() as job:
        asked, before = answer(job, TRUTH), job.result()
        job.undo()
        assert job.status().certificate is None
        assert answer(job, TRUTH) == asked[-1:]
        for row in asked[:40]:
            job.volunteer(row, "refund")
        assert not job.ask()
        assert job.result().shares["refund"].value > before.shares["refund"].value
        for row in asked[:40]:
            job.volunteer(row, TRUTH[row])
        assert job.result().shares == before.shares


def test_a_label_that_the_draws_rested_on_is_asked_for_if_taken_back():
    with _job() as job:
        job.volunteer(7, "refund", by="me")
        answer(job, TRUTH)
        job.undo(by="me")
        assert job.status().certificate is None
        assert answer(job, TRUTH) == [7]
        assert job.status().certificate


def test_an_unfinished_job_has_intervals_but_no_certificate():
    with _job() as job:
        assert job.result().shares["refund"].margin == 0.5
        answer(job, TRUTH, limit=50)
        result = job.result()
    assert result.certificate is None
    assert _holds(result.shares["refund"], (TRUTH == "refund").mean())
    assert result.shares["refund"].margin < 0.3


def test_a_budget_holds_and_more_of_it_goes_on(tmp_path):
    first = _measure(path=tmp_path / "job", margin=0.02, budget=60)
    assert (first.questions, first.certificate.short_of) == (60, 0.02)
    assert first.certificate.margin < 0.15
    assert "larger budget" in str(first.status)
    more = _measure(path=tmp_path / "job", margin=0.02, budget=180)
    assert more.questions == 180
    assert more.certificate.margin < 0.85 * first.certificate.margin


def test_a_tighter_margin_is_a_new_claim_and_a_looser_one_is_free(tmp_path):
    first = _measure(path=tmp_path / "job", margin=0.12)
    assert _measure(path=tmp_path / "job", margin=0.2).shares == first.shares
    second = _measure(path=tmp_path / "job", margin=0.07)
    assert (second.certificate.claims, second.certificate.confidence) == (2, 0.94)
    old, new = first.shares["refund"], second.shares["refund"]
    assert old.low <= new.low < new.high <= old.high
    assert new.margin <= 0.084


@pytest.mark.parametrize("change", ["by", "predictions", "rows"])
def test_other_groups_predictions_or_rows_need_a_new_claim(tmp_path, change):
    rows = ONE.assign(note="same")
    options = {"path": tmp_path / "job", "margin": 0.1}
    _measure(rows[:1000], **options)
    frame = {"by": rows[:1000], "predictions": rows.assign(model=FRAME.poor)[:1000], "rows": rows}
    frame, by = frame[change], "region" if change == "by" else None
    with _job(frame=frame, by=by, **options) as job:
        assert job.status().certificate is None
        answer(job, TRUTH)
        result = job.result()
    assert result.certificate.claims == 2
    assert _holds(result.accuracy["model"], (frame.model == TRUTH[: len(frame)]).mean())


def test_a_second_job_that_profits_from_the_first_draws_afresh():
    poor = ONE.assign(model=FRAME.poor)
    with _job(frame=poor) as job:
        first = answer(job, TRUTH, limit=20)
    mended = ONE.assign(model=np.where(ONE.id.isin(first), TRUTH, poor.model))
    given = poor.assign(label=np.where(ONE.id.isin(first[:1]), TRUTH, None))
    for frame, options in ((mended, {}), (given, {"known": "label"})):
        with _job(frame=frame, **options) as job:
            assert len(set(first) & set(answer(job, TRUTH, limit=20))) < 4


def test_skips_widen_the_intervals_and_the_certificate_says_so():
    result = _measure(truth=np.where(FRAME.id % 5 == 0, None, TRUTH))
    assert _holds(result.shares["refund"], np.mean((TRUTH == "refund") | (FRAME.id % 5 == 0)))
    assert _holds(result.shares["refund"], np.mean((TRUTH == "refund") & (FRAME.id % 5 != 0)))
    assert "count both ways" in str(result.certificate)
    assert result.certificate.short_of == 0.06
    assert "--retry-skipped" in str(result.status)
    assert "A skipped row could be of any class" in str(result.status)
    assert result.questions < 600


def test_a_class_that_arrives_late_has_its_interval():
    truth = np.where(FRAME.id % 60 == 0, "fraud", TRUTH)
    result = _measure(truth=truth, margin=0.04)
    assert _holds(result.shares["fraud"], (truth == "fraud").mean())
    assert result.shares["fraud"].margin <= 0.048
    assert "fraud" not in result.precision["model"]
    assert result.recall["model"]["fraud"].high == 0


def test_estimates_stay_exact_through_a_merge_and_its_undo():
    """The model has its own name for refunds. Rounds are drawn with and without the merge."""

    def check(job, said):
        sample = Sample.of(job.goal.state, job.goal.state.surveys[-1])
        for number in range(len(sample.sets)):
            draws = sample.counts(number).least
            assert (-draws.drop - 1e-6 <= draws.residual).all()
            assert (draws.residual <= draws.rise + 1e-6).all()
        assert _holds(job.result().accuracy["model"], (said == TRUTH).mean())

    frame = ONE.assign(model=FRAME.model.replace("refund", "money back"))
    with _job(frame=frame, confidence=0.99) as job:
        answer(job, TRUTH, limit=40)
        job.rename("money back", "refund")
        job.ask()
        job.undo()
        answer(job, TRUTH, limit=20)
        check(job, frame.model)
        job.rename("money back", "refund")
        answer(job, TRUTH)
        check(job, FRAME.model)
        assert job.result().accuracy["model"].margin < 0.072
        assert set(job.result().shares) == {"refund", "other"}


def test_a_split_starts_afresh():
    finer = np.where((TRUTH == "other") & (FRAME.id % 2 == 0), "delivery", TRUTH)
    finer[finer == "other"] = "billing"
    with _job(margin=0.1) as job:
        answer(job, TRUTH)
        job.split("other")
        assert job.status().certificate is None
        answer(job, finer)
        result = job.result()
    assert result.certificate.confidence == 0.95
    assert set(result.shares) == {"refund", "delivery", "billing"}
    assert _holds(result.shares["delivery"], (finer == "delivery").mean())


def test_a_tiny_group_is_counted_and_empty_cells_are_a_group():
    region = np.where(FRAME.id < 6, None, FRAME.region)
    result = _measure(ONE.assign(region=region), by="region", margin=0.08)
    share = result.groups[None]["refund"]
    assert share.low == share.high == pytest.approx((TRUTH[:6] == "refund").mean())


def test_once_every_row_is_answered_no_unlucky_draw_counts():
    """The model is right on every drawn row. All the others are then given as refunds."""
    said, truth = FRAME.model[:200].to_numpy(), np.full(200, "refund", object)
    with _job(frame=ONE[:200], margin=0.1) as job:
        asked = answer(job, said)
        truth[asked] = said[asked]
        for row in set(range(200)) - set(asked):
            job.volunteer(row, "refund")
        result = job.result()
    recall = result.recall["model"]["refund"]
    assert result.certificate.confidence == 1
    assert recall.low == recall.high == pytest.approx((said[truth == "refund"] == "refund").mean())


def test_known_labels_for_every_row_leave_nothing_to_ask():
    result = _measure(ONE.assign(label=TRUTH), known="label")
    accuracy = result.accuracy["model"]
    assert result.questions == 0
    assert accuracy.low == accuracy.high == pytest.approx((FRAME.model == TRUTH).mean())
    assert "taken as true" in str(result.certificate)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"margin": 3}, InvalidOption, "margin is 3"),
        ({"max_error": 0.1}, InvalidOption, "max_error does not apply"),
        ({"by": "id"}, InvalidData, "at most 100 groups"),
        ({"by": "regoin"}, askless.AsklessError, "regoin"),
        ({"accuracy_of": "mdoel"}, askless.AsklessError, "accuracy_of"),
    ],
)
def test_mistakes_are_named(options, error, words):
    with pytest.raises(error, match=words):
        _measure(**options)


def test_a_job_file_keeps_its_kind(tmp_path):
    Job(FRAME, tmp_path / "labels").close()
    with pytest.raises(InvalidOption, match="cannot become a measurement"):
        Job(FRAME, tmp_path / "labels", margin=0.05)


def test_label_refuses_a_job_file_of_another_kind(cli, tmp_path):
    FRAME.assign(label=TRUTH)[:200].to_csv(rows := tmp_path / "rows.csv", index=False)
    flags = "rows.csv --oracle column:label --id id --ignore region,model --budget 30"
    assert cli("measure", *flags.split(), "--job", "job")[0] == 0
    before = (tmp_path / "job").read_bytes()
    code, _, said = cli("label", *flags.split(), "--job", "job", "--out", "out.csv")
    assert (code, (tmp_path / "out.csv").exists()) == (2, False)
    assert "Go on with measure" in said
    with pytest.raises(InvalidOption, match="start_from"):
        askless.label(rows, TRUTH.__getitem__, path=tmp_path / "job")
    assert (tmp_path / "job").read_bytes() == before
    with Job(rows, tmp_path / "job") as job:
        assert job.result().shares
    with Job(rows, tmp_path / "labels", start_from=tmp_path / "job") as job:
        assert (job.options.kind, set(job.classes)) == ("label", set(TRUTH))
    Job(FRAME, tmp_path / "pick", models=["model", "poor"]).close()
    with pytest.raises(InvalidOption, match="Go on with pick"):
        askless.label(FRAME, TRUTH.__getitem__, path=tmp_path / "pick")


def _by_the_class(truth=TRUTH, **options):
    frame = FRAME[["id"]].assign(region=truth, note="same")
    return _measure(frame, truth, accuracy_of=None, by="region", margin=0.08, **options)


@pytest.mark.parametrize("seed", range(3))
def test_the_margin_is_met_overall_where_the_group_decides_the_class(seed):
    result = _by_the_class(np.array(["a", "b"])[FRAME.id % 2], seed=seed)
    assert 0.06 < result.shares["a"].margin <= 0.096
    assert result.shares["a"].value == pytest.approx(0.5)


def test_the_draws_go_on_where_the_plan_falls_short(monkeypatch):
    monkeypatch.setattr("askless.goals.measure.planner.AIM", 2)
    assert 0.08 < _measure(margin=0.08).certificate.margin <= 0.096


def test_estimates_add_up():
    result = _measure(truth=np.array(list("abcd"))[FRAME.id % 11 % 4], by="region", budget=40)
    for table in (result.shares, *result.groups.values()):
        assert sum(share.value for share in table.values()) == pytest.approx(1)
        assert all(share.low <= share.value <= share.high for share in table.values())
    north, south = (result.groups[group]["a"].value for group in ("north", "south"))
    part = (FRAME.region == "north").mean()
    assert result.shares["a"].value == pytest.approx(part * north + (1 - part) * south)
    assert result.difference("north", "south")["a"].value == pytest.approx(north - south)


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (FRAME.region, "None of the 60 answers"),
        (FRAME.model.replace("other", "rest"), "It has 'rest' where"),
    ],
)
def test_predictions_that_no_answer_matches_are_named(said, words, caplog):
    result = _measure(ONE.assign(model=said), margin=0.02, budget=60)
    assert words in result.status.warnings[0]
    assert "accuracy_of names the right column" in caplog.text
    for stray in set(said) - set(TRUTH):
        assert np.isnan(result.recall["model"][stray].value)
        assert result.precision["model"][stray].value == result.shares[stray].value == 0


def test_hidden_groups_are_not_named_to_whoever_answers(grouped, tmp_path):
    shown = grouped.as_shown()
    grouped.save(tmp_path / "figures.csv", shown_only=True)
    assert "south" not in str(shown.status) + (tmp_path / "figures.csv").read_text()
    assert shown.shares == grouped.shares
    assert "south" in str(grouped.status)
    assert not grouped.status.warnings


def test_the_command_and_its_status_and_export(cli, tmp_path):
    ONE.assign(label=TRUTH).to_csv(tmp_path / "rows.csv", index=False)
    flags = "--id id --ignore region --by region --accuracy-of model --margin 0.1 --job job.askless"
    code, printed, _ = cli(
        "measure", "rows.csv", "--oracle", "column:label", *flags.split(), "--json"
    )
    assert code == 0
    figures = json.loads(printed)["figures"]
    assert json.loads(cli("status", "job.askless", "--json")[1])["figures"] == figures
    assert cli("export", "job.askless", "--out", "figures.csv")[0] == 0
    assert pd.read_csv(tmp_path / "figures.csv").low.tolist() == [line["low"] for line in figures]
    assert json.loads(printed)["certificate"]["max_wrong"] is None
    assert "not certified" in cli("export", "job.askless", "--out", "all.csv", "--rows")[2]
