"""Every random choice comes from the job's seed through one of these two doors."""

import hashlib

import numpy as np

from askless.arrays import Floats


def _key(*parts: object) -> int:
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=16).digest()
    return int.from_bytes(digest, "little")


def stream(seed: int, purpose: str, step: int = 0) -> np.random.Generator:
    """A generator of its own for each purpose and step, so that resuming changes no choice."""
    return np.random.default_rng(_key(seed, "stream", purpose, step))


def coins(seed: int, claim: int, rows: int) -> Floats:
    """Each row's audit coin, uniform on [0, 1): a keyed hash of the seed, the claim and the row.

    Philox is a counter-based generator, and NumPy keeps its raw output fixed across releases. So a
    row's coin depends neither on the NumPy version nor on how many rows follow it.

    >>> bool((coins(0, 1, 3) == coins(0, 1, 1000)[:3]).all())
    True
    """
    bits = np.random.Philox(key=_key(seed, "audit", claim)).random_raw(rows)
    return (bits >> np.uint64(11)) * 2.0**-53
