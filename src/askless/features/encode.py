"""Turns parsed rows into what models read, block by block."""

from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats, Ints, Sparse, blocks
from askless.features.axes import Projection, principal_axes
from askless.features.cache import Cache
from askless.features.ngrams import ngrams
from askless.features.parsing import Parsed
from askless.features.scaling import OneHot, Scaler
from askless.features.tfidf import Counts, Tfidf

#: Wider points are projected on their principal axes, which bounds the cost of every distance.
WIDTH = 256
#: More columns than this on one scale are pixels or an embedding, which trees read badly.
MAX_TABLE_WIDTH = 200
#: Beside an embedding of weight 1, which tells more about a text than its LSA vector does.
LSA_WEIGHT = 0.6
#: So many table columns together weigh as much as a text or an image. One or two must not.
FULL_WEIGHT_COLUMNS = 16
#: Enough rows to find the principal axes of wide data, in bounded time and memory.
AXES_CELLS, AXES_ROWS = 2**23, 2000
#: A block of this many cells stays in the processor's cache from one step to the next.
CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Views:
    """Some rows, three ways: as dense points, as TF-IDF terms, and as a table's scaled columns."""

    points: Floats
    terms: Sparse | None
    columns: Floats | None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Ints | slice) -> "Views":
        terms, columns = (v if v is None else v[rows] for v in (self.terms, self.columns))
        return Views(self.points[rows], terms, columns)


class Features:
    """Scalers, TF-IDF and PCA, fitted on `sample`, for the pool and new rows alike.

    A point concatenates the vectors, embeddings, LSA and table columns, each at a set variance.

    A row's views depend on that row alone. No rows are held, so this can be sent to a worker.
    """

    def __init__(self, sample: Parsed, cache: Cache) -> None:
        self._numbers = None if sample.numbers is None else Scaler(sample.numbers)
        self._vectors = [Scaler(vectors, common=True) for vectors in sample.vectors]
        self._categories = [OneHot(cells) for cells in sample.categories]
        counts = _counts(sample)
        self._tfidf = Tfidf(counts, cache) if counts else None
        self.is_common = self._numbers is not None and self._numbers.common

        first = sample[:1]
        self.width = sum(part.shape[1] for part, _ in self._parts(first, self._terms(first))[0])
        if self.width > WIDTH:
            step = -(-sample.rows // max(AXES_ROWS, AXES_CELLS // self.width))
            sample, counts = sample[::step], [(part[::step], weight) for part, weight in counts]
        parts, columns = self._parts(sample, self._tfidf and self._tfidf(counts))
        self._has_columns = columns is not None
        is_tabular = self._numbers is not None or bool(self._categories)
        self._table_width = parts[-1][0].shape[1] if is_tabular else 0
        self._centre = np.hstack([part.mean(axis=0) for part, _ in parts])
        factors = [w / (np.sqrt(part.var(axis=0).sum()) or 1) for part, w in parts]
        self._factors = np.repeat(np.array(factors, "f4"), [part.shape[1] for part, _ in parts])
        self._project: Projection | None = None
        points = self._join(parts)
        if self.width > WIDTH and len(points) > WIDTH and points.any():
            self._project = Projection(principal_axes(points, WIDTH))

    def views(self, parsed: Parsed) -> Views:
        terms = self._terms(parsed)
        points = np.empty((parsed.rows, (self._project or self).width), np.float32)
        columns = []
        for block in blocks(parsed.rows, max(256, CELLS_AT_ONCE // self.width)) or [slice(0)]:
            parts, plain = self._parts(parsed[block], None if terms is None else terms[block])
            points[block] = self._join(parts)
            columns += [] if plain is None else [plain]
        return Views(points, terms, np.vstack(columns) if columns else None)

    def text_views(self, parsed: Parsed) -> Views:
        """For rows that have only text. In all else they lie at the sample's mean."""
        assert self._tfidf is not None
        terms = self._terms(parsed)
        text = np.hstack([*parsed.embeddings, self._tfidf.lsa(terms)])
        points = np.tile(self._centre, (parsed.rows, 1))
        stop = self.width - self._table_width
        points[:, stop - text.shape[1] : stop] = text
        columns = points[:, stop:].copy() if self._has_columns else None
        return Views(self._join([(points, 1.0)]), terms, columns)

    def _terms(self, parsed: Parsed) -> Sparse | None:
        return self._tfidf and self._tfidf(_counts(parsed))

    def _parts(
        self, parsed: Parsed, terms: Sparse | None
    ) -> tuple[list[tuple[Floats, float]], Floats | None]:
        """The dense parts with the weight of each, and the table's columns."""
        parts = [(f(v), 1.0) for f, v in zip(self._vectors, parsed.vectors, strict=True)]
        parts += [(vectors.astype(np.float32), 1.0) for vectors in parsed.embeddings]
        if self._tfidf is not None:
            is_embedded = len(parsed.embeddings) > len(parsed.images)
            parts.append((self._tfidf.lsa(terms), LSA_WEIGHT if is_embedded else 1.0))
        plain = [f(c) for f, c in zip(self._categories, parsed.categories, strict=True)]
        wide = False
        if self._numbers is not None and parsed.numbers is not None:
            plain.insert(0, self._numbers(parsed.numbers))
            wide = self._numbers.common and plain[0].shape[1] > MAX_TABLE_WIDTH
        columns = _side_by_side(plain) if plain else None
        if columns is not None:
            count = len(plain) - 1 + (plain[0].shape[1] if self._numbers else 1)
            parts.append((columns, min(1.0, (count / FULL_WEIGHT_COLUMNS) ** 0.5)))
        return parts or [(np.zeros((parsed.rows, 1), np.float32), 1.0)], None if wide else columns

    def _join(self, parts: list[tuple[Floats, float]]) -> Floats:
        points = _side_by_side([part for part, _ in parts]) - self._centre
        points *= self._factors
        return points if self._project is None else self._project(points)


def _counts(parsed: Parsed) -> Counts:
    if parsed.counts is not None:
        return [(parsed.counts, 1.0)]
    return [(ngrams(c.to_list()), w) for c, w in zip(parsed.texts, parsed.weights, strict=False)]


def _side_by_side(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.hstack(parts)
