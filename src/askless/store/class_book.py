"""Which classes a job has, as they are declared, answered, merged, split and added."""

import numpy as np

from askless.base.arrays import Ints
from askless.schema import records
from askless.schema.classes import Classes
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN, Label
from askless.store.answers import Sheet
from askless.store.resolvers import last_wins, two_opinions


class ClassBook:
    """The part of a `State` that concerns its classes. Only `State.apply` changes it."""

    def __init__(self) -> None:
        self.options = Options()
        self.classes = Classes()
        self.sheet = Sheet()
        self.entry: records.Entered | None = None
        self.inherited: records.Inherited | None = None
        #: The classes that models have named, those that were split, and those added to the task.
        self.foreseen: list[int] = []
        self.divided: list[int] = []
        self.added: list[int] = []
        #: Those of the split classes that are no longer on offer.
        self.retired: list[int] = []
        #: Classes that were declared during a split, and so are taken for its parts.
        self.parts: list[int] = []
        #: The answers from before the task changed, and the questions and batches until then.
        self.stale: dict[int, int] = {}
        self.task_began = self.posed_before = 0

    @property
    def answers(self) -> Ints:
        """Per row: its class, `UNKNOWN` or `SKIPPED`."""
        return self.sheet.answers

    @property
    def positive(self) -> int:
        """The positive class, `UNKNOWN` before it appears."""
        code = self.classes.find(True if self.options.positive is None else self.options.positive)
        return UNKNOWN if code is None else code

    @property
    def sought(self) -> int | None:
        """The positive class if its recall is the goal."""
        return None if self.options.min_recall is None else self.positive

    def offered(self) -> list[int]:
        """The classes that are declared, then the others that an answer has."""
        declared = [*(self.options.classes or []), *(self.entry.classes if self.entry else [])]
        codes = [code for code in map(self.classes.find, declared) if code is not None]
        inherited = self.inherited.offered if self.inherited and not declared else []
        earlier = [*inherited, *sorted(set(self.stale.values()))]
        codes += self.classes.current(np.array(earlier, int)).tolist()
        answered = np.flatnonzero(np.bincount(self.answers[self.answers >= 0])).tolist()
        return list(dict.fromkeys([c for c in codes if c not in self.retired] + answered))

    @property
    def is_just_split(self) -> bool:
        """Whether a class has been split, and no question answered since."""
        is_new = self.task_began >= max(self.sheet.told, default=0)
        return bool(self.divided and self.stale and is_new)

    def unseen_parts(self) -> Ints:
        """The supposed parts of a split class that none of its rows has turned out to be."""
        parts = self.classes.current(np.array(self.parts, int))
        return np.setdiff1d(parts, self.answers[list(self.stale)] if self.parts else parts)

    def descriptions(self) -> dict[Label, str]:
        """By each class's present name. Merged classes have the descriptions of both."""
        parts: dict[Label, list[str]] = {}
        for label in self.options.classes or []:
            if (text := self.options.description(label)) and (
                code := self.classes.find(label)
            ) is not None:
                parts.setdefault(self.classes.labels[code], []).append(text)
        return {label: "; ".join(texts) for label, texts in parts.items()}

    def live(self) -> Ints:
        """The classes that a label may have: those on offer, and those that models name."""
        named = self.classes.current(np.array(self.foreseen, int))
        return np.union1d(np.setdiff1d(named, self.retired), np.array(self.offered(), int))

    def voted_classes(self, batches: list[records.Helped]) -> Ints:
        """A helper's votes as the classes now are; `UNKNOWN` where it gave none."""
        labels = [label for batch in batches for label in batch.labels]
        codes = {label: self.classes.find(label) for label in set(labels) if label is not None}
        return np.array([UNKNOWN if label is None else codes[label] for label in labels], np.int32)

    def _configure(self, options: Options) -> None:
        on_offer, listed = self.offered(), self.options.classes
        self.options = options
        for label in self.options.classes or []:
            self.classes.add(label)
        if self.options.classes != listed:  # a split class that is listed anew is a part
            codes = list(map(self.classes.find, self.options.classes or []))
            self.retired = [code for code in self.retired if code not in codes]
        if self.is_just_split and self.options.kind == "label":
            self.parts += [c for c in self.offered() if c not in on_offer + self.divided]
        self._resolve()

    def _resolve(self) -> None:
        resolver = two_opinions if self.options.opinions == 2 else last_wins
        self.sheet.resolve_by(resolver, dict(self.classes.merged))

    def _retire(self, label: Label) -> None:
        """The classes that were merged into it come apart again. If it bears the name of one of
        them, that is all."""
        classes, merged = self.classes, self.classes.add(label)
        parts = [merged, *(code for code, into in classes.merged.items() if into == merged)]
        self.sheet.forget(merged)
        if len(parts) > 1:
            classes.dissolve(merged)
            self._resolve()
        self.divided.append(code := classes.add(label))
        self.parts = [part for part in self.parts if part != code]
        self.stale = {row: code if old in parts else old for row, old in self.stale.items()}
        if len(parts) == 1 or code not in parts:
            self.retired.append(code)
