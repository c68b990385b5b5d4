"""Keeping untrusted text from being anything but text."""

import re
from binascii import b2a_base64

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?"


def harmless(text: str) -> str:
    """Spell out control characters, so that a terminal shows them instead of obeying them."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def as_displayed(output: str) -> str:
    """What a terminal would end up showing: no escape codes, and only the last state of a progress bar."""
    if "\x1b" in output:
        output = re.sub(_ESCAPE, "", output)
    if "\r" in output:
        output = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
    return output


def clipboard_escape(text: str) -> str:
    """The sequence that asks a terminal to copy `text`, which works over SSH too."""
    return f"\x1b]52;c;{b2a_base64(text.encode(errors='replace'), newline=False).decode()}\x07"


def without_surrogates(text: str) -> str:
    """Replace unpaired surrogates, which JSON encoders and providers reject."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def shortened_list(files: list[str], limit: int | None) -> list[str]:
    """A line or name for each file, up to the limit, and then how many more there are."""
    if limit is None or len(files) <= limit + 1:
        return files
    return [*files[:limit], f"and {len(files) - limit:,} more files"]
