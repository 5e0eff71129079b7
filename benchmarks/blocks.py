"""What each kind of pass over a pool costs on one core, per block and per million rows.

OMP_NUM_THREADS=1 python -m benchmarks.blocks [--rows 200000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import askless
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.tables.loading import load
from askless.tables.table import BLOCK_ROWS
from benchmarks.common import table

COLUMNS, CLASSES, ANSWERS = 384, 10, 300


def cpu_time(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def passes(path: Path, truth: np.ndarray) -> dict[str, float]:
    """Seconds for each row. Work on the sample, which does not grow, is done beforehand."""
    pool, rows = Pool(load(path), Options()), np.arange(len(truth))
    _ = pool.columns
    costs = {"Recognise": cpu_time(lambda: pool.align([], np.zeros(0, np.uint64), pool.content))}
    space = pool.feature_space(0)
    costs["Features"] = cpu_time(lambda: space.map(len, rows))
    with askless.Job(path, certify=False) as job:
        for row in range(ANSWERS):
            job.volunteer(row, truth[row])
        job.likely(job.ask()[0])
        costs["Features and scores"] = cpu_time(job.result)
        result = job.result()
    for suffix in ("parquet", "csv"):
        costs[f"Write .{suffix}"] = cpu_time(lambda s=suffix: result.save(path.with_name(f"o.{s}")))
    return {name: seconds / len(rows) for name, seconds in costs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rng = np.random.default_rng(0)
    truth = rng.integers(CLASSES, size=parser.parse_args().rows)
    points = rng.standard_normal((len(truth), COLUMNS), dtype=np.float32)
    points += rng.standard_normal((CLASSES, COLUMNS), dtype=np.float32)[truth]
    with tempfile.TemporaryDirectory() as folder:
        np.save(array := Path(folder, "rows.npy"), points)
        pl.DataFrame({"vector": points}).write_parquet(frame := Path(folder, "rows.parquet"))
        costs = [passes(path, truth) for path in (array, frame)]
    table(
        f"CPU time of a pass over rows of {COLUMNS} numbers",
        "Pass | .npy, ms a block | .npy, s a million | Parquet, ms a block | Parquet, s a million",
        [
            (name, *(f"{c[name] * per:.1f}" for c in costs for per in (1e3 * BLOCK_ROWS, 1e6)))
            for name in costs[0]
        ],
    )


if __name__ == "__main__":
    main()
