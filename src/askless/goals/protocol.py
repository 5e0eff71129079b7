"""What a job needs of its goal. A job asks and records; the goal decides and concludes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from askless.base.arrays import Floats, Ints, Mask
from askless.forecast.snapshot import Snapshot
from askless.goals.summary import Summary
from askless.learners.protocol import Fit
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.schema.questions import Label
from askless.schema.records import Record
from askless.store.state import State
from askless.tables.table import Table


@dataclass(frozen=True)
class Setting:
    """What a goal is made from. `state` has yet to take the records of this opening."""

    state: State
    options: Options
    table: Table
    #: The rows, and the classifier, as the caller gave them.
    data: Any
    model: Any
    cache: Path | None
    scheduler: str | None


@dataclass(frozen=True)
class Delivery:
    """Per row: a class number, the estimated chance that it is wrong, and whether it is inferred.

    `snapshot` has the trained model, if there is one. A pick's models `vote` on new rows instead.
    The last three fields are those of `Result`.
    """

    labels: Ints
    risk: Floats
    inferred: Mask
    summary: Summary
    snapshot: Snapshot | None = None
    vote: Callable[[Table], Ints] | None = None
    rule: str | None = None
    positive: Label | None = None
    contradiction: Sequence[tuple[Hashable, ...]] = field(default_factory=list)


class Goal(ABC):
    """Keeps caches only: each step is a function of the journal and the rows."""

    pool: Pool
    #: Whether a helper that passes its trial goes on to other rows.
    takes_votes = True

    def __init__(self, setting: Setting) -> None:
        self.state = setting.state
        #: A goal may settle options that were left open. These are the ones that are recorded.
        self.options = setting.options

    @abstractmethod
    def open(self, records: list[Record]) -> list[Record]:
        """Checks what it can, now that the pool is aligned, and adds to the opening's records."""

    @abstractmethod
    def step(self, count: int, *, is_shared: bool) -> list[Record]:
        """The records that take the job one step on, towards about `count` new questions.

        None if it is done, or must wait for open questions. With `is_shared`, others hold those.
        """

    def examples(self, records: list[Record]) -> list[Record]:
        """What a later job needs to learn from the answers, and from those that `records` ask."""
        return []

    def reclass(self) -> list[Record]:
        """Drops what was worked out under the classes' old numbers."""
        return self.open([])

    def prepare(self, count: int, held: Collection[int]) -> None:  # noqa: B027
        """May start on the next step in the background, as `count` questions are handed out."""

    def latest_fit(self) -> Fit:
        """The fit behind the last step, by which a helper's rows are chosen."""
        raise NotImplementedError

    def view(self) -> State:
        """The state under the options by which questions are handed out."""
        return self.state

    @abstractmethod
    def summary(self) -> Summary: ...

    @abstractmethod
    def deliver(self) -> Delivery:
        """The labels as they stand. This changes no later question."""

    @abstractmethod
    def likely(self, row: int, count: int) -> Ints:
        """Up to `count` classes that the row may well have."""

    def close(self) -> None:
        self.pool.close()
