"""Incremental search: facts are added one at a time, and replayed after a correction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, Protocol

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.protocol import Fact, Labelled
from askless.shapes.sites import Sites
from askless.shapes.solution import AxisSolution, Fit


class Search(Protocol):
    """A state that depends on the facts taken alone, however often `solution` is called between."""

    def __init__(self, sites: Sites) -> None: ...

    def take(self, place: int, fact: Labelled) -> None: ...

    def solution(self) -> AxisSolution: ...


class SearchedShape:
    """A `Shape` that asks only for labels, and keeps its search for as long as the facts grow."""

    search: ClassVar[type[Search]]

    def __init__(self, points: Floats, seed: int) -> None:
        self._sites = Sites(points, seed)
        self._facts: list[Fact] = []
        self._search = self.search(self._sites)

    def solve(self, facts: Sequence[Fact]) -> AxisSolution:
        known = len(self._facts)
        self._facts += facts[known:]
        if self._facts != (facts if isinstance(facts, list) else list(facts)):
            known, self._facts, self._search = 0, list(facts), self.search(self._sites)
        for place, fact in enumerate(facts[known:], known):
            if isinstance(fact, Labelled):
                self._search.take(place, fact)
        return self._search.solution()


class NoiselessSearch(ABC):
    """Takes every answer as true: a site keeps its first label, and a conflict ends the search."""

    def __init__(self, sites: Sites) -> None:
        self.sites = sites
        self.conflict: tuple[int, ...] = ()
        self.unasked = sites.sizes.copy()
        self.open = np.ones(len(sites), dtype=bool)  # no label yet, and a row left to ask about
        self.positive = np.zeros(len(sites), dtype=bool)
        self._places: dict[int, int] = {}
        self._labelled = np.empty(len(sites), dtype=np.intp)
        self._asked: set[int] = set()
        self._passed: dict[int, int] = {}
        self._drawn = 0

    @abstractmethod
    def contradicting(self, site: int, positive: bool) -> Sequence[int]:
        """Labelled sites that rule out this label for an unlabelled one, if any do."""

    @abstractmethod
    def learn(self, site: int, positive: bool) -> None:
        """Takes in a new label that contradicts no other; `labelled` already ends with its site."""

    @abstractmethod
    def bisect(self) -> int | None:
        """An open site that narrows down a boundary, if any does."""

    @abstractmethod
    def explore(self) -> int | None:
        """An open site where something unseen may hide, once no boundary needs narrowing."""

    @abstractmethod
    def fitter(self) -> Callable[[], Fit]:
        """Fits the labels so far, even if it is called after more have come."""

    @property
    def labelled(self) -> Ints:
        """Sites in the order of their labels. The view stays valid, as does `positive` on it."""
        return self._labelled[: len(self._places)]

    def take(self, place: int, fact: Labelled) -> None:
        site = int(self.sites.of_row[fact.row])
        self.unasked[site] -= fact.row not in self._asked
        self._asked.add(fact.row)
        self.open[site] &= fact.positive is None and self.unasked[site] > 0
        if fact.positive is not None and not self.conflict:
            self._label(place, site, bool(fact.positive))

    def _label(self, place: int, site: int, positive: bool) -> None:
        if site in self._places:
            if positive != self.positive[site]:
                self.conflict = (self._places[site], place)
        elif others := self.contradicting(site, positive):
            self.conflict = (*sorted({self._places[other] for other in others}), place)
        else:
            self._labelled[len(self._places)] = site
            self._places[site], self.positive[site] = place, positive
            self.learn(site, positive)

    def solution(self) -> AxisSolution:
        if self.conflict:
            return AxisSolution(self.conflict, (), False, self.sites, self.fitter())
        site = self.bisect()
        question = self.question(self.explore() if site is None else site)
        return AxisSolution((), question, site is None, self.sites, self.fitter())

    def question(self, site: int | None) -> tuple[int, ...]:
        """A row at the site that has not been asked about."""
        if site is None:
            return ()
        rows, passed = self.sites.rows(site), self._passed.get(site, 0)
        while rows[passed] in self._asked:
            passed += 1
        self._passed[site] = passed
        return (int(rows[passed]),)

    def random_site(self) -> int | None:
        order = self.sites.random_order
        while self._drawn < len(order) and not self.open[order[self._drawn]]:
            self._drawn += 1
        return int(order[self._drawn]) if self._drawn < len(order) else None


def marked(sites: Sites, chosen: Ints) -> Mask:
    mask = np.zeros(len(sites), dtype=bool)
    mask[chosen] = True
    return mask
