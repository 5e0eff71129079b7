"""From a table's cells to what models read, without the pool that the scales were fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from askless.base.arrays import blocks
from askless.features.embeddings import Embeddings
from askless.features.encode import Features, Views
from askless.features.parsing import Parser
from askless.tables.hashing import check_finite
from askless.tables.table import Table


@dataclass(frozen=True)
class Featurizer:
    """The three steps in their order. A saved model holds one."""

    parser: Parser
    embeddings: Embeddings
    features: Features

    def views_of(self, table: Table) -> Iterator[Views]:
        """The rows of any table with the pool's columns, block by block."""
        for rows in table.stretches():
            part = table.part(np.arange(rows.start, rows.stop))
            if table.origin is not None:  # so that a message names the row in the whole table
                part = replace(part, origin=table.origin[rows])
            check_finite(part)
            parsed = self.parser(part)
            for block in blocks(parsed.rows, table.block_rows):
                yield self.features.views(self.embeddings.added_to(parsed[block]))
