"""The learner of a pick. Its only features are the models' predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askless.base.arrays import Floats, Ints, Mask, blocks
from askless.base.randomness import shuffle, stream
from askless.goals.pick import online
from askless.goals.pick.contention import ABSTAINS, Contention, contested
from askless.goals.pick.panel import Panel, fingerprint
from askless.goals.pick.stacking import Cells, Stack
from askless.goals.pick.voters import Voters
from askless.learners.protocol import Belief, Evidence, Proposal
from askless.schema.questions import UNKNOWN, Label
from askless.tables.table import Table

PAGE_CELLS = 1_000_000  # the votes that are weighed for one question
LEAST_DOUBT = 0.01


@dataclass(frozen=True, eq=False)
class Terms:
    delta: float
    before: Ints
    draws: Callable[[], np.random.Generator]


class Experts:
    """`code_of` numbers the predicted classes."""

    def __init__(self, panel: Panel, code_of: dict[Label, int]) -> None:
        self.panel, self.options, self.code_of = panel, panel.options, code_of
        self.predictions = panel.predictions(code_of)
        self.contention = Contention(self.predictions)
        self.voters = Voters(self.contention)
        self.digest = fingerprint(self.predictions)
        #: A race's claim, which fixes its order and the chance that it drops the best model.
        self.terms: Terms | None = None
        self._pages: tuple[int, Cells] | None = None
        self._run: tuple[Terms | None, online.Online] | None = None

    def check(self) -> None:
        """The panel has read the predictions already."""

    def fit(self, evidence: Evidence) -> "Weighing":
        return Weighing(self, evidence)

    def run(self, answers: Ints) -> online.Online:
        """The online method, as far as the answers take it. It restarts if one has changed."""
        options, terms, (begun, run) = self.options, self.terms, self._run or (None, None)
        if run is None or begun is not terms or answers[run.rows].tolist() != run.labels:
            run = online.start(
                options.method,
                self.contention,
                terms.draws() if terms else stream(options.seed, f"online/{self.digest}"),
                mistakes=options.mistakes,
                zeta=options.zeta,
                delta=terms.delta if terms else 1 - options.confidence,
                before=terms.before if terms else None,
            )
            self._run = terms, run
        run.advance(answers)
        return run

    @cached_property
    def contested(self) -> Ints:
        """The points of contention, shuffled."""
        order = shuffle(stream(self.options.seed, "contested"), len(self.predictions))
        return order[contested(self.predictions)[order]]

    @cached_property
    def sample(self) -> Ints:
        """The predictions for a fair sample of the points of contention."""
        return self.predictions[self.contested[:1000]]

    @cached_property
    def page_size(self) -> int:
        sample = Cells.of(self.predictions, self.contested[:200])
        return max(200, PAGE_CELLS * len(sample.rows) // max(1, sample.votes.size))

    def page(self, number: int) -> Cells:
        """A fair sample of the points of contention; all of them, unless the pool is large."""
        if self._pages is None or self._pages[0] != number:
            rows = self.contested[number * self.page_size :][: self.page_size]
            self._pages = number, Cells.of(self.predictions, rows)
        return self._pages[1]

    @cached_property
    def common(self) -> Ints:
        """The predicted classes, the most frequent first."""
        sample = self.predictions[:: 1 + len(self.predictions) // 2000].ravel()
        codes = np.unique(list(self.code_of.values()))
        counts = np.bincount(sample[sample != ABSTAINS], minlength=codes[-1] + 1)
        return codes[np.argsort(-counts[codes], kind="stable")]


class Weighing:
    """Labels are those of `leader`, which an audit may overrule; where it abstains, the vote's."""

    theory = None
    conflict: Sequence[int] = ()

    def __init__(self, experts: Experts, evidence: Evidence) -> None:
        self.experts = experts
        self.answers: Ints = np.full(len(experts.predictions), UNKNOWN, np.int32)
        self.answers[evidence.log[:, 0]] = evidence.log[:, 2]
        self._told = len(evidence.log)
        self.stack = Stack(experts.voters, evidence.rows, evidence.labels)
        self.leader = self.stack.leader

    def judge(self, rows: Ints) -> Belief:
        labels, doubt = np.zeros(len(rows), np.int32), np.zeros(len(rows))
        for block in blocks(len(rows)):
            labels[block], doubt[block] = self._vote(self.experts.predictions[rows[block]])
        return Belief(labels, doubt, np.full(len(rows), np.nan))

    def _vote(self, votes: Ints) -> tuple[Ints, Floats]:
        labels, weights = votes[:, self.leader].astype(np.int32), self.stack.weights
        if len(silent := np.flatnonzero(labels == ABSTAINS)):
            cells = Cells.of(votes, silent)
            rising = np.argsort(cells.votes @ weights, kind="stable")
            labels[silent] = self._commonest
            labels[silent[cells.owners[rising]]] = cells.classes[rising]
        # Against the other votes cast, so that an abstention is no vote against.
        margin = (2 * (votes == labels[:, None]).astype(np.float32) - (votes != ABSTAINS)) @ weights
        return labels, np.clip((1 - margin) / 2, LEAST_DOUBT, 1 - LEAST_DOUBT)

    @cached_property
    def _commonest(self) -> int:
        """For a row on which every model abstains: what such rows have turned out to be."""
        rows = np.flatnonzero(self.answers >= 0)
        silent = rows[self.experts.predictions[rows].max(axis=1) == ABSTAINS]
        counts = np.bincount(self.answers[silent])
        return int(counts.argmax() if len(silent) else self.experts.common[0])

    def propose(self, rows: Ints, count: int) -> Proposal:
        experts, is_free = self.experts, np.zeros(len(self.answers), bool)
        is_free[rows] = True
        chosen = np.zeros(0, int)
        if experts.options.method != "stacking":
            chosen = experts.run(self.answers).due(self.answers, count)
        if not len(chosen := chosen[is_free[chosen]]):
            chosen = self.telling(is_free, count)
        chosen = chosen if len(chosen) else rows[:count]
        return Proposal(chosen, np.zeros((len(chosen), 0), np.float32))

    def telling(self, is_free: Mask, count: int) -> Ints:
        """The free rows that say most about which model is best; none if no row says anything."""
        experts = self.experts
        pages = -(-len(experts.contested) // experts.page_size)
        first = 10 * self._told // experts.page_size  # a page's best tenth is soon used up
        for number in range(first, first + pages):
            cells = experts.page(number % pages)
            if len(free := np.flatnonzero(is_free[cells.rows])):
                return self.stack.choose(cells, free, count)
        return np.zeros(0, int)

    def likely(self, row: int, count: int) -> Ints:
        """Filled up with other classes, so that a unanimous vote does not show."""
        cells = Cells.of(self.experts.predictions, np.array([row]))
        voted = cells.classes[np.argsort(-cells.votes @ self.stack.weights, kind="stable")]
        others = stream(self.experts.options.seed, "likely", row).permutation(self.experts.common)
        return np.array(list(dict.fromkeys([*voted, *others]))[:count])

    def predict(self, table: Table) -> Ints:
        votes = self.experts.panel.predictions(self.experts.code_of, table)
        return np.concatenate([self._vote(votes[block])[0] for block in blocks(len(votes))])
