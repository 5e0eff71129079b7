"""A measuring job's figures: a line for each, with its interval drawn and in numbers."""

import math
from collections import defaultdict

from matplotlib.ticker import MaxNLocator

from askless.base.display import Html, tag
from askless.base.text import counted
from askless.goals.measure.summary import Line, Measurement
from askless.report.markup import remark, section
from askless.report.outcome import Outcome
from askless.results.result import Result

MOST_CLASSES, MOST_LINES = 25, 150


def figures(result: Result, outcome: Outcome) -> Html | None:
    measured = result.findings
    if not isinstance(measured, Measurement) or outcome.listing is None:
        return None
    largest = sorted(measured.shares, key=lambda label: -measured.shares[label].low)[:MOST_CLASSES]
    order = {label: place for place, label in enumerate([None, *largest])}
    panels = defaultdict[str, list[Line]](list)
    for line in measured.lines:
        if line.label in order:
            panels[_heading(line, measured.by)].append(line)
    # A class's lines stand together, so that its groups can be compared.
    shown = {
        heading: sorted(lines, key=lambda line: order[line.label])[:MOST_LINES]
        for heading, lines in panels.items()
    }
    left_out = len(measured.lines) - sum(map(len, shown.values()))
    more = [f"askless export writes these and {counted(left_out, 'more figure')}."] * bool(left_out)
    return section(
        "Figures",
        remark(f"{outcome.listing.caption} The dot is an estimate."),
        *(_panel(heading, lines) for heading, lines in shown.items()),
        *map(remark, more),
    )


def _heading(line: Line, by: str | None) -> str:
    if line.figure == "accuracy":
        return "Accuracy"
    if line.model is not None:
        return f"Precision and recall of {line.model}"
    if line.versus is not None:
        return f"Differences in share, by {by}"
    return "Share of all rows" if line.group is None else f"Shares by {by}"


def _within_class(line: Line) -> str | None:
    """What tells the line from its class's others in the same panel."""
    if line.model is not None:
        return line.model if line.label is None else line.figure
    return line.group if line.versus is None else f"{line.group} minus {line.versus}"


def _panel(heading: str, lines: list[Line]) -> Html:
    low, high = (
        min(0, *(e.interval.low for e in lines)),
        max(0.01, *(e.interval.high for e in lines)),
    )
    ticks = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)

    def at(share: float) -> str:
        return f"{100 * (share - ticks[0]) / (ticks[-1] - ticks[0]):.2f}%"

    def drawn(line: Line, is_first: bool) -> Html:
        interval, name = line.interval, _within_class(line)
        marks = [tag("s", style=f"left: {at(t)}", class_=None if t else "zero") for t in ticks]
        marks.append(
            tag("i", style=f"left: {at(interval.low)}; right: calc(100% - {at(interval.high)})")
        )
        if not math.isnan(interval.value):
            marks.append(tag("b", style=f"left: {at(interval.value)}"))
        label = tag("strong", line.label) if is_first and line.label is not None else None
        return tag(
            "tr",
            tag("th", label, name and tag("span", name), scope="row"),
            tag("td", tag("div", *marks), aria_hidden="true"),
            tag("td", interval),
            class_="first" if is_first else None,
        )

    axis = tag("div", *(tag("span", f"{100 * t:z.3g}%", style=f"left: {at(t)}") for t in ticks))
    firsts = [not place or line.label != lines[place - 1].label for place, line in enumerate(lines)]
    return tag(
        "table",
        tag("caption", heading),
        tag("thead", tag("tr", tag("td"), tag("td", axis), tag("td")), aria_hidden="true"),
        tag("tbody", *map(drawn, lines, firsts)),
        class_="intervals",
    )
