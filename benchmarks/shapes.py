"""Questions and seconds to infer every label from a known shape, through `askless.label`.

python -m benchmarks.shapes [--seeds 5]
"""

import argparse
import time
from collections.abc import Callable
from statistics import median

import numpy as np
from numpy.random import Generator

import askless
from benchmarks.common import table

Case = tuple[np.ndarray, np.ndarray]  # points, and scores that are 0 or more where positive


def circle(rng: Generator) -> Case:
    angles = rng.permutation(20_000) * 2 * np.pi / 20_000
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    return points, points @ points[0] - np.cos(np.pi / 20_000)


def gaussian(rows: int, columns: int) -> Callable[[Generator], Case]:
    def make(rng: Generator) -> Case:
        points = rng.normal(size=(rows, columns))
        return points, points @ rng.normal(size=columns) + rng.normal()

    return make


def grid(rng: Generator) -> Case:
    points = rng.integers(-5, 6, size=(20_000, 3))
    return points, points @ rng.choice([-3, -2, -1, 1, 2, 3], 3) + rng.integers(-3, 4)


def box(columns: int, mass: float) -> Callable[[Generator], Case]:
    def make(rng: Generator) -> Case:
        points, reach = rng.random((100_000, columns)), mass ** (1 / columns) / 2
        return points, reach - np.abs(points - rng.uniform(reach, 1 - reach, columns)).max(axis=1)

    return make


def threshold(rng: Generator) -> Case:
    points = rng.random(100_000)
    return points, rng.choice([-1, 1]) * (points - rng.random())


CASES = {
    "20,000 rows on a circle, one positive": ("halfspace", circle),
    "10⁶ Gaussian rows, 2 columns": ("halfspace", gaussian(10**6, 2)),
    "10⁵ × 5": ("halfspace", gaussian(10**5, 5)),
    "10⁴ × 20": ("halfspace", gaussian(10**4, 20)),
    "20,000 rows on an 11³ integer grid": ("halfspace", grid),
    "10⁵ rows, any cut-off": ("threshold", threshold),
    "10⁵ rows, mass 0.1": ("interval", box(1, 0.1)),
    "10⁵ × 2, mass 0.2": ("box", box(2, 0.2)),
}


def run(shape: str, case: Case, seed: int) -> tuple[int, int, float]:
    points, scores = case
    start = time.perf_counter()
    result = askless.label(
        points,
        lambda row: scores[row] >= 0,
        compare=(lambda a, b: scores[a] >= scores[b]) if shape == "halfspace" else None,
        assume=shape,
        certify=False,
        seed=seed,
    )
    return (
        result.questions,
        int((result.labels != (scores >= 0)).sum()),
        time.perf_counter() - start,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)
    askless.label([0, 1], bool, assume="threshold")  # imports are not timed
    rows = []
    for title, (shape, make) in CASES.items():
        runs = [run(shape, make(np.random.default_rng(seed)), seed) for seed in seeds]
        questions, wrong, seconds = zip(*runs, strict=True)
        rows.append(
            (
                title,
                shape,
                f"{median(questions):.0f} ({max(questions)})",
                sum(wrong),
                f"{max(seconds):.1f}",
            )
        )
    header = "Pool | Shape | Questions: median (worst) | Wrong labels | Seconds, worst"
    table("Exact inference", header, rows)


if __name__ == "__main__":
    main()
