"""A class that is typed in several ways is one class, in every column that holds labels."""

import numpy as np
import polars as pl
import pytest

from askless import InvalidData, Job

X = np.linspace(-1, 1, 60)
TRUTH = np.where(X > 0, "spam", "NA").tolist()
CLEAN = {
    "x": X,
    "truth": TRUTH,
    "have": [label if row % 20 == 19 else None for row, label in enumerate(TRUTH)],
    "a": np.where(X > 0.1, "spam", "NA").tolist(),
    "b": np.where(X > -0.4, "spam", "NA").tolist(),
}


@pytest.fixture
def run(cli):
    def labelled(columns, *flags):
        pl.DataFrame(columns).write_csv("in.csv")
        status, printed, notes = cli(*flags, "in.csv", "--oracle=column:truth", "--out=out.csv")
        assert status == 0, notes
        return printed, pl.read_csv("out.csv")[:, -3:].rows()

    return labelled


@pytest.mark.parametrize("command", ["label --predicted a,b", "pick"])
def test_every_column_of_labels_gives_the_result_of_a_clean_file(run, command):
    typed = CLEAN | {
        "truth": [*TRUTH[:-9], *["Spam ", "SPAM", "spam."] * 3],
        "have": [label and label.upper() for label in CLEAN["have"]],
        "a": [label.title() for label in CLEAN["a"]],
    }
    flags = [*command.split(), "--known", "have", "--budget", "8"]
    assert run(typed, *flags) == run(CLEAN, *flags)


def test_a_resumed_job_keeps_its_spelling(run):
    flags = ["label", "--features", "x", "--no-certify", "--job", "job", "--budget"]
    run(CLEAN, *flags, "4")
    _, rows = run(CLEAN | {"truth": [label.upper() for label in TRUTH]}, *flags, "8")
    assert {row[0] for row in rows} == {"spam", "NA"}


@pytest.mark.parametrize(
    ("cells", "declared", "classes"),
    [
        (["spam", "Spam ", "Spam", "SPAM."], None, {"Spam": 4}),
        (["SPAM", "Spam ", "spam"], None, {"spam": 3}),
        (["spam", "spam", "Spam"], ["SPAM"], {"SPAM": 3}),
        (["spam", " spam ", "Spam "], ["spam", "Spam"], {"spam": 2, "Spam": 1}),
        (["1", "1.0", "01", "1.1", "1.10"], None, {"1": 2, "01": 1, "1.1": 1, "1.10": 1}),
    ],
)
def test_the_declared_spelling_wins_and_then_the_commonest(cells, declared, classes, caplog):
    frame = pl.DataFrame({"x": X[: len(cells)], "have": cells})
    assert Job(frame, known="have", classes=declared).status().classes == classes
    assert ("column 'have': reading" in caplog.text) == (len(declared or []) < 2)


def test_a_third_spelling_of_two_declared_classes_is_refused():
    frame = pl.DataFrame({"x": [1.5], "have": ["SPAM"]})
    with pytest.raises(InvalidData, match="'SPAM' could be 'spam' or 'Spam'"):
        Job(frame, known="have", classes=["spam", "Spam"])


def test_models_are_spelled_as_most_rows_are():
    frame = pl.DataFrame({"a": ["SPAM"] * 3 + ["ham"], "b": ["spam", "Ham", "ham", "ham"]})
    assert Job(frame, models=["a", "b"]).classes == ["SPAM", "ham"]
