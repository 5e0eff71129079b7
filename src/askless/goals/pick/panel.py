"""The pool of a pick: some columns are models' predictions, and the rest may be shown."""

import logging
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh3_128

from askless.base.arrays import Hashes, Ints, blocks
from askless.base.text import counted, some
from askless.errors import InvalidData, InvalidOption
from askless.pool.hidden_columns import announce, is_named_like_labels
from askless.pool.pool import APART, Pool
from askless.pool.predictions import SCORE_NAME, Coded, find_models, unify
from askless.schema import limits
from askless.schema.labels import plain
from askless.schema.options import Options
from askless.schema.questions import Label
from askless.tables import hashing
from askless.tables.table import RESULT_COLUMNS, Table

log = logging.getLogger("askless")

WIDEST = 10  # models per row, beyond which an array is taken to lie on its side


def panel_of(data: Any, table: Table, options: Options) -> "Panel":
    """`data` is what `table` was loaded from: an array of strings has become columns by now."""
    table = table.in_memory()
    is_bare = isinstance(data, np.ndarray | list | tuple) or table.name.lower().endswith(".npy")
    is_array = table.matrix is not None or (is_bare and table.frame.columns[:1] == ["x0"])
    return Panel(table, _with_models(table, options, is_array=is_array), is_array=is_array)


def _with_models(table: Table, options: Options, *, is_array: bool) -> Options:
    """The options with the models' columns settled. Every column of an array is a model."""
    names = options.models or []
    if table.matrix is not None and sparse.issparse(table.matrix):
        raise InvalidData(
            "Predictions cannot be sparse: 0 could be a class or none. Use toarray()."
        )
    if is_array:
        width = table.frame.width if table.matrix is None else table.matrix.shape[1]
        if not names and width > WIDEST * len(table):
            raise InvalidData(
                f"These predictions have {width:,} columns, each a model, for only "
                f"{counted(len(table), 'row')}. If each row is a model, transpose them, as "
                "numpy.transpose does, or give a dict of columns. Otherwise name the models."
            )
        every = [f"x{place}" for place in range(width)]
        names = [name if name in every else f"x{name}" for name in names] or every
        if strays := [name[1:] for name in names if name not in every]:
            raise InvalidOption(f"models names {strays[0]}, but the columns are 0 to {width - 1}.")
    elif not names:
        free = [name for name in _unclaimed(table, options) if not is_named_like_labels(name)]
        free = [name for name in free if name not in (options.features or [])]
        names = find_models(table, free, [], options.classes or [])
        if not names:
            raise InvalidOption(
                f"A pick needs 2 or more models, one column of predicted classes each, and no two "
                f"columns of {table.name} look so ({some(free) or 'none is free'}). Name the "
                "columns with models. To check one model's labels, use label with predicted."
            )
        if len(names) > 1:
            note = f"Taken for models ({len(names):,}): {some(names, 12)}."
            if others := [name for name in _unclaimed(table, options) if name not in names]:
                note += f" Not taken: {some(others, 12)}. To choose, name them with models."
            log.log(logging.WARNING if others else logging.INFO, "%s", note)
    names = list(dict.fromkeys(names))
    if not 2 <= len(names) <= limits.MODELS:
        raise InvalidOption(
            f"A pick needs 2 to {limits.MODELS:,} models, one column of predicted classes each, "
            f"and has {len(names):,}{': ' if names else ''}{some(names)}. "
            "Name the columns with models."
        )
    for name in [] if is_array else names:
        table.column(name, "models")
        if name not in _unclaimed(table, options) or name in (options.features or []):
            raise InvalidOption(
                f"The column {name!r} holds ids or answers, or is ignored or to be shown, so it "
                "cannot be a model. Leave it out of models."
            )
    return replace(options, models=names)


def _unclaimed(table: Table, options: Options) -> list[str]:
    taken = {*RESULT_COLUMNS, *(options.ignore or []), options.id, options.known}
    return [name for name in table.frame.columns if name not in taken]


class Panel(Pool):
    """`names` are the models as the user knows them, and `labels` the classes that they predict."""

    def __init__(self, table: Table, options: Options, *, is_array: bool) -> None:
        super().__init__(table, options)
        self.options, self.models = options, options.models or []
        self.names: list[str | int] = [int(name[1:]) for name in self.models] if is_array else []
        if table.pandas is not None:
            own = dict(zip(table.frame.columns, table.pandas.columns.tolist(), strict=True))
            self.names = [own[name] if type(own[name]) is int else name for name in self.models]
        self.names = self.names or [*self.models]
        self._coded = dict(zip(self.models, self._read(table), strict=True))
        counts: Counter[Label] = Counter()
        for coded in self._coded.values():
            counts.update(coded.count(coded.labels(table)))
        self._usual = unify(counts, options.classes or [], table)
        self.labels = sorted(set(self._usual.values()), key=_natural)
        if not self.labels:
            raise InvalidData(f"{table.name}: every prediction is empty, so no model is best.")

        others = [] if is_array else [name for name in self.visible if name not in self.models]
        self.visible = options.features or self._harmless(others)
        self.content = [name for name in self.visible if name != options.id]
        scores = [name for name in others if name not in self.visible and SCORE_NAME.search(name)]
        self._advice = self.models + scores
        # If the cells shown or ids tell most rows apart, predictions may change.
        self.is_shown_apart = bool(self.content) and (
            pl.Series(self._contents(self.content)).n_unique() >= APART * len(table)
        )
        if not self.is_shown_apart and options.id is None:
            self.content += self.models

    def _read(self, table: Table) -> list[Coded]:
        if table.matrix is None:
            return [Coded.of(_plain_cells(table.column(name, "models"))) for name in self.models]
        every = {f"x{place}": place for place in range(table.matrix.shape[1])}
        if lost := [name for name in self.models if name not in every]:
            raise InvalidData(f"{table.name} has no column for the model {lost[0]!r}. Give it one.")
        places = [every[name] for name in self.models]
        found: list[Coded] = []
        for group in blocks(len(places), 8):  # a column at a time would read all memory each time
            columns = np.asfortranarray(table.matrix[:, places[group]]).T
            found += map(Coded.of, map(pl.Series, self.models[group], columns))
        return found

    def _harmless(self, columns: list[str]) -> list[str]:
        """The columns that give no prediction away: not another model, a score or its reasons.

        Any pool hides the columns of earlier labels.
        """
        options = self.options
        if not columns:
            return []
        alike = find_models(self.table, columns, self.models, options.classes or [])
        alike += self._giveaways(columns, [*self.models, *alike])
        telling = [name for name in columns if name != options.id and name in alike]
        announce(telling)
        return [name for name in columns if name not in telling]

    def predictions(self, code_of: dict[Label, int], table: Table | None = None) -> Ints:
        """Rows × models, in the job's order or that of another table; -1 for an abstention."""
        coded = list(self._coded.values()) if table is None else self._read(table)
        shape, most = (len(self if table is None else table), len(coded)), max(code_of.values())
        matrix = np.empty(shape, np.min_scalar_type(-1 - most), order="F")
        is_moved = table is None and not np.array_equal(self.positions, np.arange(len(self.table)))
        for place, column in enumerate(coded):
            labels = column.labels(table or self.table)
            try:
                codes = [-1 if x is None else code_of[self._class_of(x)] for x in labels]
            except KeyError as error:
                raise InvalidData(
                    f"No model predicted the class {error} in this job. Use the pick's own column."
                ) from error
            cells = column.places[self.positions] if is_moved else column.places
            matrix[:, place] = np.array(codes, matrix.dtype).take(cells)
        return matrix

    def _class_of(self, label: Label) -> Label:
        return (
            self._usual[label] if label in self._usual else self.table.spellings.usual(plain(label))
        )

    def images(self, row: int) -> dict[str, Path]:
        return super().images(row) if self.visible else {}

    def align(self, ids: Sequence[Hashable], contents: Hashes, columns: list[str]) -> Hashes:
        """As any pool does, on a digest of each row: cell by cell, 100 models would be slow."""
        table, have = self.table, {*self.table.frame.columns, *self.models}
        digests = self._contents([name for name in columns if name in have])
        brief = replace(table, matrix=digests.view(np.uint32).reshape(-1, 2))
        if table.matrix is not None:
            columns = [name for name in columns if name not in have]
        pool = Pool(brief, Options(id=self.options.id))
        fresh = pool.align(ids, contents, columns)
        self.positions, self.confusable = pool.positions, pool.confusable
        return fresh

    def _contents(self, columns: list[str]) -> Hashes:
        digests = np.zeros(len(self.table), np.uint64)
        for name in columns:
            digests *= np.uint64(0x9E3779B97F4A7C15)
            coded = self._coded.get(name)
            cells = coded.values if coded else self.table.column(name, "The job")
            hashes = hashing.contents(Table(self.table.name, cells.to_frame()), [name])
            digests += hashes.take(coded.places) if coded else hashes
        return digests

    @cached_property
    def groups(self) -> Ints:
        """Rows count as copies only where they share their answers."""
        return self.twins if self.is_shown_apart else np.arange(len(self))


def fingerprint(predictions: Ints) -> str:
    digest = xxh3_128()
    for column in predictions.T:
        digest.update(column.astype(column.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()


def _plain_cells(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        raise InvalidData(f"The column {cells.name!r} must hold one predicted class in each cell.")
    return cells


def _natural(label: Label) -> tuple[bool, Any]:
    return isinstance(label, str), label
