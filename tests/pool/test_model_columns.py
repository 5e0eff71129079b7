"""What is shown, shared and said where rows come with models' predictions."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier

import askless
from askless.pool.predictions import Coded
from askless.results.overview import remarks
from tests.goals.test_pick import NAMES, models, table
from tests.helpers import answer, blobs

KINDS = [{"predicted": "a", "ignore": [*"bcd"]}, {"pick": True}]


@pytest.mark.parametrize("kind", KINDS)
def test_rows_that_only_look_alike_go_by_id_and_share_no_answer(kind):
    frame, truth = table(200)
    job = askless.Job(frame.assign(text=["app", "web"] * 100), reuse=True, **kind)
    questions = job.ask(8)
    assert len(questions) == 8
    assert list(job.show(questions[0])[0]) == ["row", "text"]
    answer(job, truth, limit=5)
    assert sum(job.status().classes.values()) == 5


@pytest.mark.parametrize("kind", KINDS)
def test_copies_share_an_answer_only_if_their_predictions_are_equal(kind):
    frame, _ = table(200)
    frame.loc[[1, 2]] = frame.loc[0].to_numpy()
    frame.loc[2, "a"] = next(name for name in NAMES if name != frame.a[0])
    job = askless.Job(frame, reuse=True, **kind)
    job.volunteer(0, "cat")
    assert job.result().source[:3].tolist() == ["given", "inferred", "predicted"]
    assert list(job.show(job.ask()[0])[0]) == ["text"]


def test_a_forecast_without_a_pilot_counts_rows_that_look_alike(cli, tmp_path):
    rng = np.random.default_rng(0)
    columns = {"guess": rng.integers(2, size=500), "sure": 0.7, "site": ["app", "web"] * 250}
    pd.DataFrame(columns).to_csv(file := tmp_path / "rows.csv", index=False)
    found = json.loads(
        cli("diagnose", file, "--predicted", "guess", "--scores", "sure", "--json")[1]
    )
    assert min(cost["likely"] for cost in found["forecasts"]) > 250


@pytest.mark.parametrize("kind", ["predicted", "models"])
def test_a_models_reasons_and_scores_are_hidden_unless_named(kind, caplog):
    frame, _ = table(60)
    prose, shares = "it looks like a " + frame.a, np.linspace(0, 1, 60)
    kept = {"text": frame.text, "shelf_label": frame.text, "credit_score": 300 + 500.1 * shares}
    hidden = {"gpt_reason": prose, "gptConf": shares, "Rationale": prose, "spam_score": shares}
    frame = pd.DataFrame({"gpt_label": frame.a, "text_model": frame.b, **kept, **hidden})
    options = {kind: ["gpt_label", "text_model"]}
    job = askless.Job(frame, **options)
    assert list(job.show(job.ask()[0])[0]) == list(kept)
    assert {column.name for column in job.result().pool.columns} >= set(kept)
    assert not {column.name for column in job.result().pool.columns} & set(hidden)
    assert ", ".join(hidden) in caplog.text
    job = askless.Job(frame, features=["text", "gpt_reason"], **options)
    assert "gpt_reason" in job.show(job.ask()[0])[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_budget_that_suffices_certifies(seed):
    votes, truth = models(errors=(0.1, 0.18, 0.3))
    needed = askless.pick(votes, truth.__getitem__, seed=seed).questions
    assert askless.pick(votes, truth.__getitem__, seed=seed, budget=needed).certificate


def test_a_model_gets_no_credit_where_it_abstains():
    votes, truth = models(errors=(0.1, 0.2, 0.05))
    votes = np.where(np.arange(600)[:, None] % 2 * [0, 0, 1], np.nan, votes)
    result = askless.pick(votes, truth.__getitem__, budget=60, certify=False)
    accuracy, last = (votes == truth[:, None]).mean(axis=0), result.leaderboard[-1]
    assert last.gap == pytest.approx(accuracy[2] - accuracy[0], abs=0.04)


def test_models_come_as_columns_and_not_as_rows():
    votes, truth = models()
    with pytest.raises(askless.InvalidData, match=r"600 columns.*4 rows.*transpose"):
        askless.pick(list(votes.T), truth.__getitem__)
    columns = dict(zip("abcd", votes.T, strict=True))
    assert askless.pick(columns, truth.__getitem__).best == "c"
    with pytest.raises(askless.InvalidData, match="one length"):
        askless.pick(columns | {"e": [1]}, truth.__getitem__)
    with pytest.raises(askless.InvalidOption, match=r"no two columns .*\(text, a\)"):
        askless.pick(table()[0][["text", "a"]], truth.__getitem__)


def test_classes_that_never_match_are_mentioned_once(caplog):
    votes, truth = models(200)
    frame = pd.DataFrame({"guess": votes[:, 2]})
    for labels, warnings in ((truth, 0), (NAMES[truth], 1)):
        askless.label(frame, labels.__getitem__, predicted="guess", budget=50, certify=False)
        assert (
            caplog.text.count("No answer so far is a class that is predicted (0, 1, 2)") == warnings
        )


def test_a_classifier_that_passes_the_trial_runs_on_the_first_answers():
    points, truth = blobs(200)
    options = {"model": KNeighborsClassifier(25), "budget": 30, "certify": False}
    assert askless.label(points, truth.__getitem__, **options).questions == 30


def test_a_pick_is_told_result_first_and_only_after_an_answer(cli, tmp_path):
    frame, truth = table()
    frame.to_csv(file := tmp_path / "rows.csv", index=False)
    with askless.Job(file, file.with_suffix(".askless"), pick=True) as job:
        job.ask()
        assert "ick" not in f"{job.status()} {job.result()!r} {job._repr_html_()}"
        answer(job, truth, limit=1)
        assert str(job.status()).startswith("600 rows, 1 question.\nBest model so far: ")
        answer(job, truth)
        status = job.status()
    lines = str(status).splitlines()
    assert (lines[1], lines[2][:10], lines[-1][:11]) == (
        "Best model: 'c'.",
        "Certified.",
        "Compactness",
    )
    assert lines[6].endswith(f" of {status.questions}")
    assert remarks(status) == [lines[1], lines[0], lines[-1]]
    assert cli("diagnose", file, "--predicted", "a,b,c,d")[0] == 0


@pytest.mark.parametrize(("budget", "is_feeble"), [(4, True), (60, False)])
def test_a_certificate_that_says_little_blames_the_budget(budget, is_feeble):
    values = np.linspace(-1, 1, 300)
    result = askless.label(values, lambda row: values[row] > 0, budget=budget)
    assert result.certificate
    assert ("Not certified. What is proved says too little" in str(result.status)) == is_feeble


@pytest.mark.parametrize("classes", [0, 255, 256, 300])
def test_text_predictions_are_coded_whatever_their_number(classes):
    cells = pl.Series([None, *map(str, range(classes))] * 2, dtype=pl.String)
    coded = Coded.of(cells)
    assert coded.values.gather(coded.places).to_list() == cells.to_list()
