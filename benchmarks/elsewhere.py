"""Questions to a certificate in rounds of files, beside a live oracle.

Usage: python -m benchmarks.elsewhere FOLDER [POOL ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import askless
from askless.exchange import read_answers, write_questions
from benchmarks.common import table
from benchmarks.pools import POOLS, load

SEEDS = range(3)


def in_files(rows, truth, **options) -> tuple[int, int]:
    """The questions and the rounds."""
    with askless.Job(rows, **options) as job, tempfile.TemporaryDirectory() as folder:
        path, rounds = Path(folder, "questions.csv"), 0
        while write_questions(job, path):
            sheet = pd.read_csv(path)
            sheet.assign(askless_answer=truth[sheet.askless_row]).to_csv(path, index=False)
            read_answers(job, path)
            path.unlink()
            rounds += 1
        return job.status().questions, rounds


def compare(name: str, folder: Path) -> list[object]:
    rows, truth = load(POOLS[name], folder)
    runs = []
    for seed in SEEDS:
        options = {"max_error": POOLS[name].target, "seed": seed}
        live = askless.label(rows, truth.__getitem__, **options).questions
        runs.append((live, *in_files(rows, truth, **options)))
    live, filed, rounds = np.mean(runs, axis=0)
    return [name, live, filed, f"{filed / live:.2f}×", rounds]


if __name__ == "__main__":
    header = "Pool | Live | In files | Ratio | Rounds"
    table("Answering elsewhere", header, (compare(n, Path(sys.argv[1])) for n in sys.argv[2:]))
