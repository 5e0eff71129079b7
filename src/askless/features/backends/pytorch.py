"""The `torch` extra: models that ONNX Runtime cannot run, on a GPU if there is one.

No code from a model's repository is run. On a processor, rows go one at a time, so that a row's
vector does not depend on its batch.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.errors import ModelError
from askless.features.backends.hub import SAFETENSORS, Checkpoint

INSTALL = "install the torch extra: pip install '.[torch]' in a clone of askless"

# PyTorch has threads of its own, and a tokenizer cannot be shared between ours.
_lock = threading.Lock()


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


def weights_of(model: Checkpoint, kind: str) -> tuple[str, ...]:
    """The shards of the network, then the weights of any modules after it, such as `2_Dense`."""
    for name in SAFETENSORS, "pytorch_model.bin":
        shards = sorted({*model.settings(f"{name}.index.json").get("weight_map", {}).values()})
        if all(file in model.files for file in shards or [name]):
            found = (shards or [name]) + sorted(f for f in model.files if f.endswith(f"/{name}"))
            break
    else:
        raise ModelError(
            f"The {kind} model {model.name!r} has neither PyTorch weights nor a whole ONNX export."
        )
    needs = [] if is_installed() else [INSTALL]
    if "pretrained_cfg" in model.settings("config.json") and not find_spec("timm"):
        needs.append("pip install timm")
    if needs:
        raise ModelError(
            f"The {kind} model {model.name!r} needs PyTorch. Name one with ONNX weights, or "
            f"{', and '.join(needs)}."
        )
    return tuple(found)


def text_network(model: Checkpoint, prompt: str, tokens: int) -> Callable[[Sequence[str]], Floats]:
    with _quietly():
        network = import_module("sentence_transformers").SentenceTransformer(
            str(model.folder), local_files_only=True, trust_remote_code=False
        )
    network.max_seq_length = min(network.max_seq_length or tokens, tokens)

    def encode(texts: Sequence[str]) -> Floats:
        size = 1 if network.device.type == "cpu" else len(texts)
        with _lock:
            vectors = network.encode(
                list(texts), prompt=prompt, batch_size=size, show_progress_bar=False
            )
        return np.asarray(vectors, dtype=np.float32)

    return encode


def image_network(model: Checkpoint) -> Callable[[Floats], Floats]:
    """Any vision model of transformers, which also wraps those of timm."""
    torch = import_module("torch")
    with _quietly():
        whole, report = import_module("transformers").AutoModel.from_pretrained(
            model.folder, output_loading_info=True, trust_remote_code=False, dtype=torch.float32
        )
    gpu = torch.accelerator.current_accelerator(check_available=True)
    device = gpu or "cpu"
    network = getattr(whole, "vision_model", whole).to(device).eval()  # CLIP has two towers
    # A classifier's checkpoint has no pooler, so that the one in `network` is random.
    has_pooler = not any("pooler" in key for key in report["missing_keys"])

    def encode(images: Floats) -> Floats:
        found = []
        with _lock, torch.inference_mode():
            for batch in torch.from_numpy(images).split(len(images) if gpu else 1):
                output: Any = network(pixel_values=batch.to(device))
                pooled = output.get("pooler_output") if has_pooler else None
                found.append(output.last_hidden_state if pooled is None else pooled)
        return np.asarray(torch.cat(found).cpu().numpy())

    return encode


@contextmanager
def _quietly() -> Iterator[None]:
    """Loading draws a progress bar, and reports each unused weight of a classifier's head."""
    logs = import_module("transformers.utils.logging")
    level, has_bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(level)
        if has_bars:
            logs.enable_progress_bar()
