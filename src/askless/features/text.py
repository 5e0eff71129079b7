"""Sentence embeddings from an ONNX model, named on the Hugging Face hub or kept in a folder."""

from collections.abc import Sequence

import numpy as np

from askless.base.arrays import Floats
from askless.errors import ModelError
from askless.features import hub
from askless.features.scaling import unit_rows

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


class Encoder:
    """Turns texts into unit vectors: the mean of the model's token vectors."""

    batch = 32

    def __init__(self, model: str) -> None:
        vocabulary = hub.locate(model, ["tokenizer.json"], "text")
        weights = hub.locate(model, hub.ONNX, "text")
        from tokenizers import Tokenizer, Truncation

        self.fingerprint = hub.fingerprint(vocabulary, weights)
        self._truncation = Truncation(max_length=MAX_TOKENS)
        try:
            self._tokenizer = Tokenizer.from_file(vocabulary).compile()
            self._session = hub.onnx_session(weights)
        except Exception as error:  # both libraries raise bare Exception subclasses
            raise ModelError(f"The text model {model!r} cannot be loaded: {error}") from error
        self._inputs = [node.name for node in self._session.get_inputs()]

    def identify(self, text: str) -> bytes:
        return text[: 20 * MAX_TOKENS].encode(errors="replace")

    def encode(self, texts: Sequence[str]) -> Floats:
        """One at a time: a quantised model scales by the whole batch, and batches gain nothing."""
        return unit_rows(np.array([self._summed(text) for text in texts]))

    def _summed(self, text: str) -> Floats:
        text = text[: 20 * MAX_TOKENS]
        tokens = self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids
        ids = np.array([tokens if len(tokens) else [0]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        vectors = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return np.asarray(vectors[0, : len(tokens)].sum(axis=0))
