"""The changes that can be taken back."""

from dataclasses import dataclass, field

from askless.schema.classes import Rename
from askless.store.resolvers import Entry


@dataclass(frozen=True)
class Change:
    """An answer, as its own entry and then its copies'; or a class's new name."""

    by: str | None
    entries: list[tuple[tuple[int, ...], Entry]] = field(default_factory=list)
    rename: Rename | None = None
    #: If no question was open: how many there were. Later ones lapse when this is taken back.
    questions: int | None = None
    #: Whether the task has changed since, so that it can be corrected but not taken back.
    is_final: bool = False

    @property
    def rows(self) -> tuple[int, ...]:
        return self.entries[0][0] if self.entries else ()
