"""How a job's delta, the chance of a false certificate, is shared among its claims."""

from askless.schema.records import Claimed
from askless.store.state import State

# A ladder keeps this share of its delta for a restart, which makes its audit 1% to 4% dearer. With
# fewer faults allowed than the second number, a restart would ask most rows anyway.
RESERVED, LEAST_RESTARTED = 0.1, 20
LEAST_RESERVE = 1e-6  # ends a chain of restarts, well before a ladder's tail is lost in rounding


def share_of_delta(confidence: float, number: int) -> float:
    """The first claim takes all of delta. Later ones add at most two fifths of it in all."""
    return (1 - confidence) * (1 if number == 1 else 0.2 / 2 ** min(number - 2, 16))


def split_delta(delta: float, allowed: int) -> tuple[float, float]:
    """What a ladder for so many faults spends, and its reserve.

    >>> split_delta(0.5, 100), split_delta(0.5, 2)
    ((0.45, 0.05), (0.5, 0.0))
    """
    reserve = RESERVED * delta
    if allowed < LEAST_RESTARTED or reserve < LEAST_RESERVE:
        return delta, 0.0
    return delta - reserve, reserve


def is_restart(state: State) -> bool:
    """Whether the next claim takes the place of one that was given up."""
    if not state.claims or (last := state.claims[-1]).number != state.given_up:
        return False
    return last.goal == state.options.goal()


def next_delta(state: State) -> float:
    """All that the next claim may risk, its own reserve included."""
    if is_restart(state):
        return state.claims[-1].reserve
    return share_of_delta(state.options.confidence, len(_funded(state)) + 1)


def total_delta(state: State) -> float:
    """A bound on the chance that any claim so far, or any restart of one, is false."""
    return sum(claim.delta + claim.reserve for claim in _funded(state))


def _funded(state: State) -> list[Claimed]:
    return [claim for claim in state.claims if not claim.is_restart]
