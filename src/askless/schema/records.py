"""The entries of a job's journal. Their names and fields are the job file's format.

Rows are numbered in the order in which the job first saw them, and classes likewise.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

from askless.base.arrays import Floats, Hashes, Ints, Mask
from askless.schema.questions import Label


@dataclass(frozen=True)
class Configured:
    """The options from here on, and the input file, if the rows came from one."""

    options: dict[str, Any]
    source: str | None


@dataclass(frozen=True)
class RowsAdded:
    """`contents` hashes each row's `columns`. `ids` is None where they are the row numbers."""

    columns: list[str]
    contents: Hashes
    ids: list[Any] | None


@dataclass(frozen=True)
class Moved:
    """The ids that the job's rows have from here on, after they were found by content."""

    ids: list[Any]


@dataclass(frozen=True)
class Reread:
    """The rows' ids and hashes from here on, after their file was first read as the right text."""

    ids: list[Any] | None
    contents: Hashes


@dataclass(frozen=True)
class Imported:
    """Labels from the `known` column."""

    rows: Ints
    labels: list[Label]


@dataclass(frozen=True)
class Foreseen:
    """Classes that the `predicted` columns hold. This numbers them before any answer does."""

    labels: list[Label]


@dataclass(frozen=True)
class Voted:
    """Comparisons made before the job: in each line of `pairs`, the first row won."""

    pairs: Ints


@dataclass(frozen=True)
class Forecast:
    """What the learner believed of some rows, after `seen` answers and before theirs.

    `doubt` is its chance of being wrong and `sought` the chance of the class whose recall is the
    goal, or NaN. Neither is calibrated.
    """

    rows: Ints
    labels: Ints
    doubt: Floats
    sought: Floats
    seen: int


@dataclass(frozen=True)
class Posed(Forecast):
    """Questions, numbered on from the last. `memos` is the learner's own, a row per question."""

    reason: str
    memos: Floats

    def only(self, kept: Mask) -> "Posed":
        parts = self.rows[kept], self.labels[kept], self.doubt[kept], self.sought[kept]
        return Posed(*parts, self.seen, self.reason, self.memos[kept])


@dataclass(frozen=True)
class Kept:
    """The cells that the models learn from, of rows that were asked or given, for `start_from`."""

    rows: Ints
    form: str
    cells: Ints


@dataclass(frozen=True)
class Inherited:
    """The first record of a job that starts from another: its classes, and its answered rows.

    `names` and `renames` rebuild the classes under the same numbers. `labels` go with the `cells`.
    """

    names: list[Label]
    renames: list[tuple[int, int, Label]]
    retired: list[int]
    offered: list[int]
    #: The share of its labels that the earlier job estimated to be wrong.
    error: float
    labels: Ints
    form: str
    cells: Ints


@dataclass(frozen=True)
class Recalled(Posed):
    """What an earlier job expected of some of the `Inherited` rows. They are not asked again."""


@dataclass(frozen=True)
class Proposed:
    """Questions with no forecast, numbered on from the last: each one row, or two to compare."""

    questions: list[list[int]]
    reason: str


@dataclass(frozen=True)
class Repeated:
    """Questions about rows that have an answer, numbered on from the last.

    Each reason is "random", which alone measures agreement; "doubted"; or "control", which
    tests whether a program still answers.
    """

    rows: Ints
    reasons: list[str]


@dataclass(frozen=True)
class Frozen(Forecast):
    """The next rows of the audit, in order, with the labels that only the oracle can now change."""


@dataclass(frozen=True)
class Answered:
    """A label, or None for a skip; volunteered if there is no question. `copies` share it.

    `by` names who answered, if that was said. One that `settles` overrules every opinion.
    """

    question: int | None
    row: int
    label: Label | None
    copies: list[int]
    by: str | None = None
    settles: bool = False


@dataclass(frozen=True)
class Compared:
    """Whether the question's first row is at least as positive; None if the oracle cannot tell."""

    question: int
    at_least: bool | None
    by: str | None = None
    #: Its part of the budget had gone to other questions, so it counts as given, not as asked.
    is_late: bool = False


@dataclass(frozen=True)
class Delegated:
    """The rows that a helper sees next, as a "trial" or for "votes".

    There are none if it has "failed", or if its trial starts anew ("retry").
    """

    rows: Ints
    by: str
    reason: str


@dataclass(frozen=True)
class Helped:
    """A helper's votes: a label or None for each row, and its confidence or NaN."""

    rows: Ints
    labels: list[Label | None]
    confidence: Floats
    by: str


@dataclass(frozen=True)
class Renamed:
    """The class `old` is called `new` from here on. If that class exists, the two are merged.

    `seen` holds the rows whose questions had been handed out, and had no answer yet.
    """

    old: Label
    new: Label
    by: str | None = None
    seen: list[int] | None = None


@dataclass(frozen=True)
class Reopened:
    """These rows' answers no longer count.

    If the class `split` is retired, or classes are `added`, the task is new, and so is its claim.
    """

    rows: Ints
    split: Label | None = None
    added: list[Label] | None = None


@dataclass(frozen=True)
class Undone:
    """Takes back the latest answer or renaming that still stands; with `by`, of that name."""

    by: str | None = None


@dataclass(frozen=True)
class Aliased:
    """The person who answered as `former` is called `name` from here on."""

    former: str
    name: str


@dataclass(frozen=True)
class Claimed:
    """Starts an audit, which may be wrong with probability `delta`.

    A ladder has `rates` and promises at most `allowed` faults, the share `target`. A sample has
    no rates, and asks about `size` rows. A fault is a wrong label or, if `positive` is a class,
    a missed row of it.

    A ladder sets a `reserve` aside beside its `delta`. If it is `GivenUp`, the next claim
    `is_restart`, and has that reserve to share between its own two.
    """

    number: int
    goal: dict[str, Any]
    rows: int
    budget: int | None
    delta: float
    positive: int | None
    target: float | None
    allowed: int
    rates: list[float]
    size: int
    reserve: float = 0.0
    is_restart: bool = False


@dataclass(frozen=True)
class GivenUp:
    """The audit of the claim with this `number` is dropped, and its predictions with it."""

    number: int


@dataclass(frozen=True)
class Estimated:
    """Beliefs, for `status`: the share of wrong labels, and the questions in all by the end."""

    error: float | None
    total: int | None
    #: A range for `error`.
    low: float | None = None
    high: float | None = None
    #: In a recall job: the share of the positives that have their label, and a range for it.
    recall: list[float] | None = None
    #: The rows that have no answer, and are predicted to be positive.
    unread: int = 0


@dataclass(frozen=True)
class Entered:
    """A pick's models, their classes, a hash of their predictions, and the bounds on ζ."""

    names: list[str | int]
    classes: list[Label]
    digest: str
    zeta: list[float]
    #: The places of the models in each set that predicts the same on every row.
    alike: list[list[int]] | None = None


@dataclass(frozen=True)
class Staked:
    """Completes a pick's claim: the rows answered `before` it, and each model's share of delta."""

    before: Ints
    levels: Floats


@dataclass(frozen=True)
class Ranked:
    """Where a pick stands. The predictions are not in the journal, so what follows from them is.

    Per model: the answers that it got `right`, its `chances` of being the best, and its `gaps` in
    accuracy to `best` (an estimate, a low and a high). No model is right on more than `bound` rows
    beyond `best`: for certain if `is_exact`, else by the last claim. `regret` is an online
    method's, against `best`. `candidate` is the model under audit. With `is_final` no question is
    left.
    """

    best: int
    right: Ints
    gaps: Floats
    chances: Floats
    bound: int | None
    is_exact: bool
    regret: float | None
    candidate: int | None
    is_final: bool = False


@dataclass(frozen=True)
class Surveyed:
    """Starts a measuring job's claim, each of whose intervals may miss with probability `delta`.

    `parts` has a line for each row: its place in `groups`, then for each of the columns `models`
    the place of its prediction in `labels`, or `UNKNOWN`.
    """

    number: int
    delta: float
    confidence: float
    margin: float
    groups: list[Label | None]
    models: list[str]
    labels: list[Label]
    parts: Ints


@dataclass(frozen=True)
class Drawn:
    """A round of that claim. `rows` has the draws, in order.

    Each draw's chance was its entry of `weights`, over what was left of the `mass` of all weights.
    The rows that are `known` have left the draws since the last round. The forecast gave the draws
    their `chances` of each class, and `moments` sums it up over all rows that could be drawn, with
    the claim's `labels` taken for the class numbers `codes`.
    `horizon` draws were planned from here on, to reach `margin`; with `is_final`, none follow.
    The learner, after `seen` answers, gave the rows these `contenders` and `log_chances`.
    """

    rows: Ints
    weights: Floats
    mass: float
    least_weight: float
    known: Ints
    chances: Floats
    moments: Floats
    codes: Ints
    horizon: int
    margin: float
    is_final: bool
    contenders: Ints
    log_chances: Floats
    seen: int


Record: TypeAlias = (
    Configured
    | RowsAdded
    | Moved
    | Kept
    | Inherited
    | Recalled
    | Reread
    | Repeated
    | Delegated
    | Helped
    | Renamed
    | Reopened
    | Imported
    | Foreseen
    | Voted
    | Posed
    | Proposed
    | Frozen
    | Answered
    | Compared
    | Undone
    | Aliased
    | Claimed
    | GivenUp
    | Estimated
    | Entered
    | Staked
    | Ranked
    | Surveyed
    | Drawn
)
