"""What an audit counts. The ladder and the sample bound *faults*, whatever those are."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.certify.certificate import Certificate
from askless.schema.questions import SKIPPED, UNKNOWN
from askless.schema.records import Claimed

WIDEST = 0.3  # a bound that allows more than this share says little, unless it was the target


class Scored(Protocol):
    @property
    def doubt(self) -> Floats: ...

    @property
    def sought(self) -> Floats: ...


class Target(ABC):
    @abstractmethod
    def exposed(self, labels: Ints) -> Mask:
        """Which of these labels could be a fault."""

    @abstractmethod
    def faults(self, labels: Ints, answers: Ints) -> Mask:
        """Where an answer counts against its label. A skip does, since it might have."""

    @abstractmethod
    def signal(self, forecast: Scored) -> Floats:
        """The learner's uncalibrated chance of what `outcome` marks."""

    @abstractmethod
    def outcome(self, labels: Ints, answers: Ints) -> Mask: ...

    @abstractmethod
    def allowed(self, share: float, answers: Ints, expected: int = 0) -> int:
        """The faults that a target allows, once `expected` more rows have had the `outcome`."""

    @abstractmethod
    def proved(self, base: Certificate, claim: Claimed | None, answers: Ints) -> Certificate:
        """Adds the share that `base.max_wrong` faults amount to."""


class MaxError(Target):
    """A fault is a wrong label."""

    def exposed(self, labels: Ints) -> Mask:
        return np.ones(len(labels), bool)

    def faults(self, labels: Ints, answers: Ints) -> Mask:
        return np.asarray((answers != UNKNOWN) & (answers != labels))

    def signal(self, forecast: Scored) -> Floats:
        return forecast.doubt

    def outcome(self, labels: Ints, answers: Ints) -> Mask:
        return np.asarray(answers != labels)

    def allowed(self, share: float, answers: Ints, expected: int = 0) -> int:
        return errors_allowed(share, len(answers))

    def proved(self, base: Certificate, claim: Claimed | None, answers: Ints) -> Certificate:
        target = claim.target if claim else None
        share = target if claim and claim.rates else base.max_wrong / base.rows
        is_short = target is not None and (share or 0) > target
        return _judged(replace(base, max_error=share), share or 0, target, is_short=is_short)


@dataclass(frozen=True)
class MinRecall(Target):
    """A fault is a row of the class `positive` that is labelled otherwise."""

    positive: int

    def exposed(self, labels: Ints) -> Mask:
        return np.asarray(labels != self.positive)

    def faults(self, labels: Ints, answers: Ints) -> Mask:
        is_against = (answers == self.positive) & (answers != UNKNOWN) | (answers == SKIPPED)
        return np.asarray(self.exposed(labels) & is_against)

    def signal(self, forecast: Scored) -> Floats:
        return forecast.sought

    def outcome(self, labels: Ints, answers: Ints) -> Mask:
        return np.asarray(answers == self.positive)

    def found(self, answers: Ints) -> int:
        return 0 if self.positive == UNKNOWN else int((answers == self.positive).sum())

    def allowed(self, share: float, answers: Ints, expected: int = 0) -> int:
        """
        >>> [MinRecall(1).allowed(0.95, np.ones(found)) for found in (38, 37)]
        [2, 1]
        """
        recall = Fraction(str(share))
        return int((self.found(answers) + expected) * (1 - recall) / recall)

    def proved(self, base: Certificate, claim: Claimed | None, answers: Ints) -> Certificate:
        target, found, missed = claim.target if claim else None, self.found(answers), base.max_wrong
        share = target if claim and claim.rates else found / (found + missed) if missed else 1.0
        is_short = (share or 0) < (target or 0)
        base = replace(base, min_recall=share, found=found)
        return _judged(base, 1 - (share or 0), target, is_short=is_short)


def _judged(base: Certificate, lost: float, target: float | None, *, is_short: bool) -> Certificate:
    is_wide = lost > WIDEST and (is_short or target is None)
    return replace(base, short_of=target if is_short else None, is_weak=base.is_weak or is_wide)


def target_for(sought: int | None) -> Target:
    return MaxError() if sought is None else MinRecall(sought)


def errors_allowed(max_error: float, rows: int) -> int:
    """In exact arithmetic: as floats, 0.29 * 100 is below 29.

    >>> errors_allowed(0.29, 100)
    29
    """
    return int(Fraction(str(max_error)) * rows)
