"""Makes the README's learning curve: python -m benchmarks.pictures"""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image
from sklearn.datasets import load_digits

from askless import Job

FOLDER = Path(__file__).parent.parent / "docs" / "images"
SEEDS, COUNTS = range(5), (20, 30, 40, 60, 80, 100, 130, 160, 200, 250, 300)


def _errors(pixels: np.ndarray, digits: np.ndarray, seed: int, *, at_random: bool) -> list[float]:
    """The true share of wrong labels in the whole pool, after each count of answers."""
    order, errors = np.random.default_rng(seed).permutation(len(digits)).tolist(), []
    with Job(pixels, certify=False, seed=seed) as job:
        for answered in range(1, COUNTS[-1] + 1):
            if at_random:
                job.volunteer(row := order[answered], digits[row])
            else:
                (question,) = job.ask()
                job.tell(question.id, digits[question.rows[0]])
            if answered in COUNTS:
                errors.append(float((job.result().labels != digits).mean()))
    return errors


def learning_curve() -> Image.Image:
    pixels, digits = load_digits(return_X_y=True)
    figure = Figure(figsize=(7.3, 3.3), dpi=150, layout="constrained")
    axes = figure.subplots()
    for name, colour in ("random questions, same models", "#8a8f98"), ("askless", "#2457c5"):
        runs = np.array([_errors(pixels, digits, s, at_random=name != "askless") for s in SEEDS])
        axes.plot(COUNTS, runs.mean(axis=0), color=colour, linewidth=2, label=name)
        axes.fill_between(
            COUNTS, runs.min(axis=0), runs.max(axis=0), color=colour, alpha=0.15, lw=0
        )
        print(name, dict(zip(COUNTS, runs.mean(axis=0).round(4).tolist(), strict=True)))
    title = f"scikit-learn's {len(digits):,} digits: mean and range of {len(SEEDS)} seeds"
    axes.set_title(title, loc="left", fontsize=10)
    axes.set(xlabel="questions answered", ylabel="labels wrong", xlim=(0, COUNTS[-1]))
    axes.set_ylim(0, 0.15)
    axes.set_yticks([0, 0.05, 0.1, 0.15])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.legend(frameon=False)
    figure.savefig(buffer := io.BytesIO(), format="png")
    return Image.open(buffer)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    learning_curve().convert("RGB").quantize(256).save(FOLDER / "learning-curve.png", optimize=True)


if __name__ == "__main__":
    main()
