"""A table as one job sees it: in the job's row order, with the columns that the options allow."""

import logging
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from askless.base.arrays import Hashes, Ints
from askless.base.randomness import stream
from askless.errors import InvalidOption, JobFileError
from askless.features import pictures
from askless.features.cache import Cache
from askless.features.columns import Column, file_of
from askless.features.defaults import settle_models
from askless.features.embedder import work_ahead
from askless.features.growth import Growth
from askless.features.inputs import Inputs
from askless.features.parsing import Parser
from askless.features.roles import roles
from askless.features.space import FeatureSpace
from askless.pool import identity
from askless.pool.hidden_columns import announce, giveaways, label_columns
from askless.schema.options import Options
from askless.tables import hashing
from askless.tables.folders import IMAGES
from askless.tables.reader import Reader
from askless.tables.stored import Stored
from askless.tables.table import RESULT_COLUMNS, Table

log = logging.getLogger("askless")

SAMPLE, GLANCE = 40_000, 2000
# Up to so many answers, a quarter of the sample still has twenty candidates for each question.
SKETCHED_ANSWERS = 500
# Shown cells tell rows apart if they take this share of the values that they could.
APART, MANY_KINDS = 0.9, 200


class Pool:
    """The job's row `r` is the table's row `positions[r]`. Features are made on first use."""

    def __init__(
        self,
        table: Table,
        options: Options,
        cache: Path | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.table, self.scheduler = table, scheduler
        self.ids = table.ids(options.id)
        self.positions: Ints = np.arange(len(table))
        #: If rows had to be found by content: a number for each set of equal rows, else -1.
        self.confusable: Ints | None = None
        #: Whether rows that the oracle is shown alike share an answer.
        self.reuse = False
        #: Whether a large pool's sample is smaller for the first answers, as an estimate allows.
        self.is_sketched = False
        self._options = options
        self.cache, self._reader = Cache(cache), Reader(table, scheduler)
        self._hashes: dict[tuple[str, ...], Hashes] = {}
        self._is_checked = False
        self._inputs: Inputs | None = None
        self._spaces: dict[int, FeatureSpace] = {}
        self._fitting = threading.Lock()
        self._stop_working: Callable[[], object] = lambda: None
        named = {
            "features": options.features or [],
            "ignore": options.ignore or [],
            "known": [options.known] if options.known is not None else [],
            "predicted": options.predicted or [],
            "scores": [options.scores] if options.scores is not None else [],
        }
        for option, names in named.items():
            for name in names:
                table.column(name, option)
        chosen = named.pop("features")
        hidden = {*RESULT_COLUMNS, "askless_doubt"}.union(*named.values())
        if clash := sorted(hidden.intersection(chosen)):
            raise InvalidOption(
                f"The column {clash[0]!r} holds labels or is ignored, so it cannot be a feature."
            )
        if table.key is not None and table.digests is None:  # an index, as in pandas
            hidden.add(table.key)
        self.visible = [name for name in table.frame.columns if name not in hidden]
        #: Columns that no oracle sees, but in which copies of a row would be equal too.
        self._advice = [*named["predicted"], *named["scores"]]
        kept = {options.id, *chosen, *(options.models or [])}
        free = [name for name in self.visible if name not in kept]
        telling = self._giveaways(free, options.predicted) if options.predicted else []
        if table.matrix is None and len(self.visible) > 1:
            telling += [name for name in label_columns(table, free) if name not in telling]
        announce(telling)
        self.visible = [name for name in self.visible if name not in telling]
        self.content = [name for name in self.visible if name != options.id]
        if table.digests is not None:
            self.content = self.visible

    def _giveaways(self, columns: list[str], models: list[str]) -> list[str]:
        return giveaways(
            self._reader.take(np.arange(min(len(self.table), GLANCE))), columns, models
        )

    @cached_property
    def is_shown_apart(self) -> bool:
        """Whether rows that look alike are copies. Models that saw more show that they are not."""
        if not self._advice or not self.visible:
            return bool(self.visible)
        shown, whole = int(self._alike(self.visible).max()) + 1, int(self.twins.max()) + 1
        return shown >= APART * max(whole, min(len(self), MANY_KINDS))

    def __len__(self) -> int:
        return len(self.positions)

    def id_of(self, row: int) -> Hashable:
        return self.ids[int(self.positions[row])]

    def show(self, row: int) -> dict[str, Any]:
        """With the row's id, where the models must have seen more than these cells."""
        cells = self._cells(row) if self.visible or not self._advice else {}
        if not self._advice or self._options.id in cells or self.is_shown_apart:
            return cells
        name = self.id_of(row) if self._options.id is None else self.reference(row)
        return {"row id" if "row" in cells else "row": name} | cells

    def reference(self, row: int) -> Any:
        return self.references[1][int(self.positions[row])]

    @cached_property
    def references(self) -> tuple[str, Sequence[Any]]:
        """How a reader finds each row of the table: a heading, and a value that is not hidden."""
        table, column = self.table, self._options.id
        if column in self.visible or (column is None and not isinstance(self.ids, range)):
            return column or table.key or "index", self.ids
        for name in self.visible:
            if name.lower() == "id" and (cells := table.column(name, "id")).is_unique().all():
                return name, cells.to_list()
        if table.lines is not None:
            return "line", table.lines.tolist()
        if table.path is None or table.matrix is not None:
            return "position", range(len(table))
        return "row", range(1, len(table) + 1)

    def _cells(self, row: int) -> dict[str, Any]:
        position = int(self.positions[row])
        if (table := self.table).stored is None:
            at = position
        else:
            table, at = self._reader.take(np.array([position])), 0
        if table.matrix is not None:
            return {"row": position, "values": table.dense(slice(at, at + 1))[0]}
        return {name: table.frame[name][at] for name in self.visible}

    def images(self, row: int) -> dict[str, Path]:
        """The row's files in the shown columns of image paths, if they really are images."""
        return {name: Path(f) for name, f in self._image_files(row).items() if pictures.side(f)}

    def unreadable(self, row: int) -> list[str]:
        """The image files that the row names, but that are missing or no images."""
        return [file for file in self._image_files(row).values() if not pictures.side(file)]

    def _image_files(self, row: int) -> dict[str, str]:
        return {
            name: file_of(self.table, cell)
            for name, cell in self.show(row).items()
            if isinstance(cell, str)
            and cell.strip().lower().endswith(IMAGES)
            and name in self._image_columns
        }

    @cached_property
    def _image_columns(self) -> set[str]:
        sample = self._reader.take(self.positions[self._sampled(SAMPLE)])
        return {name for name in self.visible if pictures.names_images(sample.frame[name])}

    def align(self, ids: Sequence[Hashable], contents: Hashes, columns: list[str]) -> Hashes:
        """Finds the rows that a job already has, and returns the contents of the others."""
        table = self.table
        way_out = (
            "Put it back as it was (rows may be reordered or added), or start another job file."
        )
        if lost := [name for name in columns if name not in table.frame.columns]:
            raise JobFileError(f"{table.name} no longer has the column {lost[0]!r}. {way_out}")
        if not len(contents):
            self._check_stored(columns)
        now = self._contents(columns)
        if not len(contents):
            return now
        found, ids_suffice = identity.match(
            (ids, contents), (self.ids, now), by_id=self._options.id is not None
        )
        fresh = np.flatnonzero(np.bincount(found[found >= 0], minlength=len(table)) == 0)
        if len(missing := np.flatnonzero(found < 0)):
            first = ids[missing[0]]
            edited = (row for row in fresh.tolist() if str(self.ids[row]) == str(first))
            row = next(edited, None)
            change = "is gone" if row is None else f"has been edited ({table.place(row)})"
            more = f", and {len(missing) - 1:,} more are edited or gone" if len(missing) > 1 else ""
            raise JobFileError(
                f"{table.name} has changed since the job began: the row with id {first!r} "
                f"{change}{more}. {way_out}"
            )
        self.positions = np.concatenate([found, fresh])
        if not ids_suffice:
            _, kinds, sizes = np.unique(
                now[self.positions], return_inverse=True, return_counts=True
            )
            self.confusable = np.where(sizes[kinds] > 1, kinds, -1)
        return np.asarray(now[fresh])

    def keep(self, rows: int) -> None:
        """Leaves out the rows that `align` found beyond the job's own."""
        self.positions = self.positions[:rows]
        self.confusable = None if self.confusable is None else self.confusable[:rows]

    @cached_property
    def shuffled(self) -> Ints:
        """The rows in a random order, whose start is a fair sample of any subset of them."""
        return np.argsort(stream(self._options.seed, "sample").random(len(self)))

    def sample_size(self, answers: int) -> int:
        """How many rows a learner holds in memory after so many answers."""
        # Where even a full sample is a small share of the rows, half of one does about as well.
        most = SAMPLE // 2 if len(self) > 5 * SAMPLE else min(len(self), SAMPLE)
        if self.is_sketched and len(self) > SAMPLE and answers < SKETCHED_ANSWERS:
            most = SAMPLE // 4
        return self._growth.size(answers, most)

    @cached_property
    def _growth(self) -> Growth:
        return Growth.of(self.columns, len(self), self._options)

    def sample_of(self, rows: Ints, answers: int) -> Ints:
        """A fair sample of these rows, sorted."""
        if len(rows) <= (size := self.sample_size(answers)):
            return rows
        return np.sort(self.shuffled[np.isin(self.shuffled, rows, kind="table")][:size])

    def _sampled(self, size: int) -> Ints:
        return np.sort(self.shuffled[:size])

    @cached_property
    def columns(self) -> list[Column]:
        """What each column is, judged by the sample."""
        chosen = self._options.features
        if not (names := list(dict.fromkeys(chosen or self.content))):
            return []
        sample = self._reader.take(self.positions[self._sampled(SAMPLE)])
        return roles(sample, self.table, names, chosen=bool(chosen))

    def settle_models(self, saved: Options | None, *, is_search: bool = False) -> Options:
        """The options, with the text and image models that the job is to keep."""

        def sample() -> tuple[list[Column], Table]:
            return self.columns, self._reader.take(self.positions[self._sampled(GLANCE)])

        self._options = settle_models(self._options, saved, sample, is_search=is_search)
        return self._options

    @property
    def has_features(self) -> bool:
        return self.table.matrix is not None or any(column.is_used for column in self.columns)

    @cached_property
    def groups(self) -> Ints:
        """Rows with the same features and predictions have the same number."""
        if not self._advice:
            return self.feature_groups
        if self.has_features and self.is_shown_apart:
            return self._alike(self._used + self._advice)
        return np.arange(len(self))

    @cached_property
    def feature_groups(self) -> Ints:
        """Rows with the same features have the same number."""
        return self._alike(self._used)

    @property
    def learned_from(self) -> list[str]:
        return list(dict.fromkeys([*(self._options.features or self.content), *self._advice]))

    def take(self, rows: Ints) -> Table:
        return self._reader.take(self.positions[rows])

    @property
    def _used(self) -> list[str]:
        return [column.name for column in self.columns if column.is_used]

    @cached_property
    def twins(self) -> Ints:
        """Rows that an oracle is shown alike, and that models judge alike, have the same number."""
        hashes = self._contents(self.visible + self._advice)
        if self.table.matrix is None and self.visible:  # 3.1 and 3.10 are one number, but two texts
            shown = self._reader.scan(identity.hash_shown, self.visible, "Reading the rows")
            hashes = hashes ^ np.concatenate(list(shown))
        return self._numbered(hashes)

    def _alike(self, columns: list[str]) -> Ints:
        return self._numbered(self._contents(columns))

    def _numbered(self, hashes: Hashes) -> Ints:
        """In the order of `shuffled`, so that how a cell is spelled changes no choice."""
        hashes = hashes[self.positions[self.shuffled]]
        numbers = np.empty(len(self), dtype=np.int32)
        if np.diff(np.sort(hashes)).all():
            numbers[self.shuffled] = np.arange(len(self))
        else:
            _, first, kinds = np.unique(hashes, return_index=True, return_inverse=True)
            numbers[self.shuffled] = np.argsort(np.argsort(first))[kinds]
        return numbers

    def _contents(self, columns: list[str]) -> Hashes:
        """Each row's hash, in the table's order."""
        if self.table.digests is not None and columns:
            return self.table.digests
        if tuple(columns) not in self._hashes:
            self._inspect([columns], hashing.check_finite)
        return self._hashes[tuple(columns)]

    def _check_stored(self, *also: list[str]) -> None:
        """Finds bad cells before questions are spent, in the pass that hashes the features."""
        if isinstance(self.table.frame, Stored) and not self._is_checked:
            parser = Parser(self.table, self.columns)
            self._inspect([parser.names, *also], parser.check)
            self._is_checked = True

    def _inspect(self, sets: list[list[str]], check: Callable[[Table], None]) -> None:
        keys = list(dict.fromkeys(map(tuple, sets)))
        names = list(dict.fromkeys(name for key in keys for name in key))
        parts = self._reader.scan(
            partial(hashing.inspected, keys, check), names, "Reading the rows"
        )
        self._hashes |= dict(zip(keys, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def feature_space(self, answers: int) -> FeatureSpace:
        """The features in force after so many answers: one object while `sample_size` stays."""
        size = self.sample_size(answers)
        if (space := self._spaces.get(size)) is not None:
            return space
        with self._fitting:
            if size not in self._spaces:
                is_first = self._inputs is None
                self._check_stored()
                self._inputs = self._inputs or Inputs(
                    self._reader, self.columns, self._options, self.cache
                )
                space = FeatureSpace(self._sampled(size), self.positions, self._inputs, self.cache)
                # The one before stays, as a fit on it may be in use while the next is made.
                self._spaces = dict([*self._spaces.items()][-1:]) | {size: space}
                if is_first:
                    log.info("%s", space.describe())
                    self._work_ahead(self._inputs, size)
            return self._spaces[size]

    def _work_ahead(self, inputs: Inputs, done: int) -> None:
        """First the rows that the sample will grow into, then the others as the table has them."""
        if inputs.is_slow and done < len(self):
            soon, later = np.split(self.positions[self.shuffled], [SAMPLE])
            ahead = partial(inputs.prepare, soon[done:], np.sort(later))
            self._stop_working = work_ahead(self, ahead)

    def close(self) -> None:
        """Stops all work in the background. Rows can still be read."""
        self._reader.runner.close()
        self._stop_working()
        self.cache.close()
