"""Draws a simulation."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from askless.lab import plots
from askless.lab.diagnosis.findings import Curve, Simulation
from askless.lab.diagnosis.report import fault, goal, percent
from askless.tables.files import replacing

FORMATS = (".png", ".svg", ".pdf")
TICKS = (0.0002, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def draw(simulation: Simulation, name: str, path: Path) -> None:
    figure, (axes,) = plots.panels(f"{Path(name).name:.36}: simulated from the true labels")
    own, target = simulation.askless, simulation.allowed
    axes.axhline(target, color=plots.GREY, ls="--", lw=1, label=f"target: {goal(simulation)}")
    _line(axes, own, "askless", plots.ACTIVE)
    if (certified := simulation.certified) is not None:
        label = f"certified after {certified:,}"
        axes.plot(certified, own.errors[-1], "*", ms=20, c=plots.GREEN, label=label, clip_on=False)
    _line(axes, simulation.random, "random questions, same models", plots.PASSIVE)
    rows = "all labels" if simulation.min_recall is None else "the positives"
    axes.set(xlabel="Questions", ylabel=f"True share of {rows} that are {fault(simulation)}")
    axes.set_xscale("log")
    # The last few percent matter as much as the first fifty, and a run may end at zero.
    axes.set_yscale("function", functions=(lambda y: np.sqrt(np.maximum(y, 0)), np.square))
    top = min(1, 1.15 * max(target, *own.errors, *simulation.random.errors))
    axes.set_yticks([0, *(tick for tick in TICKS if top / 100 < tick <= top)])
    axes.set_ylim(0, top)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: percent(share)))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    # Below the plot, where its markers cannot be taken for data.
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, markerscale=0.7, fontsize="small"
    )
    with replacing(path) as draft:
        plots.save(figure, draft)


def _line(axes: Axes, curve: Curve, name: str, colour: str) -> None:
    label = name + (" (cut short)" if curve.cut_short else "")
    axes.plot(curve.questions, curve.errors, color=colour, label=label)
    if curve.good is not None:
        error = np.interp(curve.good, curve.questions, curve.errors)
        style: dict[str, Any] = {"color": colour, "mec": "white", "clip_on": False, "zorder": 3}
        axes.plot(curve.good, error, "o", ms=7, label=f"good after {curve.good:,}", **style)
