"""Each model's forecast is kept with the question, so that Hedge can weigh the models later."""

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.learners.protocol import Evidence
from askless.models.hedge import SHARPNESS, blend
from askless.schema.questions import UNKNOWN

# How far each model is trusted before any answer.
# Memos hold the models in this order, so a new one goes last.
PRIOR = {
    "graph": 2,
    "kernel": 1,
    "trees": 1,
    "boosted": 1,
    "additive": 1,
    "ranking": 4,
    "localised": 0.15,
    "supplied": 4,
    "all": 0,  # no model, but the log-odds that they gave together
    "network": 1,
    "discriminant": 0.5,
    "linear": 0.7,
    "screening": 4,
    "self-trained": 0.7,
}
CONTENDERS = 4
WIDTH = CONTENDERS * (1 + len(PRIOR))


def write(classes: Ints, odds: Floats, scores: dict[str, Floats]) -> Floats:
    """Per row: the likeliest classes, then every model's scores for them, or NaN."""
    top = np.argsort(-odds, axis=1)[:, :CONTENDERS]
    contenders = np.full((len(odds), CONTENDERS), UNKNOWN)
    contenders[:, : top.shape[1]] = classes[top]
    kept = np.full((len(odds), CONTENDERS, len(PRIOR)), np.nan)
    for name, values in (scores | {"all": odds}).items():
        kept[:, : top.shape[1], list(PRIOR).index(name)] = np.take_along_axis(values, top, 1)
    return np.hstack([contenders, kept.reshape(len(odds), -1)], dtype=np.float32)


def recall(memos: Floats) -> tuple[Ints, Floats]:
    """Per row: the likeliest classes, and the log-odds of each against the first, or NaN."""
    memos = _widened(memos)
    odds = memos[:, CONTENDERS + list(PRIOR).index("all") :: len(PRIOR)]
    return memos[:, :CONTENDERS].astype(int), odds - odds[:, :1]


def weigh(names: list[str], evidence: Evidence) -> tuple[dict[str, float], float]:
    """The models' weights, which sum to 1, and the sharpness that suited their forecasts best.

    Recent forecasts count for more: the best model changes as answers come.
    """
    weights = blend(*_forecasts(names, evidence), np.array([PRIOR[name] for name in names]))
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True)), float(weights.sum())


def lead(rival: str, weights: dict[str, float], evidence: Evidence) -> float:
    """The weight of `rival` against the blend of all others; 0 unless it is the greater one.

    A model that is either right about the whole boundary or of no use needs nearly all the weight
    or none, which a blend of many would never give it.
    """
    scores, truth, relevance = _forecasts([*weights, rival], evidence)
    pair = np.stack([scores[:, :, :-1] @ list(weights.values()), scores[:, :, -1]], axis=2)
    others, own = blend(pair, truth, relevance, np.array([1, PRIOR[rival]]))
    share = float(own / (own + others))
    return share if share > 0.5 else 0.0


def _forecasts(names: list[str], evidence: Evidence) -> tuple[Floats, Ints, Floats]:
    """For each past question: these models' scores, the contender that won, and its relevance.

    A model that did not exist yet counts as having agreed with the blend of the time.
    """
    past = [batch for batch in evidence.past if batch.memos.shape[1]]
    memos = np.vstack([np.zeros((0, WIDTH), np.float32), *(_widened(b.memos) for b in past)])
    labels = np.concatenate([[], *(batch.labels for batch in past)])
    seen = np.concatenate([[], *(np.full(len(batch.labels), batch.seen) for batch in past)])
    contenders = memos[:, :CONTENDERS]
    hits = (contenders == labels[:, None]) & (contenders != UNKNOWN)
    present = [list(PRIOR).index(name) for name in names]
    every = memos[:, CONTENDERS:].reshape(-1, CONTENDERS, len(PRIOR))
    scores, blended = every[:, :, present], every[:, :, [list(PRIOR).index("all")]]
    scores = np.where(np.isnan(scores), blended / SHARPNESS, scores)
    scores[contenders == UNKNOWN] = -100
    useful = hits.any(axis=1) & ~np.isnan(scores).any(axis=(1, 2))
    relevance = np.minimum(1, seen[useful] / len(evidence.rows))
    most = max(2, int((contenders != UNKNOWN).sum(axis=1).max(initial=0)))
    return scores[useful, :most], hits[useful].argmax(axis=1), relevance


def _widened(memos: Floats) -> Floats:
    """Older job files know fewer models."""
    if memos.shape[1] == WIDTH:
        return memos
    known = memos.shape[1] // CONTENDERS - 1
    scores = np.full((len(memos), CONTENDERS, len(PRIOR)), np.nan, np.float32)
    scores[:, :, :known] = memos[:, CONTENDERS:].reshape(len(memos), CONTENDERS, known)
    return np.hstack([memos[:, :CONTENDERS], scores.reshape(len(memos), WIDTH - CONTENDERS)])
