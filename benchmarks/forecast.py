"""Checks diagnose's forecast: a pilot, then the rest of that job, and the range against its cost.

python -m benchmarks.forecast DATA_FOLDER [--pools digits,letter] [--seeds 1]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

import askless
from askless.lab.diagnosis import Diagnosis
from benchmarks.common import fresh_job, table
from benchmarks.pools import HELD_OUT, POOLS, load

TARGETS = {name: pool.target for name, pool in POOLS.items() if pool.target}


def measure(name: str, folder: Path, target: float, seed: int) -> tuple[Diagnosis, int]:
    rows, truth = load(POOLS[name], folder)
    options = {"path": fresh_job(name), "max_error": target, "seed": seed}
    found = askless.diagnose(rows, truth.__getitem__, **options)
    return found, askless.label(rows, truth.__getitem__, **options).questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="folder that holds the pools' CSV files")
    parser.add_argument("--pools", help="default: the held-out pools that have a target")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    names = args.pools.split(",") if args.pools else [n for n in HELD_OUT if n in TARGETS]
    covered, widths = [], []

    def lines() -> Iterator[tuple]:
        for name, seed in ((name, seed) for name in names for seed in range(args.seeds)):
            target = TARGETS[name]
            found, true = measure(name, args.folder, target, seed)
            cost = found.forecasts[target]
            covered.append(cost.low <= true <= cost.high)
            widths.append(cost.high / cost.low)
            span, inside = f"{cost.low:,} to {cost.high:,}", "yes" if covered[-1] else "no"
            yield name, f"{target:.0%}", seed, found.verdict, cost.likely, span, true, inside

    header = "Pool | Target | Seed | Verdict | Forecast | Range | True cost | Covered"
    with threadpool_limits(1):
        table("The forecast against the true cost", header, lines())
    print(f"\nCovered {sum(covered)} of {len(covered)}; ends at most {max(widths):.2f}× apart.")


if __name__ == "__main__":
    main()
