"""Reads columns of predicted classes, and finds such columns among others."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from askless.base.arrays import Ints
from askless.errors import InvalidAnswer, InvalidData
from askless.schema.labels import as_label, gist, number_in, plain
from askless.schema.questions import Label
from askless.tables.cells import ERRORS
from askless.tables.table import Table

SCORE_NAME = re.compile(r"(?i)(^|[\W_])(conf(idence)?|prob(a|ability)?|score|logit)s?($|[\W_\d])")
SAMPLE = 2000
MOST_FRACTIONS = 20
OFTEN = 0.3  # the share of rows on which two models agree at least


@dataclass(frozen=True)
class Coded:
    """A column as its distinct `values`, and for each row the place of its own among them."""

    values: pl.Series
    places: Ints

    @classmethod
    def of(cls, cells: pl.Series) -> "Coded":
        if cells.dtype.is_integer() and not cells.has_nulls():
            numbers = cells.to_numpy()
            if 0 <= numbers.min() <= numbers.max() < 128:  # most predictions, and much faster
                values = np.flatnonzero(np.bincount(numbers := numbers.astype(np.int8)))
                places = np.searchsorted(values, np.arange(128)).astype(np.int8)
                return cls(pl.Series(cells.name, values), places.take(numbers))
        if cells.dtype in (pl.Categorical, pl.Enum, pl.Null):
            cells = cells.cast(pl.String)
        distinct = cells.unique(maintain_order=True)
        if cells.dtype == pl.String:  # twice as fast as a look-up
            distinct = pl.concat(
                [named := distinct.drop_nulls(), distinct.filter(distinct.is_null())]
            )
            found = cells.cast(pl.Enum(named)).to_physical().fill_null(len(named)).to_numpy()
        else:
            found = cells.replace_strict(distinct, range(len(distinct))).to_numpy()
        return cls(distinct, found.astype(np.min_scalar_type(-len(distinct))))

    def labels(self, table: Table, option: str = "models") -> list[Label | None]:
        """For each value, the class that it names, or None for an abstention."""
        where = f"{table.name}, column {self.values.name!r}"
        try:
            labels = list(map(label_in, self.values.to_list()))
        except InvalidAnswer as error:
            raise InvalidData(f"{where}: {error} Name the predictions with {option}.") from error
        if len(fractions := _fractions(labels)) > MOST_FRACTIONS:
            raise InvalidData(
                f"{where} holds scores such as {fractions[0]!r}, but must hold predicted classes. "
                f"Turn them into classes, or leave the column out of {option}."
            )
        return labels

    def count(self, labels: Sequence[Label | None]) -> Counter[Label]:
        """How many rows have each class, given the class of each value."""
        counts: Counter[Label] = Counter()
        for label, rows in zip(labels, np.bincount(self.places).tolist(), strict=True):
            if label is not None:
                counts[label] += rows
        return counts


def label_in(cell: object) -> Label | None:
    label = as_label(cell)
    return None if label in ERRORS else label


def _fractions(labels: Iterable[Label | None]) -> list[Label | None]:
    return [label for label in labels if (number_in(label) or 0) % 1 > 0]


def unify(counts: Counter[Label], declared: Sequence[Label], table: Table) -> dict[Label, Label]:
    """For each spelling, its class's usual one. Where "01" is a class, "1" stays text beside it."""
    typed = {label: plain(label) for label in counts}
    padded = {number_in(label) for label in typed.values() if isinstance(label, str)}
    typed = {label: str(same) if same in padded else same for label, same in typed.items()}
    merged: Counter[Label] = Counter()
    for label, rows in counts.items():
        merged[typed[label]] += rows
    usual = table.spellings.settle(merged, f"{table.name}, predictions", declared)
    return {label: usual[same] for label, same in typed.items()}


def find_models(
    table: Table, columns: Sequence[str], named: Sequence[str], declared: Sequence[Label]
) -> list[str]:
    """Those of the columns that look like predictions: they draw on one stock of classes.

    The stock is that of the `named` models, or else of the columns that agree most with others.
    """
    sample = table.part(np.arange(0, len(table), 1 + len(table) // SAMPLE)).frame
    stock: dict[object, int] = {None: -1}

    def number(label: Label | None) -> int:
        return stock.setdefault(None if label is None else gist(label), len(stock))

    votes = {}
    for name in dict.fromkeys([*named, *columns]):
        if name in named or _may_predict(sample[name]):
            coded = Coded.of(sample[name])
            votes[name] = np.array([number(label) for label in coded.labels(table)])[coded.places]
    # Ids and texts hardly repeat. Nor do open answers, but those often match another model's.
    varied = [name for name in votes if name not in named and _is_varied(sample[name])]
    for name in varied:
        if not any(OFTEN <= _agreement(votes[name], other) < 1 for other in votes.values()):
            votes[name] = np.full(len(sample), -1)
    if not votes:
        return []
    team = list(named) or _agreeing(votes)
    classes = np.concatenate([[], *(votes[name] for name in team), list(map(number, declared))])

    def belongs(name: str, cells: Ints) -> bool:
        if name in varied:
            return any(_agreement(cells, votes[other]) >= OFTEN for other in team)
        shared = np.isin(cells[cells >= 0], classes).sum() / max(1, (cells >= 0).sum())
        # A model may favour a class that no other predicts, and still agree with them elsewhere.
        common = np.where(np.isin(cells, classes), cells, -1)
        return bool(
            shared >= 0.8
            or (shared >= OFTEN and any(_agreement(common, votes[n]) >= 0.5 for n in team))
        )

    # Poor models agree too seldom to join the team, but their classes join the stock.
    found = [name for name, cells in votes.items() if belongs(name, cells)]
    classes = np.concatenate([classes, *(votes[name] for name in found)])
    return [name for name, cells in votes.items() if belongs(name, cells)]


def _may_predict(cells: pl.Series) -> bool:
    dtype = cells.dtype
    if dtype.is_nested() or dtype.is_temporal() or dtype in (pl.Object, pl.Binary, pl.Decimal):
        return False
    fractions = _fractions(cells.drop_nulls().unique().to_list())
    return len(fractions) <= (0 if SCORE_NAME.search(cells.name) else 2)


def _is_varied(cells: pl.Series) -> bool:
    return cells.drop_nulls().n_unique() > max(5, 0.9 * cells.count())


def _agreement(a: Ints, b: Ints) -> float:
    """On the rows where neither abstains."""
    both = (a >= 0) & (b >= 0)
    return float((a == b)[both].sum() / max(1, both.sum()))


def _agreeing(votes: dict[str, Ints]) -> list[str]:
    """The column that most often agrees with others, and those that often agree with it.

    A labelling rule, which names one class or nothing, need agree with no other.
    """
    cells = np.column_stack(list(votes.values()))
    keys = cells + (cells.max() + 2) * np.arange(len(cells))[:, None]
    _, kinds, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    company = np.where(cells >= 0, sizes[kinds].reshape(cells.shape) - 1, 0)
    hub = cells[:, company.sum(axis=0).argmax()]

    def belongs(column: Ints) -> bool:
        used = Counter(column.tolist())
        is_rule = len(used) == 2 and used[-1] > len(column) / 2
        return is_rule or _agreement(column, hub) >= OFTEN

    return [name for name, column in votes.items() if belongs(column)]
