"""Text models: their own pooling and prompts, the hub, and the one that a job keeps."""

import json
import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from askless import Job, ModelError, diagnose
from askless.features import text
from askless.features.backends import graphs, hub
from askless.features.defaults import is_english
from askless.features.text import DEFAULT_MODEL, MULTILINGUAL_MODEL, QUICK_MODEL, Encoder
from tests.helpers import texts

GERMAN = [f"Wo bleibt meine Bestellung mit der Nummer {n}?" for n in range(40)]


def _write(folder, files):
    for name, settings in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(settings))


@pytest.fixture
def model(text_model, tmp_path):
    return shutil.copytree(text_model, tmp_path / "model")


def _table(folder):
    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    vectors = numpy_helper.to_array(onnx.load(folder / "model.onnx").graph.initializer[0])
    return {word: vectors[number] for word, number in vocabulary.items()}


POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, lambda v: v["goal"] + v["soup"]),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, "goal"),
        ({POOLING: {"pooling_mode": "lasttoken"}}, "soup"),
        ({POOLING: {"pooling_mode_max_tokens": True}}, lambda v: np.maximum(v["goal"], v["soup"])),
        ({POOLING: {"pooling_mode": "weightedmean"}}, lambda v: v["goal"] + 2 * v["soup"]),
        ({POOLING: {"pooling_mode": ["cls", "lasttoken"]}}, lambda v: [*v["goal"], *v["soup"]]),
        ({"sentence_bert_config.json": {"max_seq_length": 1}}, "goal"),
        (
            {PROMPTS: {"prompts": {"query": "visa ", "Classification": "train "}}},
            lambda v: v["train"] + v["goal"] + v["soup"],
        ),
        (
            {PROMPTS: {"prompts": {"x": "visa ", "document": ""}, "default_prompt_name": "x"}},
            lambda v: v["visa"] + v["goal"] + v["soup"],
        ),
    ],
)
def test_a_model_has_its_own_pooling_and_prompt(files, expected, model):
    plain = Encoder(str(model)).fingerprint
    _write(model, files)
    encoder, table = Encoder(str(model)), _table(model)
    vector = table[expected] if isinstance(expected, str) else np.array(expected(table))
    assert encoder.encode(["goal soup"])[0] == pytest.approx(vector / np.linalg.norm(vector), 1e-5)
    assert (encoder.fingerprint == plain) == (not files)


def test_a_decoder_gets_positions_and_an_empty_cache(model):
    export, table = onnx.load(model / "model.onnx"), _table(model)
    export.graph.input.extend(
        [
            helper.make_tensor_value_info("position_ids", TensorProto.INT64, ["n", "length"]),
            helper.make_tensor_value_info("past_key_values.0.key", 1, ["n", 2, "past", 4]),
        ]
    )
    export.graph.node[0].input[1] = "shifted"
    export.graph.node.insert(0, helper.make_node("Add", ["input_ids", "position_ids"], ["shifted"]))
    onnx.save(export, model / "model.onnx")
    vector = table["match"] + table["goal"]  # the word after "match" in the vocabulary
    assert Encoder(str(model)).encode(["match match"])[0] == pytest.approx(
        vector / np.linalg.norm(vector), 1e-5
    )


def test_bert_is_computed_as_its_paper_has_it(tmp_path):
    rng, weights, ids = np.random.default_rng(0), {}, np.array([3, 1, 4, 1, 5])

    def tensor(name, *shape):
        return weights.setdefault(f"bert.{name}", rng.normal(size=shape).astype("f4") / 2)

    def dense(x, name, width=16):
        return x @ tensor(f"{name}.weight", width, x.shape[1]).T + tensor(f"{name}.bias", width)

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * tensor(f"{name}.LayerNorm.gamma", 16) + tensor(f"{name}.LayerNorm.beta", 16)

    kinds = {"word": ids, "position": np.arange(5), "token_type": 0}
    x = sum(tensor(f"embeddings.{k}_embeddings.weight", 9, 16)[at] for k, at in kinds.items())
    x = norm(x, "embeddings")
    for layer in "encoder.layer.0", "encoder.layer.1":
        parts = ("query", "key", "value")
        q, k, v = (dense(x, f"{layer}.attention.self.{p}").reshape(5, 2, 8) for p in parts)
        attention = softmax(np.einsum("ihd,jhd->hij", q, k) / 8**0.5, axis=2)
        mixed = np.einsum("hij,jhd->ihd", attention, v).reshape(5, 16)
        x = norm(x + dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        inner = dense(x, f"{layer}.intermediate.dense", 32)
        inner *= (1 + erf(inner / 2**0.5)) / 2
        x = norm(x + dense(inner, f"{layer}.output.dense"), f"{layer}.output")
    save_file(weights, tmp_path / "weights")
    config = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
    found = graphs.Bert(str(tmp_path / "weights"), config)(ids)
    assert np.linalg.norm(found - x) < 0.02 * np.linalg.norm(x)


@pytest.fixture
def served(model, tmp_path, monkeypatch):
    """A hub that serves `model` under any name, into a cache laid out as the client's own."""
    cache, from_disk = tmp_path / "hub", huggingface_hub.snapshot_download
    state = SimpleNamespace(head="a" * 40, fetched=[], cut=None)
    _write(model, {"config.json": {}})

    def download(name, file, revision):
        if file == state.cut:
            raise Exception("peer closed connection")
        home = cache / f"models--{name.replace('/', '--')}"
        blob, link = home / "blobs" / f"{revision}-{file}", home / "snapshots" / revision / file
        for folder in blob.parent, link.parent, home / "refs":
            folder.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            link.symlink_to(shutil.copy(model / file, blob))
            state.fetched.append(file)
        return link

    def snapshot(name, revision, allow_patterns, local_files_only=False):
        if local_files_only:
            return from_disk(name, revision=revision, cache_dir=cache, local_files_only=True)
        commit = revision or state.head
        folder = [download(name, file, commit) for file in allow_patterns][-1].parent
        if revision is None:
            (folder.parents[1] / "refs" / "main").write_text(commit)
        return folder

    def listing(*_, **__):
        return SimpleNamespace(
            siblings=[SimpleNamespace(rfilename=p.name) for p in model.iterdir()]
        )

    calls = {"model_info": listing, "snapshot_download": snapshot, "hf_hub_download": download}
    for name, call in calls.items():
        monkeypatch.setattr(huggingface_hub, name, call)
    state.cache = cache
    return state


def test_external_data_is_fetched_and_fingerprinted_and_a_cut_download_resumes(served, model):
    export = onnx.load(model / "model.onnx")
    options = {"location": "model.onnx_data", "size_threshold": 0}
    onnx.save(export, model / "model.onnx", save_as_external_data=True, **options)
    served.cut = "model.onnx_data"
    with pytest.raises(hub.HubUnreachable):
        Encoder("some/model")
    served.cut = None
    encoder = Encoder("some/model")
    assert served.fetched[-2:] == ["model.onnx_data", "model.onnx"]
    assert encoder.encode(["soup"]).any()
    assert Encoder(str(model)).fingerprint == encoder.fingerprint
    (model / "model.onnx_data").write_bytes((model / "model.onnx_data").read_bytes()[::-1])
    assert text.fetch(str(model)).fingerprint("tokenizer.json") != encoder.fingerprint


def test_a_model_that_needs_pytorch_says_so_before_its_weights_are_fetched(
    served, model, monkeypatch
):
    monkeypatch.setattr("askless.features.backends.pytorch.is_installed", lambda: False)
    (model / "model.onnx").rename(model / "model.safetensors")
    with pytest.raises(ModelError, match=r"needs PyTorch.*pip install '\.\[torch\]'"):
        Job(texts()[0], text_model="some/model")
    assert "model.safetensors" not in served.fetched


@pytest.mark.parametrize("named", [None, "some/model"])
def test_a_job_keeps_the_revision_that_it_began_with(named, served, tmp_path):
    def opened(job, **options):
        with Job(texts(30)[0], tmp_path / job, **options) as job:
            job.ask()
            return job.options.text_model

    first = f"{named or DEFAULT_MODEL}@{'a' * 40}"
    assert opened("old", text_model=named) == first
    shutil.rmtree(served.cache)
    served.head = "b" * 40
    assert opened("new", text_model=named).endswith(served.head)
    assert opened("old", text_model=named) == opened("old") == first
    assert opened("old", text_model="other/model") == f"other/model@{served.head}"


def test_only_a_review_of_long_texts_gets_the_quick_model(served, tmp_path):
    short = texts(30)[0]
    long = [text * 20 for text in short]
    chosen = [Job(long), Job(short, min_recall=0.9), Job(long, min_recall=0.9)]
    diagnose(long, lambda row: row % 2, min_recall=0.9, budget=1, path=tmp_path / "pilot")
    chosen.append(Job(long, tmp_path / "pilot", min_recall=0.9))
    names = [job.options.text_model.partition("@")[0] for job in chosen]
    assert names == [DEFAULT_MODEL, DEFAULT_MODEL, QUICK_MODEL, QUICK_MODEL]


def test_a_model_that_cannot_be_had_does_not_replace_the_jobs_own(served, tmp_path):
    Job(texts(30)[0], tmp_path / "job").close()
    served.cut = "model.onnx"
    with pytest.raises(ModelError, match="The job keeps its model"):
        Job(texts(30)[0], tmp_path / "job", text_model="mis/spelt")
    assert Job(texts(30)[0], tmp_path / "job").options.text_model.startswith(DEFAULT_MODEL)


def test_a_job_that_starts_from_an_english_one_gets_the_model_for_its_own_rows(served, tmp_path):
    with Job(texts(30)[0], tmp_path / "job") as job:
        job.tell(job.ask()[0].id, "sport")
    later = Job(GERMAN, start_from=tmp_path / "job")
    assert later.options.text_model.startswith(MULTILINGUAL_MODEL)


def test_other_languages_get_the_multilingual_model_unless_the_job_has_begun(
    served, tmp_path, monkeypatch
):
    assert Job(GERMAN).options.text_model == f"{MULTILINGUAL_MODEL}@{served.head}"
    assert Job(np.eye(9)).options.text_model is None
    shutil.rmtree(served.cache)
    with monkeypatch.context() as earlier:  # when jobs did not name their model
        earlier.setattr("askless.features.defaults._default", lambda *_, **__: None)
        Job(GERMAN, tmp_path / "job").close()
    with Job(GERMAN, tmp_path / "job") as job:
        job.ask()
    assert [path.name for path in served.cache.iterdir()] == ["models--Xenova--all-MiniLM-L6-v2"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["我的银行卡丢了", "怎么修改密码"], False),
        (["أين بطاقتي الجديدة؟"], False),
        (["¿Dónde está mi tarjeta nueva?", *["Where is my new card?"] * 3], False),
        (["¿Dónde está mi tarjeta nueva?", *["Where is my new card?"] * 30], True),
        (["usb cable 2m", "steel bolt M8", "oak table", "", "😀😀"], True),
        (["Müller K.; Sato G.; Okafor D.", "SKU-4f9c 17"], True),
    ],
)
def test_which_pools_are_english(rows, expected):
    assert is_english(rows) == expected
