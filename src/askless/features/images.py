"""Image embeddings: from a ResNet, from any ONNX model, or plain pixels."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.base.executor import single_threaded_libraries
from askless.errors import ModelError
from askless.features import hub
from askless.features.pictures import pixels
from askless.features.resnet import ResNet
from askless.features.scaling import unit_rows

DEFAULT_MODEL = "timm/resnet18.a1_in1k"
SAFETENSORS = "model.safetensors"
#: Below this side, a network made for photographs sees less than the pixels themselves show.
SMALLEST_PHOTO = 32
PIXELS_SIDE, RESNET_SIDE, ONNX_SIDE = 16, 160, 224
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
POOLED = ("image_embeds", "pooler_output", "last_hidden_state")


def model_for(chosen: str | None, side: int) -> str:
    return chosen or (DEFAULT_MODEL if side >= SMALLEST_PHOTO else hub.NO_MODEL)


class ImageEncoder:
    """Turns files into vectors; into NaN if they cannot be read."""

    def __init__(self, model: str) -> None:
        self._network: Callable[[Floats], Floats] | None = None
        self.fingerprint, self.batch = b"pixels 1", 128
        self._side, self._width = PIXELS_SIDE, 3 * PIXELS_SIDE**2
        if model == hub.NO_MODEL:
            return
        names = [SAFETENSORS] if model == DEFAULT_MODEL else [*hub.ONNX, SAFETENSORS]
        weights, settings = hub.locate(model, names, "image"), IMAGENET
        try:
            if weights.endswith(SAFETENSORS):
                self._network, self._side = ResNet(weights), RESNET_SIDE
            else:
                settings = IMAGENET | _settings(model)
                self._network, self._side = _onnx(weights, settings)
            self._mean, self._spread = (np.array(settings[key], "f4") for key in IMAGENET)
            self._width = len(self._vector(np.zeros((self._side, self._side, 3), np.float32)))
        except Exception as error:  # ONNX Runtime raises bare Exception subclasses
            raise ModelError(f"The image model {model!r} cannot be used: {error}") from error
        scales = f"{self._side} {self._mean} {self._spread}".encode()
        self.fingerprint, self.batch = hub.fingerprint(weights) + scales, 8

    def identify(self, file: str) -> bytes:
        try:
            status = Path(file).stat()
        except (OSError, ValueError):
            return b"missing"
        return os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")

    def encode(self, files: Sequence[str]) -> Floats:
        images = (pixels(file, self._side) for file in files)
        blank = np.full(self._width, np.nan)
        with single_threaded_libraries():
            return np.array([blank if image is None else self._vector(image) for image in images])

    def _vector(self, image: Floats) -> Floats:
        if self._network is None:
            return image.ravel()
        return unit_rows(self._network((image - self._mean) / self._spread)[None]).ravel()


def _settings(model: str) -> dict[str, Any]:
    with suppress(ModelError):
        file = Path(hub.locate(model, ["preprocessor_config.json"], "image"))
        return {key: value for key, value in json.loads(file.read_bytes()).items() if value}
    return {}


def _onnx(weights: str, settings: dict[str, Any]) -> tuple[Callable[[Floats], Floats], int]:
    session = hub.onnx_session(weights)
    inputs, outputs = session.get_inputs(), [node.name for node in session.get_outputs()]
    if len(inputs) != 1 or len(inputs[0].shape) != 4:
        raise ValueError("it must take one input, of images × 3 colours × height × width")
    output = next((name for name in POOLED if name in outputs), outputs[0])
    size = settings.get("crop_size") or settings.get("size")
    sides = inputs[0].shape[2], *(size.values() if isinstance(size, dict) else [size]), ONNX_SIDE

    def network(image: Floats) -> Floats:
        found = session.run([output], {inputs[0].name: image.transpose(2, 0, 1)[None]})[0][0]
        # One vector, a vector for each patch, or a map for each channel.
        return np.asarray(found.mean(axis={1: (), 2: 0, 3: (1, 2)}[found.ndim]))

    return network, next(side for side in sides if isinstance(side, int))
