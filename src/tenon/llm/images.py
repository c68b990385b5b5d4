"""Images that every provider will accept. One that it rejects would spoil every later request."""

from binascii import b2a_base64
from io import BytesIO
from os import PathLike, fspath
from typing import TYPE_CHECKING
from zlib import crc32

from tenon.core.errors import TenonError
from tenon.core.messages import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")
_READ_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_SENT_FORMATS = ("PNG", "JPEG", "WEBP")
_MAX_SIDE = 2000
_MAX_PIXELS = 150_000_000
_MAX_BYTES = 3_500_000  # under 5 MB as base64
_ORIENTATION = 0x0112
_PNG = b"\x89PNG\r\n\x1a\n"


def is_image(path: str | PathLike[str]) -> bool:
    return fspath(path).lower().endswith(_SUFFIXES)


def load_image(data: bytes, name: str) -> Image:
    """Check that `data` is a whole image, and shrink or convert it if need be."""
    import warnings

    from PIL import Image as Pillow
    from PIL import UnidentifiedImageError

    data = _without_damaged_metadata(data)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Pillow.open(BytesIO(data), formats=_READ_FORMATS) as picture,
        ):
            if picture.width * picture.height > _MAX_PIXELS:
                raise Pillow.DecompressionBombError
            data, kind = _fit(picture, data)
    except Pillow.DecompressionBombError:
        raise TenonError(f"{name} is too large: over {_MAX_PIXELS // 10**6} million pixels") from None
    except UnidentifiedImageError:
        raise TenonError(f"{name} is not a PNG, JPEG, GIF, WebP, BMP or TIFF image") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise TenonError(f"{name} is a damaged image: {error}") from None
    return Image(b2a_base64(data, newline=False).decode(), f"image/{kind.lower()}")


def _without_damaged_metadata(data: bytes) -> bytes:
    """Viewers skip a PNG's optional chunk if its checksum is wrong, so such files are about. Pillow stops."""
    if not data.startswith(_PNG):
        return data
    kept = [_PNG]
    start = len(_PNG)
    while (kind := data[start + 4 : start + 8]).isalpha() and kind != b"IDAT":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if kind[:1].isupper() or crc32(data[start + 4 : end - 4]).to_bytes(4) == data[end - 4 : end]:
            kept.append(data[start:end])
        start = end
    return b"".join([*kept, data[start:]])


def _fit(picture: "Picture", data: bytes) -> tuple[bytes, str]:
    from PIL.ImageOps import exif_transpose

    kind = picture.format or ""
    small = max(picture.size) <= _MAX_SIDE and len(data) <= _MAX_BYTES
    plain = not getattr(picture, "is_animated", False) and picture.getexif().get(_ORIENTATION, 1) == 1
    if kind in _SENT_FORMATS and small and plain and picture.mode != "CMYK":
        picture.load()  # only decoding it shows that it is whole
        return data, kind
    picture.draft("RGB", (_MAX_SIDE, _MAX_SIDE))
    picture = exif_transpose(picture).convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((_MAX_SIDE, _MAX_SIDE))
    if kind not in ("JPEG", "MPO") and len(data := _save(picture, "PNG")) <= _MAX_BYTES:
        return data, "PNG"
    return _save(picture.convert("RGB"), "JPEG"), "JPEG"


def _save(picture: "Picture", kind: str) -> bytes:
    buffer = BytesIO()
    picture.save(buffer, kind, quality=80)
    return buffer.getvalue()
