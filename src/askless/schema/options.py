"""A job's options: their rules, and which of them a resumed job keeps."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from askless.errors import InvalidOption
from askless.schema.labels import as_label
from askless.schema.questions import Label

PEOPLE = "people"
TARGET = ("max_error", "min_recall")
EFFORT = ("budget", "certify")
SHAPES = ("threshold", "interval", "intervals", "box", "tree", "halfspace")
METHODS = ("stacking", "race", "active-hedge", "hedge")
FOR_PICKS = ("models", "within", "method", "mistakes", "zeta")
FOR_MEASURING = ("margin", "by", "accuracy_of")
LEARNING = ("predicted", "scores", "model", "helper")
DEFAULT_ERROR, MARGIN = 0.05, 0.03
#: For `label`, which must not go on with another kind of job unless an option names it.
LABELS_WANTED: dict[str, Any] = {"pick": False, "measure": False}


class _Kind(NamedTuple):
    noun: str
    #: The options that call for this kind of job, and those that it refuses.
    own: tuple[str, ...]
    unfit: tuple[str, ...]


OTHER_KINDS = {
    "measure": _Kind(
        "a measurement", FOR_MEASURING, (*TARGET, *FOR_PICKS, "positive", "assume", "certify")
    ),
    "pick": _Kind("a pick", FOR_PICKS, (*TARGET, *LEARNING, *FOR_MEASURING, "positive", "assume")),
}


@dataclass(frozen=True)
class Options:
    """The meanings are those of `askless.Job`'s arguments."""

    max_error: float | None = None
    min_recall: float | None = None
    positive: Label | None = None
    confidence: float = 0.95
    budget: int | None = None
    certify: bool = True
    classes: list[Label] | None = None
    id: str | None = None
    features: list[str] | None = None
    ignore: list[str] | None = None
    known: str | None = None
    compare: bool = False
    compare_cost: float = 1.0
    assume: str | None = None
    predicted: list[str] | None = None
    scores: str | None = None
    model: str | None = None
    text_model: str | None = None
    image_model: str | None = None
    seed: int = 0
    models: list[str] | None = None  # None unless the job is a pick; if empty, they are found
    within: float = 0.01
    method: str = "stacking"
    mistakes: int | None = None
    zeta: float | None = None
    margin: float | None = None  # None unless the job measures
    by: str | None = None
    accuracy_of: list[str] | None = None
    opinions: int | None = None  # None until it is chosen, which means one
    overlap: float | None = None
    helper: str | None = None
    helper_cost: float = 0.01
    helper_budget: int | None = None
    encoding: str | None = None
    reuse: bool | None = None
    # The task, beside the classes. `descriptions` goes with them, and `shown` is set by the job.
    oracle: str | None = None
    instructions: str | None = None
    descriptions: list[str] | None = None
    shown: list[str] | None = None

    @property
    def sees_only_cells(self) -> bool:
        """A function or a column is given the row's id instead, and can know more by it."""
        return (self.oracle or "").startswith((PEOPLE, "llm:", "command:"))

    def description(self, label: Label) -> str:
        return dict(zip(self.classes or [], self.descriptions or [], strict=False)).get(label, "")

    @property
    def kind(self) -> str:
        """Which goal these options call for."""
        if self.margin is not None:
            return "measure"
        return "label" if self.models is None else "pick"

    @property
    def is_free_text(self) -> bool:
        """Whether answers may all differ, as those of generative models in a pick do."""
        return self.models is not None

    def goal(self) -> dict[str, Any]:
        """What is to be certified. Another goal needs another claim."""
        goal = {name: getattr(self, name) for name in (*TARGET, "confidence")}
        goal |= {"opinions": 2} if self.opinions == 2 else {}
        return goal | {"positive": self.positive if self.min_recall else None}


NAMES = {field.name for field in fields(Options)}


def resolve(given: dict[str, Any], saved: Options | None, columns: list[str]) -> Options:
    """Checks the options that were given, and takes those that were not from the saved job.

    A call that names a target, a budget or `certify` states the whole effort anew, so a budget
    that it leaves out is lifted. A column that was hidden stays so until `features` names it.
    """
    if isinstance(classes := given.get("classes"), Mapping):
        given = given | {"descriptions": [text or "" for text in classes.values()]}
    given = {name: _checked(name, value) for name, value in given.items() if value is not None}
    kept = asdict(saved) if saved else {}
    _settle_kind(given, saved)
    for name in ("seed", "id"):
        if saved and given.get(name, kept[name]) != kept[name]:
            raise InvalidOption(
                f"This job began with {name}={kept[name]!r}, which cannot become {given[name]!r}. "
                f"Leave {name} out, or start another job file."
            )
    for triggers, dropped in ((TARGET, TARGET), ((*TARGET, *EFFORT, "within", "margin"), EFFORT)):
        if given.keys() & triggers:
            kept = {name: value for name, value in kept.items() if name not in dropped}
    if saved:
        if "classes" in given and saved.descriptions:
            kept["descriptions"] = list(map(saved.description, given["classes"]))
        if saved.known not in columns:
            kept["known"] = None
        hidden = [*(saved.ignore or [])]
        if saved.known not in (None, given.get("known", saved.known)):
            hidden.append(saved.known)
        if given.get("predicted", saved.predicted) != saved.predicted:
            hidden += saved.predicted or []
            if given["predicted"][:1] != (saved.predicted or [])[:1]:
                kept["scores"] = None  # they were the first model's
        if saved.scores not in (None, given.get("scores", kept["scores"])):
            hidden.append(saved.scores)
        wanted = [*given.get("features", []), *given.get("models", [])]
        still = [name for name in hidden if name in columns and name not in wanted]
        given["ignore"] = list(dict.fromkeys([*still, *given.get("ignore", [])])) or None
    given.pop("votes", None)
    options = Options(**(kept | given))
    if options.max_error is not None and options.min_recall is not None:
        raise InvalidOption("Give max_error or min_recall, not both: a job certifies one of them.")
    if options.kind != "label" and (options.opinions == 2 or options.overlap):
        raise InvalidOption(
            f"Second opinions are for labelling jobs, and this is a {options.kind}."
        )
    if options.assume == "none":
        options = replace(options, assume=None)
    if options.scores is not None and not (options.predicted or options.accuracy_of):
        raise InvalidOption("scores needs predicted: the column of the labels that they are about.")
    if options.assume and (options.predicted or options.helper):
        other = "predicted" if options.predicted else "helper"
        raise InvalidOption(f"Give assume or {other}, not both: a shape has no use for a model.")
    return options


def _settle_kind(given: dict[str, Any], saved: Options | None) -> None:
    """A job labels, picks or measures from first to last, and takes only that kind's options."""
    flags = {kind: given.pop(kind, None) for kind in OTHER_KINDS}
    named = [kind for kind in OTHER_KINDS if flags[kind] or given.keys() & OTHER_KINDS[kind].own]
    began = saved and saved.kind
    if began == "label" and named:
        raise InvalidOption(
            f"This job file labels rows, and cannot become {OTHER_KINDS[named[0]].noun}. Name "
            "another job file; its answers can come along as known labels."
        )
    if (name := began or next(iter(named), "label")) == "label":
        return
    kind = OTHER_KINDS[name]
    if not named and all(flag is False for flag in flags.values()):
        raise InvalidOption(
            f"This job file is {kind.noun}, which certifies no labels. Go on with {name}; or to "
            "label the rows, name another job file"
            + (", with start_from to learn from this one." if name == "measure" else ".")
        )
    unfit = [option for option in kind.unfit if option in given]
    unfit += [option for option in ("compare", "votes") if given.get(option)]
    if unfit := unfit + [other for other in named if other != name]:
        raise InvalidOption(
            f"{unfit[0]} does not apply to {kind.noun}, which this job is. Leave it out"
            + (", or name another job file." if began else ".")
        )
    if not began:
        given.setdefault(*(("margin", MARGIN) if name == "measure" else ("models", [])))


def _checked(name: str, value: Any) -> Any:
    def require(holds: bool, rule: str) -> None:
        if not holds:
            raise InvalidOption(f"{name} is {value!r}, but must be {rule}.")

    is_number = isinstance(value, Real) and not isinstance(value, bool)
    match name:
        case "max_error" | "within":
            require(is_number and 0 <= value < 1, "a share from 0 to below 1, such as 0.05 for 5%")
            return float(value)
        case "margin":
            require(is_number and 0.0001 <= value < 0.5, "from 0.0001 to below 0.5, such as 0.03")
            return float(value)
        case "min_recall":
            require(is_number and 0 < value <= 1, "a share above 0 up to 1, such as 0.95 for 95%")
            return float(value)
        case "confidence":
            require(is_number and 0.5 <= value <= 0.999999, "from 0.5 to 0.999999, such as 0.95")
            return float(value)
        case "budget" | "seed" | "mistakes" | "helper_budget":
            require(is_number and isinstance(value, Integral) and int(value) >= 0, "0, 1, 2, ...")
            return int(value)
        case "compare_cost":
            require(is_number and 0.01 <= value <= 100, "from 0.01 to 100, where a label costs 1")
            return float(value)
        case "opinions":
            require(is_number and value in (1, 2), "1 or 2")
            return int(value)
        case "overlap":
            require(is_number and 0 <= value <= 1, "a share from 0 to 1, such as 0.1 for 10%")
            return float(value)
        case "helper_cost":
            require(is_number and 0 <= value <= 100, "from 0 to 100, where a question costs 1")
            return float(value)
        case "zeta":
            require(is_number and 1 <= value <= 1000, "from 1 to 1000")
            return float(value)
        case "method":
            require(value in METHODS, f"one of {', '.join(METHODS)}")
        case "assume":
            require(value in (*SHAPES, "none"), f"one of {', '.join(SHAPES)} or none")
        case "certify" | "compare" | "pick" | "measure" | "votes" | "reuse":
            require(isinstance(value, bool | np.bool_), "True or False")
            return bool(value)
        case "classes":
            require(isinstance(value, Iterable) and not isinstance(value, str), "a list of labels")
            labels = [as_label(label) for label in value]
            require(None not in labels, "a list of labels, none of them empty")
            return labels
        case "positive":
            return as_label(value)
        case "features" | "ignore" | "predicted" | "models" | "accuracy_of" | "descriptions":
            is_one = isinstance(value, str) or not isinstance(value, Iterable)
            return [str(column) for column in ([value] if is_one else value)]
    require(isinstance(value, str | int) or hasattr(value, "__fspath__"), "a name")
    return str(value)
