"""What a measuring job has found and proved, in words, as JSON and as a frame."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import polars as pl

from askless.base.text import printable
from askless.certify.certificate import percent
from askless.certify.claims import by_answers
from askless.certify.interval import Interval
from askless.certify.targets import WIDEST
from askless.goals.measure.claims import is_finished
from askless.goals.measure.figures import ByClass, Figures
from askless.goals.measure.mismatch import mismatches
from askless.goals.summary import Findings, Listing, Summary
from askless.schema.questions import SKIPPED, UNKNOWN, Label
from askless.store.state import State

#: With more groups than this, the differences listed are only those from the largest group.
ALL_PAIRS = 4
LISTED_CLASSES, LISTED_LINES, LONGEST_NAME = 12, 80, 40
#: A margin counts as met within this factor.
TOLERANCE = 1.2
#: The columns before and after the class.
ABOUT = ("figure", "model", "group", "versus")
NUMBERS = ("value", "low", "high")


@dataclass(frozen=True)
class Line:
    """One figure: a "share", "difference", "accuracy", "precision" or "recall".

    `group` and `versus` are the names of groups, as text. A share of all rows has neither.
    """

    figure: str
    model: str | None
    group: str | None
    versus: str | None
    label: Label | None
    interval: Interval

    @property
    def title(self) -> str:
        if self.model is not None:
            return f"{self.figure} of {_short(self.model)}"
        if self.versus is not None:
            return f"{_short(self.group)} minus {_short(self.versus)}"
        return "share of all rows" if self.group is None else f"share in {_short(self.group)}"


class Measurement(Figures, Findings):
    """`confidence` covers all the `claims` that the intervals rest on."""

    _has_hidden_groups = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.margin = state.options.margin
        self._is_informed = bool((state.answers >= 0).any())
        self._has_unasked = bool((state.answers == UNKNOWN).any())
        drawn = [survey.claim.delta for survey in state.surveys if survey.rounds]
        self.claims = len(drawn) if self._has_unasked else 0
        self.confidence = max(0.0, round(1 - sum(drawn[: self.claims]), 12))
        self._is_finished = not state.open and is_finished(state)
        self._can_go_on = self._is_informed and self._has_unasked and state.room > 0
        self._has_skips = bool((state.answers == SKIPPED).any())

    @property
    def is_short(self) -> bool:
        assert self.margin is not None
        return self.widest > TOLERANCE * self.margin

    @property
    def is_done(self) -> bool:
        """The plan is only a forecast. Where it fell short and more draws would help, they follow:
        the intervals hold wherever the draws stop."""
        assert self.margin is not None
        if not (self._is_finished and self._can_go_on and self.is_short):
            return self._is_finished
        return self.reducible <= TOLERANCE * self.margin

    def next_steps(self) -> list[str]:
        """For a job that is done, but short of its margin."""
        steps = []
        if self._has_unasked and not self._can_go_on:
            steps.append("For narrower intervals, run it again with a larger budget.")
        if self._has_skips:
            steps.append(
                "Skipped rows widen the intervals, and no other answers make up for them. "
                "--retry-skipped asks about them again."
            )
        return steps

    def without_groups(self) -> "Measurement":
        """For someone who may not see the column `by`."""
        shown = copy(self)
        shown.shares, shown.widest, shown.groups, shown.sizes = self.shares, self.widest, {}, {}
        shown.lines = [line for line in self.lines if line.group is None]
        shown._has_hidden_groups = True
        return shown

    @cached_property
    def lines(self) -> list[Line]:
        """Every figure, those that the margin applies to first."""
        return list(self._lines()) if self._is_informed else []

    def _lines(self) -> Iterator[Line]:
        def each(figure: str, table: ByClass, *about: str | None) -> Iterator[Line]:
            model, group, versus = about
            return (Line(figure, model, group, versus, *item) for item in table.items())

        for name, interval in self.accuracy.items():
            yield Line("accuracy", name, None, None, None, interval)
        yield from each("share", self.shares, None, None, None)
        for group, table in self.groups.items():
            yield from each("share", table, None, _named(group), None)
        for pair in self._pairs():
            yield from each("difference", self.difference(*pair), None, *map(_named, pair))
        for name in self.models:
            yield from each("precision", self.precision[name], name, None, None)
            yield from each("recall", self.recall[name], name, None, None)

    def _pairs(self) -> list[tuple[Label | None, Label | None]]:
        if len(self.sizes) <= ALL_PAIRS:
            return list(combinations(self.sizes, 2))
        largest = max(self.sizes, key=self.sizes.__getitem__)
        return [(group, largest) for group in self.sizes if group != largest]

    def listing(self) -> Listing | None:
        if not self.lines:
            return None
        largest = sorted(self.shares, key=lambda label: -self.shares[label].low)[:LISTED_CLASSES]
        shown = [line for line in self.lines if line.label in (None, *largest)][:LISTED_LINES]
        titles = [line.title for line in shown]
        rows = [
            [title * (title != above), _short(line.label), *line.interval.cells()]
            for line, title, above in zip(shown, titles, ["", *titles], strict=False)
        ]
        caption = f"Each interval holds with {percent(self.confidence)} confidence, taken alone."
        header = ["figure", "class", "estimate", "low", "high"]
        return Listing(header, rows, caption, len(self.lines) - len(shown))

    def remarks(self) -> list[str]:
        if not self._is_informed:
            return []
        remarks = [
            "A skipped row could be of any class: it counts against each lower bound, and for each "
            "upper bound."
        ] * self._has_skips
        if self._has_unasked:
            remarks.append(
                "Among many figures, expect a few to miss. A tighter margin later is a new claim, "
                "which draws afresh and lowers the confidence a little."
            )
        if self._has_hidden_groups:
            remarks.append("The groups' column is hidden here. askless export gives their figures.")
        return remarks

    def as_json(self) -> dict[str, Any]:
        return {"margin": self.margin, "by": self.by, "figures": self._records()}

    def frame(self) -> pl.DataFrame:
        """A line for each figure. Cells that do not apply are empty."""
        records = self._records()
        kinds = dict.fromkeys(ABOUT, pl.String) | dict.fromkeys(NUMBERS, pl.Float64)
        labels = pl.Series("class", [record["class"] for record in records], strict=False)
        return pl.DataFrame(records, schema=kinds).insert_column(len(ABOUT), labels)

    def _records(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(line, name) for name in ABOUT}
            | {"class": line.label}
            | {k: None if math.isnan(v) else round(v, 9) for k, v in asdict(line.interval).items()}
            for line in self.lines
        ]


def _named(group: Label | None) -> str:
    return "(empty)" if group is None else str(group)


def _short(name: object) -> str:
    text = "" if name is None else " ".join(printable(name).split())
    return text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 1] + "…"


def summary(state: State) -> Summary:
    if not state.surveys:
        return Summary(None)
    measured, warnings = Measurement(state), mismatches(state)
    if not measured.is_done or not (state.answers >= 0).any():
        return Summary(None, measured, warnings=warnings)
    assert measured.margin is not None
    base = by_answers(state)
    certificate = replace(
        base,
        is_weak=base.is_weak or 2 * measured.widest > max(WIDEST, 2 * TOLERANCE * measured.margin),
        confidence=measured.confidence,
        claims=max(1, measured.claims),
        max_wrong=int((state.answers == UNKNOWN).sum()),
        margin=measured.widest,
        short_of=measured.margin if measured.is_short else None,
    )
    warnings += measured.next_steps() if measured.is_short else []
    return Summary(certificate, measured, warnings=warnings)
