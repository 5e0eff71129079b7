"""Every random choice comes from the job's seed through one of these two doors."""

import hashlib

import numpy as np

from askless.base.arrays import Floats, Ints


def _key(*parts: object) -> int:
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=16).digest()
    return int.from_bytes(digest, "little")


def stream(seed: int, purpose: str, step: int = 0) -> np.random.Generator:
    """A generator of its own for each purpose and step, so that resuming changes no choice."""
    return np.random.default_rng(_key(seed, "stream", purpose, step))


def coins(seed: int, claim: int, rows: Ints, labels: Ints) -> Floats:
    """The audit coins of one block of rows, uniform on [0, 1).

    The key holds the block's rows and predictions, which are fixed before any of its coins. Keyed
    by the row alone, a second job that profits from the first one's answers would be audited on
    exactly the rows that were put right.

    Philox is a keyed hash of a counter, and NumPy keeps its raw output fixed across releases.
    """
    block = hashlib.blake2b(np.concatenate([rows, labels]).astype("<i8").tobytes()).hexdigest()
    bits = np.random.Philox(key=_key(seed, "audit", claim, block)).random_raw(len(rows))
    return (bits >> np.uint64(11)) * 2.0**-53


def shuffle(rng: np.random.Generator, rows: int) -> Ints:
    """A random order that no NumPy release changes, as it rests on the generator's raw output."""
    number = np.uint64((1 << rows.bit_length()) - 1)
    keys = rng.bit_generator.random_raw(rows) & ~number | np.arange(rows, dtype=np.uint64)
    keys.sort()
    return (keys & number).view(np.int64)
