"""From key press to next question, on the page of a real `askless label --oracle web`.

python -m benchmarks.page FILE.csv --truth label --questions 600 --think 1
"""

import argparse
import csv
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from askless.store.state import State
from benchmarks.browser import chromium, enter, shown
from benchmarks.common import table

# Both ends are read from the browser's clock: the key event's own time, and the first task after
# the frame that holds the next question.
STOPWATCH = """
addEventListener("keydown", (event) => { window.pressed = event.timeStamp; }, true);
window.nextQuestion = () => new Promise((resolve) => {
  const watcher = new MutationObserver(() => {
    if (document.querySelector("#stage").dataset.scene === "waiting") return;
    watcher.disconnect();
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(performance.now() - window.pressed);
    port2.postMessage(null);
  });
  watcher.observe(document.querySelector("#question"), { childList: true });
});
"""


@contextmanager
def _command(*arguments: object) -> Iterator[str]:
    command = [sys.executable, "-m", "askless", "label", *map(str, arguments), "--oracle", "web"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            notes = []
            for line in process.stderr:
                if "?token=" in line:
                    yield line.split()[-1]
                    return
                notes.append(line)
            raise RuntimeError("".join(notes))
        finally:
            process.terminate()
            process.communicate()


def waits(
    file: Path, truth: str, *, questions: int, think: float, flags: Sequence[str] = ()
) -> list[float]:
    """Milliseconds for each of the first answers, refits included.

    The column `truth` gives the answers, each `think` seconds after its question appears. A class
    is chosen by its digit, or typed and chosen with Enter where there is a search box.
    """
    labels = pl.read_csv(file, infer_schema=False)[truth].to_list()
    csv.writer(classes := io.StringIO()).writerow(sorted(set(labels)))
    flags = ["--ignore", truth, "--classes", classes.getvalue().strip(), *flags]
    times: list[float] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        _command(file, "--job", job := Path(folder, "job"), *flags) as url,
        chromium() as browser,
    ):
        page, asked = browser.new_page(), []
        page.add_init_script(STOPWATCH)
        enter(page, url, "benchmark")
        while len(times) < questions and (number := shown(page)):
            if number > len(asked):
                asked = _questions(job)
            label = labels[asked[number - 1][0]]
            if page.is_visible("#search"):
                page.fill("#search", label)
                key = "Enter"
            else:
                choice = page.get_by_role("button", name=label, exact=True)
                key = choice.get_attribute("aria-keyshortcuts")
            page.wait_for_timeout(1000 * think)
            page.evaluate("void (window.wait = nextQuestion())")
            page.keyboard.press(key)
            times.append(page.evaluate("window.wait"))
    return times


def _questions(job: Path) -> list[tuple[int, ...]]:
    state = State.existing(job)
    state.close()
    return state.sheet.questions


def percentiles(times: Sequence[float]) -> dict[str, float]:
    values = np.percentile(times, [50, 95, 99, 100]).tolist()
    return dict(zip(("median", "p95", "p99", "longest"), values, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to askless.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--truth", default="label", help="the column that holds the answers")
    parser.add_argument("--questions", type=int, default=600)
    parser.add_argument("--think", type=float, default=1.0, help="seconds before each answer")
    given, flags = parser.parse_known_args()
    times = waits(
        given.file, given.truth, questions=given.questions, think=given.think, flags=flags
    )
    figures = percentiles(times)
    table(
        f"Key press to next question, in ms, after {given.think:g} s of thought",
        " | ".join(["Pool", "Answers", *figures]),
        [[given.file.stem, len(times), *figures.values()]],
    )


if __name__ == "__main__":
    main()
