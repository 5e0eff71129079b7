"""What a labelling job's certificate implies about each class's share of the rows.

Counting labels is biased, since a model errs more in some directions than in others. But if at most
K labels are wrong, no class's count is off by more than K. That holds for all classes at once.
"""

from askless.certify.certificate import Certificate
from askless.certify.interval import Interval
from askless.results.tally import Tally
from askless.schema.questions import Label

COUNTS_ONLY = "These are counts of labels, and not the classes' shares, which measure gives."
BOUNDED = (
    "Rows are counts of labels. The true share is what the certificate allows, for all classes at "
    "once; measure gives narrower intervals."
)


def true_shares(tally: Tally, certificate: Certificate | None) -> dict[Label, Interval]:
    """For the classes that the certificate says something of. `value` is the share of the labels.

    A skipped row could be of any class, so it counts for each upper bound. With two opinions a
    label can be right by one answer and wrong by the other, so no share is bounded.
    """
    if certificate is None or certificate.opinions > 1:
        return {}
    if certificate.max_error is not None:
        classes = list(tally.classes)
    else:
        is_recall = certificate.min_recall is not None
        classes = [label for label in tally.classes if is_recall and label == certificate.positive]
    unchecked = {c: rows["predicted"] + rows["inferred"] for c, rows in tally.classes.items()}
    wrong, all_unchecked, intervals = certificate.max_wrong, sum(unchecked.values()), {}
    for label in classes:
        count, own = tally.classes[label].total(), unchecked[label]
        # A claim about recall bounds the rows that were missed, and not those that were added.
        low = count - (own if certificate.max_error is None else min(own, wrong))
        high = count + min(all_unchecked - own, wrong) + tally.skipped
        intervals[label] = Interval(*(rows / certificate.rows for rows in (count, low, high)))
    return intervals


def share_column(tally: Tally, certificate: Certificate | None) -> tuple[dict[Label, str], str]:
    """A cell such as "18.0% to 23.1%" for each class that has one, and a caption for the table."""
    intervals = true_shares(tally, certificate)
    cells = {label: " to ".join(interval.cells()[1:]) for label, interval in intervals.items()}
    return cells, BOUNDED if cells else COUNTS_ONLY
