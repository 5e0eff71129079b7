"""One claim of a measuring job, with the rounds of draws that it has had."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from askless.schema.questions import UNKNOWN
from askless.schema.records import Drawn, Surveyed


@dataclass(frozen=True)
class Survey:
    """`codes` are the class numbers of the claim's `labels`."""

    claim: Surveyed
    codes: list[int]
    rounds: list[Drawn]

    @cached_property
    def numbered(self) -> Surveyed:
        """The claim, with its predictions as class numbers."""
        parts = self.claim.parts.copy()
        parts[:, 1:] = np.array([*self.codes, UNKNOWN])[parts[:, 1:]]
        return replace(self.claim, parts=parts)

    @property
    def is_drawn(self) -> bool:
        """Whether it has had its last round."""
        return bool(self.rounds) and self.rounds[-1].is_final
