"""Each model's forecast is kept with the question, so that Hedge can weigh the models later."""

import numpy as np

from askless.arrays import Floats, Ints
from askless.learners.protocol import Evidence
from askless.models.hedge import blend
from askless.questions import UNKNOWN

# How far each model is trusted before any answer.
PRIOR = {"graph": 2, "kernel": 1, "trees": 1, "boosted": 1, "additive": 1, "ranking": 4}
CONTENDERS = 4
WIDTH = CONTENDERS * (1 + len(PRIOR))


def write(classes: Ints, odds: Floats, scores: dict[str, Floats]) -> Floats:
    """Per row: the likeliest classes, then every model's scores for them, or NaN."""
    top = np.argsort(-odds, axis=1)[:, :CONTENDERS]
    contenders = np.full((len(odds), CONTENDERS), UNKNOWN)
    contenders[:, : top.shape[1]] = classes[top]
    kept = np.full((len(odds), CONTENDERS, len(PRIOR)), np.nan)
    for name, values in scores.items():
        kept[:, : top.shape[1], list(PRIOR).index(name)] = np.take_along_axis(values, top, 1)
    return np.hstack([contenders, kept.reshape(len(odds), -1)], dtype=np.float32)


def weigh(names: list[str], evidence: Evidence) -> dict[str, float]:
    """Recent forecasts count for more: the best model changes as answers come."""
    present = [list(PRIOR).index(name) for name in names]
    past = [batch for batch in evidence.past if batch.memos.shape[1] == WIDTH]
    memos = np.vstack([np.zeros((0, WIDTH), np.float32), *(batch.memos for batch in past)])
    labels = np.concatenate([[], *(batch.labels for batch in past)])
    seen = np.concatenate([[], *(np.full(len(batch.labels), batch.seen) for batch in past)])
    contenders = memos[:, :CONTENDERS]
    hits = (contenders == labels[:, None]) & (contenders != UNKNOWN)
    scores = memos[:, CONTENDERS:].reshape(-1, CONTENDERS, len(PRIOR))[:, :, present]
    scores[contenders == UNKNOWN] = -100
    useful = hits.any(axis=1) & ~np.isnan(scores).any(axis=(1, 2))
    weights = blend(
        scores[useful],
        hits[useful].argmax(axis=1),
        np.minimum(1, seen[useful] / len(evidence.rows)),
        np.array(list(PRIOR.values()))[present],
    )
    return dict(zip(names, weights.tolist(), strict=True))
