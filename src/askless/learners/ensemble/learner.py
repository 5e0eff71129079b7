"""The default learner: several models weighed by Hedge."""

from collections.abc import Callable, Sequence
from functools import wraps
from threading import Lock
from typing import ParamSpec, TypeVar

import numpy as np
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from askless.base.arrays import Floats, Ints
from askless.base.executor import single_threaded_libraries
from askless.base.randomness import stream
from askless.errors import AsklessError, ModelError
from askless.learners.ensemble import memos
from askless.learners.ensemble.acquisition import Chooser
from askless.learners.ensemble.boundary import Boundary
from askless.learners.ensemble.comparing import Comparer
from askless.learners.ensemble.members import Fitter, Members
from askless.learners.ensemble.neighbours import Placed
from askless.learners.ensemble.nodes import Atlas
from askless.learners.ensemble.predictor import Jury, Verdict
from askless.learners.ensemble.supplied import TRIAL_ROWS
from askless.learners.protocol import Belief, Contenders, Evidence, Proposal
from askless.models.hedge import SHARPNESS
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN
from askless.tables.table import Table

P = ParamSpec("P")
T = TypeVar("T")


_threads = ThreadpoolController()


def _numerics(method: Callable[P, T]) -> Callable[P, T]:
    """The threads are ours to deal out, and a failure is never a silent guess."""

    @wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            with single_threaded_libraries(), _threads.limit(limits=1, user_api="openmp"):
                return method(*args, **kwargs)
        except AsklessError:
            raise
        except (ValueError, ArithmeticError) as error:
            raise ModelError(
                f"A model failed to fit: {error}. No answer is lost. Try other feature columns."
            ) from error

    return guarded


class Ensemble:
    def __init__(self, pool: Pool, options: Options, supplied: Fitter | None = None) -> None:
        """`supplied` fits the user's own model, in place of the default ones."""
        self.pool, self.options, self.supplied = pool, options, supplied
        self._stages: dict[int, Members] = {}
        self._lock = Lock()

    def members(self, answers: int) -> Members:
        """Where features are slow to make, the rows held in memory grow with the answers."""
        with self._lock:
            if (size := self.pool.sample_size(answers)) not in self._stages:
                seed = int(stream(self.options.seed, "models").integers(2**31))
                self._stages[size] = Members(Atlas(self.pool, self.pool.survey(answers)), seed)
            return self._stages[size]

    def check(self) -> None:
        survey = self.pool.survey(0)
        if self.supplied is not None:
            # A trial on made-up labels, so that a model which cannot run costs no answer.
            trial = Placed(survey.views(np.resize(survey.rows, TRIAL_ROWS)), None)
            self.supplied(trial, np.arange(TRIAL_ROWS) % 2, 0)(trial)

    @_numerics
    def fit(self, evidence: Evidence, conflict: Sequence[int] = ()) -> "EnsembleFit":
        return EnsembleFit(self, evidence, conflict)


class EnsembleFit:
    theory = None

    def __init__(self, learner: Ensemble, evidence: Evidence, conflict: Sequence[int]) -> None:
        self.conflict = conflict
        members = learner.members(len(evidence.rows))
        self._learner, self._evidence, self._atlas = learner, evidence, members.atlas
        self._classes, labels = np.unique(evidence.labels, return_inverse=True)
        self._is_positive = self._classes == evidence.positive
        self._terrain = members.terrain(evidence.rows, evidence.labels)
        self._judged: tuple[Ints, Belief, Floats] | None = None
        self._comparer = None
        has_two_sides = len(self._classes) and (~self._is_positive).sum() <= 1
        if has_two_sides and (learner.options.compare or len(evidence.comparisons)):
            self._comparer = Comparer(self._atlas, evidence)
        if len(self._classes) < 2:
            return
        models, self._ridge = members.fit(evidence.rows, labels, self._terrain, learner.supplied)
        if self._comparer is not None and len(evidence.comparisons):
            models["ranking"] = self._comparer.member(self._is_positive)
        weights, boundary = memos.weigh(list(models), evidence), None
        if learner.supplied is None:
            boundary = Boundary.fit(self._atlas.place(evidence.rows), labels)
        lead = memos.lead("localised", weights, evidence) if boundary else 0.0
        self._jury = Jury(self._classes, self._is_positive, models, weights, boundary, lead)

    @_numerics
    def judge(self, rows: Ints) -> Belief:
        return self._judge(rows)[0]

    def _judge(self, rows: Ints) -> tuple[Belief, Floats]:
        """Also each row's chance of losing to its second class, were there no others."""
        judged = self._judged
        if judged is None or not np.array_equal(judged[0], rows):
            labels, doubt, sought, contest = (
                self._atlas.map(self._jury.verdict, rows)
                if len(self._classes) > 1
                else self._judge_by_one_class(rows)
            )
            if not self._evidence.seeking:
                sought[:] = np.nan
            self._judged = judged = rows, Belief(labels, doubt, sought), contest
        return judged[1:]

    def _judge_by_one_class(self, rows: Ints) -> Verdict:
        """Only comparisons can yet tell which rows are the likeliest to be of another class."""
        doubt = np.full(len(rows), 1 / (len(self._evidence.rows) + 1), dtype=np.float32)
        if self._comparer is not None and len(self._evidence.comparisons):
            ranking = self._comparer.member(np.array([False, True]))
            (odds,) = self._atlas.map(lambda new: (SHARPNESS * np.diff(ranking(new))[:, 0],), rows)
            doubt[:] = expit(-odds if self._is_positive.any() else odds)
        labels = np.full(len(rows), self._classes[0] if len(self._classes) else UNKNOWN)
        return labels, doubt, 1 - doubt if self._is_positive.any() else doubt.copy(), doubt

    @_numerics
    def contenders(self, rows: Ints | Table) -> Contenders:
        """For rows of the pool or of another table. It takes answers of two classes."""
        return Contenders(*self._atlas.map(self._jury.contenders, rows))

    def likely(self, row: int, count: int) -> Ints:
        if len(self._classes) <= count:
            return np.asarray(self._classes)
        return np.asarray(self._jury.contenders(self._atlas.place(np.array([row])), count)[0][0])

    @_numerics
    def predict(self, table: Table) -> Ints:
        if len(self._classes) > 1:
            return self._atlas.map(self._jury.verdict, table)[0]
        only = self._classes[0]
        return self._atlas.map(lambda new: (np.full(len(new.views), only),), table)[0]

    @_numerics
    def propose(self, rows: Ints, count: int, advised: Belief | None = None) -> Proposal:
        """`advised` is a better belief about `rows` than this fit's own, to choose by."""
        options, evidence = self._learner.options, self._evidence
        rng = stream(options.seed, "propose", len(evidence.log))
        belief, contest = self._judge(rows) if advised is None else (advised, advised.doubt)
        chooser = Chooser(self._atlas, self._terrain, evidence, rows, belief, contest, rng)
        pairs: list[tuple[int, int]] = []
        if self._comparer is not None and options.compare:
            # Its own draws, so that a run which asks no comparison is the run without them.
            draws = stream(options.seed, "compare", len(evidence.log))
            pairs = self._comparer.pairs(chooser.distinct, count, options.compare_cost, draws)
            count = max(1, count - round(len(pairs) * options.compare_cost))
        if len(self._classes) < 2:
            chosen = chooser.search(count)
            return Proposal(chosen, np.zeros((len(chosen), 0), np.float32), pairs)
        # Answers carry over to nearby rows only as far as the models of nearness are any good.
        jury = self._jury
        carry = sum(jury.weights.get(name, 0) for name in ("graph", "kernel", "supplied"))
        leader = jury.boundary if jury.lead and advised is None else None
        chosen = chooser.learn(count, self._ridge, carry, leader)
        return Proposal(chosen, self.memos(chosen), pairs)

    @_numerics
    def memos(self, rows: Ints) -> Floats:
        """To keep with questions about these rows. It takes answers of two classes."""
        placed = self._atlas.place(rows)
        return memos.write(self._classes, self._jury.log_odds(placed), self._jury.scores(placed))
