"""Choosing the next question: greedily while that pays, and by published rounds otherwise."""

from dataclasses import dataclass, field, replace

from askless.base.randomness import stream
from askless.shapes.halfspace.frontier import Frontier
from askless.shapes.halfspace.greedy import greedy_question, least_certain_pair
from askless.shapes.halfspace.rounds import Round, draw
from askless.shapes.halfspace.version_space import VersionSpace

# Greedy questions allowed per dimension: at the start, and for each halving of the open places.
HEAD_START = 16
PER_HALVING = 2
EDGE_TRIES = 2  # comparisons per dimension allowed on the edge, plus one for each place cleared


@dataclass
class Search:
    """What is carried from one question to the next. `question` holds places, not rows."""

    seed: int
    compare: bool
    published: bool
    frontier: Frontier = field(default_factory=Frontier)
    question: tuple[int, ...] = ()
    round: Round | None = None
    rounds: int = 0
    greedy: int = 0
    edge_debt: int = 0

    def after(self, space: VersionSpace) -> "Search":
        """The search once it has seen these facts. This one is left as it is."""
        search = replace(self, frontier=replace(self.frontier))
        search.question = search._choose(space)
        return search

    def _choose(self, space: VersionSpace) -> tuple[int, ...]:
        frontier = self.frontier
        compare = self.compare and space.constraints.comparisons_work
        frontier.refresh(space)
        if self.round and (question := self.round.question(space.constraints, compare=compare)):
            return question
        while len(frontier.window):
            if question := self._from_window(space, compare):
                return question
            frontier.refresh(space)
        return self._from_edge(space, compare)

    def _from_edge(self, space: VersionSpace, compare: bool) -> tuple[int, ...]:
        """Comparisons clear many places at once, unless the boundary does pass through them."""
        waiting = len(self.frontier.edge)
        place = self.frontier.next_on_edge(space)
        if place is None:
            return ()
        self.edge_debt -= waiting - len(self.frontier.edge)
        tries = EDGE_TRIES * space.normals.shape[1]
        pays = compare and self.edge_debt < tries < len(self.frontier.edge)
        if pays and (pair := least_certain_pair(space, place, self.frontier.edge)):
            self.edge_debt += 1
            return pair
        return (place,)

    def _from_window(self, space: VersionSpace, compare: bool) -> tuple[int, ...]:
        allowance = space.normals.shape[1] * (HEAD_START + PER_HALVING * self.frontier.halvings)
        if self.published or (compare and self.greedy >= allowance):
            self.rounds += 1
            rng = stream(self.seed, "halfspace round", self.rounds)
            self.round = draw(space, self.frontier, self.round, rng)
            return self.round.question(space.constraints, compare=compare)
        self.greedy += 1
        return greedy_question(space, self.frontier, compare=compare)
