"""The report's pictures, as markup that follows the reader's light or dark theme."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import ROUND_CEILING
from unicodedata import east_asian_width

import numpy as np
from matplotlib.ticker import MaxNLocator

from askless.base.arrays import Floats
from askless.base.display import Html, tag
from askless.certify.certificate import percent
from askless.report.projection import Projection
from askless.schema.questions import Label

Colours = dict[Label, str]
Curve = Sequence[tuple[int, float]]

WIDTH, CURVE_HEIGHT, MAP_HEIGHT = 800, 270, 540
#: The map shrinks with the window, so a phone gets larger names, and fewer: font size, letters.
NAME_SIZES = {"wide": (14, 26), "narrow": (28, 16)}
NAMED_CLASSES = 24
#: In font sizes, with the outline. They err on the large side: the reader's font is unknown.
LETTER_WIDTH, LINE_HEIGHT = 0.7, 1.7
#: Points within this distance of each other count as one cluster.
CLUSTER_RADIUS = 30
# Apart in lightness as well as in hue, for readers who confuse some hues.
SHADES = ((0.6, 255), (0.74, 60), (0.66, 165), (0.58, 20), (0.68, 315), (0.78, 210), (0.8, 110))


def colour(place: int) -> str:
    golden = (0.58 + 0.1 * (place % 3), place * 137.5 % 360)
    lightness, hue = SHADES[place] if place < len(SHADES) else golden
    return f"oklch({lightness:.2f} 0.15 {hue:.0f})"


def bar(rows: dict[str, int], largest: int) -> Html:
    parts = (
        tag("i", class_=kind, style=f"width: {100 * count / largest:.2f}%")
        for kind, count in rows.items()
        if count
    )
    return tag("div", *parts, class_="bar", aria_hidden="true")


def learning_curve(curve: Curve, questions: int, bound: float | None) -> Html:
    """`bound` is the certified error, which is known only at the last question."""
    top = max(0.01, bound or 0, *(error for _, error in curve))
    levels = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, top)
    mark = None if bound is None else (bound, f"certified: at most {percent(bound, ROUND_CEILING)}")
    said = f"The estimate, from {curve[0][1]:.1%} to {curve[-1][1]:.1%}"
    return _over_questions(curve, questions, {s: f"{100 * s:.3g}%" for s in levels}, said, mark)


def curve_of_finds(curve: Curve, questions: int) -> Html:
    found = curve[-1][1]
    levels = MaxNLocator(4, steps=[1, 2, 5, 10], integer=True).tick_values(0, max(1, found))
    said = f"{found:,} rows found in {questions:,} questions"
    return _over_questions(curve, questions, {n: f"{n:,.0f}" for n in levels}, said)


def _over_questions(
    curve: Curve,
    questions: int,
    levels: dict[float, str],
    said: str,
    mark: tuple[float, str] | None = None,
) -> Html:
    """A line chart. `levels` names its grid lines, and `mark` a value at the last question."""
    last, left, right, bottom = max(1, questions), 56, WIDTH - 16, CURVE_HEIGHT - 52
    counts = MaxNLocator(6, steps=[1, 2, 5, 10], integer=True).tick_values(0, last)

    def x(count: float) -> float:
        return round(left + (right - left) * count / last, 1)

    def y(value: float) -> float:
        return round(float(bottom - (bottom - 24) * value / max(levels)), 1)

    parts = [tag("line", x1=left, x2=right, y1=y(v), y2=y(v), class_="rule") for v in levels]
    parts += [_text(name, left - 8, y(value) + 4, "end") for value, name in levels.items()]
    parts += [_text(f"{n:,.0f}", x(n), bottom + 24, "middle") for n in counts if 0 <= n <= last]
    parts.append(_text("questions answered", (left + right) / 2, CURVE_HEIGHT - 4, "middle"))
    parts.append(tag("polyline", points=" ".join(f"{x(n)},{y(value)}" for n, value in curve)))
    if mark is not None:
        parts.append(tag("circle", cx=right, cy=y(mark[0]), r=5, class_="bound"))
        parts.append(_text(mark[1], right + 6, y(mark[0]) - 12, "end", class_="target"))
    return _picture(parts, CURVE_HEIGHT, said, "curve")


def scatter(projection: Projection, colours: Colours) -> Html:
    places = (14 + projection.points * [WIDTH - 28, MAP_HEIGHT - 28]).round(1)
    places[:, 1] = (MAP_HEIGHT - places[:, 1]).round(1)
    members: defaultdict[Label | None, list[int]] = defaultdict(list)
    for at in np.argsort(projection.answered, kind="stable").tolist():
        members[projection.labels[at]].append(at)

    def dot(at: int) -> Html:
        label, kind = projection.labels[at], "answered" if projection.answered[at] else None
        title = tag("title", "No label" if label is None else label, "\n", projection.summaries[at])
        radius = 3.2 if len(places) > 300 else 5
        return tag("circle", title, cx=places[at, 0], cy=places[at, 1], r=radius, class_=kind)

    fills = [(None, "var(--faint)"), *colours.items()]
    groups = [tag("g", *map(dot, members[c]), fill=fill) for c, fill in fills if c in members]
    centres = {str(c): _densest(places[members[c]]) for c in colours if c in members}
    names = [
        tag("g", *_names(centres, size, longest), font_size=size, class_=f"names {kind}")
        for kind, (size, longest) in NAME_SIZES.items()
    ]
    return _picture([*groups, *names], MAP_HEIGHT, "The rows on a plane, coloured by label", "map")


def _densest(points: Floats) -> Floats:
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return np.asarray(points[(distances < CLUSTER_RADIUS).sum(axis=1).argmax()])


def _names(centres: dict[str, Floats], size: int, longest: int) -> list[Html]:
    """Names the largest classes, each unless another's name is in the way."""
    names: list[Html] = []
    taken: list[tuple[float, float, float]] = []
    line = LINE_HEIGHT * size
    for name, (x, y) in centres.items():
        text = name if len(name) <= longest else name[: longest - 1] + "…"
        letters = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)
        half = LETTER_WIDTH * size * (letters + 1) / 2
        x, y = np.clip(x, half, WIDTH - half), max(y, size)
        if not any(abs(x - u) < half + w and abs(y - v) < line for u, v, w in taken):
            taken.append((x, y, half))
            names.append(_text(text, round(x), round(y), "middle"))
    return names[:NAMED_CLASSES]


def _text(words: str, x: float, y: float, anchor: str, **attributes: object) -> Html:
    return tag("text", words, x=x, y=y, text_anchor=anchor, **attributes)


def _picture(parts: list[Html], height: int, said: str, kind: str) -> Html:
    box = f"0 0 {WIDTH} {height}"
    return tag("svg", *parts, viewBox=box, role="img", aria_label=said, class_=kind)
