"""The sources' results as experiments on askless's own code. docs/sources.md explains each."""

from collections.abc import Callable
from dataclasses import dataclass

from askless.lab.experiments import (
    aggregation,
    comparisons,
    erm,
    experts,
    inference,
    intervals,
    localisation,
    polylog,
    surrogate,
)
from askless.lab.experiments.claims import Outcome, Trial


@dataclass(frozen=True)
class Experiment:
    run: Callable[[Trial], Outcome]
    about: str


EXPERIMENTS = {
    "theorem-1": Experiment(surrogate.theorem_1, "A strictly convex risk falls only as 1/n"),
    "theorem-2": Experiment(surrogate.theorem_2, "So does a threshold's, under distant noise"),
    "localisation": Experiment(localisation.localisation, "A localised fit is not dragged"),
    "negative-scenario": Experiment(erm.negative_scenario, "One far row defeats all five losses"),
    "consistency": Experiment(erm.consistency, "A growing class reaches the Bayes error"),
    "circle": Experiment(comparisons.circle, "Comparisons take log n questions, and labels n"),
    "inference-dimension": Experiment(inference.dimension, "That of thresholds is 3"),
    "inference-bounds": Experiment(inference.bounds, "It bounds the questions from both sides"),
    "bit-length": Experiment(comparisons.bit_length, "Questions grow with an integer grid's bits"),
    "margin": Experiment(comparisons.margin, "Questions grow as the margin shrinks"),
    "hard-family": Experiment(comparisons.no_help, "Rows in 3-D on which comparisons do not help"),
    "active-hedge": Experiment(experts.active_hedge, "Hedge's regret from far fewer labels"),
    "label-growth": Experiment(experts.label_growth, "ActiveHedge's labels grow as ζL*"),
    "zeta": Experiment(experts.zeta, "ζ is 1 for the staircase, and N/2 for the identity"),
    "intervals": Experiment(intervals.true_and_verifiable, "True against verifiable label counts"),
    "always-helps": Experiment(intervals.always_helps, "o(1/ε) labels against passive learning"),
    "polylog": Experiment(polylog.polylog, "Intervals, boxes, trees and separators on the sphere"),
    "aggregation": Experiment(aggregation.aggregation, "A tournament over a union of classes"),
}
