"""Made-up inputs for the timings, written once to a folder. Each function gives a file's path."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw

from askless.base.arrays import blocks

NOUNS = """
account address agent airport answer app bank battery bill booking bread bus cable card charge city
class coach code coffee contract cost course credit customer date delay delivery deposit desk
dinner doctor door driver email engine error exam fee file flight food form friend fuel game garden
gift goal guest heater holiday home hotel insurance invoice key kitchen laptop lesson letter light
loan lock lunch market match meeting menu message money month music network number office order
parcel park password payment phone photo plan price printer rain receipt refund rent repair report
road room salary school screen seat service shoe shop signal station storm street student table tax
teacher team ticket train transfer trip wallet water weather week window winter work
"""
FILLERS = "the my a is was not for with about please why can you I need to and still again"


def truth_of(path: Path) -> np.ndarray:
    return np.load(path.with_name(path.name + ".truth.npy"))


def _once(suffix: str) -> Callable:
    """The decorated function writes the file, and returns its true labels."""

    def decorate(write: Callable[..., np.ndarray]) -> Callable[..., Path]:
        @wraps(write)
        def path_of(folder: Path, *sizes: float) -> Path:
            path = folder / ("-".join([write.__name__, *map(str, sizes)]) + suffix)
            if not (truth := path.with_name(path.name + ".truth.npy")).exists():
                np.save(truth, write(path, np.random.default_rng(len(path.name)), *sizes))
            return path

        return path_of

    return decorate


@_once(".npy")
def embeddings(path, rng, rows: int, classes: int = 10, apart: float = 0.7) -> np.ndarray:
    """Clusters in 30 hidden dimensions, seen through 384 noisy ones."""
    truth, centres = rng.integers(classes, size=rows), apart * rng.normal(size=(classes, 30))
    lift = (rng.normal(size=(30, 384)) / 30**0.5).astype("f4")
    matrix = np.lib.format.open_memmap(path, "w+", "f4", (rows, 384))
    for block in blocks(rows):
        hidden = centres[truth[block]].astype("f4")
        hidden += rng.standard_normal(hidden.shape, "f4")
        matrix[block] = hidden @ lift + rng.standard_normal((len(hidden), 384), "f4") / 2
    matrix.flush()
    return truth


@_once(".csv")
def tickets(path, rng, rows: int) -> np.ndarray:
    numbers = rng.normal(size=(rows, 8)).round(3)
    region = rng.choice(["north", "south", "east", "west"], rows)
    truth = np.where((numbers[:, 0] > 0.8) | ((region == "east") & (numbers[:, 1] > 0)), "a", "b")
    frame = pl.from_numpy(numbers, [f"n{i}" for i in range(8)])
    frame.with_columns(region=region, label=truth).write_csv(path)
    return truth


@_once(".csv")
def texts(path, rng, rows: int) -> np.ndarray:
    """Twelve words each, about four of them from the class's own list."""
    truth, topics = rng.integers(8, size=rows), rng.permutation(NOUNS.split())[:112].reshape(8, -1)
    own = topics[truth[:, None], rng.integers(topics.shape[1], size=(rows, 12))]
    words = np.where(rng.random((rows, 12)) < 0.35, own, rng.choice(FILLERS.split(), (rows, 12)))
    pl.DataFrame({"text": [" ".join(row) for row in words], "label": truth}).write_csv(path)
    return truth


@_once("")
def images(path, rng, rows: int) -> np.ndarray:
    """Discs and squares."""
    path.mkdir(exist_ok=True)
    truth = rng.integers(2, size=rows)
    for row, kind in enumerate(truth):
        image, (x, y) = Image.new("RGB", (64, 64), "white"), rng.integers(4, 20, 2).tolist()
        draw = ImageDraw.Draw(image)
        colour = tuple(rng.integers(160, size=3).tolist())
        (draw.ellipse if kind else draw.rectangle)((x, y, x + 40, y + 40), fill=colour)
        image.save(path / f"{row:07}.png")
    return truth


@_once(".npy")
def predictions(path, rng, rows: int) -> np.ndarray:
    """100 models of 5 classes, whose errors gather on the hard rows."""
    truth, matrix = rng.integers(5, size=rows), np.empty((rows, 100), "i1")
    weakness = rng.uniform(0.15, 0.5, 100)
    for block in blocks(rows):
        size = block.stop - block.start
        wrong = rng.random((size, 100)) < rng.beta(0.5, 1, (size, 1)) * weakness
        matrix[block] = (truth[block, None] + wrong * rng.integers(1, 5, (size, 100))) % 5
    np.save(path, matrix)
    return truth
