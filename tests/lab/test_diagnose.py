"""The diagnosis: its pilot is safe to resume, its verdicts go both ways, and it never peeks."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import askless
from askless.lab.diagnosis.pilot import open_pilot
from askless.store.state import State
from tests.helpers import answer, blobs, tickets


def _halves(rows, flips=0.0, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, 2))
    return points, (points[:, 0] > 0) ^ (rng.random(rows) < flips)


def _partly_known(points, truth, count=300):
    """Sorted by class, as files often are."""
    known = np.where(np.arange(len(truth)) < count, truth.astype(str), None)
    frame = pd.DataFrame(points).add_prefix("x").assign(known=known)
    return frame.iloc[np.argsort(truth, kind="stable")]


def test_the_job_resumes_the_pilot_and_its_cost_is_in_the_range(tmp_path):
    points, truth = _halves(2000)
    asked, path = [], tmp_path / "job"

    def oracle(row):
        asked.append(row)
        return truth[row]

    found = askless.diagnose(points, oracle, path=path, budget=60, max_error=0.02, confidence=0.9)
    assert found.questions == len(asked) == 60 and found.verdict == "helps"
    assert found.answers == {row: truth[row] for row in asked}
    saved = State.existing(path)
    assert saved.options == askless.Job(points, oracle="function").options
    assert not saved.claims and saved.estimate.total is None
    again = askless.diagnose(points, oracle, path=path, budget=60, max_error=0.02, confidence=0.9)
    assert again == found and len(asked) == 60

    result = askless.label(points, oracle, path=path, max_error=0.02, confidence=0.9)
    assert result.questions == len(asked) == len(set(asked))
    assert result.certificate.confidence == 0.9
    assert found.forecasts[0.02].low <= result.questions <= found.forecasts[0.02].high

    before = path.read_bytes()
    assert askless.diagnose(points, oracle, path=path).questions == len(asked) == result.questions
    assert path.read_bytes() == before


def test_a_pilot_leaves_a_jobs_goal_and_the_part_of_its_budget_that_certifies(tmp_path):
    points, truth = _halves(500)
    with askless.Job(points, tmp_path / "job", min_recall=0.9, budget=30, compare=True) as job:
        options = job.options
    job, pilot = open_pilot(points, tmp_path / "job", keep=True)
    with job:
        assert len(answer(job, truth)) == 20
        assert len(pilot.drawn()) == 7
    assert State.existing(tmp_path / "job").options == options


def test_an_interrupted_pilot_keeps_its_answers_and_ends_where_it_would_have():
    points, truth = _halves(500)
    asked = []

    def oracle(row):
        asked.append(row)
        if len(asked) == 25:
            raise ConnectionError
        return truth[row]

    with pytest.raises(ConnectionError) as stopped:
        askless.diagnose(points, oracle, budget=30)
    path = stopped.value.__notes__[0].split("'")[-2]
    assert askless.diagnose(points, oracle, budget=30, path=path).questions == 30 == len(asked) - 1


def test_the_forecast_ignores_every_label_that_was_not_asked():
    points, truth = _halves(300)
    found = askless.diagnose(points, truth=truth, budget=30, seconds=0)
    lies = np.where(np.isin(np.arange(300), list(found.answers)), truth, ~truth)
    told_lies = askless.diagnose(points, truth=lies, budget=30, seconds=1e-9)
    assert replace(told_lies, simulation=None) == found
    assert told_lies.simulation.askless.cut_short and told_lies.simulation.certified is None
    assert "cut short" in str(told_lies)


@pytest.mark.parametrize(
    ("rows", "flips", "max_error", "verdict", "cause"),
    [
        (4000, 0.5, 0.05, "will not help", "no signal"),
        (4000, 0.2, 0.02, "will not help", "noise"),
        (4000, 0.0, 0.0005, "will not help", "small pool"),
        (4000, 0.0, 0.02, "helps", None),
        (4000, 0.03, 0.1, "helps", None),
    ],
)
def test_verdicts(rows, flips, max_error, verdict, cause):
    frame = _partly_known(*_halves(rows, flips, seed=1))
    found = askless.diagnose(frame, known="known", max_error=max_error)
    assert (found.verdict, found.cause, found.questions, found.given) == (verdict, cause, 0, 300)
    assert found.noise.low <= flips + 0.01 and flips - 0.01 <= found.noise.high
    assert ("will not help" in str(found)) == (verdict == "will not help")
    assert found.drag is not None and (flips or not found.drag.dragged)
    costs = list(found.forecasts.values())
    assert all(cost.low <= cost.likely <= cost.high <= 3 * cost.low for cost in costs)
    assert [cost.likely for cost in costs] == sorted(cost.likely for cost in costs)


def test_the_balance_is_the_pools_and_a_rare_class_is_not_taken_for_guesswork():
    points, _ = _halves(5000)
    truth = points[:, 0] > 1.5
    found = askless.diagnose(points, truth.__getitem__, budget=100)
    share = found.classes[True]
    assert np.mean(list(found.answers.values())) > 2 * share.high
    assert share.low <= truth.mean() <= share.high
    assert found.verdict == "helps" and found.max_error < 0.02


def test_distant_noise_is_seen_to_drag_a_convex_fit():
    rng = np.random.default_rng(0)
    points = rng.uniform(-4, 4, (2000, 2))
    truth = (points[:, 0] > 0) ^ ((points[:, 0] > 2) & (rng.random(2000) < 0.25))
    found = askless.diagnose(_partly_known(points, truth, 600), known="known")
    assert found.drag.dragged and "Dragged" in str(found)


def test_a_recall_target_is_forecast_and_simulated_but_not_saved(cli, tmp_path):
    points, _ = _halves(1500)
    truth = np.where(points[:, 0] > 1.2, "keep", "drop")
    pd.DataFrame(points, columns=["x", "y"]).assign(label=truth).to_csv("t.csv", index=False)
    flags = "t.csv", "--oracle", "column:label", "--min-recall", 0.9, "--budget", 100
    code, _, notes = cli("diagnose", *flags)
    assert code == 2 and "min_recall needs positive" in notes
    more = "--positive", "keep", "--job", "job", "--out", "p.svg", "--json"
    found = json.loads(cli("diagnose", *flags, *more)[1])
    assert (found["min_recall"], found["max_error"]) == (0.9, None)
    assert found["positives"]["low"] <= (truth == "keep").sum() <= found["positives"]["high"]
    (cost,) = (each for each in found["forecasts"] if each["min_recall"] == 0.9)
    simulation = found["simulation"]
    assert cost["low"] <= simulation["certified"] <= cost["high"]
    assert simulation["askless"]["errors"][-1] <= 0.1 < simulation["random"]["errors"][0]
    assert "90% recall" in (tmp_path / "p.svg").read_text()
    assert State.existing(tmp_path / "job").options.min_recall is None


def test_it_shows_how_often_a_helper_or_a_column_agrees():
    points, truth = _halves(1000)
    cheap = truth ^ (np.random.default_rng(1).random(1000) < 0.2)
    frame = pd.DataFrame(points, columns=["x", "y"]).assign(model=cheap)
    found = askless.diagnose(frame, truth.__getitem__, predicted="model", budget=100)
    assert found.agreement["model"].low < 0.8 < found.agreement["model"].high < 0.95
    found = askless.diagnose(points, truth.__getitem__, helper=cheap.__getitem__, budget=100)
    (share,) = found.agreement.values()
    assert share.low < 0.8 < share.high and 0 < found.helper_questions <= 100
    assert found.cost == pytest.approx(100 + 0.01 * found.helper_questions)
    assert "Helper" in str(found) and "Agreement" in str(found)


def test_one_class_settles_nothing():
    found = askless.diagnose(blobs(1000)[0], lambda row: "ham", budget=30)
    assert (found.verdict, found.cause) == ("unknown", "one class")


def test_an_assumed_interval_has_a_disagreement_coefficient():
    values = np.linspace(0, 1, 2000)
    truth = abs(values - 0.4) < 0.05
    found = askless.diagnose(values, truth.__getitem__, assume="interval", budget=100)
    assert found.disagreement_coefficient == pytest.approx(10, rel=0.2)


def test_predictions_alone():
    values = np.linspace(0, 1, 1000)
    cuts = {f"model{n}": values > n / 10 for n in range(3, 8)}
    frame = pd.DataFrame({"value": values, "sure": 0.99, **cuts})
    found = askless.diagnose(frame, predicted=list(cuts), scores="sure")
    assert (found.verdict, found.contested, found.disagreement_coefficient) == ("unknown", 0.4, 2)
    assert (found.zeta.low, found.classes[True].likely) == (1, pytest.approx(0.5))
    assert found.forecasts[0.05].likely < found.forecasts[0.01].likely
    assert "at their word" in str(found)


def test_with_nothing_it_gives_the_least_cost_and_writes_no_file(cli, tmp_path):
    tickets(1000).drop(columns="label").to_csv("t.csv", index=False)
    code, out, notes = cli("diagnose", "t.csv", "--json")
    found = json.loads(out)
    assert (code, found["rows"], found["questions"], found["certificate"]) == (0, 1000, 0, None)
    assert {"max_error": 0.05, "likely": None, "low": 57, "high": 1000} in found["forecasts"]
    assert found["verdict"] == "unknown" and "--oracle" in notes
    assert "too small" in cli("diagnose", "t.csv", "--max-error", "0.002")[1]
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_the_simulation_is_the_job_that_label_runs(cli, tmp_path):
    points, truth = blobs(300)
    pd.DataFrame(points, columns=["x", "y"]).assign(label=truth).to_csv("t.csv", index=False)
    flags = "t.csv", "--oracle", "column:label", "--max-error", "0.1", "--json"
    simulated = json.loads(cli("diagnose", *flags, "--budget", 30, "--out", "p.svg")[1])
    real, simulation = json.loads(cli("label", *flags)[1]), simulated["simulation"]
    assert simulation["certified"] == real["questions"]
    assert simulation["askless"]["errors"][-1] == real["true_error"]
    assert simulation["askless"]["good"] <= real["questions"]
    assert simulation["random"]["questions"][-1] >= real["questions"]
    assert f"certified after {real['questions']}" in (tmp_path / "p.svg").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.svg", "t.csv"]


def test_a_real_oracles_answers_are_kept_where_label_looks(cli, tmp_path):
    tickets().to_csv("t.csv", index=False)
    script = "import sys\nfor s in sys.stdin: print('{\"label\": %d}' % ('east' in s), flush=True)"
    (tmp_path / "oracle.py").write_text(script)
    oracle = f"command:{sys.executable} -S -I oracle.py"
    code, _, notes = cli("diagnose", "t.csv", "--oracle", oracle, "--budget", 9)
    assert code == 0 and notes.endswith("askless label t.csv\n")
    assert json.loads(cli("status", "t.askless", "--json")[1])["questions"] == 9
    before = (tmp_path / "t.askless").read_bytes()
    assert "nothing left to ask" in cli("diagnose", "t.csv", "--known", "label")[1]
    assert (tmp_path / "t.askless").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--out p.png", "true label"),
        ("--oracle column:label --out t.csv", ".png"),
        ("--oracle column:label --out no/p.png", "cannot be written"),
        ("--oracle column:lable", "lable"),
        ("--oracle elsewhere", "--known"),
        ("--job none.askless", "no job file"),
        ("--oracle terminal --budget -1", "budget"),
        ("--oracle terminal --max-error 5", "max_error"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(cli, tmp_path, flags, named):
    tickets(50).to_csv("t.csv", index=False)
    code, _, notes = cli("diagnose", "t.csv", *flags.split())
    assert code == 2 and named in notes
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_truth_must_fit_the_rows():
    with pytest.raises(askless.InvalidData, match="3 labels"):
        askless.diagnose(np.arange(9.0), truth=[0, 1, 1])
