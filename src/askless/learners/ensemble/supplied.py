"""The user's own model, a loss name or a scikit-learn classifier, in place of the default ones.

scikit-learn is imported on first use: it takes a second, for which every resume would wait.
"""

import logging
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from askless.base.arrays import Floats, Ints
from askless.errors import InvalidOption, ModelError
from askless.features.encode import Views
from askless.learners.ensemble.members import Fitter, Member
from askless.learners.ensemble.neighbours import Anchored
from askless.models.geometry import standardised
from askless.models.hedge import LEAST_CHANCE, SHARPNESS
from askless.models.losses import LOSSES

log = logging.getLogger("askless")

DEFAULT = "default"
# Classifiers that cross-validate need this many rows of each class, so rarer ones are repeated.
FOLDS = 5
TRIAL_ROWS = 100
# Log-odds for a unit of `decision_function`, and for a bare prediction. Calibration corrects them.
MARGIN_ODDS, VOTE_ODDS = 2.0, 2.5


def name_of(model: Any) -> str | None:
    """All that the job file keeps of a model.

    >>> from askless import ConvexClassifier
    >>> name_of("hinge"), name_of(ConvexClassifier())
    ('hinge', 'ConvexClassifier()')
    """
    if model is None or (isinstance(model, str) and model in (*LOSSES, DEFAULT)):
        return model
    from sklearn.base import is_classifier

    if isinstance(model, type):
        raise InvalidOption(f"model is the class {model.__name__}. Give {model.__name__}().")
    if not hasattr(model, "__sklearn_tags__") or not is_classifier(model):
        raise InvalidOption(
            f"model is {model!r:.60}, but must be one of {', '.join(LOSSES)} or {DEFAULT}; "
            "or in Python, a scikit-learn classifier."
        )
    return f"{type(model).__name__}()"


def fitter(name: str | None, model: Any) -> Fitter | None:
    """For the model that the options name. `model` is what this call was given, if anything."""
    if name is None or name == DEFAULT:
        return None
    if name in LOSSES:
        from askless.models.convex import ConvexClassifier

        return partial(_fit, name, ConvexClassifier(name))
    if model is not None:
        return partial(_fit, name, model)
    log.warning(
        "This job used the classifier %s, which a job file does not keep. The default models "
        "stand in for it; answers and audited labels stay as they are. Give model again to use it.",
        name,
    )
    return None


def _fit(name: str, classifier: Any, anchored: Anchored, labels: Ints, seed: int) -> Member:
    rows = np.repeat(np.arange(len(labels)), -(-FOLDS // np.bincount(labels))[labels])
    inputs, classes = _inputs(anchored.views), int(labels.max()) + 1
    if len(rows) < TRIAL_ROWS:
        # Some need more rows, as 25 neighbours do. They get as many as they had at the trial.
        with suppress(Exception):
            model = _fitted(name, classifier, inputs[rows], labels[rows], seed)
            _log_odds(model, inputs[:1], classes)
            return SuppliedMember(name, model, classes)
        rows = np.tile(rows, -(-TRIAL_ROWS // len(rows)))
    model = _fitted(name, classifier, inputs[rows], labels[rows], seed)
    return SuppliedMember(name, model, classes)


def _fitted(name: str, classifier: Any, inputs: Floats, labels: Ints, seed: int) -> Any:
    from sklearn.base import clone
    from sklearn.exceptions import ConvergenceWarning

    try:
        model = clone(classifier)
        unseeded = [
            parameter
            for parameter, value in model.get_params().items()
            if parameter.rpartition("__")[2] == "random_state" and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, seed))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(inputs, labels)
    except Exception as error:
        raise _failure(name, "fit", error) from error
    return model


def _inputs(views: Views) -> Floats:
    """A table's own columns suit trees. Text, vectors and pixels exist only as points."""
    columns, points = views.columns, views.points
    if columns is not None and views.terms is None and columns.shape[1] >= points.shape[1]:
        return columns.astype(np.float64)
    return standardised(points)


@dataclass(frozen=True)
class SuppliedMember:
    name: str
    model: Any
    classes: int

    def __call__(self, rows: Anchored) -> Floats:
        try:
            odds = _log_odds(self.model, _inputs(rows.views), self.classes)
            if odds.shape[1] != self.classes:
                raise ValueError(f"it gave {odds.shape[1]} scores for {self.classes} classes")
        except Exception as error:
            raise _failure(self.name, "predict", error) from error
        return np.asarray(odds / SHARPNESS, dtype=np.float32)


def _log_odds(model: Any, inputs: Floats, classes: int) -> Floats:
    if hasattr(model, "predict_proba"):
        return np.asarray(np.log(model.predict_proba(inputs) + LEAST_CHANCE))
    if hasattr(model, "decision_function"):
        margins = MARGIN_ODDS * model.decision_function(inputs)
        return np.asarray(margins[:, None] * [-0.5, 0.5] if margins.ndim == 1 else margins)
    return np.asarray(VOTE_ODDS * (model.predict(inputs)[:, None] == np.arange(classes)))


def _failure(name: str, step: str, error: Exception) -> ModelError:
    return ModelError(
        f"The model {name} failed to {step}: {str(error).strip().rstrip('.')}. No answer is lost. "
        "It gets a matrix of numbers, with text and categories already encoded, and at first only "
        f"a few rows. Give another model, or model={DEFAULT!r}."
    )
