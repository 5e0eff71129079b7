"""Sentence embeddings from an ONNX model, named on the Hugging Face hub or kept in a folder."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from askless.arrays import Floats
from askless.errors import ModelError
from askless.progress import track

log = logging.getLogger("askless")

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
MAX_TOKENS = 256
TOKENS_PER_BATCH = 2048


class HubUnreachable(ModelError):
    """The model is not on disk, and the hub did not answer."""


class Encoder:
    """Turns texts into unit vectors: the mean of the model's token vectors."""

    def __init__(self, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        vocabulary, weights = _locate(model, ["tokenizer.json"]), _locate(model, WEIGHTS)
        try:
            self._tokenizer = Tokenizer.from_file(vocabulary).compile()
            self._session = onnxruntime.InferenceSession(
                weights, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # both libraries raise bare Exception subclasses
            raise ModelError(f"The text model {model!r} cannot be loaded: {error}") from error

    def encode(self, texts: Sequence[str]) -> Floats:
        """One row per text. Texts of like length share a batch, so little is spent on padding."""
        from tokenizers import Truncation

        distinct = sorted(set(texts))
        encodings = self._tokenizer.encode_batch(
            [text[: 20 * MAX_TOKENS] for text in distinct],
            padding=None,
            truncation=Truncation(max_length=MAX_TOKENS),
        )
        tokens = [encoding.ids for encoding in encodings]
        batches: list[list[int]] = [[]]
        for i in sorted(range(len(tokens)), key=lambda i: len(tokens[i])):
            if (len(batches[-1]) + 1) * len(tokens[i]) > TOKENS_PER_BATCH:
                batches.append([])
            batches[-1].append(i)
        vectors = np.vstack(
            [self._run([tokens[i] for i in batch]) for batch in track(batches, "Embedding text")]
        )
        place = {distinct[i]: at for at, i in enumerate(i for batch in batches for i in batch)}
        return vectors[[place[text] for text in texts]]

    def _run(self, batch: list[list[int]]) -> Floats:
        ids = np.zeros((len(batch), max(1, len(batch[-1]))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for i, row in enumerate(batch):
            ids[i, : len(row)], mask[i, : len(row)] = row, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        wanted = {node.name: inputs[node.name] for node in self._session.get_inputs()}
        summed = np.einsum("btd,bt->bd", self._session.run(None, wanted)[0], mask.astype("f4"))
        return np.asarray(normalize(summed), dtype=np.float32)


def _locate(model: str, names: Sequence[str]) -> str:
    """The first of these files that the model has. Files on disk come before any download."""
    if Path(model).is_dir():
        for name in names:
            if (path := Path(model, name)).is_file():
                return str(path)
        raise ModelError(f"The text model folder {model!r} holds no {' or '.join(names)}.")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import (
        HFValidationError,
        LocalEntryNotFoundError,
        RemoteEntryNotFoundError,
    )

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        for name in names:
            if isinstance(cached := try_to_load_from_cache(model, name), str):
                return cached
        for name in names:
            try:
                log.info("Downloading %s of the text model %s.", name, model)
                return hf_hub_download(model, name)
            except RemoteEntryNotFoundError:
                continue
    except LocalEntryNotFoundError as error:
        raise HubUnreachable(f"The text model {model!r} could not be downloaded.") from error
    except (OSError, HFValidationError) as error:
        raise ModelError(
            f"The text model {model!r} is neither a folder nor a model that the hub serves. "
            "Check its name, or use 'none' for n-grams alone."
        ) from error
    raise ModelError(f"The text model {model!r} has no {' or '.join(names)} on the hub.")
