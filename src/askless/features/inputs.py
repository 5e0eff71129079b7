"""The pool's rows as `Features` takes them: parsed, and with their embeddings."""

import threading
from collections.abc import Sequence
from functools import partial

from askless.base.arrays import Ints, blocks
from askless.base.executor import Call, given
from askless.features.cache import Cache
from askless.features.columns import Column
from askless.features.embeddings import Embeddings
from askless.features.parsing import Parsed, Parser
from askless.schema.options import Options
from askless.tables.reader import Reader

AHEAD_AT_ONCE = 2048


class Inputs:
    """A frame in memory is parsed once and whole, which also finds its bad cells in good time."""

    def __init__(
        self, reader: Reader, columns: Sequence[Column], options: Options, cache: Cache
    ) -> None:
        self.reader, table = reader, reader.table
        self.parser = parser = Parser(table, columns)
        self._whole = parser(table) if table.matrix is None and table.stored is None else None
        self.embeddings = Embeddings(parser, options, cache, reader.runner)
        self.is_slow = self.embeddings.is_slow

    def take(self, positions: Ints) -> Parsed:
        return self.embeddings.added_to(self._parsed(positions))

    def fetch(self, positions: Ints) -> Call:
        """A task whose value is `take(positions)`."""
        if self.is_slow:
            return given(self.embeddings.added_to(self._parsed(positions, keep=False)))
        if self._whole is not None:
            return Call(partial(self._parsed, positions), here=True)
        return Call(self.parser, [self.reader.fetch(positions, self.parser.names)])

    def prepare(self, soon: Ints, later: Ints, stop: threading.Event) -> None:
        """Embeds these rows ahead of need."""
        for positions in (soon, later):
            for block in blocks(len(positions), AHEAD_AT_ONCE):
                self.embeddings.prepare(self._parsed(positions[block], keep=False), stop)
                if stop.is_set():
                    return

    def _parsed(self, positions: Ints, *, keep: bool = True) -> Parsed:
        if self._whole is not None:
            return self._whole[positions]
        return self.parser(self.reader.take(positions, keep=keep))
