"""How the sample grows where embedding all of it would keep the first question waiting."""

from collections.abc import Sequence
from dataclasses import dataclass

from askless.features.backends.hub import NO_MODEL
from askless.features.columns import Column
from askless.features.images import model_for
from askless.features.text import DEFAULT_MODEL, MAX_TOKENS, QUICK_MODEL
from askless.schema.options import Options

# Work is counted in tokens of the quick text model. A core does about 14,000 a second.
#: Up to about 25 seconds of work are done before the first question; of more, about 5 seconds.
ALL_AT_ONCE, FIRST_WORK = 330_000, 70_000
IMAGE_WORK, CHARACTERS_PER_TOKEN = 300, 4.5
TEXT_WORK = {QUICK_MODEL: 1, DEFAULT_MODEL: 2.4}
#: The multilingual model has twice the layers, and cuts most languages into more tokens.
OTHER_MODELS_WORK = 3
#: With fewer rows, a k-NN graph says nothing.
FEWEST = 100
#: Each step refits all features, so there are few of them.
FIRST_STEP, FACTOR = 30, 4
#: A text's n-grams take some 16 bytes a character, so fewer long texts are held.
CHARACTERS_HELD, FEWEST_HELD = 12_000_000, 5000


@dataclass(frozen=True)
class Growth:
    """The sample starts at `first` rows and grows fourfold at 30, 120, 480, ... answers.

    >>> [Growth(2000, 40_000).size(answers, 40_000) for answers in (0, 29, 30, 120)]
    [2000, 2000, 8000, 40000]
    """

    first: int
    last: int

    @classmethod
    def of(cls, columns: Sequence[Column], rows: int, options: Options) -> "Growth":
        """Fixed by the data and the options, and never by a clock."""
        characters = sum(column.width for column in columns if column.kind == "text")
        work = 0.0
        if (model := (options.text_model or QUICK_MODEL).partition("@")[0]) != NO_MODEL:
            tokens = (c.width / CHARACTERS_PER_TOKEN + 3 for c in columns if c.kind == "text")
            work += sum(min(count, MAX_TOKENS) for count in tokens)
            work *= TEXT_WORK.get(model, OTHER_MODELS_WORK)
        for side in (column.width for column in columns if column.kind == "image"):
            work += 4 + side**2 / 40_000  # decoding
            work += IMAGE_WORK * (model_for(options.image_model, side) != NO_MODEL)
        last = max(FEWEST_HELD, CHARACTERS_HELD // characters) if characters else rows
        first = rows if work * rows <= ALL_AT_ONCE else max(FEWEST, int(FIRST_WORK / work))
        return cls(first, last)

    def size(self, answers: int, most: int) -> int:
        size, step, most = self.first, FIRST_STEP, min(most, self.last)
        while step <= answers and size < most:
            size, step = size * FACTOR, step * FACTOR
        return most if 1.5 * size >= most else size
