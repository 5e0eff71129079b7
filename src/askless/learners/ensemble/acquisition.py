"""Acquisition: which rows the default learner asks to have labelled."""

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.learners.ensemble import selection
from askless.learners.ensemble.boundary import BAND_SHARE, Boundary
from askless.learners.ensemble.members import Diffusion
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.learners.protocol import Belief, Evidence
from askless.models.kernel import Ridge

# The share of questions that explore: usually, and while a recall job has found no positive.
EXPLORED, EXPLORED_WHEN_LOST = 0.03, 0.5
# Good-Turing: classes seen once hold about as many answers as unseen ones hold rows. Beyond this
# share, finding classes is worth more than refining the known ones.
UNSEEN_SHARE = 0.25
# These bound a batch's time: rows clustered, pending rows allowed for, and one greedy choice.
COVER_SAMPLE, PENDING, GREEDY_BATCH = 5000, 100, 500


class Acquisition:
    """`belief` and `uncertainty` are about `rows`. A batch holds one of each set of copies."""

    def __init__(
        self,
        graph: PoolGraph,
        diffusion: Diffusion,
        evidence: Evidence,
        rows: Ints,
        belief: Belief,
        uncertainty: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._graph, self._diffusion, self._evidence, self._rng = graph, diffusion, evidence, rng
        self._rows, self._belief, self._uncertainty = rows, belief, uncertainty
        self._groups, self._firsts, self._copies = np.unique(
            graph.pool.feature_groups[rows], return_index=True, return_counts=True
        )
        self.distinct = rows[self._firsts]

    def search(self, count: int) -> Ints:
        """For a second class, which may be a cluster, an outlier or anywhere: a third for each."""
        evidence, rows = self._evidence, self._rng.permutation(self.distinct)[:COVER_SAMPLE]
        if not len(evidence.rows):
            return self._explore(count)
        third = count // 3
        if len(evidence.comparisons):
            picked = self.distinct[np.argsort(-self._uncertainty[self._firsts])[: count - third]]
        else:
            covered = self._smoothed(evidence.rows[-COVER_SAMPLE:])
            outliers = selection.farthest(self._smoothed(rows), covered, count - 2 * third)
            picked = np.union1d(rows[outliers], rows[:third])
        return self._filled(np.union1d(picked, self._explore(third)), count)

    def learn(
        self, count: int, ridge: Ridge, locality: float, leader: Boundary | None, has_prior: bool
    ) -> Ints:
        """`locality` scales what an answer is worth to the rows near it.

        `leader` is the localised model, if it has outdone the others. With a prior from the
        classes' names, no class needs to be found first.
        """
        evidence, rng = self._evidence, self._rng
        is_lost = evidence.seeking and evidence.positive not in evidence.labels
        explored = int(count * (EXPLORED_WHEN_LOST if is_lost else EXPLORED) + rng.random())
        singletons = (np.bincount(evidence.labels) == 1).sum()
        lacks_classes = singletons > UNSEEN_SHARE * len(evidence.labels) and not has_prior
        explored = count if lacks_classes else explored
        chosen = self._explore(explored, outlying=not (lacks_classes or is_lost))
        wanted = count - explored
        if leader is not None and not evidence.seeking:
            band = leader.band(self._graph.anchor(self.distinct), int(BAND_SHARE * wanted))
            chosen, wanted = np.union1d(chosen, self.distinct[band]), wanted - len(band)
        others = ~np.isin(self.distinct, chosen)
        at, copies = self._firsts[others], self._copies[others]
        if not wanted or not len(at):
            best = at[:0]
        elif evidence.seeking and not is_lost:
            best = at[np.argsort(-self._belief.sought[at], kind="stable")[:wanted]]
        else:
            parts = -(-wanted // GREEDY_BATCH)
            best = np.concatenate(
                [
                    self._informative(at[n::parts], copies[n::parts], len(share), ridge, locality)
                    for n, share in enumerate(np.array_split(range(wanted), parts)[: len(at)])
                ]
            )
        return self._filled(np.concatenate([self._rows[best], chosen]), count)

    def _informative(
        self, at: Ints, copies: Ints, count: int, ridge: Ridge, locality: float
    ) -> Ints:
        """Of the rows `at` these indices, the batch that should remove the most expected error."""
        errors = self._uncertainty[at] * copies
        size = selection.shortlist_size(len(at), count)
        drawn, weights = selection.shortlist(errors, size, self._rng)
        at, errors = at[drawn], errors[drawn] * weights
        points = self._smoothed(np.append(self._rows[at], self._evidence.pending[-PENDING:]))
        influence = locality * selection.influence(points, self._belief.labels[at], ridge)
        return np.asarray(at[selection.greedy(influence, self._uncertainty[at], errors, count)])

    def _explore(self, count: int, *, outlying: bool = False) -> Ints:
        """Centres of uncovered regions find classes. Outliers find twice as many hidden errors."""
        if count == 0:
            return self.distinct[:0]
        rows = self._rng.permutation(self.distinct)[: max(COVER_SAMPLE, 10 * count)]
        asked = np.append(self._evidence.rows, self._evidence.pending)
        covered = self._smoothed(asked[-COVER_SAMPLE:])
        if outlying:
            return rows[selection.farthest(self._smoothed(rows), covered, count)]
        return rows[selection.cover(self._smoothed(rows), covered, count, self._rng)]

    def _filled(self, chosen: Ints, count: int) -> Ints:
        """Once only copies of asked rows are left, one at a time would mean a fit for each."""
        asked = self._graph.pool.feature_groups[self._evidence.rows]
        if len(self._groups) >= count or not np.isin(self._groups, asked).all():
            return chosen
        doubtful = self._rows[np.argsort(-self._belief.doubt, kind="stable")]
        return np.concatenate([chosen, doubtful[~np.isin(doubtful, chosen)]])[:count]

    def _smoothed(self, rows: Ints) -> Floats:
        return np.asarray(self._graph.anchor(rows).anchors @ self._diffusion.points)
