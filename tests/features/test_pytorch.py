"""The `torch` extra, on tiny networks with random weights. Skipped where it is not installed."""

import shutil

import numpy as np
import pytest
from PIL import Image

from askless.features.images import ImageEncoder
from askless.features.text import Encoder

sentence_transformers = pytest.importorskip("sentence_transformers")
transformers = pytest.importorskip("transformers")

TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
VISION = TINY | {"image_size": 16, "patch_size": 8}
TEXTS = ["goal team coach", "soup", "train hotel visa ferry"]


@pytest.mark.parametrize("kind", ["bert", "roberta"], ids=["onnx-runtime", "pytorch"])
def test_text_vectors_are_those_of_sentence_transformers(kind, text_model, tmp_path):
    config = transformers.AutoConfig.for_model(kind, vocab_size=30, **TINY)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    shutil.copy(text_model / "tokenizer.json", tmp_path)
    transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(tmp_path / "tokenizer.json"), pad_token="[UNK]"
    ).save_pretrained(tmp_path)
    model = sentence_transformers.SentenceTransformer(str(tmp_path), prompts={"document": "salt "})
    model.save(str(tmp_path / "saved"))
    expected = model.encode(TEXTS, prompt_name="document", normalize_embeddings=True)
    assert Encoder(str(tmp_path / "saved")).encode(TEXTS) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "network",
    [
        lambda: transformers.ViTForImageClassification(transformers.ViTConfig(**VISION)),
        lambda: transformers.CLIPModel(
            transformers.CLIPConfig(vision_config=VISION, text_config=TINY)
        ),
    ],
    ids=["no-pooler", "two-towers"],
)
def test_image_vectors_are_the_same_on_every_load_and_in_any_batch(network, tmp_path):
    network().save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"size": {"height": 16, "width": 16}}')
    files = [str(tmp_path / f"{colour}.png") for colour in ("red", "blue", "gone")]
    for file, colour in zip(files, ("red", "blue"), strict=False):
        Image.new("RGB", (40, 30), colour).save(file)
    red, blue, gone = ImageEncoder(str(tmp_path)).encode(files)
    assert np.array_equal(ImageEncoder(str(tmp_path)).encode(files[1:2])[0], blue)
    assert red @ blue < 0.99
    assert np.isnan(gone).all()
