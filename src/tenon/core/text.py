"""Keeping untrusted text from being anything but text."""

import re

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
FENCED = r"(?ms:^[ \t]*(?P<fence>`{3,}|~{3,}).*?(?:^[ \t]*(?P=fence)|\Z))"


def harmless(text: str) -> str:
    """Spell out control characters, so that a terminal shows them instead of obeying them."""
    return re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def outside_code(markdown: str) -> str:
    """The text with its code blocks and code spans blanked out, so that offsets stay as they were."""
    if "`" not in markdown and "~~~" not in markdown:
        return markdown
    return re.sub(rf"{FENCED}|``[^\n]{{1,999}}?``|`[^`\n]*`", lambda found: " " * len(found[0]), markdown)


def without_surrogates(text: str) -> str:
    """Replace unpaired surrogates, which JSON encoders and providers reject."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
