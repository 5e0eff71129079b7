"""All that the default learner reads of a pool's features."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import polars as pl

from askless.base.arrays import Ints, blocks
from askless.base.executor import single_threaded_libraries
from askless.base.progress import track
from askless.features.cache import Cache
from askless.features.encode import Features, Views
from askless.features.featurizer import Featurizer
from askless.features.inputs import Inputs
from askless.features.parsing import Parsed
from askless.tables.table import Table

T = TypeVar("T")


class FeatureSpace:
    """The feature space that was fitted on `rows`, the sample that a learner holds in memory.

    Any thread may call it. A row's views are the same to the last bit, however they are reached.
    """

    def __init__(self, rows: Ints, positions: Ints, inputs: Inputs, cache: Cache) -> None:
        self.rows, self.cache = rows, cache
        self._positions, self._inputs = positions, inputs
        sample = inputs.take(positions[rows])
        with single_threaded_libraries():
            self._features = Features(sample, cache)
        self.featurizer = Featurizer(inputs.parser, inputs.embeddings, self._features)

    def views(self, rows: Ints) -> Views:
        """Any rows of the job."""
        return self._features.views(self._inputs.take(self._positions[rows]))

    def views_of(self, table: Table) -> Iterator[Views]:
        """The rows of another table with the same columns, in blocks."""
        return self.featurizer.views_of(table)

    def views_of_texts(self, texts: Sequence[str]) -> Views | None:
        """Texts such as class names, as rows whose other columns are at the sample's mean.

        None if the pool has no text column.
        """
        if not (texts and self._inputs.parser.texts):
            return None
        parsed = Parsed(len(texts), texts=[pl.Series(texts).str.normalize("NFKC")])
        return self._features.text_views(self._inputs.embeddings.added_to(parsed))

    def map(self, work: Callable[[Views], T], rows: Ints) -> list[T]:
        """`work` on one block of these rows after another. It must not hold the pool.

        Blocks run side by side, in threads or on Dask's workers, and are cut alike in both.
        """
        reader = self._inputs.reader
        function = partial(_work_on, self._features, work, reader.table.block_rows)
        stretches = reader.table.stretches(len(rows))
        if self._inputs.is_slow:  # their embeddings are gathered here, so only a few at once
            stretches = blocks(len(rows), reader.table.block_rows)
        tasks = (
            self._inputs.fetch(self._positions[rows[some]])
            for some in track(stretches, "Predicting")
        )
        with single_threaded_libraries():
            return [part for parts in reader.runner.map(function, tasks) for part in parts]

    def describe(self) -> str:
        """Which columns are used, and how, in one line."""
        scale = "on one scale" if self._features.is_common else "standardised"
        return self._inputs.parser.describe(self._inputs.embeddings.describe() | {"array": scale})


def _work_on(features: Features, work: Callable[[Views], T], size: int, parsed: Parsed) -> list[T]:
    with single_threaded_libraries():
        return [work(features.views(parsed[block])) for block in blocks(parsed.rows, size)]
