"""Saved models: their error on new rows beside its estimates, and the cost of many rows.

python -m benchmarks.saved DATA_FOLDER [--pools held-out] [--rows 1000000]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import askless
from benchmarks.common import fresh_job, table
from benchmarks.pools import HELD_OUT, POOLS, load

ANSWERS = 200
# A process's own peak. getrusage would count the parent's too, from before the exec.
MEASURED = """
import re, sys, time, askless
model = askless.load_model(sys.argv[1])
loaded = time.process_time()
model.label(sys.argv[2]).save(sys.argv[3])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(f"{loaded:.1f}", f"{time.process_time() - loaded:.0f}", int(peak) // 1000)
"""


def trained(name: str, folder: Path) -> tuple:
    """The result on the first half of a pool, its true error, and the other half."""
    rows, truth = load(POOLS[name], folder)
    order = np.random.default_rng(0).permutation(len(truth))
    old, new = np.array_split(order, 2)
    options = {"path": fresh_job(name), "budget": ANSWERS, "certify": False}
    result = askless.label(rows.iloc[old], truth.__getitem__, **options)
    return result, np.mean(result.labels != truth[old]), rows.iloc[new], truth[new]


def errors(name: str, folder: Path, scratch: Path) -> tuple:
    result, in_pool, new, truth = trained(name, folder)
    result.save_model(file := scratch / f"{name}.model")
    found = result.model().label(new)
    shares = in_pool, np.mean(found.labels != truth), found.error, result.model().error
    return name, *(f"{share:.1%}" for share in shares), f"{file.stat().st_size / 1e6:.1f}"


def cost(name: str, folder: Path, scratch: Path, count: int) -> tuple:
    rows = load(POOLS[name], folder)[0].sample(count, replace=True, random_state=0)
    rows.to_parquet(new := scratch / "new.parquet", index=False, row_group_size=100_000)
    words = [
        sys.executable,
        "-c",
        MEASURED,
        scratch / f"{name}.model",
        new,
        scratch / "out.parquet",
    ]
    return name, count, *subprocess.check_output(words, text=True).split()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pools", default=",".join(HELD_OUT))
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    names = given.pools.split(",")
    with tempfile.TemporaryDirectory() as scratch:
        header = "Pool | Wrong in it | In new rows | `predictions.error` | `model.error` | MB"
        rows = (errors(name, given.folder, Path(scratch)) for name in names)
        table(f"After {ANSWERS} answers", header, rows)
        header = "Pool | Rows | CPU seconds to import and load | To predict and write | Peak MB"
        rows = (cost(names[0], given.folder, Path(scratch), given.rows // n) for n in (10, 1))
        table("Parquet to Parquet", header, rows)


if __name__ == "__main__":
    main()
