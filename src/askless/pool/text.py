"""Text as n-gram counts and as sentence embeddings, the embeddings cached beside the job."""

import logging
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from askless.arrays import Floats, Sparse, blocks
from askless.pool.embedding import DEFAULT_MODEL, Encoder, HubUnreachable
from askless.pool.files import replacing
from askless.pool.identity import hash_texts
from askless.progress import track

log = logging.getLogger("askless")

NO_MODEL = "none"
CHARACTERS_READ = 2000


def ngrams(texts: Sequence[str]) -> Sparse:
    """Words and word pairs of the whole text, and runs of characters from its start."""
    shared = {"n_features": 2**19, "alternate_sign": False, "norm": None, "dtype": np.float32}
    words = HashingVectorizer(ngram_range=(1, 2), **shared)
    runs = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 4), **shared)
    parts = []
    for block in track(blocks(len(texts), 2048), "Counting n-grams"):
        starts = [text[:CHARACTERS_READ] for text in texts[block]]
        # A text has about four times as many runs as words; this evens out their say.
        parts.append(sparse.hstack([4 * words.transform(texts[block]), runs.transform(starts)]))
    return sparse.vstack(parts, format="csr")


class Embedder:
    """Embeds with one model, which it loads only for texts that the cache lacks."""

    def __init__(self, model: str | None) -> None:
        self.model = model or DEFAULT_MODEL
        self._encoder: Encoder | None = None

    def encode(self, texts: Sequence[str]) -> Floats:
        self._encoder = self._encoder or Encoder(self.model)
        return self._encoder.encode(texts)

    def encode_pool(self, texts: Sequence[str], cache: Path | None) -> Floats | None:
        """None if there is no model to be had."""
        if self.model == NO_MODEL:
            return None
        keys = hash_texts(f"{self.model}\0{text}" for text in texts)
        known = _read_cache(cache) if cache else {}
        lacking = [i for i, key in enumerate(keys.tolist()) if key not in known]
        if lacking:
            try:
                fresh = self.encode([texts[i] for i in lacking]).astype(np.float16)
            except HubUnreachable as error:
                log.warning("%s Going on with n-grams alone, which costs more questions.", error)
                return None
            known.update(zip(keys[lacking].tolist(), fresh, strict=True))
        vectors = np.array([known[key] for key in keys.tolist()])
        if lacking and cache:
            with suppress(OSError), replacing(cache) as draft, draft.open("wb") as file:
                np.savez(file, keys=keys, vectors=vectors)
        return vectors


def _read_cache(path: Path) -> dict[int, Floats]:
    """Empty if the cache is missing or damaged; the archive's checksums reveal damage."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return dict(zip(archive["keys"].tolist(), archive["vectors"], strict=True))
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile):
        return {}
