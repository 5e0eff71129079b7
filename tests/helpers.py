"""Small made-up pools, and ways to drive a job."""

import numpy as np
import pandas as pd

WORDS = {
    "sport": ["match", "goal", "team", "coach", "league", "score", "referee", "stadium"],
    "food": ["bread", "soup", "salt", "oven", "onion", "butter", "recipe", "supper"],
    "travel": ["train", "hotel", "ticket", "airport", "luggage", "visa", "ferry", "border"],
}


def blobs(rows=400, classes=3, spread=0.6, seed=0):
    """Round clusters on a circle of radius 3, in two columns."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=rows)
    angles = 2 * np.pi * truth / classes
    centres = 3 * np.column_stack([np.cos(angles), np.sin(angles)])
    return centres + spread * rng.normal(size=(rows, 2)), truth


def texts(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(list(WORDS), rows)
    return [f"about the {' '.join(rng.choice(WORDS[topic], 4))}" for topic in truth], truth


def tickets(rows=300, seed=0):
    """A mixed table, whose label follows from the amount and the region."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "ticket": [f"T{n:04}" for n in range(rows)],
            "amount": rng.gamma(2, 50, rows).round(2),
            "region": rng.choice(["north", "süd", "east"], rows),
            "opened": pd.date_range("2024-01-01", periods=rows).strftime("%Y-%m-%d"),
        }
    )
    return frame.assign(label=np.where((frame.amount > 120) | (frame.region == "east"), "hi", "lo"))


def answer(job, truth, limit=None, batch=10):
    """Answers until the job is done or `limit` answers are in, and returns the rows asked."""
    asked = []
    while len(asked) != limit and (questions := job.ask(batch)):
        for question in questions[: None if limit is None else limit - len(asked)]:
            job.tell(question.id, truth[question.rows[0]])
            asked.append(question.rows[0])
    return asked


def error(result, truth):
    return float(np.mean(result.labels != np.asarray(truth)))
