"""Label every row while asking about few of them, with a guarantee on how many can be wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from askless.errors import (
    AsklessError,
    InvalidAnswer,
    InvalidData,
    InvalidOption,
    JobFileError,
    ModelError,
    OracleError,
)

if TYPE_CHECKING:
    from askless.api import label, measure, pick
    from askless.certify.certificate import Certificate
    from askless.checking.ranking import check
    from askless.job.job import Job
    from askless.lab.diagnosis import diagnose
    from askless.models.convex import ConvexClassifier
    from askless.oracles.batch import batched
    from askless.oracles.command import Command
    from askless.oracles.llm.oracle import LLM
    from askless.results.result import Result
    from askless.results.status import Status
    from askless.saved.model import Model, load_model
    from askless.schema.questions import Answer, Question

__all__ = [
    "LLM",
    "Answer",
    "AsklessError",
    "Certificate",
    "Command",
    "ConvexClassifier",
    "InvalidAnswer",
    "InvalidData",
    "InvalidOption",
    "Job",
    "JobFileError",
    "Model",
    "ModelError",
    "OracleError",
    "Question",
    "Result",
    "Status",
    "batched",
    "check",
    "diagnose",
    "label",
    "load_model",
    "measure",
    "pick",
]

# Imported on first use, so that `askless --help` does not wait for scikit-learn.
_HOMES = {
    "Answer": "schema.questions",
    "Certificate": "certify.certificate",
    "Command": "oracles.command",
    "ConvexClassifier": "models.convex",
    "Job": "job.job",
    "LLM": "oracles.llm.oracle",
    "Model": "saved.model",
    "Question": "schema.questions",
    "Result": "results.result",
    "Status": "results.status",
    "batched": "oracles.batch",
    "check": "checking.ranking",
    "diagnose": "lab.diagnosis",
    "label": "api",
    "load_model": "saved.model",
    "measure": "api",
    "pick": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'askless' has no attribute {name!r}")
    return getattr(import_module(f"askless.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
