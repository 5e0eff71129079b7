"""Vectors from a slow model: each made once, when needed or ahead of need, and kept on disk."""

import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Protocol

import numpy as np
from xxhash import xxh3_128_digest

from askless.base.arrays import Floats, blocks
from askless.base.executor import Runner, given, threads
from askless.base.progress import track
from askless.errors import ModelError
from askless.features.cache import Cache

#: How long closing a job waits for the batch that the background thread is on.
JOIN_SECONDS = 10.0


class Model(Protocol):
    """An item's vector depends on nothing but `fingerprint` and `identify(item)`."""

    name: str
    batch: int
    fingerprint: bytes

    def identify(self, item: str) -> bytes: ...

    def encode(self, items: Sequence[str]) -> Floats: ...


class Embedder:
    """`kind(name)` loads the model, here and on each worker. Items are texts or files."""

    def __init__(
        self, kind: Callable[[str], Model], name: str, title: str, cache: Cache, runner: Runner
    ) -> None:
        self._model = model = kind(name)
        self.name, self.fingerprint = model.name, model.fingerprint
        self._title, self._cache, self._runner = title, cache, runner
        self._encode = partial(_on_a_worker, kind, model.name, model.fingerprint)
        self._waited_for: list[None] = []
        self._width = 0

    def vectors(self, items: Sequence[str]) -> Floats:
        if not items:
            return np.zeros((0, self._width), np.float16)
        keys = self._keys(items)
        found = self._cache.read(keys)
        if batches := self._lacking(keys, items, found):
            self._waited_for.append(None)
            try:
                with closing(self._make(track(batches, self._title), self._runner)) as made:
                    for values in made:
                        found |= values
            finally:
                self._waited_for.pop()
        self._width = len(found[keys[0]]) // 2
        return np.frombuffer(b"".join(found[key] for key in keys), "<f2").reshape(-1, self._width)

    def prepare(self, items: Sequence[str], stop: threading.Event) -> None:
        """Fills the cache, but leaves a core free, and pauses while anyone waits for `vectors`."""

        def unhurried(batches: list[dict[bytes, str]]) -> Iterator[dict[bytes, str]]:
            for batch in batches:
                while self._waited_for and not stop.wait(0.05):
                    pass
                if stop.is_set():
                    return
                yield from self._lacking([*batch], [*batch.values()], self._cache.read([*batch]))

        batches = self._lacking(self._keys(items), items, {})
        runner = self._runner if self._runner.is_remote else Runner(max(1, threads() - 1))
        for _ in self._make(unhurried(batches), runner):
            pass

    def _keys(self, items: Sequence[str]) -> list[bytes]:
        return [xxh3_128_digest(self._model.fingerprint + self._model.identify(i)) for i in items]

    def _lacking(
        self, keys: list[bytes], items: Sequence[str], found: dict[bytes, bytes]
    ) -> list[dict[bytes, str]]:
        lacking = [*{k: i for k, i in zip(keys, items, strict=True) if k not in found}.items()]
        size = self._model.batch * (4 if self._runner.is_remote else 1)
        return [dict(lacking[block]) for block in blocks(len(lacking), size)]

    def _make(
        self, batches: Iterable[dict[bytes, str]], runner: Runner
    ) -> Generator[dict[bytes, bytes], None, None]:
        encode = self._encode if runner.is_remote else partial(_encoded, self._model)
        for values in runner.map(encode, map(given, batches)):
            self._cache.write(values)
            yield values


def _encoded(model: Model, batch: dict[bytes, str]) -> dict[bytes, bytes]:
    vectors = model.encode([*batch.values()]).astype("<f2")
    return {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}


_loaded: dict[bytes, Model] = {}


def _on_a_worker(
    kind: Callable[[str], Model], name: str, fingerprint: bytes, batch: dict[bytes, str]
) -> dict[bytes, bytes]:
    model = _loaded.get(fingerprint) or kind(name)
    if model.fingerprint != fingerprint:
        raise ModelError(f"A worker has another version of the model {name!r}. Give all the same.")
    return _encoded(_loaded.setdefault(fingerprint, model), batch)


def work_ahead(owner: object, work: Callable[[threading.Event], None]) -> Callable[[], object]:
    """Runs `work` in a thread until the function returned is called, or `owner` or Python ends.

    It only fills a cache, so a fault is left for the foreground to meet and report.
    """
    stop = threading.Event()

    def run() -> None:
        with suppress(Exception):
            work(stop)

    def end() -> None:
        stop.set()
        if thread is not threading.current_thread():
            thread.join(JOIN_SECONDS)

    thread = threading.Thread(target=run, name="askless-ahead", daemon=True)
    thread.start()
    return weakref.finalize(owner, end)
