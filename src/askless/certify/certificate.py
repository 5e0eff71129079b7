"""The guarantee, as numbers and as a sentence."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from askless.schema.questions import Label


@dataclass(frozen=True)
class Certificate:
    """A promise that is false with probability at most `1 - confidence`.

    Either at most `max_error` of all rows have a label other than the oracle's, or at least
    `min_recall` of the `positive` rows are labelled so. `max_wrong` is the same bound in rows.
    Or, in a pick, none of the `models` is more accurate than `best` by more than `within`, which
    is `max_wrong` rows. Or, in a job that measures, each interval taken alone holds its figure;
    `margin` is then the largest half-width of a share or an accuracy, and no label is certified.
    """

    confidence: float
    rows: int
    max_wrong: int
    max_error: float | None = None
    min_recall: float | None = None
    positive: Label | None = None
    given: int = 0
    skipped: int = 0
    claims: int = 1
    short_of: float | None = None
    #: If a language model gave labels: who did, such as "the model llm:NAME and other oracles".
    relative_to: str | None = None
    best: str | int | None = None
    within: float | None = None
    models: int | None = None
    margin: float | None = None
    #: With 2, a label counts as wrong only if two answers reject it.
    opinions: int = 1
    #: The rows that share the answer of an identical one, and those of `positive` that were asked.
    copies: int = 0
    found: int | None = None
    #: Whether it is true but says too little to count as success: the bound is wide, or most rows
    #: were skipped.
    is_weak: bool = False

    def __str__(self) -> str:
        sentences = [f"With {percent(self.confidence)} confidence, {self._promise()}."]
        if self.relative_to is not None:
            sentences.append(f"This is relative to the answers of {self.relative_to}.")
        if self.short_of is not None:
            cause = "The budget" if self.within is None else "With so many skips, the answers"
            cause = "The answers" if self.margin is not None else cause
            sentences.append(f"{cause} did not reach the target of {percent(self.short_of)}.")
        if self.claims > 1:
            sentences.append(f"The confidence covers all {self.claims} audits of this job.")
        if self.given:
            sentences.append(f"Given labels ({self.given:,}) are taken as true.")
        if self.copies:
            sentences.append(f"Copies ({self.copies:,}) share the answer of an identical row.")
        if self.skipped:
            role = "are outside the claim" if self.within is None else "count against the pick"
            role = "count both ways" if self.margin is not None else role
            sentences.append(f"Skipped rows ({self.skipped:,}) have no label and {role}.")
        return " ".join(sentences)

    def _promise(self) -> str:
        twice = self.opinions == 2
        if self.margin is not None:
            return (
                f"each interval, taken alone, holds the figure that the oracle's answers about all "
                f"{self.rows:,} rows would give (margin {percent(self.margin, ROUND_CEILING)})"
            )
        if self.within is not None:
            pick = repr(self.best) if isinstance(self.best, str) else f"model {self.best}"
            promise = f"none of the {self.models:,} models is more accurate than {pick}"
            return promise + f" by more than {self._rows(self.within)}" * bool(self.max_wrong)
        if self.min_recall is None:
            fault = "two answers would both reject" if twice else "differs from the oracle's"
            return f"at most {self._rows(self.max_error or 0)} have a label that {fault}"
        who = "two answers would both" if twice else "the oracle would"
        if self.found == 0:
            missed = f"at most {self.max_wrong:,} rows" if self.max_wrong else "no rows"
            return f"there are {missed} that {who} call {self.positive!r}: none found"
        if twice:  # a row that was found may rest on one answer, so the share is not of such rows
            return (
                f"at most {self.max_wrong:,} rows that {who} call {self.positive!r} are missed, "
                f"which beside the {self.found or 0:,} found is a recall of at least "
                f"{percent(self.min_recall)}"
            )
        return (
            f"at least {percent(self.min_recall)} of the rows that {who} call "
            f"{self.positive!r} are labelled so (at most {self.max_wrong:,} missed)"
        )

    def _rows(self, target: float) -> str:
        """With the target's share, if that is what the count comes to in as many digits."""
        share, exact = percent(target, ROUND_CEILING), self.max_wrong / self.rows
        digits = len(share.removesuffix("%").partition(".")[2])
        if f"{exact:.{digits}%}" != share:
            share = percent(exact, ROUND_CEILING)
        return f"{self.max_wrong:,} of the {self.rows:,} rows ({share})"

    @property
    def scope(self) -> str:
        """What it does not cover."""
        if self.margin is not None:
            return "It is about shares of these rows, and certifies no row's label."
        if self.within is not None:
            return (
                "It ranks the models on these rows, and does not bound how many labels are wrong."
            )
        scope = "It covers these rows as a whole: not any single row, and no new ones."
        if self.min_recall is not None:
            scope += " It does not bound how many rows are wrongly put in that class."
        if self.opinions == 2:
            scope += " Where two answers would differ, either of them counts as right."
        return scope


def percent(share: float, rounding: str = ROUND_FLOOR) -> str:
    """Rounded in one direction, so that the words never promise more than the number.

    >>> percent(0.95), percent(0.020001, ROUND_CEILING), percent(0.99999)
    ('95%', '2.01%', '99.99%')
    """
    exact = Decimal(f"{100 * share:.10f}").quantize(Decimal("0.01"), rounding)
    return f"{exact.normalize():f}%"
