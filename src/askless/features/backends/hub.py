"""Finds a model's files: in a folder, or on the Hugging Face hub as name or name@revision."""

import json
import logging
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from askless.errors import ModelError

log = logging.getLogger("askless")

NO_MODEL = "none"
#: In order of preference. Weights in 8 bits are a quarter of the download, and quicker to run.
QUANTISED = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "model_quantized.onnx")
ONNX = (*QUANTISED, "onnx/model.onnx", "model.onnx")
SAFETENSORS = "model.safetensors"
#: Settings and vocabularies, which are small and always fetched.
SETTINGS = (".json", ".txt", ".model", ".jinja")
LISTING_SECONDS = 10


class HubUnreachable(ModelError):
    """The model is not on disk, and the hub did not deliver it."""


@dataclass(frozen=True)
class Checkpoint:
    """A model's `files`, and those of them that hold the `weights` to run, the main one first.

    A `name` on the hub includes the commit.
    """

    name: str
    folder: Path
    files: Collection[str]
    weights: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return str(self.folder / self.weights[0])

    def settings(self, file: str) -> Any:
        """The contents of a JSON file; empty if the model has none."""
        try:
            return json.loads((self.folder / file).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise ModelError(f"{file} of the model {self.name!r} is not JSON: {error}") from error

    def first_of(self, *names: str) -> tuple[str, ...]:
        """The first file that the model has, with its external data, as in `model.onnx_data`."""
        name = next((name for name in names if name in self.files), None)
        return tuple(sorted(file for file in self.files if name and file.startswith(name)))

    def fingerprint(self, *also: str) -> bytes:
        """Changes with the files' contents, so that no vector of an older model is reused."""
        digest = xxh3_128()
        for name in (*also, *self.weights):
            with (self.folder / name).open("rb") as file:
                while chunk := file.read(2**20):
                    digest.update(chunk)
        return digest.digest()


#: Names the weights to use, judging by the settings alone, or raises `ModelError`.
Chooser = Callable[[Checkpoint], tuple[str, ...]]


def is_folder(model: str) -> bool:
    return os.path.isdir(model)  # noqa: PTH112  (a name that is too long is no folder either)


def fetch(model: str, kind: str, choose: Chooser) -> Checkpoint:
    """A complete copy on disk is used without asking the hub."""
    if is_folder(model):
        return _on_disk(model, Path(model), choose)
    import huggingface_hub as client
    from huggingface_hub import errors

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    repository, _, revision = model.partition("@")
    cached = None
    with suppress(OSError, ValueError, ModelError):
        folder = Path(
            client.snapshot_download(
                repository, revision=revision or None, allow_patterns=[], local_files_only=True
            )
        )
        cached = _on_disk(f"{repository}@{folder.name}", folder, choose)
        if "config.json" in cached.files:  # else its pooling and prompts may be missing too
            return cached
        revision = folder.name
    try:
        log.info("Downloading the %s model %s.", kind, model)
        return _downloaded(repository, revision or None, choose)
    except ModelError:
        raise
    except (
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.HFValidationError,
    ) as error:
        raise ModelError(
            f"The {kind} model {model!r} is neither a folder nor a model that the hub serves. "
            "Check its name, run `hf auth login` if it is gated, or use 'none' to do without."
        ) from error
    except Exception as error:  # a cut download raises the errors of the client's HTTP library
        if cached is None:
            cause = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
            raise HubUnreachable(
                f"The {kind} model {model!r} could not be downloaded{cause}."
            ) from error
        return cached


def _on_disk(name: str, folder: Path, choose: Chooser) -> Checkpoint:
    paths = [*folder.glob("*"), *folder.glob("*/*")]
    found = Checkpoint(name, folder, {path.relative_to(folder).as_posix() for path in paths})
    return replace(found, weights=choose(found))


def _downloaded(repository: str, revision: str | None, choose: Chooser) -> Checkpoint:
    """The settings first and the main weights last, so that a copy which has those is whole."""
    import huggingface_hub as client
    from huggingface_hub.utils.tqdm import disable_progress_bars

    listing = client.model_info(repository, revision=revision, timeout=LISTING_SECONDS)
    files = [file.rfilename for file in listing.siblings or []]
    settings = [file for file in files if file.endswith(SETTINGS) and file.count("/") <= 1]
    disable_progress_bars("huggingface_hub.snapshot_download")
    folder = Path(client.snapshot_download(repository, revision=revision, allow_patterns=settings))
    found = Checkpoint(f"{repository}@{folder.name}", folder, files)
    weights = choose(found)
    for file in reversed(weights):
        client.hf_hub_download(repository, file, revision=folder.name)
    return replace(found, weights=weights)
