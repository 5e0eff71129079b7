"""How well two answers about the same row agree."""

from collections import Counter
from dataclasses import dataclass

from askless.base.text import counted
from askless.schema.questions import SKIPPED, Label
from askless.store.resolvers import Entry, opinions
from askless.store.state import State

#: Fewer pairs give an interval that says nothing. Whoever asks for `overlap` sees it all the same.
LEAST_PAIRS = 10
MOST_CONFUSED = 5


@dataclass(frozen=True)
class Agreement:
    """Krippendorff's alpha for nominal data, with a 95% interval, from so many `pairs` of answers.

    `people` gives each name's agreeing pairs and all its pairs. `confused` lists the pairs of
    classes that were given to the same row most often, with their counts.
    """

    alpha: float
    low: float
    high: float
    pairs: int
    people: dict[str, tuple[int, int]]
    confused: list[tuple[Label, Label, int]]

    def lines(self) -> list[str]:
        lines = [
            f"Agreement: Krippendorff's alpha is {self.alpha:.2f} (95% interval {self.low:.2f} to "
            f"{self.high:.2f}), from {counted(self.pairs, 'random repeat')}."
        ]
        if len(self.people) > 1:
            each = (f"{name} {agreed:,} of {n:,}" for name, (agreed, n) in self.people.items())
            lines.append(f"Agreeing answers: {', '.join(each)}.")
        if self.confused:
            each = (f"{a!r} and {b!r} ({count:,})" for a, b, count in self.confused)
            lines.append(f"Most confused: {', '.join(each)}.")
        return lines


def agreement(state: State) -> Agreement | None:
    """Repeats that a disagreement with the models set off would bias it, so they are left out."""
    pairs = _random_pairs(state)
    counts = Counter(entry.value for pair in pairs for entry in pair)
    if len(pairs) < (2 if state.options.overlap else LEAST_PAIRS) or len(counts) < 2:
        return None
    from scipy.special import betaincinv

    total = 2 * len(pairs)
    by_chance = 1 - sum(n * (n - 1) for n in counts.values()) / (total * (total - 1))
    split = [(a.value, b.value) for a, b in pairs if a.value != b.value]
    # Clopper-Pearson on the share that differ. Unlike a bootstrap, it has width where none does.
    differ, agree = len(split), len(pairs) - len(split)
    most = betaincinv(differ + 1, agree, 0.975) if agree else 1
    least = betaincinv(differ, agree + 1, 0.025) if differ else 0
    shares = differ / len(pairs), most, least
    alpha, low, high = (float(max(-1, 1 - share / by_chance)) for share in shares)
    people: dict[str, tuple[int, int]] = {}
    for a, b in pairs:
        for name in sorted({state.person(entry.by) for entry in (a, b) if entry.by}):
            agreed, answered = people.get(name, (0, 0))
            people[name] = agreed + (a.value == b.value), answered + 1
    labels = state.classes.labels
    commonest = Counter((min(pair), max(pair)) for pair in split).most_common(MOST_CONFUSED)
    confused = [(labels[a], labels[b], count) for (a, b), count in commonest]
    return Agreement(alpha, low, high, len(pairs), dict(sorted(people.items())), confused)


def _random_pairs(state: State) -> list[tuple[Entry, Entry]]:
    """Each row's first answer, with another person's to the same question or a random repeat's."""
    pairs, repeats = [], state.sheet.repeats
    for _, entries in state.sheet.answered_often():
        said = [entry for entry in opinions(entries) if entry.value != SKIPPED]
        if said and (first := said[0]).question not in repeats:
            fair = (e for e in said[1:] if repeats.get(e.question or 0, "random") == "random")
            pairs += [(first, entry) for entry in fair][:1]
    # Someone who never agrees on another's question is correcting it, not answering it afresh.
    afresh = {b.by for a, b in pairs if a.value == b.value}
    return [(a, b) for a, b in pairs if b.is_repeat or b.by in afresh]
