"""Which places are settled so far, and which are still worth a question."""

from dataclasses import dataclass, field

import numpy as np

from askless.base.arrays import Ints
from askless.shapes.halfspace.cone import Cone
from askless.shapes.halfspace.proof import Finding, Verdict, screen, sweep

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
    forced: tuple[Finding, ...] = ()

    @property
    def halvings(self) -> float:
        """How often the unsettled share of the pool has halved, as far as is known."""
        return float(np.log2(self.seen / max(len(self.window), 1)))

    def refresh(self, cone: Cone) -> None:
        """Drops what new facts settle cheaply, and tops the window up."""
        self.edge = _without(self.edge, cone.evidence.spent)
        self.window = self._screen(cone, self.window)
        total, size = cone.frame.vectors.shape
        capacity = max(WINDOW // size, 10_000)
        while self.seen < total and len(self.window) < capacity // 2:
            fresh = np.arange(self.seen, min(self.seen + capacity, total))
            self.window = np.append(self.window, self._screen(cone, fresh))
            self.seen += len(fresh)

    def open_among(self, cone: Cone, places: Ints, count: int) -> list[int]:
        """The first `count` of these places that are open. Others met on the way are filed."""
        undecided = np.ones(len(places), dtype=bool)
        is_open = ~undecided
        order = np.argsort(places)
        filed = []
        for finding in sweep(cone, places):
            turns = order[np.searchsorted(places, finding.places, sorter=order)]
            undecided[turns], is_open[turns] = False, finding.verdict is Verdict.OPEN
            if finding.verdict is not Verdict.OPEN:
                filed.append(finding)
            elif is_open[: np.argmax(undecided)].sum() >= count:
                break
        self._file(filed)
        return [int(place) for place in places[is_open][:count]]

    def next_on_edge(self, cone: Cone) -> int | None:
        """A random place on the edge that has to be asked, if any is left."""
        filed, place = [], None
        for finding in sweep(cone, np.sort(self.edge), faces=True):
            if finding.verdict is not Verdict.FORCED:
                place = int(finding.places[0])
                break
            filed.append(finding)
        self._file(filed)
        return place

    def _screen(self, cone: Cone, places: Ints) -> Ints:
        finding, rest = screen(cone, _without(places, cone.evidence.spent))
        if len(finding.places):
            self.forced += (finding,)
        return rest

    def _file(self, findings: list[Finding]) -> None:
        if not findings:
            return
        places = np.concatenate([finding.places for finding in findings])
        self.window = _without(self.window, places)
        waiting = [finding.places for finding in findings if finding.verdict is Verdict.EDGE]
        self.edge = np.concatenate([_without(self.edge, places), *waiting])
        self.forced += tuple(finding for finding in findings if finding.verdict is Verdict.FORCED)


def _without(places: Ints, unwanted: Ints) -> Ints:
    return places[~np.isin(places, unwanted)]
