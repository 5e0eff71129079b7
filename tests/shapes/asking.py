"""Runs a shape against a column of answers."""

from askless.shapes.protocol import Labelled


def interview(shape, answers, facts=(), limit=10**9):
    """All facts and the last solution. `answers` holds True, False or None (a skip) per row."""
    facts = list(facts)
    while (solution := shape.solve(facts)).question and len(facts) < limit:
        (row,) = solution.question
        facts.append(Labelled(row, None if answers[row] is None else bool(answers[row])))
    return facts, solution
