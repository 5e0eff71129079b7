"""Counts questions on text that is not English: with no option, and with the English model.

python -m benchmarks.languages DATA_FOLDER [--pools news-zh,sayings-de] [--seeds 1] [--tag NAME]
    [--release SRC]

With `--release`, also against the earlier version whose `src` folder that is.
`docs/benchmarks/languages.md` says where each pool comes from.
"""

import argparse
import gettext
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

import askless
from benchmarks.common import Curve, fresh_job, kept, mean_curve, next_batch, reached, table

ENGLISH = "Xenova/all-MiniLM-L6-v2"
POOLS = "news-zh,sayings-de,sayings-es,sayings-ru,messages-de,messages-ru"
PROGRAMS = "apt bash git gnupg2 gtk30-properties postgres-15 tar wget"
# Files with a theme of their own, and no heading that gives it away. Chosen before any run.
THEMES = {
    "de": "computer fussball kinderzitate mathematiker murphy regeln sprichworte witze",
    "es": "amistad arte ciencia familia filosofia informatica libertad poder sentimientos verdad",
    "ru": "art book computer education friendship love polit war wealth work",
}
HEADLINES, ROWS_EACH = 3000, 200
# The levels are the baseline's errors after asking about these shares of the pool.
SHARES = (0.05, 0.10, 0.20)
RELEASED = """
import json, sys
from benchmarks.languages import Path, run
print(json.dumps(run(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), cache="released")))
"""


def messages(language: str, program: str) -> Iterator[str]:
    catalogue = gettext.translation(program, "/usr/share/locale", [language])._catalog
    return (text for key, text in catalogue.items() if key and 20 < len(text) < 120)


def sayings(folder: Path, theme: str) -> Iterator[str]:
    """Without their authors."""
    file = folder / (f"{theme}.fortunes" if folder.name == "es" else theme)
    entries = re.split(r"(?m)^%\s*$", file.read_text(encoding="utf-8"))
    texts = (" ".join(re.split(r"\n\s+--", entry)[0].split()) for entry in entries)
    return (text for text in texts if 20 < len(text) < 250)


@cache
def load(name: str, folder: Path) -> pd.DataFrame:
    kind, language = name.split("-")
    if kind == "news":
        return pd.read_csv(folder / "thucnews.csv").sample(HEADLINES, random_state=0)
    classes, read = PROGRAMS, partial(messages, language)
    if kind == "sayings":
        classes, read = THEMES[language], partial(sayings, folder / "fortunes" / language)
    parts = []
    for label in classes.split():
        texts = pd.Series(sorted(set(read(label)))).sample(frac=1, random_state=0)
        parts.append(pd.DataFrame({"text": texts.head(ROWS_EACH), "label": label}))
    return pd.concat(parts)


def run(
    name: str, folder: Path, seed: int, model: str | None = None, cache: str = "language"
) -> Curve:
    """The true error after each batch, until the largest of the shares is asked."""
    pool = load(name, folder)
    rows, truth = pool["text"].tolist(), pool["label"].to_numpy()
    curve: Curve = []
    options = {"certify": False, "seed": seed, "text_model": model}
    with askless.Job(rows, fresh_job(f"{cache}-{name}"), **options) as job:
        while not curve or curve[-1][0] < SHARES[-1] * len(rows):
            for question in next_batch(job):
                job.tell(question.id, truth[question.rows[0]])
            result = job.result()
            curve.append((result.questions, float(np.mean(result.labels != truth))))
    return curve


def run_released(source: Path, name: str, folder: Path, seed: int) -> Curve:
    paths = os.pathsep.join(map(str, [source, Path(__file__).parent.parent]))
    command = [sys.executable, "-c", RELEASED, name, str(folder), str(seed)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))


def compared(baseline: Curve, default: Curve, rows: int) -> list[str]:
    """There is no ratio if the default has missed a level."""
    asked = [share * rows for share in SHARES]
    levels = np.interp(asked, *zip(*baseline, strict=True))
    # A curve may touch a level early and rise again, so both arms count their first touch.
    theirs, ours = ([reached(curve, level) for level in levels] for curve in (baseline, default))
    ratios = [a / b for a, b in zip(theirs, ours, strict=True)]
    return [
        ", ".join(f"{level:.1%}" for level in levels),
        *(", ".join(f"{n:.0f}" if n < np.inf else "more" for n in ns) for ns in (theirs, ours)),
        f"{geometric_mean(ratios):.1f}×" if all(ratios) else "none",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pools", default=POOLS)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--tag", default="latest")
    parser.add_argument("--release", type=Path)
    given = parser.parse_args()
    arms = {
        "default": (f"{given.tag}/default", run),
        "English model": (f"{given.tag}/english", partial(run, model=ENGLISH)),
        "Earlier version": ("released/default", partial(run_released, given.release)),
    }

    def measured(name: str, arm: str) -> Curve:
        key, each = arms[arm]
        runs = (partial(each, name, given.folder, seed) for seed in range(given.seeds))
        return mean_curve([kept(f"languages/{key}-{name}-{s}", r) for s, r in enumerate(runs)])

    def line(name: str, arm: str) -> list[object]:
        rows = len(load(name, given.folder))
        return [name, rows, *compared(measured(name, arm), measured(name, "default"), rows)]

    for arm in ["Earlier version"] * bool(given.release) + ["English model"]:
        lines = (line(name, arm) for name in given.pools.split(","))
        table(arm, f"Pool | Rows | Errors | {arm} | No option | Ratio", lines)


if __name__ == "__main__":
    main()
