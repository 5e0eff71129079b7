"""What an answerer is shown of an image file."""

import io

import numpy as np
import pytest
from PIL import Image

from askless import InvalidData
from askless.features.pictures import SHOWN_BYTES, as_shown, pixels

STAIRS = np.where(np.arange(64).reshape(8, 8) % 8 < 2 + np.arange(8)[:, None] // 2, 0, 255)


def _seen(file, *side):
    content, mime = as_shown(file, *side)
    image = Image.open(io.BytesIO(content))
    assert image.get_format_mimetype() == mime
    assert mime in ("image/png", "image/jpeg", "image/webp")
    assert not image.has_transparency_data
    assert not image.getexif()
    return np.asarray(image.convert("L"))


def test_answerers_and_the_encoder_see_every_mode_as_on_a_screen(tmp_path):
    plain, exif = Image.fromarray(STAIRS.astype(np.uint8)), Image.Exif()
    exif[0x0112] = 6
    plain.rotate(90).save(tmp_path / "turned.png", exif=exif)
    ink = Image.merge("LA", [plain.point(lambda _: 0), plain.point(lambda v: 255 - v)])
    ink.save(tmp_path / "clear.png")
    black_on_black = Image.fromarray((STAIRS // 255).astype(np.uint8))
    black_on_black.putpalette([0, 0, 0, 0, 0, 0])
    black_on_black.save(tmp_path / "clear.gif", transparency=1, optimize=False)
    for suffix in ("png", "tif"):
        Image.fromarray((1000 + STAIRS * 100).astype(np.uint16)).save(tmp_path / f"deep.{suffix}")
    faint = (STAIRS / 1e4).astype(np.float32)
    faint[0, 0], faint[0, 7] = np.nan, np.inf
    Image.fromarray(faint).save(tmp_path / "float.tif")
    plain.convert("CMYK").save(tmp_path / "print.tif")
    plain.convert("1").save(tmp_path / "fax.bmp")
    plain.save(tmp_path / "new.avif", quality=100)
    plain.save(tmp_path / "film.png", append_images=[plain.rotate(90)])
    for file in tmp_path.iterdir():
        assert _seen(file) == pytest.approx(STAIRS, abs=2), file
        assert pixels(str(file), 8) == pytest.approx(np.dstack([STAIRS / 255] * 3), abs=0.01), file


def test_a_blank_deep_image_keeps_its_shade(tmp_path):
    for level, shade in (65535, 255), (0, 0):
        Image.fromarray(np.full((4, 4), level, np.uint16)).save(tmp_path / "blank.tif")
        assert (_seen(tmp_path / "blank.tif") == shade).all()


def test_a_plain_file_is_passed_on_unless_it_has_exif_data(tmp_path):
    image, exif = Image.fromarray(STAIRS.astype(np.uint8)), Image.Exif()
    image.save(file := tmp_path / "named.png", "JPEG")
    assert as_shown(file) == (file.read_bytes(), "image/jpeg")
    exif[0x010E] = "taken at home"
    image.save(file, "JPEG", exif=exif)
    assert b"at home" in file.read_bytes()
    assert b"at home" not in as_shown(file)[0]


def test_large_images_are_shrunk(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (2048, 2048, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.jpg", quality=100)
    assert len(as_shown(tmp_path / "noise.jpg")[0]) <= SHOWN_BYTES
    Image.new("L", (9000, 900)).save(tmp_path / "strip.png")
    assert _seen(tmp_path / "strip.png").shape == (205, 2048)
    assert _seen(tmp_path / "strip.png", 100).shape == (10, 100)


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (40, 40), dtype=np.uint8)
    Image.fromarray(noise).save(file := tmp_path / "cut.png")
    file.write_bytes(file.read_bytes()[:500])
    for bad in file, tmp_path / "gone.png", tmp_path:
        with pytest.raises(InvalidData, match="cannot be read as an image"):
            as_shown(bad)
