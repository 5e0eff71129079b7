"""ONNX Runtime sessions: from an ONNX file, or built from the safetensors of a BERT or a ResNet.

Those two cover the default models and most small sentence encoders, so that they run without
PyTorch even where nobody has exported them.
"""

from typing import Any

import numpy as np
from safetensors import safe_open

from askless.base.arrays import Floats, Ints

OPSET, IR_VERSION = 20, 9


def session(model: str | bytes) -> Any:
    """On one core, as whole rows are spread over the cores."""
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, settings, providers=["CPUExecutionProvider"])


class _Graph:
    """Calling it adds a node, and gives the name of its output. The graph's input is "x"."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        from onnx import helper, numpy_helper

        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def session(self, shape: list[int | str], output: str) -> Any:
        from onnx import TensorProto, helper

        takes = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
        gives = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "network", [takes], [gives], self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)
        return session(model.SerializeToString())


def is_bert(config: dict[str, Any]) -> bool:
    """Whether `Bert` computes what this `config.json` describes."""
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and config.get("dtype", config.get("torch_dtype")) != "bfloat16"  # NumPy has no such type
        and "auto_map" not in config
    )


class Bert:
    """BERT (Devlin et al., 2019) with its dense layers in 8 bits: token ids to token vectors."""

    def __init__(self, path: str, config: dict[str, Any]) -> None:
        file: Any = safe_open(path, "np")
        # Checkpoints with a head have a prefix, and the oldest name a norm's parts in Greek.
        keys = {
            key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): key
            for key in file.keys()  # noqa: SIM118
        }
        graph, width, heads = _Graph(), config["hidden_size"], config["num_attention_heads"]

        def tensor(name: str) -> Floats:
            return np.asarray(file.get_tensor(keys[name]), dtype=np.float32)

        def norm(x: str, name: str) -> str:
            scale, shift = (tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
            epsilon = config.get("layer_norm_eps", 1e-12)
            return graph("LayerNormalization", x, scale, shift, epsilon=epsilon)

        def dense(x: str, name: str, factor: float = 1.0) -> str:
            weights, bias = factor * tensor(f"{name}.weight").T, factor * tensor(f"{name}.bias")
            steps = np.maximum(np.abs(weights).max(axis=0), 1e-12) / 127
            # Unsigned, since products with signed bytes saturate on processors without VNNI.
            levels = np.rint(weights / steps + 128).astype(np.uint8)
            zeros = np.full(len(steps), 128, np.uint8)
            return graph(
                "DynamicQuantizeMatMul", x, levels, steps, zeros, bias, domain="com.microsoft"
            )

        def by_head(x: str, order: list[int]) -> str:
            split = graph("Reshape", x, np.array([-1, heads, width // heads], np.int64))
            return graph("Transpose", split, perm=order)

        def added(x: str, change: str, name: str) -> str:
            return norm(graph("Add", x, dense(change, f"{name}.dense")), name)

        x = norm("x", "embeddings")
        for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
            own = f"{layer}.attention.self"
            query = by_head(dense(x, f"{own}.query", (width // heads) ** -0.5), [1, 0, 2])
            key = by_head(dense(x, f"{own}.key"), [1, 2, 0])
            value = by_head(dense(x, f"{own}.value"), [1, 0, 2])
            mixed = graph("MatMul", graph("Softmax", graph("MatMul", query, key)), value)
            mixed = graph("Transpose", mixed, perm=[1, 0, 2])
            mixed = graph("Reshape", mixed, np.array([-1, width], np.int64))
            x = added(x, mixed, f"{layer}.attention.output")
            x = added(x, graph("Gelu", dense(x, f"{layer}.intermediate.dense")), f"{layer}.output")
        self._session = graph.session(["tokens", width], x)
        # A multilingual vocabulary is most of the file, and stays on disk.
        self._words = file.get_slice(keys["embeddings.word_embeddings.weight"])
        self._positions = tensor("embeddings.position_embeddings.weight")
        self._positions += tensor("embeddings.token_type_embeddings.weight")[0]

    def __call__(self, tokens: Ints) -> Floats:
        words = np.vstack([self._words[token : token + 1] for token in tokens.tolist()])
        return np.asarray(self._session.run(None, {"x": words + self._positions[: len(tokens)]})[0])


def resnet(path: str) -> Any:
    """ResNet (He et al., 2016) in timm's layout: images to the maps of its last layer."""
    file: Any = safe_open(path, "np")
    graph, keys = _Graph(), set(file.keys())

    def layer(x: str, name: str, norm: str, stride: int) -> str:
        kernel = file.get_tensor(f"{name}.weight")
        x = graph("Conv", x, kernel, strides=[stride] * 2, pads=[kernel.shape[2] // 2] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return graph("BatchNormalization", x, *(file.get_tensor(f"{norm}.{p}") for p in parts))

    x = graph("Relu", layer("x", "conv1", "bn1", 2))
    x = graph("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    places = (key.removeprefix("layer").split(".")[:2] for key in keys if ".conv1." in key)
    for stage, number in sorted((int(stage), int(number)) for stage, number in places):
        block, stride = f"layer{stage}.{number}", 2 if stage > 1 and number == 0 else 1
        depth = 3 if f"{block}.conv3.weight" in keys else 2
        change = x
        for n in range(1, depth + 1):  # the last convolution but one takes the stride
            change = layer(change, f"{block}.conv{n}", f"{block}.bn{n}", stride ** (n == depth - 1))
            change = graph("Relu", change) if n < depth else change
        if f"{block}.downsample.0.weight" in keys:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = graph("Relu", graph("Add", x, change))
    return graph.session([1, 3, "height", "width"], x)
