"""One claim of a measuring job, with the rounds of draws that it has had."""

from dataclasses import dataclass

from askless.schema.records import Drawn, Surveyed


@dataclass(frozen=True)
class Survey:
    claim: Surveyed
    rounds: list[Drawn]

    @property
    def is_drawn(self) -> bool:
        """Whether it has had its last round."""
        return bool(self.rounds) and self.rounds[-1].is_final
