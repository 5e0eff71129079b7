"""Turns a table into what models read, block by block."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.decomposition import PCA

from askless.arrays import Floats, Ints, Matrix, Sparse, blocks
from askless.errors import InvalidData
from askless.pool.columns import Column, some
from askless.pool.scaling import Levels, Numbers, Terms
from askless.pool.table import Table
from askless.pool.text import Embedder, ngrams

WIDTH = 256
MAX_TABLE_WIDTH = 200
TOPIC_WEIGHT = 0.6


@dataclass(frozen=True)
class Views:
    """Some rows, three ways: as points, as weighed terms, and as a table's scaled columns."""

    points: Floats
    terms: Sparse | None
    columns: Floats | None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Ints | slice) -> "Views":
        terms, columns = (v if v is None else v[rows] for v in (self.terms, self.columns))
        return Views(self.points[rows], terms, columns)


@dataclass
class _Parsed:
    """A whole table's cells, parsed but not yet scaled. A memory-mapped matrix stays mapped."""

    numbers: Matrix | None
    vectors: list[Floats]
    categories: list[pl.Series]
    texts: list[str] | None
    counts: Sparse | None
    embeddings: Floats | None = None


class Features:
    """Scales are fitted on the rows `sample`, and then serve the pool and new rows alike."""

    def __init__(
        self,
        table: Table,
        columns: Sequence[Column],
        sample: Ints,
        *,
        text_model: str | None,
        cache: Path | None,
    ) -> None:
        self._columns = columns
        self._matrix_width = None if table.matrix is None else table.matrix.shape[1]
        self._is_sparse = sparse.issparse(table.matrix) and table.dense(slice(1)).size > WIDTH
        texts = [column for column in columns if column.kind == "text"]
        # Short columns go first, so that a long one cannot push them out of the model's reach.
        self._texts = sorted(texts, key=lambda c: c.texts(table).str.len_chars().sum())
        self._embedder = Embedder(text_model)
        self._pool = pool = self._parse(table)
        if pool.texts is not None:
            pool.embeddings = self._embedder.encode_pool(pool.texts, cache)
        self.embedded = pool.embeddings is not None

        self._numbers = None if pool.numbers is None else Numbers(_rows(pool.numbers, sample))
        self._vectors = [Numbers(vectors[sample], common=True) for vectors in pool.vectors]
        self._levels = [Levels(cells[sample]) for cells in pool.categories]
        self._terms = None if pool.counts is None else Terms(pool.counts[sample], 0)

        parts, _, _ = self._parts(pool, sample)
        self._centres = [part.mean(axis=0) for part, _ in parts]
        self._factors = [w / (np.sqrt(part.var(axis=0).sum()) or 1) for part, w in parts]
        self._axes: Floats | None = None
        points = self._join(parts)
        if points.shape[1] > WIDTH and len(points) > WIDTH and points.any():
            self._axes = PCA(WIDTH, random_state=0).fit(points).components_.T

    def views(self, positions: Ints) -> Views:
        """Rows of the pool, by their position in its table."""
        return self._views(self._pool, positions)

    def views_of(self, table: Table) -> Iterator[Views]:
        """The rows of another table with the same columns, in blocks."""
        width = None if table.matrix is None else table.matrix.shape[1]
        if width != self._matrix_width:
            like = f"an array of {self._matrix_width} columns" if self._matrix_width else "a table"
            raise InvalidData(f"The new rows must be like the labelled ones: {like}.")
        parsed = self._parse(table)
        if parsed.texts is not None and self.embedded:
            parsed.embeddings = self._embedder.encode(parsed.texts)
        for block in blocks(len(table)):
            yield self._views(parsed, np.arange(block.start, block.stop))

    def _parse(self, table: Table) -> _Parsed:
        if table.matrix is not None:
            check_finite(table)
            if self._is_sparse:
                return _Parsed(None, [], [], None, sparse.csr_matrix(table.matrix))
            return _Parsed(table.matrix, [], [], None, None)
        numbers = [c.numbers(table) for c in self._columns if c.kind in ("number", "date")]
        cells = [column.texts(table).to_list() for column in self._texts]
        texts = ["\n".join(row).strip() for row in zip(*cells, strict=True)] if cells else None
        return _Parsed(
            np.hstack(numbers) if numbers else None,
            [c.numbers(table) for c in self._columns if c.kind == "vector"],
            [c.texts(table) for c in self._columns if c.kind == "category"],
            texts,
            None if texts is None else ngrams(texts),
        )

    def _parts(
        self, parsed: _Parsed, rows: Ints
    ) -> tuple[list[tuple[Floats, float]], Sparse | None, Floats | None]:
        """The dense parts with the weight of each, the terms, and the table's columns."""
        parts = [(f(v[rows]), 1.0) for f, v in zip(self._vectors, parsed.vectors, strict=True)]
        if parsed.embeddings is not None:
            parts.append((parsed.embeddings[rows].astype(np.float32), 1.0))
        terms = None
        if self._terms is not None and parsed.counts is not None:
            terms = self._terms.weigh(parsed.counts[rows])
            parts.append((self._terms.topics(terms), TOPIC_WEIGHT if self.embedded else 1.0))
        plain = [f(f.codes(c[rows])) for f, c in zip(self._levels, parsed.categories, strict=True)]
        wide = False
        if self._numbers is not None:
            plain.insert(0, self._numbers(_rows(parsed.numbers, rows)))
            wide = self._numbers.common and plain[0].shape[1] > MAX_TABLE_WIDTH
        columns = np.hstack(plain) if plain else None
        if columns is not None:
            # Beside a text, a column or two must not count for as much as the text does.
            count = len(plain) - 1 + (plain[0].shape[1] if self._numbers else 1)
            parts.append((columns, min(1.0, (count / 16) ** 0.5)))
        return (
            parts or [(np.zeros((len(rows), 1), np.float32), 1.0)],
            terms,
            None if wide else columns,
        )

    def _join(self, parts: list[tuple[Floats, float]]) -> Floats:
        scaled = zip(parts, self._centres, self._factors, strict=True)
        points = np.hstack([(part - c) * f for (part, _), c, f in scaled], dtype=np.float32)
        return points if self._axes is None else points @ self._axes

    def _views(self, parsed: _Parsed, rows: Ints) -> Views:
        parts, terms, columns = self._parts(parsed, rows)
        return Views(self._join(parts), terms, columns)

    def describe(self) -> str:
        """Which columns are used, and how, in one line."""
        if self._matrix_width is not None:
            how = "on one scale" if self._numbers and self._numbers.common else "standardised"
            return f"Using {self._matrix_width:,} columns, {'sparse' if self._is_sparse else how}."
        names = defaultdict(list)
        for column in self._columns:
            names[column.kind].append(column.name)
        text = "text (embeddings and n-grams)" if self.embedded else "text (n-grams)"
        titles = {"text": text, "category": "categories", "constant": "the same in every row"}
        listed = {k: f"{some(v)} as {titles.get(k, k + 's')}" for k, v in names.items()}
        unused = [listed.pop(kind) for kind in ("id", "constant") if kind in listed]
        used = "; ".join(listed.values()) or "no column"
        return f"Using {used}." + (f" Leaving out {'; '.join(unused)}." if unused else "")


def _rows(matrix: Matrix, rows: Ints) -> Floats:
    block = matrix[rows]
    return np.asarray(block.toarray() if sparse.issparse(block) else block, dtype=np.float64)


def check_finite(table: Table) -> None:
    for block in blocks(len(table)):
        part = table.matrix[block]  # type: ignore[index]
        if np.isinf(part.data if sparse.issparse(part) else part).any():
            cells = sparse.coo_matrix(part)
            first = np.argmax(np.isinf(cells.data))
            raise InvalidData(
                f"{table.place(block.start + cells.row[first])}, column {cells.col[first]}: the "
                "number is infinite. Put a finite number there, or NaN for a missing one."
            )
