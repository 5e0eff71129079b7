"""A trained model that needs no pool, and its labels for new rows."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from askless.base.arrays import Floats, Ints, blocks
from askless.base.executor import single_threaded_libraries
from askless.base.progress import track
from askless.base.text import counted
from askless.errors import InvalidOption, ModelError
from askless.features.embeddings import Embeddings
from askless.saved import archive
from askless.schema.classes import Classes
from askless.schema.questions import Label
from askless.tables import export, files
from askless.tables.loading import load
from askless.tables.table import RESULT_COLUMNS, Table

if TYPE_CHECKING:
    from askless.learners.protocol import Predictor

FilePath = str | os.PathLike[str]
BLOCKS_AT_ONCE = 4


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Labels rows that have the columns it learned from. No certificate covers those labels.

    Attributes
    ----------
    classes
        The labels that it can give.
    error
        The estimated share of wrong labels among new rows from the pool's own source, or None if
        too few answers have tested it. It is above the pool's, whose hardest rows were asked.
    rows, answers
        The size of the pool, and how many of its labels the model learned from.
    """

    classes: list[Label]
    error: float | None
    rows: int
    answers: int
    _predictor: "Predictor"
    #: For each of the predictor's class numbers, a place in `classes`, and whether it is a
    #: stand-in, since that class has been retired.
    _places: Ints
    _is_stand_in: NDArray[np.bool_]
    #: The calibration curve: rising doubts, and the chance of a wrong label at each.
    _doubts: Floats
    _risks: Floats
    #: The one column that it reads, if so, which a plain list of texts stands for.
    _column: str | None

    def __repr__(self) -> str:
        counts = f"{counted(self.answers, 'answer')} about {counted(self.rows, 'row')}"
        return f"<Model from {counts}. {caveat(self.error, 'new rows like those')}>"

    def predict(self, new: Any) -> NDArray[Any]:
        """A label for each row. `new` is anything that `askless.label` takes as its rows."""
        return self.label(new).labels

    def label(self, new: Any, *, encoding: str | None = None) -> "Predictions":
        """The labels with their confidence. Rows are read a few blocks at a time."""
        whole = table = load(new, encoding=encoding)
        is_list = isinstance(new, list | tuple) and table.frame.columns == ["text"]
        if is_list and self._column is not None:
            table = replace(table, frame=table.columns().rename({"text": self._column}))
        places, risks = np.empty(len(table), np.int32), np.empty(len(table), np.float32)
        size = max(table.stretches()[0].stop, BLOCKS_AT_ONCE * table.block_rows)
        for rows in track(blocks(len(table), size), "Predicting"):
            part = table if len(table) <= size else table.part(np.arange(rows.start, rows.stop))
            with single_threaded_libraries():
                belief = self._predictor.predict(part)
            places[rows] = self._places[belief.labels]
            risk = np.interp(belief.doubt, self._doubts, self._risks)
            risks[rows] = np.where(self._is_stand_in[belief.labels], 1, risk)
        error = None if self.error is None else float(risks.mean(dtype=np.float64))
        return Predictions(whole, self.classes, places, 1 - risks, error)

    def save(self, path: FilePath) -> None:
        """All or nothing. Of the files that exist, only a saved model is replaced."""
        path = Path(path)
        check_destination(path)
        try:
            with files.replacing(path) as draft:
                archive.write(self, draft)
        except OSError as error:
            raise InvalidOption(f"{path} cannot be written: {error.strerror or error}.") from error


class Predictions:
    """A model's `labels` for new rows, in input order, and the `confidence` in each.

    `error` is the estimated share of them that is wrong, or None where the model's own is.
    None of this is certified.
    """

    def __init__(
        self,
        table: Table,
        classes: list[Label],
        places: Ints,
        confidence: Floats,
        error: float | None,
    ) -> None:
        self._table, self._classes, self._places = table, classes, places
        self.confidence, self.error = confidence, error

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"<Predictions for {counted(len(self), 'row')}. {caveat(self.error, 'them')}>"

    @property
    def labels(self) -> NDArray[Any]:
        numbered = Classes()
        numbered.labels = self._classes
        return numbered.values(self._places)

    def to_frame(self) -> Any:
        """The input's columns, plus `askless_label`, `askless_source` and `askless_confidence`."""
        if self._table.pandas is None:
            return export.beside(self._table.columns(), self._added())
        values = self.labels, "predicted", self.confidence
        return self._table.pandas.assign(**dict(zip(RESULT_COLUMNS, values, strict=True)))

    def save(self, path: FilePath) -> None:
        """Writes `to_frame()` in any format that a result has, all or nothing."""
        files.check_destination(Path(path), self._table.path, None)
        export.save(self._table, self._added(), Path(path), None)

    def _added(self) -> pl.DataFrame:
        added = (
            pl.Series(self._classes, strict=False).gather(self._places),
            pl.repeat("predicted", len(self), eager=True),
            pl.Series(self.confidence).cast(pl.Float64).round(4),
        )
        return pl.DataFrame([*map(pl.Series.alias, added, RESULT_COLUMNS)])


def caveat(error: float | None, rows: str) -> str:
    if error is None:
        return "Not certified, and too few answers have tested the model to estimate its error."
    return f"Not certified. An estimated {max(error, 0.001):.1%} of {rows} get a wrong label."


def check_destination(path: Path) -> None:
    files.check_destination(path, None, None, [path.suffix.lower()])
    if path.exists() and path.stat().st_size and not archive.is_model(path):
        raise InvalidOption(f"{path} exists and is no saved model, so it stays. Choose another.")


def load_model(
    path: FilePath, *, text_model: FilePath | None = None, image_model: FilePath | None = None
) -> Model:
    """A model that `result.save_model` wrote. Its text or image model is fetched on first use.

    `text_model` and `image_model` say where those are now, if they have moved.
    """
    objects = archive.read(Path(path))
    if not (objects and isinstance(model := objects[-1], Model)):
        raise ModelError(f"{path} holds no model.")
    for part in objects:
        if isinstance(part, Embeddings):
            part.relocate(*(str(name) if name else None for name in (text_model, image_model)))
    return model
