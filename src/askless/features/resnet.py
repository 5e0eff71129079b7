"""ResNet-18 and ResNet-34 (He et al., 2016) in NumPy, from weights in timm's layout."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from askless.base.arrays import Floats


@dataclass(frozen=True)
class _Convolution:
    """With its batch normalisation folded in. Images are height × width × channels."""

    weights: Floats
    bias: Floats
    size: int
    stride: int

    @classmethod
    def of(cls, tensors: dict[str, Floats], name: str, norm: str, stride: int) -> "_Convolution":
        kernel = tensors[f"{name}.weight"]
        scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        weights = kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)) * scale
        bias = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale
        return cls(weights, bias, kernel.shape[2], stride)

    def __call__(self, image: Floats) -> Floats:
        windows = _windows(image, self.size, self.stride)
        patches = windows.reshape(-1, len(self.weights))
        return np.asarray(patches @ self.weights + self.bias).reshape(*windows.shape[:2], -1)


def _windows(image: Floats, size: int, stride: int) -> Floats:
    padded = np.pad(image, [(size // 2,) * 2, (size // 2,) * 2, (0, 0)])
    return sliding_window_view(padded, (size, size, image.shape[2]))[::stride, ::stride, 0]


class ResNet:
    """Gives the mean of the last layer, from which the network's own classes are read."""

    def __init__(self, path: str) -> None:
        tensors = read_safetensors(path)
        if "layer1.0.conv2.weight" not in tensors or "layer1.0.conv3.weight" in tensors:
            raise ValueError("of .safetensors files only timm's ResNet-18 and -34 can be run")
        self._stem = _Convolution.of(tensors, "conv1", "bn1", 2)
        self._blocks = []
        for name in sorted({key[: key.find(".conv")] for key in tensors if ".conv1." in key}):
            shortcut, halves = None, f"{name}.downsample.0.weight" in tensors
            if halves:
                shortcut = _Convolution.of(
                    tensors, f"{name}.downsample.0", f"{name}.downsample.1", 2
                )
            first = _Convolution.of(tensors, f"{name}.conv1", f"{name}.bn1", 1 + halves)
            second = _Convolution.of(tensors, f"{name}.conv2", f"{name}.bn2", 1)
            self._blocks.append((first, second, shortcut))

    def __call__(self, image: Floats) -> Floats:
        image = _windows(np.maximum(self._stem(image), 0), 3, 2).max(axis=(2, 3))
        for first, second, shortcut in self._blocks:
            change = second(np.maximum(first(image), 0))
            image = np.maximum(change + (shortcut(image) if shortcut else image), 0)
        return np.asarray(image.mean(axis=(0, 1)))


def read_safetensors(path: str) -> dict[str, Floats]:
    """The float32 tensors of a file: eight bytes of length, a JSON index, and raw numbers."""
    data = Path(path).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    body = memoryview(data)[start:]
    return {
        name: np.frombuffer(body[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in json.loads(data[8:start]).items()
        if entry.get("dtype") == "F32"
    }
