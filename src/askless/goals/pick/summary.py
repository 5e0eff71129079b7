"""What a pick has proved, and how its models rank."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from askless.base.text import some
from askless.certify.certificate import Certificate
from askless.certify.claims import by_answers, over_all_claims
from askless.certify.targets import WIDEST, errors_allowed
from askless.goals.pick.leaderboard import SHOWN, Leaderboard, cost_of, leaderboard
from askless.goals.summary import Findings, Listing, Summary
from askless.schema.records import Ranked
from askless.store.state import State


@dataclass(frozen=True)
class Standings(Findings):
    """`best` and `leaderboard` are None if a change has voided them since the last `ask`."""

    best: str | int | None
    leaderboard: Leaderboard | None
    zeta: tuple[float, float]
    regret: float | None
    #: Whether the ranking rests on more than the models' agreement with each other.
    is_informed: bool
    is_certified: bool = False
    alike: Sequence[Sequence[str | int]] = ()

    def headline(self) -> list[str]:
        return (
            [f"Best model{' so far' * (not self.is_certified)}: {self.best!r}."]
            if self.is_informed
            else []
        )

    def listing(self) -> Listing | None:
        return self.leaderboard.listing() if self.leaderboard and self.is_informed else None

    def remarks(self) -> list[str]:
        if not self.is_informed:
            return []
        sets = (some(list(map(repr, names))) for names in self.alike[:SHOWN])
        lines = [f"These models predict the same on every row: {names}." for names in sets]
        if (regret := self.regret) is not None:
            lines.append(
                f"Regret of the online predictions against the pick, measured: {regret:.1f}."
            )
        return [*lines, cost_of(self.zeta)]

    def as_json(self) -> dict[str, Any]:
        board = self.leaderboard and [asdict(place) for place in self.leaderboard]
        return {"best": self.best, "leaderboard": board, "zeta": self.zeta, "regret": self.regret}


def summary(state: State, fresher: Ranked | None = None) -> Summary:
    """By the journal's ranking, unless a fresher one is given."""
    entry, ranking = state.entry, fresher or state.ranking
    assert entry is not None
    zeta = entry.zeta[0], entry.zeta[1]
    if ranking is None:
        return Summary(None, Standings(None, None, zeta, None, is_informed=False))
    board, proved = leaderboard(entry, ranking, state.answers), _certificate(state, ranking)
    is_informed = bool(proved or (state.answers >= 0).any())
    alike = [[entry.names[place] for place in places] for places in entry.alike or []]
    standings = Standings(
        board[0].model, board, zeta, ranking.regret, is_informed, bool(proved), alike
    )
    return Summary(proved, standings, 0 if ranking.is_final else None)


def _certificate(state: State, ranking: Ranked) -> Certificate | None:
    if not state.options.certify or state.open or ranking.bound is None or state.entry is None:
        return None
    target, names = state.options.within, state.entry.names
    allowed = errors_allowed(target, len(state))
    if ranking.bound > allowed and not (state.answers >= 0).any():
        return None
    base = by_answers(state) if ranking.is_exact else over_all_claims(state)
    return replace(
        base,
        is_weak=base.is_weak or ranking.bound > max(allowed, WIDEST * len(state)),
        max_wrong=ranking.bound,
        best=names[ranking.best],
        within=target if ranking.bound == allowed else ranking.bound / len(state),
        models=len(names),
        short_of=target if ranking.bound > allowed else None,
    )
