"""Finds a model's files, in a folder or on the Hugging Face hub."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from askless.errors import ModelError

log = logging.getLogger("askless")

NO_MODEL = "none"
ONNX = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class HubUnreachable(ModelError):
    """The model is not on disk, and the hub did not answer."""


def locate(model: str, names: Sequence[str], kind: str) -> str:
    """The first of these files that the model has. Files on disk come before any download."""
    if Path(model).is_dir():
        for name in names:
            if (path := Path(model, name)).is_file():
                return str(path)
        raise ModelError(f"The {kind} model folder {model!r} holds no {' or '.join(names)}.")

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
                log.info("Downloading %s of the %s model %s.", name, kind, model)
                return hf_hub_download(model, name)
            except RemoteEntryNotFoundError:
                continue
    except LocalEntryNotFoundError as error:
        raise HubUnreachable(f"The {kind} model {model!r} could not be downloaded.") from error
    except (OSError, HFValidationError) as error:
        raise ModelError(
            f"The {kind} model {model!r} is neither a folder nor a model that the hub serves. "
            "Check its name, or use 'none' to do without."
        ) from error
    raise ModelError(f"The {kind} model {model!r} has no {' or '.join(names)} on the hub.")


def fingerprint(*paths: str) -> bytes:
    """Changes with the files' contents, so that no vector of an older model is reused."""
    digest = xxh3_128()
    for path in paths:
        with Path(path).open("rb") as file:
            while chunk := file.read(2**20):
                digest.update(chunk)
    return digest.digest()


def onnx_session(path: str) -> Any:
    """On one core, as whole rows are spread over the cores."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
