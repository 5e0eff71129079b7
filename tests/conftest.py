import os

# Before anything imports the hub's client: no test may depend on a download.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_CACHE"] = os.path.join(os.path.dirname(__file__), "no-models-here")  # noqa: PTH118, PTH120
os.environ["OMP_NUM_THREADS"] = "1"

import json
import sys

import pytest
from hypothesis import settings

from askless.cli import main
from tests.helpers import WORDS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`, and gives its exit status, output and notes."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["askless", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    """A real ONNX model and tokenizer, in which the words of one topic lie close together."""
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper, save

    folder = tmp_path_factory.mktemp("model")
    vocabulary = {"[UNK]": 0}
    rng = np.random.default_rng(0)
    vectors = [np.full(8, 0.01)]
    for axis, words in enumerate(WORDS.values()):
        for word in words:
            vocabulary[word] = len(vectors)
            vectors.append(np.eye(8)[axis] + 0.1 * rng.normal(size=8))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["tokens"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"])],
        [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["batch", "length", 8])],
        [numpy_helper.from_array(np.array(vectors, np.float32), "table")],
    )
    opset = [helper.make_opsetid("", 17)]
    save(helper.make_model(graph, ir_version=8, opset_imports=opset), folder / "model.onnx")
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
