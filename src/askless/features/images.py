"""Image embeddings: from a pretrained network, or plain pixels."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.errors import ModelError
from askless.features.backends import graphs, hub, pytorch
from askless.features.pictures import pixels
from askless.features.scaling import unit_rows

DEFAULT_MODEL = "timm/resnet18.a1_in1k"
#: Below this side, a network made for photographs sees less than the pixels themselves show.
SMALLEST_PHOTO = 32
#: A ResNet takes any size, and at 160 pixels half the time that it takes at the usual 224.
PIXELS_SIDE, RESNET_SIDE, USUAL_SIDE = 16, 160, 224
IMAGENET_MEAN, IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
#: The image tower of a model such as CLIP, whose whole export would want text too.
TOWERS = ("onnx/vision_model_quantized.onnx", "onnx/vision_model.onnx")
OUTPUTS = ("image_embeds", "pooler_output", "last_hidden_state")

#: An output has, for each image: one vector, a vector for each patch, or a map for each channel.
AVERAGED_AXES: dict[int, tuple[int, ...]] = {2: (), 3: (1,), 4: (2, 3)}

#: Takes images × colours × height × width.
Network = Callable[[Floats], Floats]


def model_for(chosen: str | None, side: int) -> str:
    return chosen or (DEFAULT_MODEL if side >= SMALLEST_PHOTO else hub.NO_MODEL)


class ImageEncoder:
    """Turns files into vectors; into NaN if they cannot be read."""

    def __init__(self, name: str) -> None:
        self._network: Network | None = None
        self.name, self.fingerprint, self.batch = name, b"pixels 1", 128
        self._side, self._width = PIXELS_SIDE, 3 * PIXELS_SIDE**2
        if name == hub.NO_MODEL:
            return
        model = fetch(name)
        self.name = model.name
        try:
            self._side, self._mean, self._std = _preprocessing(model)
            if model.path.endswith(".onnx"):
                self._use(graphs.session(model.path))
            elif _is_resnet(model):
                self._side = RESNET_SIDE
                self._use(graphs.resnet(model.path))
            else:
                self._network = pytorch.image_network(model)
            self._width = self._vectors(np.zeros((1, self._side, self._side, 3), "f4")).shape[1]
        except Exception as error:  # these libraries raise bare Exception subclasses
            raise ModelError(f"The image model {name!r} cannot be used: {error}") from error
        scales = f"{self._side} {self._mean} {self._std}".encode()
        self.fingerprint, self.batch = model.fingerprint() + scales, 8

    def _use(self, session: Any) -> None:
        inputs, outputs = session.get_inputs(), [node.name for node in session.get_outputs()]
        if len(inputs) != 1 or len(inputs[0].shape) != 4:
            raise ValueError("it must take one input, of images × 3 colours × height × width")
        if isinstance(inputs[0].shape[2], int):
            self._side = inputs[0].shape[2]
        output = next((name for name in OUTPUTS if name in outputs), outputs[0])
        self._network = lambda images: np.vstack(
            [session.run([output], {inputs[0].name: image[None]})[0] for image in images]
        )

    def identify(self, file: str) -> bytes:
        try:
            status = Path(file).stat()
        except (OSError, ValueError):
            return b"missing"
        return os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")

    def encode(self, files: Sequence[str]) -> Floats:
        decoded = (pixels(file, self._side) for file in files)
        images = {place: image for place, image in enumerate(decoded) if image is not None}
        vectors = np.full((len(files), self._width), np.nan)
        if images:
            vectors[list(images)] = self._vectors(np.array(list(images.values())))
        return vectors

    def _vectors(self, images: Floats) -> Floats:
        if self._network is None:
            return images.reshape(len(images), -1)
        found = self._network(((images - self._mean) / self._std).transpose(0, 3, 1, 2))
        return unit_rows(found.mean(axis=AVERAGED_AXES[found.ndim]))


def fetch(name: str) -> hub.Checkpoint:
    return hub.fetch(name, "image", _weights)


def _weights(model: hub.Checkpoint) -> tuple[str, ...]:
    if exported := model.first_of(*TOWERS, *hub.ONNX):
        return exported
    return (hub.SAFETENSORS,) if _is_resnet(model) else pytorch.weights_of(model, "image")


def _is_resnet(model: hub.Checkpoint) -> bool:
    """One of timm's plain ones. Bare weights, without a `config.json`, are taken for one."""
    config = model.settings("config.json") or {"architecture": "resnet18"}
    is_plain = re.fullmatch(r"resnet\d+", config.get("architecture", ""))
    return bool(is_plain) and hub.SAFETENSORS in model.files


def _preprocessing(model: hub.Checkpoint) -> tuple[int, Floats, Floats]:
    """The side, means and deviations that the model expects, as transformers or timm has them."""
    own = model.settings("preprocessor_config.json")
    timm = model.settings("config.json").get("pretrained_cfg", {})
    size = own.get("crop_size") or own.get("size") or timm.get("input_size", [USUAL_SIDE])[-1]
    side = next(filter(None, size.values())) if isinstance(size, dict) else size
    mean = own.get("image_mean") or timm.get("mean", IMAGENET_MEAN)
    std = own.get("image_std") or timm.get("std", IMAGENET_STD)
    if not own.get("do_normalize", True):
        mean, std = [0], [1]
    return side, np.array(mean, np.float32), np.array(std, np.float32)
