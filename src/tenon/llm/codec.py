"""JSON that survives half a surrogate pair, which models do emit and msgspec rightly rejects."""

from typing import Any

import msgspec

from tenon.core.text import without_surrogates

Json = dict[str, Any]


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(_mended(value))


def decode_object(text: str | bytes) -> Json | None:
    """The JSON object that `text` holds, or None if it holds anything else."""
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        value = _mended(decode_leniently(text))
    return value if isinstance(value, dict) else None


def decode_leniently(text: str | bytes) -> Any:
    """Keeps unpaired surrogates and raw line breaks in strings. None if it is not JSON even so."""
    import json

    def refuse(constant: str) -> None:
        raise ValueError(constant)

    try:
        source = text if isinstance(text, str) else text.decode("utf-8-sig", "replace")
        return json.loads(source, strict=False, parse_constant=refuse)
    except (ValueError, RecursionError):
        return None


def _mended(value: Any) -> Any:
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, dict):
        return {_mended(key): _mended(item) for key, item in value.items()}
    return [_mended(item) for item in value] if isinstance(value, list | tuple) else value
