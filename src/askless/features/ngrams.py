"""Text as counts of hashed n-grams, made for a whole block of texts at once.

scikit-learn's `HashingVectorizer` takes six times as long, which every pass over a pool would feel.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from unicodedata import category

import numpy as np
from scipy import sparse

from askless.base.arrays import Hashes, Ints, Sparse

BITS = 19
CHARACTERS_READ = 2000
CHARACTERS_AT_ONCE = 200_000
#: A text has about four times as many character n-grams as words; this evens out their weight.
WORD_WEIGHT = 4
#: Where each script that puts no spaces between words starts and stops. Its characters count as
#: words: Thai and Lao, Myanmar, Khmer, kana, and three blocks of Han.
UNSPACED = np.array(
    [
        *(0x0E00, 0x0F00, 0x1000, 0x10A0, 0x1780, 0x1800, 0x3040, 0x3100),
        *(0x3400, 0xA000, 0xF900, 0xFB00, 0x20000, 0x32400),
    ],
    dtype=np.uint64,
)
FIRST_MARK, LAST_MARK = 0x300, 0x1FFF
ODD, OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


def ngrams(texts: Sequence[str]) -> Sparse:
    """Word unigrams and bigrams of the whole text, and character 3- and 4-grams of its start.

    Words have two or more letters or digits. No character n-gram crosses a space. Case is ignored.

    >>> counts = ngrams(["Hi, a hi!", ""])
    >>> sorted(counts[0, : 2**BITS].data.tolist()), int(counts[0, 2**BITS :].sum()), counts[1].nnz
    ([4.0, 8.0], 11, 0)
    """
    ends = np.cumsum([len(text) + 1 for text in texts]) // CHARACTERS_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(ends)) + 1), len(texts)]
    parts = [_count(texts[start:stop]) for start, stop in pairwise(cuts)]
    return sparse.vstack(parts, format="csr")


def _count(texts: Sequence[str]) -> Sparse:
    texts = [text.lower() for text in texts]
    sizes = np.array([len(text) + 1 for text in texts], dtype=np.int64)
    joined = " ".join(["", *texts, "  "]).encode("utf-32-le", "replace")
    letters, codes = np.frombuffer(joined, "<U1"), np.frombuffer(joined, "<u4").astype(np.uint64)
    rows = np.repeat(np.arange(len(texts)), sizes)  # a text owns the space before it

    is_letter = np.strings.isalnum(letters) | (codes == ord("_"))
    is_single = np.zeros(len(codes), dtype=bool)
    if len(beyond_latin := np.flatnonzero(codes >= FIRST_MARK)):
        is_letter[beyond_latin] |= np.isin(codes[beyond_latin], _marks())
        is_single[beyond_latin] = np.searchsorted(UNSPACED, codes[beyond_latin], "right") % 2
    joins = (is_letter & ~is_single)[:-1] & (is_letter & ~is_single)[1:]
    starts = np.flatnonzero(is_letter[1:] & ~joins) + 1
    lengths = np.flatnonzero(is_letter[:-1] & ~joins) + 1 - starts
    firsts = np.cumsum(lengths) - lengths
    places = np.arange(lengths.sum()) - np.repeat(firsts, lengths)
    placed = _mixed(codes[is_letter] + (places.astype(np.uint64) << np.uint64(32)))
    is_word = (lengths > 1) | is_single[starts]
    words, word_rows = np.add.reduceat(placed, firsts)[is_word], rows[starts[is_word]]
    is_pair = word_rows[1:] == word_rows[:-1]
    cells = [
        _cells(word_rows, words, 0),
        _cells(word_rows[1:][is_pair], (words[:-1] * ODD + words[1:])[is_pair], 0),
    ]

    is_space = np.strings.isspace(letters)
    codes[is_space] = ord(" ")
    is_early = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows] < CHARACTERS_READ
    at = np.flatnonzero(is_early & ~is_space[1 : len(rows) + 1])
    threes = (codes[at] * ODD + codes[at + 1]) * ODD + codes[at + 2]
    longer = ~is_space[at + 2]
    cells.append(_cells(rows[at], threes, 1))
    cells.append(_cells(rows[at[longer]], threes[longer] * ODD + codes[at[longer] + 3], 1))

    found, counts = np.unique(np.concatenate(cells), return_counts=True)
    columns = found & (2 ** (BITS + 1) - 1)
    values = np.where(columns < 2**BITS, WORD_WEIGHT * counts, counts).astype(np.float32)
    edges = np.searchsorted(found, np.arange(len(texts) + 1) << (BITS + 1))
    return sparse.csr_matrix((values, columns, edges), shape=(len(texts), 2 ** (BITS + 1)))


@cache
def _marks() -> Ints:
    """Combining marks. They are no letters to Python, but in Hindi or Tamil they are the vowels."""
    codes = range(FIRST_MARK, LAST_MARK + 1)
    return np.array([code for code in codes if category(chr(code)).startswith("M")], np.uint64)


def _mixed(values: Hashes) -> Hashes:
    values = values * ODD
    values = (values ^ (values >> np.uint64(32))) * OTHER_ODD
    return values ^ (values >> np.uint64(32))


def _cells(rows: Ints, hashes: Hashes, half: int) -> Ints:
    """Row and column in one number, which sorts as a sparse matrix does."""
    columns = (_mixed(hashes) >> np.uint64(64 - BITS)).astype(np.int64)
    return np.asarray((rows << (BITS + 1)) | (half << BITS) | columns)
