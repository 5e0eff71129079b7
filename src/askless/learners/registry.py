"""Which learner a job's options call for."""

from typing import Any

from askless.errors import InvalidOption
from askless.learners.ensemble.learner import Ensemble
from askless.learners.ensemble.supplied import fitter
from askless.learners.predicted.votes import Numbering
from askless.learners.protocol import Learner
from askless.pool.pool import Pool
from askless.schema.options import Options


def learner_for(pool: Pool, options: Options, model: Any, number_of: Numbering) -> Learner:
    """`model` is the classifier that the options can only name, if this call was given one."""
    ensemble = Ensemble(pool, options, fitter(options.model, model))
    if not (options.predicted or options.helper):
        if not options.assume:
            return ensemble
        from askless.learners.shape import Assumed  # slow to import

        return Assumed(pool, options, ensemble)
    from askless.learners.predicted.learner import PredictedLearner  # slow to import

    if pool.has_features or not options.predicted:
        return PredictedLearner(pool, options, number_of, ensemble)
    if ensemble.supplied is not None:
        raise InvalidOption(
            f"The model {options.model} needs columns to learn from, and {pool.table.name} has "
            "none but the predictions. Leave model out, or name features."
        )
    return PredictedLearner(pool, options, number_of, None)
