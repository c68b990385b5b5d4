"""What the user has sent in a project, kept between runs."""

from contextlib import suppress
from pathlib import Path

import msgspec

from tenon.core.paths import make_private, private_opener, write_private

_KEPT = 1000
_LONGEST = 20_000  # characters; a longer message is remembered only until Tenon exits


class _SentText(msgspec.Struct):
    version: int
    text: str


def read_history(path: Path) -> list[str]:
    texts = []
    with suppress(OSError):
        lines = path.read_bytes().splitlines(keepends=True)
        if len(lines) > 2 * _KEPT:
            write_private(path, b"".join(lines[-_KEPT:]))
        for line in lines[-_KEPT:]:
            with suppress(ValueError, msgspec.DecodeError):  # cut off by a crash
                texts.append(msgspec.json.decode(line, type=_SentText).text)
    return texts


def append_history(path: Path, text: str) -> None:
    if len(text) <= _LONGEST:
        with suppress(OSError, ValueError):  # the session holds the message too, and reports a failing disk
            make_private(path.parent)
            with open(path, "ab", opener=private_opener) as file:
                file.write(msgspec.json.encode(_SentText(1, text)) + b"\n")
