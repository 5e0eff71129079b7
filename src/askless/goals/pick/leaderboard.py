"""The models of a pick, best first. Everything here but the counts is a belief."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from askless.base.arrays import Ints
from askless.base.text import printable
from askless.goals.summary import Listing
from askless.schema.records import Entered, Ranked

SHOWN = 10
CAPTION = "Estimates, not guarantees. Points are of accuracy, against the pick."
HEADER = ("model", "points ahead", "90% range", "chance best", "right so far")


@dataclass(frozen=True)
class Place:
    """`gap` estimates this model's accuracy less the pick's, and `low` to `high` is a 90% range.

    `chance` is that of being the best. It got `right` so many of the `answered` rows; those were
    chosen for disagreement, so that share is not its accuracy.
    """

    model: str | int
    gap: float
    low: float
    high: float
    chance: float
    right: int
    answered: int


class Leaderboard(tuple[Place, ...]):
    """The pick, then the other models by their estimated accuracy."""

    def cells(self, most: int = SHOWN) -> list[list[str]]:
        """The first places in words, a cell for each name in `HEADER`."""
        return [
            [
                printable(place.model).replace("\n", " "),
                f"{100 * place.gap:+.1f}" if rank else "the pick",
                f"{100 * place.low:+.1f} to {100 * place.high:+.1f}" if rank else "",
                {"0%": "<1%", "100%": ">99%"}.get(share := f"{place.chance:.0%}", share),
                f"{place.right:,} of {place.answered:,}",
            ]
            for rank, place in enumerate(self[:most])
        ]

    def listing(self) -> Listing:
        return Listing(HEADER, self.cells(), CAPTION, max(0, len(self) - SHOWN))

    def __repr__(self) -> str:
        return str(self.listing())


def leaderboard(entry: Entered, ranking: Ranked, answers: Ints) -> Leaderboard:
    order = np.lexsort((-ranking.gaps[0], np.arange(len(entry.names)) != ranking.best))
    gaps, lows, highs = ranking.gaps.astype(float).round(6).tolist()
    chances, right = ranking.chances.astype(float).round(3).tolist(), ranking.right.tolist()
    places = list(
        map(
            Place, entry.names, gaps, lows, highs, chances, right, repeat(int((answers >= 0).sum()))
        )
    )
    return Leaderboard(places[model] for model in order)


def cost_of(zeta: tuple[float, float]) -> str:
    """What ζ means for the number of questions, in a sentence."""
    low, high = np.floor(10 * zeta[0]) / 10, np.ceil(10 * zeta[1]) / 10
    return (
        f"Compactness ζ is {low:.1f} to {high:.1f}: comparing any set of these models exactly "
        f"takes at most {high:.1f} times the labels of its two most different members."
    )
