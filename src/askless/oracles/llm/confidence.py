"""A language model's confidence in its label, from the log-probabilities of its tokens."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from askless.schema.questions import Label

#: The most alternatives to a token that OpenAI and vLLM will list.
ALTERNATIVES = 20
#: The closing quote belongs to the label, since it tells "card" from "card lost".
LABEL = re.compile(r'"label"\s*:\s*"((?:[^"\\]|\\.)*")')


def confidence(choice: dict[str, Any], classes: Sequence[Label]) -> float | None:
    """The probability of the label among `classes`, or among all texts if there are none.

    None if the server gave no log-probabilities. The label is sought in the tokens' own text,
    which can hold more than the reply's content.
    """
    try:
        tokens = choice["logprobs"]["content"]
        text = "".join(token["token"] for token in tokens)
        first, last = [*LABEL.finditer(text)][-1].span(1)
        valid = [text[:first] + json.dumps(str(c), ensure_ascii=False)[1:] for c in classes]
        start, chance = 0, 1.0
        for token in tokens:
            end = start + len(token["token"])
            if start < last and end > first:
                chance *= _share(token, text[:start], valid)
            start = end
        return chance or None  # some servers send -9999 for "unknown"
    except (LookupError, TypeError, ArithmeticError):
        return None


def _share(token: dict[str, Any], before: str, valid: list[str]) -> float:
    """Servers report probabilities from before the schema is applied, so rivals that it forbids
    are left out. One more, no likelier than any listed token or this one, stands for the rest."""
    own = math.exp(min(token["logprob"], 0))
    listed = {each["token"]: math.exp(each["logprob"]) for each in token.get("top_logprobs") or []}
    if not (valid and listed):
        return own
    rivals = sum(
        chance
        for other, chance in listed.items()
        if other != token["token"]
        and any(v.startswith(before + other) or (before + other).startswith(v) for v in valid)
    )
    return own / (own + rivals + min(own, *listed.values()))
