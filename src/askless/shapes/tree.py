"""Classes that an axis-aligned tree of unknown size tells apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.rules import boxes_rule
from askless.shapes.search import NoiselessSearch, SearchedShape, marked
from askless.shapes.sites import Sites
from askless.shapes.solution import Fit
from askless.shapes.splits import (
    DEEP,
    SMALL,
    Node,
    Ranks,
    Split,
    grow,
    height,
    leaves,
    predict,
    predict_one,
    regrow_leaf,
    route,
)

CANDIDATES = 512  # sites tried per question before all are, which bounds its usual time
REFIT_GROWTH = 1.25  # a large tree is regrown whenever the labels have grown by this factor
SPREAD_LABELS = 512  # up to so many labels, exploration is farthest-first; then it is random
MARGIN = 0.1  # a label within this share of a column's ranks of a cut says less about its leaf


@dataclass(frozen=True)
class Branch:
    """A split, and the way to it from the root: each split above, and whether to go high there."""

    split: Split
    path: tuple[tuple[Split, bool], ...] = ()

    def decides(self, points: Ranks) -> Mask:
        """The points that get here and whose label depends on the side that they are sent to."""
        here = np.ones(points.shape[1], dtype=bool)
        for split, high in self.path:
            here &= (points[split.column] > split.cut) == high
        points = points[:, here]
        here[here] = predict(self.split.low, points) != predict(self.split.high, points)
        return here

    def slack(self, labelled: Ranks, end: int) -> tuple[int, int]:
        """The ranks between which the cut can move without mislabelling a labelled point."""
        ranks = labelled[self.split.column, self.decides(labelled)]
        above = ranks > self.split.cut
        return int(ranks[~above].max(initial=-1)), int(ranks[above].min(initial=end))

    def children(self) -> list["Branch"]:
        sides = ((self.split.low, False), (self.split.high, True))
        return [
            Branch(node, (*self.path, (self.split, high)))
            for node, high in sides
            if isinstance(node, Split)
        ]


def _top(root: Node) -> list[Branch]:
    return [Branch(root)] if isinstance(root, Split) else []


class TreeSearch(NoiselessSearch):
    def __init__(self, sites: Sites) -> None:
        super().__init__(sites)
        self._root: Node = False
        self._refitted = 0  # labels at the last fit from scratch
        self._last_mistake = 0  # the last site that the tree got wrong
        self._unsettled: list[Branch] = []

    def contradicting(self, site: int, positive: bool) -> Sequence[int]:
        return ()

    def learn(self, site: int, positive: bool) -> None:
        if predict_one(self._root, self.sites.ranks[:, site]) == positive:
            return
        points, labels = self.sites.ranks[:, self.labelled], self.positive[self.labelled]
        small = leaves(self._root) <= SMALL
        # A large tree errs often and is slow to grow, so between refits it is only patched.
        if small or len(labels) >= REFIT_GROWTH * self._refitted or height(self._root) > 4 * DEEP:
            self._root, self._refitted = grow(points, labels, lookahead=small), len(labels)
        else:
            self._root = regrow_leaf(self._root, points, labels)
        self._last_mistake, self._unsettled = site, _top(self._root)

    def bisect(self) -> int | None:
        """Bisects the first split with slack. One without stays so until the tree changes."""
        while self._unsettled:
            if (site := self._halve(self._unsettled[-1])) is not None:
                return site
            branch = self._unsettled.pop()
            # Slack is likeliest on the side of the last mistake, so that side goes on top.
            high = self.sites.ranks[branch.split.column, self._last_mistake] > branch.split.cut
            self._unsettled += branch.children()[:: 1 if high else -1]
        return None

    def _halve(self, branch: Branch) -> int | None:
        ranks, column = self.sites.ranks, branch.split.column
        low, high = branch.slack(ranks[:, self.labelled], len(self.sites.values[column]))
        slab = self.sites.between(column, low, high)
        slab = slab[self.open[slab]]
        for sample in (slab[:: 1 + len(slab) // CANDIDATES], slab):
            if len(decided := sample[branch.decides(ranks[:, sample])]):
                return int(decided[len(decided) // 2])
        return None

    def explore(self) -> int | None:
        """Of some random sites, the farthest from all labels."""
        if not 0 < len(self.labelled) <= SPREAD_LABELS:
            return self.random_site()
        sample = self.sites.random_order[: SPREAD_LABELS // 2]
        sample = sample[self.open[sample]]
        if not len(sample):
            return self.random_site()
        ours, known = (self._shares(self.sites.ranks[:, s]).T for s in (sample, self.labelled))
        return int(sample[cdist(ours, known).min(axis=1).argmax()])

    def _shares(self, ranks: Ranks) -> Floats:
        return np.asarray(ranks / np.array([[len(values)] for values in self.sites.values]))

    def fitter(self) -> Callable[[], Fit]:
        root, labelled = self._root, self.labelled
        return lambda: self._fit(root, labelled)

    def _fit(self, root: Node, labelled: Ints) -> Fit:
        sites = self.sites
        reached = route(root, sites.ranks, np.arange(len(sites)))
        rule = boxes_rule(sites, [places for node, places in reached if node is True])

        def chance(ranks: Floats) -> Floats:
            known = sites.ranks[:, labelled]
            doubt = np.maximum(self._unseen(root, known, ranks), self._unsure(root, known, ranks))
            doubt[sites.among(labelled, ranks)] = 0
            return np.where(predict(root, ranks), 1 - doubt, doubt)

        return Fit(rule, marked(sites, labelled), chance)

    def _unsure(self, root: Node, known: Ranks, ranks: Floats) -> Floats:
        """The chance that a cut, anywhere within its slack, really lies on a point's other side."""
        doubt, pending = np.zeros(ranks.shape[1]), _top(root)
        while pending:
            branch = pending.pop()
            pending += branch.children()
            column, cut = branch.split.column, branch.split.cut
            low, high = branch.slack(known, len(self.sites.values[column]))
            places = np.flatnonzero((low < ranks[column]) & (ranks[column] < high))
            places = places[branch.decides(ranks[:, places])]
            along = ranks[column, places]
            crossing = np.where(along > cut, high - along, along - low) / (high - low)
            doubt[places] = np.maximum(doubt[places], np.minimum(crossing, 0.5))
        return doubt

    def _unseen(self, root: Node, known: Ranks, ranks: Floats) -> Floats:
        """The chance that a point's leaf hides a split: the rule of succession on its labels.

        Bisection crowds labels against the cuts, where they say little about the rest of a leaf.
        """
        both = np.hstack([known, ranks])
        weights = np.r_[np.ones(known.shape[1]), np.zeros(ranks.shape[1])]
        doubt = np.empty(len(weights))
        for node, places in route(root, both, np.arange(len(doubt))):
            if isinstance(node, Split):
                margin = MARGIN * len(self.sites.values[node.column])
                distances = np.abs(both[node.column, places] - node.cut)
                weights[places] *= np.minimum(distances / margin, 1)
            else:
                doubt[places] = 1 / (2 + weights[places].sum())
        return doubt[known.shape[1] :]


class Tree(SearchedShape):
    """A tree of axis-aligned splits, of unknown size, gives the labels.

    Keeps a small tree that fits every answer, and grows it anew when an answer proves it wrong.
    Bisects each split among the rows whose label hangs on it, then asks far from all labels.
    """

    search = TreeSearch
