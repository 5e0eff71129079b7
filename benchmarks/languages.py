"""Counts questions on text that is not English: with the English model, and with no option.

python -m benchmarks.languages DATA_FOLDER [--pools zh,de,ru] [--seeds 3] [--tag NAME]

"zh" is `thucnews.csv`. Any other language is read from the system's message catalogues, and the
class of a message is the program that prints it.
"""

import argparse
import gettext
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

import askless
from benchmarks.common import Curve, fresh_job, kept, next_batch, reached, table
from benchmarks.questions import mean_curve

ENGLISH = "Xenova/all-MiniLM-L6-v2"
PROGRAMS = ("apt", "bash", "git", "gnupg2", "gtk30-properties", "postgres-15", "tar", "wget")
HEADLINES, MESSAGES_EACH = 3000, 200
# The levels are the English model's errors after asking about these shares of the pool.
SHARES = (0.05, 0.10, 0.20)


def load(language: str, folder: Path) -> pd.DataFrame:
    if language == "zh":
        return pd.read_csv(folder / "thucnews.csv").sample(HEADLINES, random_state=0)
    parts = []
    for program in PROGRAMS:
        catalogue = gettext.translation(program, "/usr/share/locale", [language])._catalog
        texts = pd.Series(sorted({t for key, t in catalogue.items() if key and 20 < len(t) < 120}))
        texts = texts.sample(frac=1, random_state=0).head(MESSAGES_EACH)
        parts.append(pd.DataFrame({"text": texts, "label": program}))
    return pd.concat(parts)


def run(language: str, folder: Path, seed: int, model: str | None, share: float) -> Curve:
    """The true error after each batch, until this share of the pool is asked."""
    pool = load(language, folder)
    rows, truth = pool["text"].tolist(), pool["label"].to_numpy()
    curve: Curve = []
    options = {"certify": False, "seed": seed, "text_model": model}
    with askless.Job(rows, fresh_job(f"language-{language}"), **options) as job:
        while not curve or curve[-1][0] < share * len(rows):
            for question in next_batch(job):
                job.tell(question.id, truth[question.rows[0]])
            result = job.result()
            curve.append((result.questions, float(np.mean(result.labels != truth))))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pools", default="zh,de,ru")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tag", default="latest")
    given = parser.parse_args()

    def measured(language: str, model: str | None) -> Curve:
        key = f"languages/{given.tag}/{language}-{'english' if model else 'default'}"
        each = partial(run, language, given.folder, model=model, share=SHARES[-1])
        return mean_curve([kept(f"{key}-{s}", partial(each, s)) for s in range(given.seeds)])

    rows = []
    for language in given.pools.split(","):
        english, default = measured(language, ENGLISH), measured(language, None)
        asked = [share * len(load(language, given.folder)) for share in SHARES]
        levels = np.interp(asked, *zip(*english, strict=True))
        needed = [reached(default, level) for level in levels]
        ratio = geometric_mean(a / min(n, 1e9) for a, n in zip(asked, needed, strict=True))
        columns = (
            [f"{e:.1%}" for e in levels],
            *([f"{n:.0f}" for n in c] for c in (asked, needed)),
        )
        rows.append((language, *map(", ".join, columns), f"{ratio:.1f}×"))
    table("Questions to three levels", "Pool | Errors | English model | No option | Ratio", rows)


if __name__ == "__main__":
    main()
