"""Which labels are inferred so far, and which places are still in the disagreement region."""

from dataclasses import dataclass, field

import numpy as np

from askless.base.arrays import Ints
from askless.shapes.halfspace.proof import Decided, Verdict, screen, sweep
from askless.shapes.halfspace.version_space import VersionSpace

WINDOW = 100_000  # coordinates that a step looks at, however large the pool


def _none() -> Ints:
    return np.empty(0, dtype=np.intp)


@dataclass
class Frontier:
    """Fields are replaced and never changed in place, so a shallow copy is a snapshot.

    Places come into the `window` in their random order, and `seen` have so far. Those that the
    boundary may pass right through wait in `edge` until last, as later facts often clear them.
    """

    window: Ints = field(default_factory=_none)
    edge: Ints = field(default_factory=_none)
    seen: int = 0
    forced: tuple[Decided, ...] = ()

    @property
    def halvings(self) -> float:
        """How often the unsettled share of the pool has halved, as far as is known."""
        return float(np.log2(self.seen / max(len(self.window), 1)))

    def refresh(self, space: VersionSpace) -> None:
        """Drops what new facts settle cheaply, and tops the window up."""
        self.edge = _without(self.edge, space.constraints.spent)
        self.window = self._screen(space, self.window)
        total, size = space.vectors.shape
        capacity = max(WINDOW // size, 10_000)
        while self.seen < total and len(self.window) < capacity // 2:
            fresh = np.arange(self.seen, min(self.seen + capacity, total))
            self.window = np.append(self.window, self._screen(space, fresh))
            self.seen += len(fresh)

    def open_among(self, space: VersionSpace, places: Ints, count: int) -> list[int]:
        """The first `count` of these places that are open. Others met on the way are filed."""
        undecided = np.ones(len(places), dtype=bool)
        is_open = ~undecided
        order = np.argsort(places)
        filed = []
        for decided in sweep(space, places):
            turns = order[np.searchsorted(places, decided.places, sorter=order)]
            undecided[turns], is_open[turns] = False, decided.verdict is Verdict.OPEN
            if decided.verdict is not Verdict.OPEN:
                filed.append(decided)
            elif is_open[: np.argmax(undecided)].sum() >= count:
                break
        self._file(filed)
        return [int(place) for place in places[is_open][:count]]

    def next_on_edge(self, space: VersionSpace) -> int | None:
        """A random place on the edge that has to be asked, if any is left."""
        filed, place = [], None
        for decided in sweep(space, np.sort(self.edge), faces=True):
            if decided.verdict is not Verdict.FORCED:
                place = int(decided.places[0])
                break
            filed.append(decided)
        self._file(filed)
        return place

    def _screen(self, space: VersionSpace, places: Ints) -> Ints:
        decided, rest = screen(space, _without(places, space.constraints.spent))
        if len(decided.places):
            self.forced += (decided,)
        return rest

    def _file(self, decisions: list[Decided]) -> None:
        if not decisions:
            return
        places = np.concatenate([decided.places for decided in decisions])
        self.window = _without(self.window, places)
        waiting = [decided.places for decided in decisions if decided.verdict is Verdict.EDGE]
        self.edge = np.concatenate([_without(self.edge, places), *waiting])
        self.forced += tuple(decided for decided in decisions if decided.verdict is Verdict.FORCED)


def _without(places: Ints, unwanted: Ints) -> Ints:
    return places[~np.isin(places, unwanted)]
