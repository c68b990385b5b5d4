"""Keeping untrusted text from being anything but text."""

import re

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def harmless(text: str) -> str:
    """Spell out control characters, so that a terminal shows them instead of obeying them."""
    return re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def without_surrogates(text: str) -> str:
    """Replace unpaired surrogates, which JSON encoders and providers reject."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
