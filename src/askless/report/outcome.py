"""A result in words, as both the report and the page's last screen give it."""

from dataclasses import dataclass

from askless.base.text import printable
from askless.goals.summary import Listing
from askless.results.result import Result


@dataclass(frozen=True)
class Outcome:
    #: The certificate's sentence, only if it counts as a success.
    certificate: str | None
    #: What was found, such as the best model or a rule.
    findings: list[str]
    #: Why there is no success, and what else the reader must not miss.
    caveats: list[str]
    #: The counts and the estimates.
    notes: list[str]
    listing: Listing | None
    footnotes: list[str]
    #: False if the job delivers figures in place of labels.
    has_labels: bool

    @classmethod
    def of(cls, result: Result) -> "Outcome":
        status, findings = result.status, result.findings
        shortfall = None if status.is_certified else status.verdict().removeprefix("Not certified.")
        shown_apart = status.agreement.lines() if status.agreement else []
        others = (line for line in status.footnotes() if line not in shown_apart)
        return cls(
            certificate=printable(status.certificate) if status.is_certified else None,
            findings=_lines(*status.choice(), result.rule_sentence),
            caveats=_lines(shortfall, *result.caveats()),
            notes=_lines(status.counts(), *status.estimates()),
            listing=status.listing(),
            footnotes=_lines(*status.about_helper(), *others),
            has_labels=findings is None or findings.frame() is None,
        )


def _lines(*lines: str | None) -> list[str]:
    return [printable(line).strip() for line in lines if line]
