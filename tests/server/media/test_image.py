import io

import numpy as np
import pytest
from PIL import Image

from signserve.errors import SignserveError
from signserve.media.image import read_image


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_each_kind_comes_as_rgb(kind):
    frame = read_image(saved(Image.new("RGB", (64, 48), (200, 20, 20)), kind), 5, 10_000)
    assert (frame.t_ms, frame.width, frame.height) == (5, 64, 48)
    assert frame.pixels[20, 20].tolist() == pytest.approx([200, 20, 20], abs=4)


def test_exif_turns_the_picture_upright():
    upright = np.zeros((64, 32, 3), np.uint8)
    upright[:16, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    frame = read_image(saved(Image.fromarray(np.rot90(upright)), "JPEG", exif=exif), 0, 10_000)
    assert (frame.width, frame.height) == (32, 64)
    assert np.abs(frame.pixels.astype(int) - upright).mean() < 3


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "bad_frame"),
        (saved(Image.new("RGB", (8, 8)), "BMP"), "bad_frame"),
        (saved(Image.new("RGB", (64, 64)), "PNG")[:60], "bad_frame"),
        (saved(Image.new("1", (5000, 5000)), "PNG"), "too_large"),
    ],
    ids=["empty", "bmp", "cut", "huge"],
)
def test_refusals(content, code):
    with pytest.raises(SignserveError) as caught:
        read_image(content, 0, 10_000)
    assert caught.value.code == code
