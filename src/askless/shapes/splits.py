"""Small axis-aligned trees that fit labelled points exactly. Points are ranks, columns × points."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from askless.base.arrays import Ints, Mask

SPLITS_TRIED = 4  # splits tried at a node of a small tree
SMALL = 24  # up to so many leaves, lookahead is quick enough
DEEP = 24  # below this depth splits are even, so that no labels can exhaust the stack

Ranks: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Split:
    """Points whose rank in `column` exceeds `cut` go to the `high` side."""

    column: int
    cut: float
    low: "Node"
    high: "Node"

    @cached_property
    def leaves(self) -> int:
        return leaves(self.low) + leaves(self.high)

    @cached_property
    def height(self) -> int:
        return 1 + max(height(self.low), height(self.high))


Node: TypeAlias = Split | bool


def leaves(node: Node) -> int:
    return node.leaves if isinstance(node, Split) else 1


def height(node: Node) -> int:
    return node.height if isinstance(node, Split) else 0


def route(node: Node, points: Ranks, places: Ints) -> Iterator[tuple[Node, Ints]]:
    """Each node that some of these points reach, parents first, with the places of those points."""
    pending = [(node, places)]
    while pending:
        node, places = pending.pop()
        if len(places):
            yield node, places
            if isinstance(node, Split):
                high = points[node.column, places] > node.cut
                pending += [(node.high, places[high]), (node.low, places[~high])]


def predict(node: Node, points: Ranks) -> Mask:
    positive = np.zeros(points.shape[1], dtype=bool)
    for reached, places in route(node, points, np.arange(len(positive))):
        if reached is True:
            positive[places] = True
    return positive


def predict_one(node: Node, point: Ranks) -> bool:
    while isinstance(node, Split):
        node = node.high if point[node.column] > node.cut else node.low
    return node


def grow(points: Ranks, positive: Mask, *, lookahead: bool, depth: int = 0) -> Node:
    """A tree without errors on distinct points, grown by information gain.

    Gain is myopic, and every needless split costs a bisection. With `lookahead`, a few splits are
    compared at each node by the size of the greedy tree that each leads to.
    """
    if positive.all() or not positive.any():
        return bool(positive.any())

    def split(column: int, cut: float, lookahead: bool) -> Split:
        above = points[column] > cut
        low, high = (
            grow(points[:, side], positive[side], lookahead=lookahead, depth=depth + 1)
            for side in (~above, above)
        )
        return Split(column, cut, low, high)

    first, *others = _best_cuts(points, positive, even=depth > DEEP)
    best = split(*first, lookahead=False)
    if lookahead and 2 < best.leaves <= SMALL:
        best = min(best, *(split(*cut, lookahead=False) for cut in others), best, key=leaves)
        if best.leaves > 3:
            best = split(best.column, best.cut, lookahead=True)
    return best


def _best_cuts(points: Ranks, positive: Mask, *, even: bool) -> list[tuple[int, float]]:
    """The best cut in each of the best columns."""
    order = np.argsort(points, axis=1, kind="stable")
    ranks = np.take_along_axis(points, order, axis=1)
    count, total = len(positive), positive.sum()
    sizes, hits = np.arange(1, count), np.cumsum(positive[order].astype(int), axis=1)[:, :-1]
    costs = _entropy(hits, sizes) + _entropy(total - hits, count - sizes)
    if even:
        costs[:] = np.abs(count - 2 * sizes)
    costs[ranks[:, 1:] == ranks[:, :-1]] = np.inf
    places, least = costs.argmin(axis=1), costs.min(axis=1)
    columns = [int(c) for c in np.argsort(least, kind="stable")[:SPLITS_TRIED] if least[c] < np.inf]
    return [(c, float(ranks[c, places[c]] + ranks[c, places[c] + 1]) / 2) for c in columns]


def _entropy(hits: Ints, sizes: Ints) -> NDArray[np.float64]:
    return np.asarray(-xlogy(hits, hits / sizes) - xlogy(sizes - hits, 1 - hits / sizes))


def regrow_leaf(node: Node, points: Ranks, positive: Mask, depth: int = 0) -> Node:
    """Mends a tree that errs on the last point alone, by splitting that point's leaf."""
    if not isinstance(node, Split):
        return grow(points, positive, lookahead=False, depth=depth)
    above = points[node.column] > node.cut
    side, old = above == above[-1], node.high if above[-1] else node.low
    new = regrow_leaf(old, points[:, side], positive[side], depth + 1)
    return replace(node, high=new) if above[-1] else replace(node, low=new)
