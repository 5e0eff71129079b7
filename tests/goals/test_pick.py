"""Picking the best model, as a user meets it."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import binom

import askless
from askless.results.status import status
from askless.schema.options import METHODS
from askless.store.state import State
from tests.helpers import answer

NAMES = np.array(["cat", "dog", "eel"])


def models(rows=600, errors=(0.3, 0.25, 0.08, 0.35), seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=rows)
    slips = (rng.random((rows, len(errors))) < errors) * rng.integers(1, 3, (rows, len(errors)))
    return (truth[:, None] + slips) % 3, truth


def table(rows=600):
    votes, truth = models(rows)
    frame = pd.DataFrame(NAMES[votes], columns=list("abcd"))
    return frame.assign(text=[f"a note on the animal in cage {n}" for n in range(rows)]), NAMES[
        truth
    ]


def on_file(path):
    state = State.existing(path)
    state.close()
    return status(state)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_picks_certifies_and_labels_every_row(method):
    votes, truth = models(300)
    asked = []
    result = askless.pick(votes, lambda row: asked.append(row) or truth[row], method=method)
    assert result.best == result.certificate.best == result.leaderboard[0].model == 2
    assert result.questions == len(asked) == len(set(asked))
    expected = votes[:, 2].copy()
    expected[asked] = truth[asked]
    assert np.array_equal(result.labels, expected)
    assert (result.regret is None) == (method == "stacking")
    if method != "hedge":
        assert (np.ptp(votes[asked], axis=1) > 0).all()
    assert len(asked) < 100 or "hedge" in method
    assert np.array_equal(result.predict(votes[:9]), votes[:9, 2])


@pytest.mark.parametrize(
    ("convert", "best"),
    [
        (lambda votes: votes.astype(float), 2),
        (lambda votes: votes.astype(str), 2),
        (lambda votes: votes.tolist(), 2),
        (lambda votes: pd.DataFrame(votes), 2),
        (lambda votes: pd.DataFrame(votes, columns=list("abcd")).astype("category"), "c"),
        (lambda votes: pl.DataFrame(votes, list("abcd")).cast(pl.String).cast(pl.Categorical), "c"),
        (
            lambda v: pl.DataFrame(v, list("abcd")).cast({"c": float}).cast({"c": str, "a": str}),
            "c",
        ),
    ],
)
@pytest.mark.parametrize("kind", [int, str, float])
def test_spellings_are_one_class_and_labels_are_the_oracles_own(convert, best, kind):
    votes, truth = models(200)
    votes[0] = truth[0] = 7  # never asked, so only the models spell it
    result = askless.pick(convert(votes), lambda row: kind(truth[row]), budget=15)
    assert result.best == best
    assert result.labels[0] == kind(7)
    assert np.mean(result.labels == truth.astype(kind)) > 0.88


def test_padded_codes_stay_apart():
    frame = pd.DataFrame({"a": ["01", "1"] * 10, "b": ["1", "01"] * 10})
    assert askless.pick(frame, frame.b.__getitem__).labels.tolist() == frame.b.tolist()


def test_an_abstention_is_wrong_and_its_row_still_gets_a_label():
    votes, truth = models(errors=(0, 0.05, 0.3, 0.3))
    votes = votes.astype(float)
    votes[:300, 0] = votes[300:340, 1] = votes[-1] = np.nan
    result = askless.pick(votes, truth.__getitem__)
    assert result.best == 1
    assert np.mean(result.labels[300:340] == truth[300:340]) > 0.9
    assert result.labels.dtype.kind == "i"


def test_models_are_found_and_nothing_that_gives_them_away_is_shown():
    frame, truth = table()
    rng = np.random.default_rng(0)
    frame = frame.assign(
        ticket=np.arange(600),
        region=rng.choice(["north", "south"], 600),
        price=rng.random(600),
        c_reason=[f"it looks like a {name} to me" for name in frame.c],
        confidence=rng.choice([0.5, 0.9, 1], 600),
        label=truth,
    )
    for named, taken in ((None, list("abcd")), (["a", "c"], ["a", "c"])):
        job = askless.Job(frame, pick=True, models=named)
        assert job.options.models == taken
        assert list(job.show(job.ask()[0])[0]) == ["text", "ticket", "region", "price"]
        assert job.classes == list(job.status().classes) == job.likely(job.ask()[0]) == [*NAMES]


def test_prose_that_the_models_judge_is_shown_though_it_is_named_like_the_truth():
    frame, _ = table()
    frame = frame.assign(answer=[f"the reply to ticket {n}" for n in range(600)])
    job = askless.Job(frame, pick=True)
    assert list(job.show(job.ask()[0])[0]) == ["text", "answer"]


def test_open_answers_are_told_from_ids_and_their_copies():
    votes, _ = models(200)
    frame = pd.DataFrame(votes + 10 * np.arange(200)[:, None], columns=list("abcd"))
    frame = frame.assign(row=np.arange(200) + 5000, again=np.arange(200) + 5000)
    assert askless.Job(frame, pick=True).options.models == list("abcd")
    job = askless.Job(frame, models=["a", "b"])
    assert list(job.show(job.ask()[0])[0]) == ["row", "again"]


@pytest.mark.parametrize(("new", "message"), [([[0, 1]], "no column"), ([[9] * 4], "class 9")])
def test_new_rows_must_be_like_the_old(new, message):
    with pytest.raises(askless.InvalidData, match=message):
        askless.Job(models()[0], pick=True).result().predict(new)


def test_labelling_rules_that_never_agree_are_found():
    kind = np.arange(90) % 3
    rules = pd.DataFrame({name: np.where(kind == k, name, None) for k, name in enumerate(NAMES)})
    assert askless.Job(rules, pick=True).options.models == [*NAMES]


@pytest.mark.parametrize("as_frame", [True, False])
def test_rows_with_nothing_to_show_go_by_id_and_share_no_answer(as_frame):
    votes, truth = models()
    job = askless.Job(pd.DataFrame(votes) if as_frame else votes, pick=True, reuse=True)
    (question,) = job.ask()
    assert job.show(question) == [{"row": question.rows[0]}]
    answer(job, truth, limit=5)
    assert sum(job.status().classes.values()) == 5


@pytest.mark.parametrize("method", ["stacking", "race", "active-hedge"])
def test_resuming_and_looking_change_no_question(method, tmp_path):
    votes, truth = models(150, errors=(0.2, 0.15, 0.12))
    with askless.Job(votes, method=method) as job:
        straight, verdict = answer(job, truth, batch=3), job.status()
    askless.Job(votes, tmp_path / "job", method=method).close()
    asked = []
    while len(asked) < len(straight):
        with askless.Job(votes, tmp_path / "job") as job:
            job.result()
            asked += answer(job, truth, limit=21, batch=3)
            job.ask(3)
    assert asked == straight
    assert on_file(tmp_path / "job") == verdict
    assert verdict.certificate


@pytest.mark.parametrize("method", ["stacking", "race"])
def test_any_change_voids_the_verdict_until_it_is_earned_again(method, tmp_path):
    (frame, truth), path = table(), tmp_path / "job"
    with askless.Job(frame, path, method=method) as job:
        answer(job, truth)
        for change in (job.undo, lambda: job.skip(1), lambda: job.volunteer(0, "fox")):
            assert on_file(path).certificate
            change()
            assert on_file(path).certificate is on_file(path).leaderboard is None
            answer(job, truth)
    with askless.Job(frame, path) as job:
        assert (job.status().best, job.status().certificate.confidence) == ("c", 0.95)

    swapped = frame.assign(a=frame.c, c=frame.a)
    with askless.Job(swapped, path) as job:
        assert job.status().certificate is None
        answer(job, truth)
        assert (job.status().best, job.status().certificate.confidence) == ("a", 0.94)
    more = pd.concat([swapped, swapped.head(5).assign(text=list("vwxyz"))], ignore_index=True)
    with askless.Job(more, path) as job:
        assert job.status().certificate is job.result().certificate is None


def test_a_tighter_target_is_a_new_claim_and_a_looser_one_is_not(tmp_path):
    votes, truth = models(3000)
    for within, confidence in ((0.02, 0.95), (0.05, 0.95), (0.005, 0.94)):
        with askless.Job(votes, tmp_path / "job", within=within) as job:
            assert bool(answer(job, truth)) == (within != 0.05)
            proved = job.result().certificate
            assert (proved.confidence, proved.within) == (confidence, min(within, 0.02))


def test_a_second_job_with_the_first_ones_answers_is_tested_on_other_rows():
    frame, truth = table(3000)
    first = askless.pick(frame, truth.__getitem__)
    known = np.where(first.source == "asked", first.labels, None)
    second = askless.pick(frame.assign(known=known), truth.__getitem__, known="known")
    assert second.certificate.given == first.questions
    assert second.questions >= 5


def test_predictions_that_identify_the_rows_cannot_change(tmp_path):
    votes, truth = models()
    askless.pick(votes, truth.__getitem__, budget=5, path=tmp_path / "job")
    votes[3, 0] += 1
    with pytest.raises(askless.JobFileError, match="id 3 has been edited"):
        askless.Job(votes, tmp_path / "job")


def test_answers_follow_reordered_rows(tmp_path):
    frame, truth = table()
    first = askless.pick(frame, truth.__getitem__, path=tmp_path / "job")
    with askless.Job(frame[::-1].reset_index(drop=True), tmp_path / "job") as job:
        assert not job.ask()
        assert np.array_equal(job.result().labels[::-1], first.labels)


def test_a_budget_too_small_for_proof_is_all_spent_on_the_pick(tmp_path):
    votes, truth = models(3000, errors=(0.2, 0.2, 0.19))
    runs = [
        askless.pick(votes, truth.__getitem__, budget=60, certify=certify)
        for certify in (True, False)
    ]
    assert [(run.questions, run.certificate) for run in runs] == [(60, None)] * 2
    assert np.array_equal(runs[0].source, runs[1].source)


def test_skips_count_against_the_pick():
    votes, truth = models(200, errors=(0.1, 0.2))
    result = askless.pick(votes, lambda row: truth[row] if row % 2 else None)
    right = (votes == truth[:, None])[1::2].sum(axis=0)
    skipped = (votes[::2, 0] != votes[::2, 1]).sum()
    assert result.certificate.max_wrong == skipped - abs(right[0] - right[1]) > 2
    assert "did not reach the target of 1%" in str(result.certificate)
    assert askless.pick(votes, lambda row: None).certificate is None


def test_equal_models_need_no_question():
    result = askless.pick(np.ones((5, 3), int), lambda row: 1 / 0)
    assert (result.best, result.certificate.max_wrong, result.labels.tolist()) == (0, 0, [1] * 5)


def _false_certificates(runs):
    """Model 0 is one row too far behind, and has the crowd's vote. The answerer is untidy."""
    rows, false = 300, 0
    truth = np.zeros(rows, int)
    votes = np.zeros((rows, 4), int)
    votes[:92, [0, 2, 3]] = votes[92:180, 1] = votes[180:240, 2] = votes[240:, 3] = 1
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        job = askless.Job(votes, within=0.01, confidence=0.8, seed=seed)
        while questions := job.ask(16):
            for place in rng.permutation(len(questions)):
                question, slip = questions[place], rng.random()
                if slip < 0.05:
                    job.tell(question.id, 1)
                job.tell(question.id, None if 0.05 < slip < 0.06 else truth[question.rows[0]])
            if rng.random() < 0.2:
                job.undo()
                job.volunteer(int(rng.integers(rows)), 0)
        proved = job.result().certificate
        false += proved.best != 1 and proved.max_wrong < 4
    return false


def test_false_certificates_are_as_rare_as_promised(monkeypatch):
    limit = binom.ppf(0.99, 40, 0.2)
    assert _false_certificates(40) <= limit
    monkeypatch.setattr("askless.goals.pick.planner.share_of_delta", lambda *_: 3)
    assert _false_certificates(40) > limit


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.zeros(9), {}, "needs 2 to 1,000 models"),
        (np.zeros((2, 1001)), {}, "1,001 columns.*transpose"),
        (np.random.default_rng(0).random((50, 3)), {}, "holds scores"),
        (np.full((5, 2), np.nan), {}, "every prediction is empty"),
        (sparse.eye(3), {}, "cannot be sparse"),
        (np.eye(3), {"models": [0, 3]}, "columns are 0 to 2"),
        (np.eye(3), {"within": 5}, "within is 5"),
        (np.eye(3), {"method": "best"}, "one of stacking"),
        (np.eye(3), {"max_error": 0.1}, "max_error does not apply"),
        (table(9)[0], {"models": ["a", "z"]}, "does not have"),
        (table(9)[0], {"models": ["a", "b"], "known": "b"}, "cannot be a model"),
        (models()[0], {}, "never a class that a model predicts"),
    ],
)
def test_mistakes_are_named(data, options, message):
    with pytest.raises(askless.AsklessError, match=message):
        askless.pick(data, lambda row: "cat", **options)


def test_a_job_that_labels_cannot_become_a_pick(tmp_path):
    askless.Job(np.eye(3), tmp_path / "job").close()
    with pytest.raises(askless.InvalidOption, match="cannot become a pick"):
        askless.Job(np.eye(3), tmp_path / "job", pick=True)


def test_the_command_its_status_and_its_export(cli, tmp_path):
    frame, truth = table()
    frame.assign(kind=truth).to_csv(tmp_path / "rows.csv", index=False)
    code, out, notes = cli("pick", "rows.csv", "--oracle", "column:kind", "--job", "j", "--json")
    fields = json.loads(out)
    assert (code, fields["best"], fields["certificate"]["within"]) == (0, "c", 0.01)
    assert fields["leaderboard"][0]["model"] == "c"
    assert 1 <= fields["zeta"][0] <= fields["zeta"][1]
    assert "Taken for models (4): a, b, c, d." in notes

    assert cli("export", "j", "--out", "out.csv")[0] == 0
    assert (pd.read_csv(tmp_path / "out.csv").askless_label == truth).mean() > 0.9
    (tmp_path / "rows.csv").unlink()
    assert json.loads(cli("status", "j", "--json")[1])["leaderboard"] == fields["leaderboard"]
    assert "more accurate than 'c' by more than 6 of the 600 rows (1%)" in cli("status", "j")[1]


def test_copies_that_share_an_answer_all_count():
    rows = pl.DataFrame(
        {
            "text": [f"t{row}" if row < 940 else "thanks" for row in range(1000)],
            "a": np.arange(1000) >= 940,
            "b": np.arange(1000) < 30,
        }
    )
    for seed in range(6):
        result = askless.pick(rows, lambda _: False, models=["a", "b"], reuse=True, seed=seed)
        assert (result.best, result.certificate.short_of) == ("b", None)


def test_a_race_counts_the_labels_in_hand_and_bets_on_none_of_them():
    rows = pl.DataFrame({"a": np.arange(400) < 199, "b": np.arange(400) >= 199, "have": False})
    options = {"models": ["a", "b"], "known": "have", "method": "race", "confidence": 0.5}
    # The first rows all speak for b, which is two rows behind.
    some = rows.with_columns(have=pl.Series([False] * 150 + [None] * 250))
    for given in (rows, some):
        picks = [askless.pick(given, lambda _: False, seed=s, **options).best for s in range(12)]
        assert picks.count("a") >= (12 if given is rows else 6)


def test_a_model_that_alone_predicts_some_class_is_still_found():
    frame, truth = table()
    frame.loc[:250, "d"] = "fox"
    assert len(askless.pick(frame, truth.__getitem__, budget=5).leaderboard) == 4


def test_poor_models_that_seldom_agree_are_all_found():
    rng = np.random.default_rng(0)
    stocks = {"a": [1, 1, 1, 2, 3, 4], "b": [2, 3, 4, 4, 4, 4, 4, 4, 4, 5], "c": [1, 5, 5, 5]}
    frame = pd.DataFrame({name: rng.choice(stock, 200) for name, stock in stocks.items()})
    assert len(askless.pick(frame, lambda row: 1 + row % 5, budget=5).leaderboard) == 3


def test_one_unpredicted_answer_with_many_copies_is_no_mismatch_of_names():
    frame, truth = table()
    frame.iloc[:25] = frame.iloc[[0] * 25].to_numpy()
    with askless.Job(frame, pick=True, reuse=True) as job:
        job.volunteer(0, "other")
        assert (job.result().labels == "other").sum() == 25
        assert answer(job, truth, limit=3)


def test_identical_models_are_said_to_be():
    truth = np.arange(200) % 2
    votes = {"a": truth, "b": 1 - truth, "c": truth}
    status = askless.pick(votes, truth.__getitem__).status
    assert "predict the same on every row: 'a', 'c'." in str(status)
