"""A diagnosis, as plain data. Nothing in it is certified."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal

from askless.schema.questions import Label

Verdict = Literal["helps", "may help", "will not help", "unknown"]
Cause = Literal[
    "no signal",
    "small pool",
    "few positives",
    "noise",
    "one class",
    "unseen classes",
    "all labelled",
]


@dataclass(frozen=True)
class Estimate:
    """A best guess, None where there can be none, and the ends of a plausible range."""

    likely: float | None
    low: float
    high: float


@dataclass(frozen=True)
class Drag:
    """A logistic fit against a localised one: each one's mistakes on `answers` held-out answers,
    and the share of the pool that they label differently.
    """

    dragged: bool
    answers: int
    convex_mistakes: int
    localised_mistakes: int
    moved: float


@dataclass(frozen=True)
class Curve:
    """The true error, or for recall the share missed. At `good` it first falls to the target."""

    questions: list[int]
    errors: list[float]
    good: int | None
    cut_short: bool


@dataclass(frozen=True)
class Simulation:
    """A whole job without the pilot, and the same models on random questions."""

    max_error: float | None
    min_recall: float | None
    askless: Curve
    random: Curve
    certified: int | None

    @property
    def allowed(self) -> float:
        return 1 - self.min_recall if self.min_recall else self.max_error or 0.0


@dataclass(frozen=True)
class Findings:
    """Estimates, all of them.

    Attributes
    ----------
    questions, given
        Answers from the oracle, over all sessions; and known labels.
    verdict, cause
        Whether active labelling will help at the job's target, and what stands in its way.
    forecasts
        For each of several values of that target, the questions in all, the pilot's included.
    classes
        Each class's share of the pool.
    error, noise
        The share of unasked rows that the models get wrong; and that more answers will not put
        right. While the error is still falling, the noise has only a range.
    drag
        For two classes in few columns: whether far, noisy rows pull a convex fit off the boundary.
    contested, zeta
        For several `predicted` columns: the share of rows on which they differ, and bounds on ζ.
    disagreement_coefficient
        Of those columns, or of an assumed threshold or interval.
    positives
        For recall: the rows of the positive class in the whole pool.
    agreement
        How often the helper, or each `predicted` column, gives the oracle's answer.
    helper_questions, cost
        The helper's calls; and those and the answers together, in questions.
    answers
        The pilot's answers by row id, so that none is lost where there was no job file.
    """

    rows: int
    questions: int
    given: int
    max_error: float | None
    min_recall: float | None
    confidence: float
    verdict: Verdict
    cause: Cause | None
    forecasts: dict[float, Estimate]
    classes: dict[Label, Estimate] = field(default_factory=dict)
    error: Estimate | None = None
    noise: Estimate | None = None
    drag: Drag | None = None
    contested: float | None = None
    zeta: Estimate | None = None
    disagreement_coefficient: float | None = None
    positives: Estimate | None = None
    agreement: dict[str, Estimate] = field(default_factory=dict)
    helper_questions: int = 0
    cost: float = 0.0
    notes: list[str] = field(default_factory=list)
    simulation: Simulation | None = None
    answers: dict[Hashable, Label] = field(default_factory=dict, repr=False)
    certificate: None = None

    @property
    def target(self) -> float:
        return self.min_recall or self.max_error or 0.0
