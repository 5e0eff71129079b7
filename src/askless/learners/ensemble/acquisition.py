"""Which rows the default learner asks to have labelled."""

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.learners.ensemble import selection
from askless.learners.ensemble.boundary import BAND_SHARE, Boundary
from askless.learners.ensemble.members import Terrain
from askless.learners.ensemble.nodes import Atlas
from askless.learners.protocol import Belief, Evidence
from askless.models.kernel import Ridge

COVER_SAMPLE = 5000
EXPLORED = 0.02
PENDING, GREEDY_BATCH = 100, 500


class Chooser:
    """`belief` and `contest` are about `rows`. A batch holds one of each set of copies."""

    def __init__(
        self,
        atlas: Atlas,
        terrain: Terrain,
        evidence: Evidence,
        rows: Ints,
        belief: Belief,
        contest: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._atlas, self._terrain, self._evidence, self._rng = atlas, terrain, evidence, rng
        self._rows, self._belief, self._contest = rows, belief, contest
        self._groups, self._places, self._copies = np.unique(
            atlas.pool.feature_groups[rows], return_index=True, return_counts=True
        )
        self.distinct = rows[self._places]

    def search(self, count: int) -> Ints:
        """For a second class. It may be a cluster, lie at the pool's edge, or lie anywhere."""
        evidence, rows = self._evidence, self._rng.permutation(self.distinct)[:COVER_SAMPLE]
        if not len(evidence.rows):
            return self._explore(count)
        third = count // 3
        if len(evidence.comparisons):
            picked = self.distinct[np.argsort(-self._contest[self._places])[: count - third]]
        else:
            covered = self._smoothed(evidence.rows[-COVER_SAMPLE:])
            edges = selection.farthest(self._smoothed(rows), covered, count - 2 * third)
            picked = np.union1d(rows[edges], rows[:third])
        return self._filled(np.union1d(picked, self._explore(third)), count)

    def learn(self, count: int, ridge: Ridge, carry: float, leader: Boundary | None) -> Ints:
        """`carry` scales what an answer is worth to the rows near it.

        `leader` is the localised model, if it has outdone the others.
        """
        evidence, rng = self._evidence, self._rng
        is_lost = evidence.seeking and evidence.positive not in evidence.labels
        explored = int(count * (0.5 if is_lost else EXPLORED) + rng.random())
        # While classes seen only once are common, many are still unseen (Good and Turing).
        if (np.bincount(evidence.labels) == 1).sum() > len(evidence.labels) / 4:
            explored = count
        chosen = self._explore(explored)
        wanted = count - explored
        if leader is not None and not evidence.seeking:
            band = leader.band(self._atlas.place(self.distinct), int(BAND_SHARE * wanted))
            chosen, wanted = np.union1d(chosen, self.distinct[band]), wanted - len(band)
        others = ~np.isin(self.distinct, chosen)
        places, copies = self._places[others], self._copies[others]
        if not wanted or not len(places):
            best = places[:0]
        elif evidence.seeking and not is_lost:
            best = places[np.argsort(-self._belief.sought[places], kind="stable")[:wanted]]
        else:
            # The greedy choice is cubic in its size, so a large batch is drawn from parts.
            parts = -(-wanted // GREEDY_BATCH)
            best = np.concatenate(
                [
                    self._settling(places[n::parts], copies[n::parts], len(share), ridge, carry)
                    for n, share in enumerate(np.array_split(range(wanted), parts)[: len(places)])
                ]
            )
        return self._filled(np.concatenate([self._rows[best], chosen]), count)

    def _settling(self, places: Ints, copies: Ints, count: int, ridge: Ridge, carry: float) -> Ints:
        stakes = self._contest[places] * copies
        drawn, standing = selection.shortlist(stakes, selection.SHORTLIST, self._rng)
        places, doubt = places[drawn], self._contest[places[drawn]]
        points = self._smoothed(np.append(self._rows[places], self._evidence.pending[-PENDING:]))
        effects = carry * selection.settles(points, self._belief.labels[places], ridge)
        return np.asarray(places[selection.greedy(effects, doubt, stakes[drawn] * standing, count)])

    def _explore(self, count: int) -> Ints:
        if count == 0:
            return self.distinct[:0]
        rows = self._rng.permutation(self.distinct)[: max(COVER_SAMPLE, 10 * count)]
        asked = np.append(self._evidence.rows, self._evidence.pending)
        covered = self._smoothed(asked[-COVER_SAMPLE:])
        return rows[selection.cover(self._smoothed(rows), covered, count, self._rng)]

    def _filled(self, chosen: Ints, count: int) -> Ints:
        """Once only copies of asked rows are left, one at a time would mean a fit for each."""
        asked = self._atlas.pool.feature_groups[self._evidence.rows]
        if len(self._groups) >= count or not np.isin(self._groups, asked).all():
            return chosen
        doubtful = self._rows[np.argsort(-self._belief.doubt, kind="stable")]
        return np.concatenate([chosen, doubtful[~np.isin(doubtful, chosen)]])[:count]

    def _smoothed(self, rows: Ints) -> Floats:
        return np.asarray(self._atlas.place(rows).anchors @ self._terrain.points)
