"""What the speed benchmark times. Each function runs in a process of its own."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import askless
from benchmarks.inputs import truth_of

Figures = dict[str, float]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _think(longest: float) -> None:
    """As a person would, but no longer than askless has work to do meanwhile."""
    end = time.perf_counter() + longest
    while (left := end - time.perf_counter()) > 0:
        before = time.process_time()
        time.sleep(min(0.005, left))
        if time.process_time() - before < 0.0005:
            return


def loop(rows: object, truth: Sequence | Path, *, think: float = 0, **options: object) -> Figures:
    """One question at a time. A wait runs from an answer to the next question."""
    truth, start, waits = truth_of(truth) if isinstance(truth, Path) else truth, time.time(), []
    with askless.Job(rows, **options) as job:
        questions, first = job.ask(), time.time() - start
        while questions:
            _think(think)
            began = time.perf_counter()
            job.tell(questions[0].id, truth[questions[0].rows[0]])
            questions = job.ask()
            waits.append(time.perf_counter() - began)
        result = job.result()
    return {
        "seconds": time.time() - start,
        "first": first,
        "mean": float(np.mean(waits)),
        "p99": float(np.quantile(waits, 0.99)),
        "questions": result.questions,
        "error": float(np.mean(result.labels != truth)),
    }


def on_file(path: Path, **options: object) -> Figures:
    hidden = {"ignore": ["label"]} if path.suffix == ".csv" else {}
    return loop(path, path, **hidden, **options)


def on_images(path: Path, **options: object) -> Figures:
    truth = truth_of(path)
    start = time.perf_counter()
    result = askless.label(path, lambda name: truth[int(Path(name).stem)], **options)
    error = float(np.mean(result.labels != truth))
    return {"seconds": time.perf_counter() - start, "questions": result.questions, "error": error}


def on_sparse(path: Path, **options: object) -> Figures:
    import polars as pl
    from sklearn.feature_extraction.text import HashingVectorizer

    counts = HashingVectorizer(ngram_range=(1, 2), alternate_sign=False, norm=None)
    return loop(counts.transform(pl.read_csv(path)["text"]), path, **options)


def assuming(shape: str, rows: int, think: float = 0) -> Figures:
    width = 1 if shape in ("threshold", "interval", "intervals") else 3
    points = np.random.default_rng(7).random((rows, width))
    x, y, z = points.T[[0, width // 2, -1]]
    truth = {
        "threshold": x > 0.61,
        "interval": abs(x - 0.3) < 0.07,
        "intervals": np.sin(17 * x) > 0.5,
        "box": (abs(points - 0.45) < 0.3).all(axis=1),
        "tree": np.where(x > 0.4, y > 0.7, z < 0.2),
        "halfspace": x + 2 * y - z > 1.1,
    }[shape]
    return loop(points, truth, assume=shape, max_error=0.02, think=think)


def peer_step(path: Path, library: str) -> Figures:
    """A refit and a scan of the pool, from 100 to 900 answers, at the better thread count."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling
    from sklearn.linear_model import LogisticRegression

    points, truth = np.load(path), truth_of(path)

    def plain(answers: int) -> None:
        model = LogisticRegression().fit(points[:answers], truth[:answers])
        top = np.partition(model.predict_proba(points), -2, axis=1)
        np.argmin(top[:, -1] - top[:, -2])

    def activeml(answers: int) -> None:
        known = np.where(np.arange(len(truth)) < answers, truth, np.nan)
        model = SklearnClassifier(LogisticRegression(), classes=np.unique(truth))
        UncertaintySampling("margin_sampling").query(points, known, model)

    step, means = plain if library == "scikit-learn" else activeml, []
    step(100)
    for threads in (1, None):
        with threadpool_limits(threads):
            means.append(np.mean([seconds(lambda n=n: step(n)) for n in range(100, 1000, 200)]))
    return {"mean": float(min(means))}


def answered(path: Path, job_file: Path, count: int) -> Figures:
    """Makes a job for the timings that read one, and leaves it with its budget spent."""
    job_file.unlink(missing_ok=True)
    truth, start = truth_of(path), time.perf_counter()
    with askless.Job(path, job_file, certify=False, budget=count) as job:
        while questions := job.ask(count):
            for question in questions:
                job.tell(question.id, truth[question.rows[0]])
    return {"seconds": time.perf_counter() - start, "questions": count}


RESUME = """
import sys, time
from askless import Job
imported = time.time()
with Job(*sys.argv[1:3], certify=False, budget=10**6) as job:
    job.ask(int(sys.argv[3]))
    print(imported, time.time())
"""


def resume(path: Path, job_file: Path, count: int = 1) -> Figures:
    """With a larger budget. The seconds run from the start of a new process to its question."""
    start, words = time.time(), [sys.executable, "-c", RESUME, path, job_file, str(count)]
    imported, asked = map(float, subprocess.check_output(words).split())
    return {"seconds": asked - start, "first": asked - imported}


def to_end_of_batch(path: Path, job_file: Path, count: int) -> None:
    """Answers at once, `count` questions at a time, and stops when a whole batch has no more."""
    truth = truth_of(path)
    with askless.Job(path, job_file, certify=False, budget=10**6) as job:
        least = job.status().questions + job.status().open + 1
        while (now := job.status()).open or now.questions < least:
            for question in job.ask(count):
                job.tell(question.id, truth[question.rows[0]])


def command(*arguments: object) -> Figures:
    words = [sys.executable, "-m", "askless", *map(str, arguments)]
    return {"seconds": seconds(lambda: subprocess.run(words, check=True, capture_output=True))}


def on_page(path: Path, questions: int, think: float) -> Figures:
    from benchmarks.page import waits

    waited = np.array(waits(path, "label", questions=questions, think=think)) / 1000
    return {"mean": waited.mean(), "p99": np.quantile(waited, 0.99), "questions": len(waited)}
