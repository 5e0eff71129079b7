"""The default learner: several models weighed by Hedge."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import ParamSpec, TypeVar

import numpy as np
from scipy.special import softmax
from threadpoolctl import ThreadpoolController

from askless.arrays import Floats, Ints, blocks
from askless.errors import AsklessError, ModelError
from askless.learners import selection
from askless.learners.atlas import Atlas, Placed
from askless.learners.members import PRIOR, Members
from askless.learners.protocol import Belief, Evidence
from askless.models.hedge import SHARPNESS, blend
from askless.pool.pool import Pool
from askless.pool.table import Table
from askless.progress import track
from askless.questions import UNKNOWN
from askless.randomness import stream

P = ParamSpec("P")
T = TypeVar("T")

CONTENDERS = 4  # a memo holds this many classes, then each model's scores for them
MEMO = CONTENDERS * (1 + len(PRIOR))
COVER_SAMPLE = 5000
EXPLORED = 0.02

_threads = ThreadpoolController()


def _numerics(method: Callable[P, T]) -> Callable[P, T]:
    """One thread, since NumPy's and SciPy's pools fight; and a failure is never a silent guess."""

    @wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            with _threads.limit(limits=1):
                return method(*args, **kwargs)
        except AsklessError:
            raise
        except (ValueError, ArithmeticError) as error:
            raise ModelError(
                f"A model failed to fit: {error}. No answer is lost. Try other feature columns."
            ) from error

    return guarded


class Ensemble:
    def __init__(self, pool: Pool, seed: int) -> None:
        self.pool = pool
        self.seed = seed

    @cached_property
    def atlas(self) -> Atlas:
        return Atlas(self.pool)

    @cached_property
    def members(self) -> Members:
        return Members(self.atlas, int(stream(self.seed, "models").integers(2**31)))

    @_numerics
    def fit(self, evidence: Evidence) -> "EnsembleFit":
        return EnsembleFit(self, evidence)


class EnsembleFit:
    def __init__(self, learner: Ensemble, evidence: Evidence) -> None:
        self._learner, self._evidence, self._atlas = learner, evidence, learner.atlas
        self._classes, labels, self._counts = np.unique(
            evidence.labels, return_inverse=True, return_counts=True
        )
        self._terrain = learner.members.terrain(evidence.rows, evidence.labels)
        self._judged: tuple[Ints, Belief, Floats] | None = None
        if len(self._classes) > 1:
            self._members, self._ridge = learner.members.fit(evidence.rows, labels, self._terrain)
            self._weights = self._weigh()

    def _weigh(self) -> dict[str, float]:
        """Recent forecasts count for more: the best model changes as answers come."""
        present = [list(PRIOR).index(name) for name in self._members]
        past = [p for p in self._evidence.past if p.memos.shape[1] == MEMO]
        memos = np.vstack([np.zeros((0, MEMO), np.float32), *(p.memos for p in past)])
        labels = np.concatenate([[], *(p.labels for p in past)])
        seen = np.concatenate([[], *(np.full(len(p.labels), p.seen) for p in past)])
        hits = memos[:, :CONTENDERS] == labels[:, None]
        scores = memos[:, CONTENDERS:].reshape(-1, CONTENDERS, len(PRIOR))[:, :, present]
        scores[memos[:, :CONTENDERS] == UNKNOWN] = -100
        useful = hits.any(axis=1)
        weights = blend(
            scores[useful],
            hits[useful].argmax(axis=1),
            np.minimum(1, seen[useful] / len(self._evidence.rows)),
            np.array(list(PRIOR.values()))[present],
        )
        return dict(zip(self._members, weights.tolist(), strict=True))

    def _log_odds(self, placed: Placed) -> Floats:
        odds = np.zeros((len(placed.views), len(self._classes)), dtype=np.float32)
        for name, member in self._members.items():
            odds += SHARPNESS * self._weights[name] * member(placed)
        if not np.isfinite(odds).all():
            raise ArithmeticError("its scores are not finite")
        return odds

    @_numerics
    def judge(self, rows: Ints) -> Belief:
        return self._judge(rows)[0]

    def _judge(self, rows: Ints) -> tuple[Belief, Floats]:
        """Also each row's chance of losing to its second class, were there no others."""
        if self._judged is not None and np.array_equal(self._judged[0], rows):
            return self._judged[1:]
        labels = np.full(len(rows), self._classes[0] if len(self._classes) else UNKNOWN)
        unseen = 1 / (len(self._evidence.rows) + 1)
        doubt, contest = np.full((2, len(rows)), unseen, dtype=np.float32)
        is_sought = self._classes == self._evidence.sought
        sought = 1 - doubt if is_sought.any() else doubt.copy()
        if self._evidence.sought is None:
            sought[:] = np.nan
        if len(self._classes) > 1:
            for block in track(blocks(len(rows)), "Predicting"):
                odds = self._log_odds(self._atlas.place(rows[block]))
                labels[block] = self._classes[odds.argmax(axis=1)]
                top = np.sort(odds, axis=1)[:, : -CONTENDERS - 1 : -1]
                rivals = np.exp(top[:, 1:] - top[:, :1])
                doubt[block] = rivals.sum(axis=1) / (1 + rivals.sum(axis=1))
                contest[block] = rivals[:, 0] / (1 + rivals[:, 0])
                if is_sought.any():
                    sought[block] = softmax(odds, axis=1)[:, is_sought.argmax()]
        self._judged = rows, Belief(labels, doubt, sought, np.zeros(len(rows), bool)), contest
        return self._judged[1:]

    @_numerics
    def likely(self, row: int, count: int) -> Ints:
        if len(self._classes) <= count:
            return np.asarray(self._classes)
        odds = self._log_odds(self._atlas.place(np.array([row])))[0]
        return np.asarray(self._classes[np.argsort(-odds)[:count]])

    @_numerics
    def predict(self, table: Table) -> Ints:
        labels = [
            self._log_odds(self._atlas.attach(views)).argmax(axis=1)
            if len(self._classes) > 1
            else np.zeros(len(views), dtype=int)
            for views in self._learner.pool.features.views_of(table)
        ]
        return np.asarray(self._classes[np.concatenate(labels)])

    @_numerics
    def propose(self, rows: Ints, count: int) -> tuple[Ints, Floats]:
        evidence = self._evidence
        # Skips change the rows on offer but not the evidence, and must still change the draw.
        rng = stream(self._learner.seed, f"propose {len(rows)}", len(evidence.rows))
        groups = self._learner.pool.groups[rows]
        _, distinct, copies = np.unique(groups, return_index=True, return_counts=True)
        # While classes seen only once are common, many are still unseen (Good and Turing).
        lost = evidence.sought is not None and evidence.sought not in self._classes
        if len(self._classes) < 2 or (self._counts == 1).sum() > len(evidence.rows) / 4:
            explored = count
        else:
            explored = int(count * (0.5 if lost else EXPLORED) + rng.random())
        chosen = self._explore(rows[distinct], explored, rng)
        if explored < count:
            others = ~np.isin(rows[distinct], chosen)
            if others.any():
                best = self._exploit(rows, distinct[others], copies[others], count - explored, rng)
                chosen = np.concatenate([best, chosen])
        if len(distinct) < count and self._all_asked(groups[distinct]):
            # Only copies are left, of rows that disagree: one at a time would mean a fit for each.
            doubtful = rows[np.argsort(-self._judge(rows)[0].doubt, kind="stable")]
            chosen = np.concatenate([chosen, doubtful[~np.isin(doubtful, chosen)]])[:count]
        return chosen, self._memos(chosen)

    def _all_asked(self, groups: Ints) -> bool:
        return bool(np.isin(groups, self._learner.pool.groups[self._evidence.rows]).all())

    def _smoothed(self, rows: Ints) -> Floats:
        return np.asarray(self._atlas.place(rows).anchors @ self._terrain.points)

    def _explore(self, rows: Ints, count: int, rng: np.random.Generator) -> Ints:
        if count == 0:
            return rows[:0]
        rows = rng.permutation(rows)[: max(COVER_SAMPLE, 10 * count)]
        covered = self._smoothed(self._evidence.rows[-COVER_SAMPLE:])
        return rows[selection.cover(self._smoothed(rows), covered, count, rng)]

    def _exploit(
        self, rows: Ints, places: Ints, copies: Ints, count: int, rng: np.random.Generator
    ) -> Ints:
        belief, contest = self._judge(rows)
        if self._evidence.sought in self._classes.tolist():
            return rows[places[np.argsort(-belief.sought[places], kind="stable")[:count]]]
        size = max(selection.SHORTLIST, 3 * count)
        drawn, standing = selection.shortlist(contest[places] * copies, size, rng)
        places, standing = places[drawn], standing * copies[drawn]
        effects = selection.settles(
            self._smoothed(rows[places]), belief.labels[places], self._ridge
        )
        # Answers carry over to nearby rows only as far as the models of nearness are any good.
        effects *= self._weights["graph"] + self._weights["kernel"]
        doubt = contest[places]
        return rows[places[selection.greedy(effects, doubt, doubt * standing, count)]]

    def _memos(self, rows: Ints) -> Floats:
        classes = np.full((len(rows), CONTENDERS), UNKNOWN, dtype=np.float32)
        scores = np.zeros((len(rows), CONTENDERS, len(PRIOR)), dtype=np.float32)
        if len(self._classes) > 1:
            placed = self._atlas.place(rows)
            top = np.argsort(-self._log_odds(placed), axis=1)[:, :CONTENDERS]
            classes[:, : top.shape[1]] = self._classes[top]
            for name, member in self._members.items():
                column = list(PRIOR).index(name)
                scores[:, : top.shape[1], column] = np.take_along_axis(member(placed), top, 1)
        return np.hstack([classes, scores.reshape(len(rows), -1)])
