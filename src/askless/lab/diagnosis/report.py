"""A diagnosis in plain words: the verdict, the costs, and then the evidence."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict, astuple
from typing import Any

from askless.base.text import counted, printable
from askless.lab.diagnosis.findings import Curve, Drag, Estimate, Findings, Simulation

WIDTH, CLASSES_SHOWN = 88, 5
HEADLINES = {
    "helps": "Active labelling should help.",
    "may help": "Active labelling may help, but the saving could be small.",
    "will not help": "Active labelling will not help much.",
    "unknown": "It is too early to say whether active labelling will help.",
}


class Diagnosis(Findings):
    """What `diagnose` returns. `str()` gives the report."""

    def __str__(self) -> str:
        return _report(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        fields = asdict(self)
        del fields["answers"]
        costs, name = fields["forecasts"].items(), "min_recall" if self.min_recall else "max_error"
        return fields | {"forecasts": [{name: target, **cost} for target, cost in costs]}


def percent(share: float) -> str:
    """
    >>> percent(0.05), percent(0.3141), percent(0.00123), percent(1), percent(0.9974)
    ('5%', '31%', '0.12%', '100%', '99.7%')
    """
    digits = 3 if 0.99 < share <= 1 else 2
    return f"{float(f'{100 * share:.{digits}g}'):g}%"


def _report(found: Findings) -> str:
    counts = [(found.rows, "row"), (found.questions, "answer"), (found.given, "known label")]
    head = ", ".join(counted(n, what) for n, what in counts if n)
    if found.cause == "all labelled":
        parts = [f"{head}. Every row has been dealt with, so there is nothing left to ask."]
    else:
        parts = [
            f"{head}. These are estimates; nothing is certified.",
            _wrapped(f"{HEADLINES[found.verdict]} {_reason(found)}"),
            "\n".join(_costs(found)),
        ]
    parts.append("\n".join(_wrapped(text, topic) for topic, text in _evidence(found)))
    parts += map(_wrapped, found.notes)
    if found.simulation:
        parts.append("\n".join(_simulated(found.simulation)))
    return printable("\n\n".join(filter(None, parts)))


def _wrapped(text: str, topic: str = "") -> str:
    first = f"{topic:14}" if topic else ""
    return textwrap.fill(text, WIDTH, initial_indent=first, subsequent_indent=" " * len(first))


def _about(count: float, most: float) -> str:
    """Two digits, so that a forecast does not look exact."""
    return f"{min(most, float(f'{count:.2g}')):,.0f}"


def goal(about: Findings | Simulation, target: float | None = None) -> str:
    """The target in words, or another one of its kind."""
    if about.min_recall is not None:
        return f"{percent(target or about.min_recall)} recall"
    return f"at most {percent(target or about.max_error or 0)} wrong"


def fault(simulation: Simulation) -> str:
    return "wrong" if simulation.min_recall is None else "missed"


def _reason(found: Findings) -> str:
    cost, rows = found.forecasts[found.target], found.rows - found.given
    amount = f"no fewer than about {_about(cost.low, rows)}"
    if cost.likely is not None:
        amount = f"about {_about(cost.likely, rows)}"
    price = f"Certifying {goal(found)} takes {amount} questions, for {rows:,} rows."
    cheap = [t for t, other in found.forecasts.items() if (other.likely or rows) < rows / 2]
    targets = list(found.forecasts)  # the loosest comes first
    looser = [each for each in targets[: targets.index(found.target)] if each in cheap]
    instead = f" A target of {percent(looser[-1])} is within reach." if looser else ""
    match found.cause:
        case "no signal":
            return (
                f"So far the features predict the labels no better than guessing. {price} Look for "
                "columns that say more, and check that the labelling rule is clear. A larger "
                "pilot could still find a fine pattern."
            )
        case "small pool":
            way_out = instead or " Label every row, or do without a certificate."
            return f"The pool is too small for this target. {price}{way_out}"
        case "few positives":
            return (
                "With so few positives, only a large sample of the other rows can prove that next "
                f"to none is missed. Finding them usually takes far less. {price}{instead}"
            )
        case "noise":
            return (
                "The error stays above the target: the labels are noisy, or the features say too "
                f"little. {price}{instead}"
            )
        case "one class":
            return (
                "Every label so far is the same, so any other class is rare, and finding it may "
                "cost far more than the forecast. Give a few examples of it as known labels."
            )
        case "unseen classes":
            return "New classes are still turning up, so the forecast is rough. Run a larger pilot."
    if found.error is None and found.positives is None:
        return f"{price} What it really takes depends on the labels, and a pilot would show that."
    return price + ("" if found.verdict == "helps" else instead)


def _costs(found: Findings) -> Iterator[str]:
    rows = found.rows - found.given
    included = ", those answered included" if found.questions else ""
    confidence = f"{100 * found.confidence:g}% confidence"
    yield f"Estimated questions to a certificate at {confidence}{included}:"
    for target, cost in found.forecasts.items():
        low, high = _about(cost.low, rows), _about(cost.high, rows)
        amount = f"about {low} or more"
        if cost.likely is not None:
            amount = f"about {_about(cost.likely, rows)} ({low} to {high})"
        yield f"  {goal(found, target):20} {'every row' if cost.low >= rows else amount}"


def _ranged(share: Estimate) -> str:
    low, high = percent(share.low), percent(share.high)
    likely = percent(share.likely or 0)
    return likely if low == high else f"{likely} ({low} to {high})"


def _evidence(found: Findings) -> Iterator[tuple[str, str]]:
    if shares := [f"{label!s:.40}: {_ranged(share)}" for label, share in found.classes.items()]:
        if len(shares) > CLASSES_SHOWN:
            rarest = percent(min(share.likely or 0 for share in found.classes.values()))
            shares[3:] = [f"and {len(shares) - 3:,} more, down to {rarest}"]
        is_predicted = not found.questions and not found.given
        yield "Classes", ("As predicted, " if is_predicted else "") + "; ".join(shares) + "."
    if count := found.positives:
        likely, low, high = (_about(n or 0, found.rows) for n in astuple(count))
        yield "Positives", f"About {likely} ({low} to {high}) in the whole pool."
    if found.helper_questions:
        calls = counted(found.helper_questions, "call")
        yield "Helper", f"{calls}. With the answers, that has cost {found.cost:,.1f} questions."
    for name, share in found.agreement.items():
        yield "Agreement", f"{name:.60} gives the oracle's answer on {_ranged(share)} of rows."
    if found.error:
        yield "Error now", f"{_ranged(found.error)} of the rows not asked about."
    if found.noise:
        if found.noise.likely is None:
            most = percent(found.noise.high)
            yield "Noise", f"Under {most}, and perhaps far under: the error is still falling."
        elif not found.noise.likely:
            yield "Noise", f"None seen; probably under {percent(found.noise.high)}."
        else:
            yield (
                "Noise",
                f"{_ranged(found.noise)}, if the error has levelled off. The pilot saw no clear "
                "fall, but would miss a slow one. Each row that is asked is put right in any case.",
            )
    if found.drag:
        yield "Convex fit", _drag(found.drag)
    if found.contested is not None and found.zeta:
        yield (
            "Predictions",
            f"They differ on {percent(found.contested)} of the rows. Their compactness ζ is "
            f"{found.zeta.low:.1f} to {found.zeta.high:.1f}. The nearer it is to 1, the fewer "
            "questions it takes to find the best of them.",
        )
    if (coefficient := found.disagreement_coefficient) is not None:
        yield (
            "Disagreement",
            f"For each row that the candidate rules may still get wrong, about {coefficient:.1f} "
            "are in doubt and worth asking about (the disagreement coefficient). Fewer is cheaper: "
            "a simple cut-off has 2.",
        )


def _drag(drag: Drag) -> str:
    mistakes = (
        f"{drag.convex_mistakes:,} of {drag.answers:,} held-out answers wrong, and a localised fit "
        f"{drag.localised_mistakes:,}"
    )
    if not drag.dragged:
        return f"No sign that noise drags it. A logistic fit gets {mistakes}."
    return (
        f"Dragged by noisy rows far from the boundary. A logistic fit gets {mistakes}; they differ "
        f"on {percent(drag.moved)} of the pool. Keep the default models, which localise."
    )


def _simulated(simulation: Simulation) -> Iterator[str]:
    yield f"Simulated from the true labels; good means {goal(simulation)}:"
    own = _outcome(simulation.askless, fault(simulation))
    if simulation.certified is not None:
        wrong = percent(simulation.askless.errors[-1])
        own += f", certified after {simulation.certified:,} with {wrong} {fault(simulation)}"
    yield _wrapped(f"{own}.", "  askless")
    yield _wrapped(f"{_outcome(simulation.random, fault(simulation))}.", "  random")
    if simulation.askless.cut_short or simulation.random.cut_short:
        yield "  Allow it more seconds to see the rest."


def _outcome(curve: Curve, kind: str) -> str:
    good = "not yet good" if curve.good is None else f"good after {counted(curve.good, 'question')}"
    if not curve.cut_short:
        return good
    wrong = percent(curve.errors[-1])
    return f"{good}; cut short for time at {curve.questions[-1]:,}, with {wrong} {kind}"
