"""Times every feature on small and large made-up inputs, with peak memory, beside the peers.

python -m benchmarks.speed SCRATCH_FOLDER [--only "WORDS;WORDS"]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import psutil

from askless.schema.options import SHAPES
from benchmarks import inputs, timings
from benchmarks.common import table
from benchmarks.timings import Figures

MILLION = 10**6
LEARN = {"certify": False, "budget": 1000}
Case = tuple[str, Callable[[], Callable[[], Figures]]]


def cases(folder: Path) -> Iterator[Case]:
    """Each case's title, and a function that writes its inputs and gives the work to time."""

    def case(title: str, work: Callable, source: Callable, *sizes: float, **options) -> Case:
        return title, lambda: partial(work, source(folder, *sizes), **options)

    def command(title: str, words: str, source: Callable, *sizes: float) -> Case:
        def prepare() -> Callable[[], Figures]:
            names = {"rows": source(folder, *sizes), "folder": folder}
            return partial(timings.command, *(word.format(**names) for word in words.split()))

        return title, prepare

    loop, vectors = timings.on_file, inputs.embeddings
    for rows in (20_000, MILLION):
        size = f"{rows:,} × 384"
        yield case(f"1,000 answers, {size}", loop, vectors, rows, **LEARN)
        for peer in ("scikit-learn", "scikit-activeml"):
            yield case(f"Peer {peer}, {size}", timings.peer_step, vectors, rows, library=peer)
        yield case(f"1,000 answers by a person, {size}", loop, vectors, rows, think=1, **LEARN)
    for rows in (100_000, MILLION):
        yield case(f"Easy rows at 2%, {rows:,} × 384", loop, vectors, rows, 10, 2, max_error=0.02)
    yield case(
        "Easy rows by a person, 1,000,000 × 384",
        *(loop, vectors, MILLION, 10, 2),
        think=1,
        max_error=0.02,
    )
    for answers in (2000, 20_000):
        options = {"certify": False, "budget": answers}
        yield case(f"Many answers: {answers:,}, 100,000 × 384", loop, vectors, 100_000, **options)
    yield case(
        "Many classes: 1,000, 50,000 × 384",
        loop,
        vectors,
        50_000,
        1000,
        2,
        **LEARN | {"budget": 3000},
    )

    for rows in (2000, MILLION):
        yield case(f"Table, {rows:,} rows", loop, inputs.tickets, rows, max_error=0.02)
    for rows in (2000, 100_000):
        yield case(f"Text, {rows:,} rows", loop, inputs.texts, rows, max_error=0.05)
        yield case(f"Sparse, {rows:,} rows", timings.on_sparse, inputs.texts, rows, max_error=0.05)
    for name, source, rows in ("Table", inputs.tickets, MILLION), ("Text", inputs.texts, 100_000):
        title = f"{name} by a person, {rows:,} rows"
        yield case(title, loop, source, rows, think=1, max_error=0.05)
    for rows in (300, 3000):
        yield case(f"Images, {rows:,}", timings.on_images, inputs.images, rows, max_error=0.1)
    for shape in SHAPES:
        for rows in (2000, MILLION):
            work = partial(timings.assuming, shape, rows)
            yield f"Assume {shape}, {rows:,} rows", lambda work=work: work
        work = partial(timings.assuming, shape, MILLION, think=1)
        yield f"Assume {shape} by a person, {MILLION:,} rows", lambda work=work: work
    for rows in (2000, MILLION):
        options = {"pick": True, "certify": False, "budget": 300}
        yield case(f"Pick, {rows:,} × 100 models", loop, inputs.predictions, rows, **options)

    job = folder / "5000.askless"
    yield case("Job: 5,000 answers", timings.answered, vectors, 20_000, job_file=job, count=5000)
    yield case("Job: resume with a larger budget", timings.resume, vectors, 20_000, job_file=job)

    def between_batches(count: int, *, cached: bool = True) -> Callable[[], Figures]:
        timings.to_end_of_batch(rows := vectors(folder, 20_000), job, count)
        if not cached:
            job.with_name(job.name + "-cache").unlink()
        return partial(timings.resume, rows, job, count)

    for count in (1, 10):
        yield f"Job: resume between batches, ask({count})", partial(between_batches, count)
    yield case("Job: resume within a batch", timings.resume, vectors, 20_000, job_file=job)
    yield "Job: resume between batches, cache deleted", partial(between_batches, 1, cached=False)
    yield "Command: --help", lambda: partial(timings.command, "--help")
    for rows in (2000, 200_000):
        name = f"{{folder}}/{rows}"
        for title, words in {
            "label": f"label {{rows}} --oracle column:label --job {name}.askless",
            "status": f"status {name}.askless",
            "export": f"export {name}.askless --out {name}.csv",
            "report": f"report {name}.askless --out {name}.html",
            "diagnose": f"diagnose {{rows}} --oracle column:label --out {name}.png",
        }.items():
            yield command(f"Command: {title}, {rows:,} rows", words, inputs.tickets, rows)
    for rows in (2000, 200_000):
        yield case(
            f"Page, {rows:,} rows", timings.on_page, inputs.tickets, rows, questions=60, think=1
        )


def measure(work: Callable[[], Figures]) -> Figures:
    """Adds the peak memory of the work's processes, without the files that they map."""
    peak = 0
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        figures = process.submit(work)
        while not figures.done():
            with suppress(psutil.NoSuchProcess):
                used = (child.memory_info() for child in psutil.Process().children(recursive=True))
                peak = max(peak, max(each.rss - each.shared for each in used))
            time.sleep(0.05)
    return figures.result() | {"memory": peak / 1e6}


COLUMNS = {
    "Seconds": ("seconds", lambda value: f"{value:,.2f}" if value < 1 else f"{value:,.1f}"),
    "First question, s": ("first", "{:.1f}".format),
    "Mean wait, ms": ("mean", lambda value: f"{1000 * value:,.1f}"),
    "99th percentile, ms": ("p99", lambda value: f"{1000 * value:,.0f}"),
    "Questions": ("questions", "{:,.0f}".format),
    "Wrong": ("error", "{:.1%}".format),
    "Peak MB": ("memory", "{:,.0f}".format),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the inputs, which take 4 GB")
    parser.add_argument("--only", default="", help="run the cases whose title has one of these")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for job in args.folder.glob("*.askless"):
        job.unlink()

    def rows() -> Iterator[list[str]]:
        for title, prepare in cases(args.folder):
            if any(word in title for word in args.only.split(";")):
                figures = measure(prepare())
                yield [title, *(f(figures[k]) if k in figures else "" for k, f in COLUMNS.values())]

    table("Speed", " | ".join(["Work", *COLUMNS]), rows())


if __name__ == "__main__":
    main()
