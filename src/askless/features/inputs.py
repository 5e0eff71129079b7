"""Rows as `Features` takes them: parsed, and with their embeddings."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from askless.base.arrays import Ints, blocks
from askless.base.tasks import Call, given
from askless.base.text import some
from askless.features.cache import Cache
from askless.features.columns import Column
from askless.features.embedder import Embedder, Model
from askless.features.hub import NO_MODEL, HubUnreachable
from askless.features.images import ImageEncoder, model_for
from askless.features.parsing import Parsed, Parser
from askless.features.text import DEFAULT_MODEL, Encoder
from askless.schema.options import Options
from askless.tables.hashing import check_finite
from askless.tables.reader import Reader
from askless.tables.table import Table

log = logging.getLogger("askless")

AHEAD_AT_ONCE = 2048


class Inputs:
    """A frame in memory is parsed once and whole, which also finds its bad cells in good time."""

    def __init__(
        self, reader: Reader, columns: Sequence[Column], options: Options, cache: Cache
    ) -> None:
        self.reader, table = reader, reader.table
        self.parser = parser = Parser(table, columns)
        self._whole = parser(table) if table.matrix is None and table.stored is None else None

        def embedder(kind: Callable[[str], Model], name: str, what: str) -> Embedder | None:
            try:
                return Embedder(kind, name, f"Embedding {what}", cache, reader.runner)
            except HubUnreachable as error:
                plain = "n-grams" if what == "text" else "pixels"
                log.warning("%s Going on with %s alone, which costs more questions.", error, plain)
                return None

        name = options.text_model or DEFAULT_MODEL
        self._text = embedder(Encoder, name, "text") if parser.texts and name != NO_MODEL else None
        self.how = {"text": "text (embeddings and n-grams)" if self._text else "text (n-grams)"}
        self._images: list[Embedder] = []
        self._unreadable: set[str] = set()
        for column in parser.images:
            name = model_for(options.image_model, column.width)
            model = None if name == NO_MODEL else embedder(ImageEncoder, name, "images")
            self._images.append(
                model or Embedder(ImageEncoder, NO_MODEL, "Decoding images", cache, reader.runner)
            )
            self.how["image"] = f"images ({'embeddings' if model else 'pixels'})"

    @property
    def is_slow(self) -> bool:
        return bool(self._text or self._images)

    def take(self, positions: Ints) -> Parsed:
        return self._embedded(self._parsed(positions))

    def fetch(self, positions: Ints) -> Call:
        """A task whose value is `take(positions)`."""
        if self.is_slow:
            return given(self._embedded(self._parsed(positions, keep=False)))
        if self._whole is not None:
            return Call(partial(self._parsed, positions), here=True)
        return Call(self.parser, [self.reader.fetch(positions, self.parser.names)])

    def of(self, table: Table) -> Iterator[Parsed]:
        """The rows of another table with the same columns, in blocks."""
        for rows in table.stretches():
            part = table.part(np.arange(rows.start, rows.stop))
            check_finite(part)
            parsed = self._embedded(self.parser(part))
            yield from (parsed[block] for block in blocks(parsed.rows, table.block_rows))

    def of_texts(self, texts: Sequence[str]) -> Parsed:
        """Rows that have these texts and nothing else."""
        cells = pl.Series(texts, dtype=pl.String).str.normalize("NFKC")
        embeddings = [self._text.vectors(cells.to_list())] if self._text else []
        return Parsed(len(cells), texts=cells, embeddings=embeddings)

    def prepare(self, soon: Ints, later: Ints, stop: threading.Event) -> None:
        """Embeds these rows ahead of need."""
        for positions in (soon, later):
            for block in blocks(len(positions), AHEAD_AT_ONCE):
                for embedder, items in self._slow(self._parsed(positions[block], keep=False)):
                    embedder.prepare(items, stop)
                if stop.is_set():
                    return

    def _parsed(self, positions: Ints, *, keep: bool = True) -> Parsed:
        if self._whole is not None:
            return self._whole[positions]
        return self.parser(self.reader.take(positions, keep=keep))

    def _slow(self, parsed: Parsed) -> list[tuple[Embedder, list[str]]]:
        pairs = [*zip(self._images, parsed.images, strict=True), (self._text, parsed.texts)]
        return [(model, cells.to_list()) for model, cells in pairs if model and cells is not None]

    def _embedded(self, parsed: Parsed) -> Parsed:
        embeddings = []
        for embedder, items in self._slow(parsed):
            vectors = embedder.vectors(items)
            if len(blank := np.flatnonzero(np.isnan(vectors[:, :1]))):
                self._report_unreadable({items[row] for row in blank})
                vectors = np.nan_to_num(vectors)
            embeddings.append(vectors)
        return replace(parsed, embeddings=embeddings)

    def _report_unreadable(self, files: set[str]) -> None:
        if new := sorted(files - self._unreadable - {""}):
            self._unreadable.update(new)
            log.warning(
                "These images are missing or cannot be read, so they count as blank, and their "
                "labels are guesses unless you give them: %s.",
                some(new, 20),
            )
