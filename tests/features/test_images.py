"""Folders of images, and tables that name them."""

import logging
import shutil

import numpy as np
import polars as pl
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper, save
from PIL import Image
from safetensors.numpy import save_file

import askless
from askless import InvalidData, Job, JobFileError, ModelError
from askless.features.backends.graphs import resnet
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.tables.loading import load

COLOURS = {"red": (200, 30, 30), "blue": (30, 30, 200)}


def _paint(folder, side=12, each=15):
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for number in range(each):
            noisy = (colour + rng.integers(-25, 25, (side, side, 3))).astype(np.uint8)
            Image.fromarray(noisy).save(folder / name / f"{number}.{['png', 'JPG'][number % 2]}")
    return folder


@pytest.fixture
def folder(tmp_path):
    return _paint(tmp_path / "photos")


def _colour(path):
    return path.split("/")[-2]


def _after(data, oracle=_colour, **options):
    return askless.label(data, oracle, certify=False, budget=8, **options)


def test_a_folder_is_labelled_by_its_pictures(folder, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    (folder / "notes.txt").write_text("no image")
    (folder / "red" / "._0.png").write_text("a Mac's side file")
    result = _after(folder)
    names = result.to_frame()["image"].to_list()
    assert (len(names), names[:3]) == (30, ["blue/0.png", "blue/1.JPG", "blue/2.png"])
    assert result.labels.tolist() == list(map(_colour, names))
    assert caplog.messages == ["Using image as images (pixels)."]
    shutil.copytree(folder / "red", tmp_path / "new" / "blue")
    assert set(result.predict(tmp_path / "new")) == {"red"}


def test_answers_follow_a_moved_image_and_never_a_replaced_one(folder, tmp_path):
    Job(folder, tmp_path / "job").volunteer("red/0.png", "mine")
    (folder / "red" / "0.png").rename(folder / "a.png")
    out = Job(folder, tmp_path / "job").result().to_frame()
    assert out.filter(askless_source="given")["image"].to_list() == ["a.png"]
    Image.new("RGB", (12, 12)).save(folder / "a.png")
    with pytest.raises(JobFileError, match=r"'a\.png' has been edited"):
        Job(folder, tmp_path / "job")


def test_unreadable_images_are_named(folder, caplog):
    caplog.set_level(logging.WARNING)
    (folder / "red" / "text.png").write_text("not an image")
    (folder / "red" / "cut.png").write_bytes((folder / "red" / "0.png").read_bytes()[:90])
    assert len(_after(folder).labels) == 32
    (warning,) = caplog.messages
    assert ("cut.png" in warning, "text.png" in warning, "0.png" in warning) == (True, True, False)
    for good in [*folder.glob("*/[0-9]*"), folder / "red" / "cut.png"]:
        good.unlink()
    with pytest.raises(InvalidData, match=r"cannot be read, such as .*text\.png"):
        Job(folder)


def test_a_column_of_paths_is_read_from_beside_its_file(folder, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    paths = [f"photos/{name}" for name in load(folder).ids(None)]
    table = pl.DataFrame({"file": paths})
    table.write_csv(tmp_path / "rows.csv")
    assert _after(tmp_path / "rows.csv", lambda row: _colour(paths[row])).labels.tolist() == list(
        map(_colour, paths)
    )
    table.with_columns(v=np.eye(30)).write_parquet(tmp_path / "rows.parquet")
    with Job(tmp_path / "rows.parquet") as job:
        (question,) = job.ask()
        assert job.images(question) == [{"file": tmp_path / paths[question.rows[0]]}]
    assert caplog.messages == [
        "Using file as images (pixels).",
        "Using v as vectors. Leaving out file as images, which are only shown.",
    ]


def test_only_real_images_in_a_column_of_images_are_shown(folder, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (folder / "link.png").symlink_to(tmp_path / "secret.txt")
    photo = str(folder / "red" / "0.png")
    files = [photo, str(folder / "link.png"), str(folder / "gone.png"), None]
    table = pl.DataFrame({"file": files, "note": ["a", photo, "c", "d"], "hidden": [photo] * 4})
    pool = Pool(load(table), Options(ignore=["hidden"]))
    assert [list(pool.images(row)) for row in range(4)] == [["file"], [], [], []]


def test_photographs_fall_back_on_pixels_without_a_network(tmp_path, caplog):
    result = _after(_paint(tmp_path / "large", side=40))
    assert result.labels.tolist() == ["blue"] * 15 + ["red"] * 15
    assert "could not be downloaded. Going on with pixels" in caplog.text


def _model(nodes, weights, output):
    image = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, "height", "width"])
    result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
    tensors = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "network", [image], [result], tensors)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def test_an_onnx_model_in_a_folder(folder, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    save(_model([helper.make_node("Tanh", ["x"], ["maps"])], {}, "maps"), tmp_path / "model.onnx")
    (tmp_path / "preprocessor_config.json").write_text('{"size": {"shortest_edge": 8}}')
    assert _after(folder, image_model=tmp_path).labels.tolist() == ["blue"] * 15 + ["red"] * 15
    assert caplog.messages == ["Using image as images (embeddings)."]
    (tmp_path / "model.onnx").write_text("no model")
    with pytest.raises(ModelError, match=r"image model .* cannot be used"):
        Job(folder, image_model=tmp_path)


@pytest.mark.parametrize("sizes", [(3, 3), (1, 3, 1)], ids=["basic", "bottleneck"])
def test_a_resnet_is_computed_as_its_paper_has_it(sizes, tmp_path):
    rng, weights = np.random.default_rng(0), {}

    def windows(x, size, stride):
        padded = np.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2])
        return sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]

    def layer(x, name, norm, width, size, stride):
        weights[f"{name}.weight"] = kernel = rng.normal(size=(width, len(x), size, size))
        scale, shift, mean, variance = parts = rng.uniform(0.5, 2, (4, width))
        for part, value in zip(
            ("weight", "bias", "running_mean", "running_var"), parts, strict=True
        ):
            weights[f"{norm}.{part}"] = value
        x = np.einsum("chwij,ocij->hwo", windows(x, size, stride), kernel)
        return ((x - mean) / np.sqrt(variance + 1e-5) * scale + shift).transpose(2, 0, 1)

    image = rng.normal(size=(3, 40, 40))
    x = windows(layer(image, "conv1", "bn1", 4, 7, 2).clip(0), 3, 2).max(axis=(3, 4))
    for block, width, stride in ("layer1.0", 4, 1), ("layer2.0", 6, 2), ("layer2.1", 6, 1):
        change = x
        for n, size in enumerate(sizes):
            step = stride if n == sizes.index(3) else 1
            change = layer(
                change.clip(0), f"{block}.conv{n + 1}", f"{block}.bn{n + 1}", width, size, step
            )
        if stride == 2:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", width, 1, 2)
        x = (x + change).clip(0)
    save_file({key: value.astype("f4") for key, value in weights.items()}, tmp_path / "weights")
    (found,) = resnet(str(tmp_path / "weights")).run(None, {"x": image[None].astype("f4")})
    assert x.any()
    assert found[0] == pytest.approx(x, abs=1e-4 * x.max())
