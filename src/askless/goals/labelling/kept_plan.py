"""The latest plan, kept in the job's cache so that a resume between two batches needs no fit."""

import io
import json
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from xxhash import xxh3_128

from askless.features.cache import Cache
from askless.schema.records import Record
from askless.store.journal import decode, encode
from askless.store.state import State

#: There is one entry, which each plan replaces. Its number goes up if the records' fields change.
KEY = b"plan 2"


@dataclass(frozen=True)
class KeptPlan:
    """The entry is a `fingerprint`, a line of JSON, and then the arrays of each record."""

    cache: Cache

    def read(self, made_on: bytes) -> list[Record] | None:
        entry = io.BytesIO(self.cache.read([KEY]).get(KEY, b""))
        if entry.read(len(made_on)) != made_on:
            return None
        heads = json.loads(entry.readline())
        return [decode(kind, fields, entry.read(size)) for kind, fields, size in heads]

    def write(self, made_on: bytes, records: list[Record]) -> None:
        encoded = [(kind, fields, arrays or b"") for kind, fields, arrays in map(encode, records)]
        heads = json.dumps([(kind, fields, len(arrays)) for kind, fields, arrays in encoded])
        parts = made_on, heads.encode(), b"\n", *(arrays for *_, arrays in encoded)
        self.cache.write({KEY: b"".join(parts)})


def fingerprint(state: State) -> bytes:
    """Of all that a plan reads, so that one which was made for another state is never taken."""
    sheet, digest = state.sheet, xxh3_128()
    task = state.options, state.classes.labels, state.classes.merged, state.stale, state.claims
    asked = sheet.questions, state.open, state.told, len(state.curve), len(state.helped)
    digest.update(repr((task, state.given_up, asked, sheet.answered_often())).encode())
    arrays: list[NDArray[Any]] = [state.contents, sheet.answers, sheet.origins, sheet.log()]
    for forecast in (*state.recalled, *state.posed, *state.frozen):
        arrays += [forecast.rows, forecast.labels, forecast.doubt]
    for array in arrays:
        digest.update(array.tobytes())
    return digest.digest()
