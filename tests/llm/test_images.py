from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from tenon.core.errors import TenonError
from tenon.llm.images import is_image, load_image


def saved(size, kind, mode="RGB", **options):
    Image.new(mode, size).save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def size_of(image):
    return Image.open(BytesIO(b64decode(image.data))).size


def test_a_good_image_is_sent_as_it_is_under_its_true_type():
    image = load_image(data := saved((20, 10), "JPEG"), "misnamed.png")
    assert (b64decode(image.data), image.media_type) == (data, "image/jpeg")
    assert is_image("a/B.JPG") and not is_image("a.svg")


@pytest.mark.parametrize(
    "kind, mode", [("PNG", "RGBA"), ("JPEG", "CMYK"), ("GIF", "P"), ("BMP", "1"), ("TIFF", "I;16")]
)
def test_a_large_or_unusual_image_is_shrunk_and_converted(kind, mode):
    image = load_image(saved((9000, 90), kind, mode), "wide")
    assert size_of(image) == (2000, 20) and image.media_type in ("image/png", "image/jpeg")


def test_a_photo_is_turned_the_way_it_was_taken():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert size_of(load_image(saved((20, 10), "JPEG", exif=exif), "photo")) == (10, 20)


@pytest.mark.parametrize(
    "data, message",
    [
        (lambda: b"text", "not a PNG"),
        (lambda: saved((300, 300), "PNG")[:100], "damaged"),
        (lambda: saved((13_000, 13_000), "PNG", "1"), "too large"),
    ],
)
def test_a_bad_image_is_refused(data, message):
    with pytest.raises(TenonError, match=f"^shot.png is.*{message}"):
        load_image(data(), "shot.png")


def test_damaged_metadata_is_dropped_as_viewers_do():
    whole = saved((2, 2), "PNG")
    damaged = whole[:33] + b"\0\0\0\2iCCPxx" + b"\0" * 4 + whole[33:]
    assert b64decode(load_image(damaged, "a.png").data) == whole
