"""A job's text and image encoders, and their vectors for parsed rows."""

import logging
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.base.executor import Runner
from askless.base.text import some
from askless.errors import ModelError
from askless.features.backends.hub import NO_MODEL, HubUnreachable, is_folder
from askless.features.cache import Cache
from askless.features.embedder import Embedder, Model
from askless.features.images import ImageEncoder, model_for
from askless.features.parsing import Parsed, Parser
from askless.features.scaling import unit_rows
from askless.features.text import MULTILINGUAL_MODEL, QUICK_MODEL, Encoder
from askless.schema.options import Options

log = logging.getLogger("askless")

#: Without a job, this many vectors are cached in a temporary file of about 1 kB for each.
VECTORS_KEPT = 100_000


class Embeddings:
    """`text` names the text model, if there is one, and `images` that of each image column.

    A copy, on a worker or in a saved model, keeps the names and loads the models when first used.
    """

    _is_relocated = False

    def __init__(self, parser: Parser, options: Options, cache: Cache, runner: Runner) -> None:
        def load(kind: Callable[[str], Model], name: str, what: str) -> Embedder | None:
            try:
                if name != NO_MODEL:
                    return Embedder(kind, name, f"Embedding {what}", cache, runner)
            except HubUnreachable as error:
                plain = "n-grams" if what == "text" else "pixels"
                log.warning(
                    "%s Going on with %s alone, which costs more questions. Without a network, "
                    "copy the model's files to a folder, and name that as the %s model.",
                    *(error, plain, what.removesuffix("s")),
                )
            return None

        images = [
            load(ImageEncoder, model_for(options.image_model, column.width), "images")
            or Embedder(ImageEncoder, NO_MODEL, "Decoding images", cache, runner)
            for column in parser.images
        ]
        text = load(Encoder, options.text_model or QUICK_MODEL, "text") if parser.texts else None
        self.text, self.images = text and text.name, [embedder.name for embedder in images]
        self._embedders = [*images, *filter(None, [text])]
        self.fingerprints = [embedder.fingerprint.hex() for embedder in self._embedders]

    def __getstate__(self) -> dict[str, Any]:
        def anywhere(name: str) -> str:
            return str(Path(name).absolute()) if name != NO_MODEL and is_folder(name) else name

        text, images = self.text and anywhere(self.text), [*map(anywhere, self.images)]
        return {"text": text, "images": images, "fingerprints": self.fingerprints}

    def relocate(self, text: str | None, images: str | None) -> None:
        """Takes the same models from elsewhere."""
        self.text = self.text and (text or self.text)
        self.images = [name if name == NO_MODEL else images or name for name in self.images]
        self._is_relocated = bool(text or images)

    @cached_property
    def _embedders(self) -> list[Embedder]:
        models: list[tuple[Callable[[str], Model], str]] = [(ImageEncoder, n) for n in self.images]
        models += [(Encoder, self.text)] if self.text else []
        cache, embedders = Cache(None, most=VECTORS_KEPT), []
        for (kind, name), fingerprint in zip(models, self.fingerprints, strict=True):
            embedder = Embedder(kind, name, "Embedding", cache, Runner())
            # A commit on the hub is one model, in whichever export this machine has of it.
            is_pinned = not (is_folder(name) or self._is_relocated)
            if not is_pinned and embedder.fingerprint.hex() != fingerprint:
                raise ModelError(f"{name!r} is not the model whose vectors this one learned from.")
            embedders.append(embedder)
        return embedders

    @cached_property
    def _unreadable(self) -> set[str]:
        return set()

    @property
    def is_slow(self) -> bool:
        return bool(self.text or self.images)

    def describe(self) -> dict[str, str]:
        """How text and images are used."""
        is_embedded = any(name != NO_MODEL for name in self.images)
        kind = "multilingual " * (self.text or "").startswith(MULTILINGUAL_MODEL)
        return {
            "text": f"text ({kind}embeddings and n-grams)" if self.text else "text (n-grams)",
            "image": f"images ({'embeddings' if is_embedded else 'pixels'})",
        }

    def added_to(self, parsed: Parsed) -> Parsed:
        pairs = zip(self._embedders, parsed.images, strict=False)
        embeddings = [self._of_images(embedder, files.to_list()) for embedder, files in pairs]
        if self.text:
            embeddings.append(self._of_texts(self._embedders[-1], parsed))
        return replace(parsed, embeddings=embeddings)

    def prepare(self, parsed: Parsed, stop: threading.Event) -> None:
        """Fills the cache ahead of need."""
        for embedder, files in zip(self._embedders, parsed.images, strict=False):
            embedder.prepare(files.to_list(), stop)
        for texts in parsed.texts if self.text else ():
            self._embedders[-1].prepare(texts.to_list(), stop)

    def _of_texts(self, embedder: Embedder, parsed: Parsed) -> Floats:
        """Each column is embedded on its own, so that none uses up another's tokens."""
        if len(parsed.texts) == 1:
            return embedder.vectors(parsed.texts[0].to_list())
        parts = (
            embedder.vectors(cells.to_list()) * np.where(cells != "", weight, 0)[:, None]
            for cells, weight in zip(parsed.texts, parsed.weights, strict=True)
        )
        return unit_rows(reduce(np.add, parts))

    def _of_images(self, embedder: Embedder, files: list[str]) -> Floats:
        vectors = embedder.vectors(files)
        if len(blank := np.flatnonzero(np.isnan(vectors[:, :1]))):
            self._report_unreadable({files[row] for row in blank})
            return np.nan_to_num(vectors)
        return vectors

    def _report_unreadable(self, files: set[str]) -> None:
        if new := sorted(files - self._unreadable - {""}):
            self._unreadable.update(new)
            log.warning(
                "These images are missing or cannot be read, so they count as blank, and their "
                "labels are guesses unless you give them: %s.",
                some(new, 20),
            )
