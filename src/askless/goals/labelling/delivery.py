"""A labelling job's labels: answers first, then frozen predictions, then the latest fit's."""

from dataclasses import replace

import numpy as np

from askless.certify.claims import audit_in_force
from askless.forecast.snapshot import Snapshot
from askless.goals.protocol import Delivery
from askless.goals.summary import Summary
from askless.pool.pool import Pool
from askless.schema.questions import UNKNOWN
from askless.store.answers import COPIED
from askless.store.state import State


def deliver(state: State, snapshot: Snapshot, pool: Pool | None, summary: Summary) -> Delivery:
    """Without a pool there is no model, and only the labels in the job file are given."""
    labels, doubt, answers = state.answers.copy(), np.zeros(len(state)), state.answers
    if audit := audit_in_force(state):
        walk, places = audit.walk, audit.delivered
        labels[walk.rows[places]], doubt[walk.rows[places]] = (
            walk.labels[places],
            walk.doubt[places],
        )
    delivery = Delivery(labels, doubt, state.sheet.origins == COPIED, summary)
    is_trained = pool is not None and len(snapshot.evidence.rows) > 0
    can_predict = is_trained or (pool is not None and state.options.predicted)
    if can_predict and len(free := np.flatnonzero(labels == UNKNOWN)):
        belief = snapshot.judge(free)
        labels[free], doubt[free] = belief.labels, belief.doubt
    if pool is not None and is_trained and state.options.assume:
        delivery = replace(delivery, contradiction=snapshot.contradiction(pool.id_of))
        if (theory := snapshot.fit.theory) is not None:
            positive = state.classes.values(np.array([theory.positive])).tolist()[0]
            delivery = replace(delivery, rule=theory.rule(), positive=positive)
            forced = np.flatnonzero(theory.inferred() & (answers == UNKNOWN))
            # A frozen label stays, even where later answers force the other one.
            forced = forced[snapshot.fit.judge(forced).labels == labels[forced]]
            delivery.inferred[forced], doubt[forced] = True, 0
    trained = snapshot if is_trained else None
    return replace(delivery, risk=snapshot.errors.risk(doubt), snapshot=trained)
