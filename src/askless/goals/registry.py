"""The goal for each `Options.kind`. They are imported on first use, so `status` starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

from askless.goals.summary import Summary
from askless.store.state import State

if TYPE_CHECKING:
    from askless.goals.protocol import Goal, Setting

#: The package, which has the modules `goal` and `summary`, and the class in the first of them.
GOALS = {
    "label": ("labelling", "Labelling"),
    "pick": ("pick", "Pick"),
    "measure": ("measure", "Measure"),
}


def goal_for(setting: "Setting") -> "Goal":
    package, name = GOALS[setting.options.kind]
    goal: Goal = getattr(import_module(f"askless.goals.{package}.goal"), name)(setting)
    return goal


def summary_of(state: State) -> Summary:
    package, _ = GOALS[state.options.kind]
    summary: Summary = import_module(f"askless.goals.{package}.summary").summary(state)
    return summary
