"""The default learner: several models weighed by Hedge."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from threading import Lock
from typing import ParamSpec, TypeVar

import numpy as np
from scipy.special import expit

from askless.base.arrays import Floats, Ints
from askless.base.executor import single_threaded_libraries, single_threaded_openmp
from askless.base.randomness import stream
from askless.errors import AsklessError, ModelError
from askless.learners.ensemble import memos, temperature
from askless.learners.ensemble.acquisition import Acquisition
from askless.learners.ensemble.boundary import Boundary
from askless.learners.ensemble.comparisons import Comparisons
from askless.learners.ensemble.members import KERNEL_ROWS, Fitter, Member, Members, stratified
from askless.learners.ensemble.neighbours import Anchored
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.learners.ensemble.predictor import Blend, EnsemblePredictor, OneClass, Prediction
from askless.learners.ensemble.screening import fit_screening, has_documents
from askless.learners.ensemble.supplied import TRIAL_ROWS
from askless.learners.protocol import Belief, Contenders, Evidence, Proposal
from askless.models.hedge import SHARPNESS
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN
from askless.tables.table import Table

P = ParamSpec("P")
T = TypeVar("T")
SELF_TRAINED = "self-trained"


def numerical(method: Callable[P, T]) -> Callable[P, T]:
    """Keeps libraries to one thread each, and turns a numerical failure into a `ModelError`."""

    @wraps(method)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            with single_threaded_libraries(), single_threaded_openmp():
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
                self._stages[size] = Members(
                    PoolGraph(self.pool, self.pool.feature_space(answers)), seed
                )
            return self._stages[size]

    def check(self) -> None:
        space = self.pool.feature_space(0)
        if self.supplied is not None:
            # A trial on made-up labels, so that a model which cannot run costs no answer.
            trial = Anchored(space.views(np.resize(space.rows, TRIAL_ROWS)), None)
            self.supplied(trial, np.arange(TRIAL_ROWS) % 2, 0)(trial)

    @numerical
    def fit(self, evidence: Evidence, conflict: Sequence[int] = ()) -> "EnsembleFit":
        return EnsembleFit(self, evidence, conflict)


class EnsembleFit:
    theory = None

    def __init__(self, learner: Ensemble, evidence: Evidence, conflict: Sequence[int]) -> None:
        self.conflict = conflict
        rows, members = evidence.rows, learner.members(len(evidence.rows))
        self._learner, self._evidence, self._graph = learner, evidence, members.graph
        self._seen = np.unique(evidence.labels)
        is_pair = len(self._seen) == 2 and evidence.positive in self._seen
        is_screening = evidence.seeking and is_pair and has_documents(self._graph)
        is_default = learner.supplied is None and not is_screening
        self._prior = members.prior(evidence.names, rows, evidence.labels) if is_default else None
        self._classes = self._seen if self._prior is None else self._prior.classes
        self._is_positive = self._classes == evidence.positive
        self._diffusion = members.diffusion(rows, evidence.labels)
        self._judged: tuple[Ints, Belief, Floats] | None = None
        self._comparisons = None
        has_two_sides = len(self._seen) and (self._seen != evidence.positive).sum() <= 1
        if has_two_sides and (learner.options.compare or len(evidence.comparisons)):
            self._comparisons = Comparisons(self._graph, evidence)
        if len(self._classes) < 2:
            return
        labels, boundary = np.searchsorted(self._classes, evidence.labels), None
        self._process = members.process(rows, labels, self._diffusion)
        models: dict[str, Member]
        if learner.supplied is not None:
            models = {"supplied": learner.supplied(self._graph.anchor(rows), labels, members.seed)}
        elif is_screening:
            kept = stratified(labels, KERNEL_ROWS)
            views, positive = self._graph.anchor(rows[kept]).views, self._is_positive[labels[kept]]
            models = {"screening": fit_screening(views, positive, self._is_positive)}
        else:
            mean = None if self._prior is None else self._prior.scores
            models = members.fit(rows, labels, self._diffusion, self._process, mean)
            if len(self._classes) == len(self._seen) == 2:
                boundary = Boundary.fit(self._graph.anchor(rows), labels)
        if self._comparisons is not None and len(evidence.comparisons):
            models["ranking"] = self._comparisons.member(self._is_positive)
        weights, sharpness = memos.weigh([*models, *[SELF_TRAINED] * is_default], evidence)
        lead = memos.lead("localised", weights, evidence) if boundary else 0.0
        self._blend = Blend(self._classes, self._is_positive, models, weights, boundary, lead)
        if is_default:
            nodes = members.sample
            scored = self._blend.evaluated(nodes)
            odds = scored.blended(nodes) / (1 - weights[SELF_TRAINED])
            added = {SELF_TRAINED: members.self_trained(rows, labels, odds)}
            self._blend = replace(self._blend, members=models | added)
            slope = self._slope(replace(scored, members=scored.members | added), nodes, sharpness)
            self._blend = replace(self._blend, slope=slope)

    def _slope(self, scored: Blend, nodes: Anchored, sharpness: float) -> float:
        """`scored` is the blend on these `nodes`, which are a fair sample of the pool."""
        graph, evidence, blend = self._graph, self._evidence, self._blend
        scores = {name: member(nodes) for name, member in scored.members.items()}
        labels, doubt = scored.predict(nodes)[:2]
        votes = self._classes[np.array([each.argmax(axis=1) for each in scores.values()])]
        dissent = np.array([blend.weights[name] for name in scores]) @ (votes != labels)
        free = ~np.isin(np.arange(len(labels)), graph.node_of[evidence.rows])
        rows, answers = temperature.representative(evidence)
        overruled = np.zeros(0, bool)
        # A job that certifies meets noise in its audit, and tells slips by their low doubt.
        if len(rows) and (blend.lead or not self._learner.options.certify):
            overruled = blend.predict(graph.anchor(rows))[0] != answers
        view = temperature.PoolView(labels[free], doubt[free], dissent[free], sharpness)
        return temperature.slope_for(view, evidence, overruled)

    @numerical
    def judge(self, rows: Ints) -> Belief:
        return self._judge(rows)[0]

    def _judge(self, rows: Ints) -> tuple[Belief, Floats]:
        """Also each row's uncertainty, as `Blend.predict` gives it."""
        judged = self._judged
        if judged is None or not np.array_equal(judged[0], rows):
            labels, doubt, sought, uncertainty = (
                self._graph.map(self._blend.predict, rows)
                if len(self._classes) > 1
                else self._judge_by_one_class(rows)
            )
            if not self._evidence.seeking:
                sought[:] = np.nan
            self._judged = judged = rows, Belief(labels, doubt, sought), uncertainty
        return judged[1:]

    def _judge_by_one_class(self, rows: Ints) -> Prediction:
        """Only comparisons can yet tell which rows are the likeliest to be of another class."""
        doubt = np.full(len(rows), 1 / (len(self._evidence.rows) + 1), dtype=np.float32)
        if self._comparisons is not None and len(self._evidence.comparisons):
            ranking = self._comparisons.member(np.array([False, True]))
            (odds,) = self._graph.map(lambda new: (SHARPNESS * np.diff(ranking(new))[:, 0],), rows)
            doubt[:] = expit(-odds if self._is_positive.any() else odds)
        labels = np.full(len(rows), self._classes[0] if len(self._classes) else UNKNOWN)
        return labels, doubt, 1 - doubt if self._is_positive.any() else doubt.copy(), doubt

    @numerical
    def contenders(self, rows: Ints | Table) -> Contenders:
        """For rows of the pool or of another table. It takes answers of two classes."""
        return Contenders(*self._graph.map(self._blend.contenders, rows))

    def likely(self, row: int, count: int) -> Ints:
        if len(self._classes) <= count:
            return np.asarray(self._classes)
        return np.asarray(self._blend.contenders(self._graph.anchor(np.array([row])), count)[0][0])

    @numerical
    def predictor(self) -> EnsemblePredictor:
        """It takes one answer or more."""
        graph = self._graph
        if len(self._classes) > 1:
            return EnsemblePredictor(graph.space.featurizer, graph.index, self._blend)
        doubt = 1 / (len(self._evidence.rows) + 1)
        only = OneClass(int(self._classes[0]), doubt, bool(self._is_positive[0]))
        return EnsemblePredictor(graph.space.featurizer, graph.index, only)

    @numerical
    def predict(self, table: Table) -> Ints:
        return self.predictor().predict(table).labels

    @numerical
    def propose(self, rows: Ints, count: int, advised: Belief | None = None) -> Proposal:
        """`advised` is a better belief about `rows` than this fit's own, to choose by."""
        options, evidence = self._learner.options, self._evidence
        rng = stream(options.seed, "propose", len(evidence.log))
        belief, uncertainty = self._judge(rows) if advised is None else (advised, advised.doubt)
        acquisition = Acquisition(
            self._graph, self._diffusion, evidence, rows, belief, uncertainty, rng
        )
        pairs: list[tuple[int, int]] = []
        if self._comparisons is not None and options.compare:
            # Its own draws, so that a run which asks no comparison is the run without them.
            draws = stream(options.seed, "compare", len(evidence.log))
            pairs = self._comparisons.pairs(acquisition.distinct, belief, count, options, draws)
            count = max(1, count - round(len(pairs) * options.compare_cost))
        if len(self._seen) < 2:
            chosen = acquisition.search(count)
            return Proposal(chosen, np.zeros((len(chosen), 0), np.float32), pairs)
        # Answers carry over to nearby rows only as far as the distance-based models are trusted.
        blend = self._blend
        locality = sum(blend.weights.get(name, 0) for name in ("graph", "kernel", "supplied"))
        leader = blend.boundary if blend.lead and advised is None else None
        chosen = acquisition.learn(count, self._process, locality, leader, self._prior is not None)
        return Proposal(chosen, self.memos(chosen), pairs)

    @numerical
    def memos(self, rows: Ints) -> Floats:
        """To keep with questions about these rows. It takes answers of two classes."""
        anchored = self._graph.anchor(rows)
        scored = self._blend.evaluated(anchored)
        return memos.write(self._classes, scored.log_odds(anchored), scored.scores(anchored))
