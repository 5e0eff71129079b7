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
    is `max_wrong` rows.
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

    def __str__(self) -> str:
        if self.within is not None:
            pick = repr(self.best) if isinstance(self.best, str) else f"model {self.best}"
            promise = f"none of the {self.models:,} models is more accurate than {pick}"
            if self.max_wrong:
                share = percent(self.within, ROUND_CEILING)
                promise += f" by more than {self.max_wrong:,} of the {self.rows:,} rows ({share})"
        elif self.min_recall is None:
            share = percent(self.max_error or 0, ROUND_CEILING)
            promise = (
                f"at most {self.max_wrong:,} of the {self.rows:,} rows ({share}) "
                "have a label that differs from the oracle's"
            )
        else:
            promise = (
                f"at least {percent(self.min_recall)} of the rows that the oracle would call "
                f"{self.positive!r} are labelled so (at most {self.max_wrong:,} missed)"
            )
        sentences = [f"With {percent(self.confidence)} confidence, {promise}."]
        if self.relative_to is not None:
            sentences.append(f"This is relative to the answers of {self.relative_to}.")
        if self.short_of is not None:
            cause = "The budget" if self.within is None else "With so many skips, the answers"
            sentences.append(f"{cause} did not reach the target of {percent(self.short_of)}.")
        if self.claims > 1:
            sentences.append(f"The confidence covers all {self.claims} audits of this job.")
        if self.given:
            sentences.append(f"Given labels ({self.given:,}) are taken as true.")
        if self.skipped:
            role = "are outside the claim" if self.within is None else "count against the pick"
            sentences.append(f"Skipped rows ({self.skipped:,}) have no label and {role}.")
        return " ".join(sentences)


def percent(share: float, rounding: str = ROUND_FLOOR) -> str:
    """Rounded in one direction, so that the words never promise more than the number.

    >>> percent(0.95), percent(0.020001, ROUND_CEILING), percent(0.99999)
    ('95%', '2.01%', '99.99%')
    """
    exact = Decimal(f"{100 * share:.10f}").quantize(Decimal("0.01"), rounding)
    return f"{exact.normalize():f}%"
