"""From what a terminal sends to keys, pastes and its answers to our questions.

A key is one character of text, or a name like "enter" or "ctrl+shift+d".
"""

import re
from collections.abc import Iterator
from typing import Literal

from tenon.tui.keymap import MODIFIERS

Input = tuple[Literal["key", "release", "paste", "report"], str]

_PASTE_START = "\x1b[200~"
_PASTE_END = "\x1b[201~"
_SEQUENCE = r"\x1b(?:\x1b?\[[0-?]*[ -/]*[@-~]|O[@-~]|\]\d[^\x07\x1b]*(?:\x07|\x1b\\))"
_UNFINISHED = r"\x1b(?:\x1b|\x1b?\[[0-?]*[ -/]*|O|\](?:\d[^\x07\x1b]*\x1b?)?)?\Z"
_KEY = (
    r"\x1b(?P<alt>\x1b?)[\[O](?P<number>\d{0,7})(?::\d*(?::(?P<latin>\d{1,7}))?)?"
    r"(?:;(?P<bits>\d{0,3})[:\d]*)?(?:;(?P<code>\d{1,7}))?(?P<final>[^\d:;])"
)
_RELEASE = r";\d*:3\D"  # in kitty's protocol, the kind of event follows the modifiers
_BITS = {"shift": 1, "alt": 2, "ctrl": 4, "super": 8}
_BURST = r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f]*"
_CODES = {8: "backspace", 9: "tab", 13: "enter", 27: "escape", 32: "space", 127: "backspace", 57414: "enter"}
_KEYPAD = dict(enumerate("0123456789./*-+", 57399))
_LETTERS = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end", "M": "enter"}
_LETTERS |= {letter: f"f{n}" for n, letter in enumerate("PQRS", 1)}
_TILDES = dict(enumerate(("home", "insert", "delete", "end", "pageup", "pagedown", "home", "end"), 1))
_TILDES |= {code: f"f{n}" for n, code in enumerate((11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24), 1)}


class Decoder:
    def __init__(self) -> None:
        self._held = ""
        self._paste: list[str] | None = None
        self._burst: list[str] = []

    @property
    def patience(self) -> float | None:
        """Seconds of silence after which to `flush`, if anything is held back."""
        if self._paste is not None:
            return 2.0  # its end got lost
        return 0.03 if self._burst or len(self._held) in (1, 2) else 0.5 if self._held else None

    def feed(self, text: str) -> list[Input]:
        text = self._held + text
        self._held = ""
        if self._paste is None and self._is_burst(text):
            self._burst.append(text)
            return []
        return [*self._end_burst(), *self._decode(text)]

    def flush(self) -> list[Input]:
        """Nothing followed: a lone escape byte was the Escape key, and a paste is over."""
        held = self._held
        self._held = ""
        if self._paste is not None:
            pieces = self._paste
            self._paste = None
            return [_pasted([*pieces, held])]
        if held in ("\x1b", "\x1b\x1b"):
            keys = ["escape"] * len(held)
        else:
            keys = [_alt(held[1])] if len(held) == 2 else []
        return [*self._end_burst(), *(("key", key) for key in keys)]

    def _is_burst(self, text: str) -> bool:
        """Without bracketed paste, lines that arrive at once were pasted: nobody types that fast."""
        several_lines = re.search(r"[\r\n][^\r\n]", text) or len(text) > 1000
        return bool((self._burst or several_lines) and re.fullmatch(_BURST, text))

    def _end_burst(self) -> list[Input]:
        pieces = self._burst
        self._burst = []
        if not pieces:
            return []
        text = "".join(pieces)
        if text.find("\r") == len(text) - 1:  # a paste's other lines would end in the same way
            return [_pasted([text[:-1]]), ("key", "enter")]
        return [_pasted(pieces)]

    def _decode(self, text: str) -> Iterator[Input]:
        at = 0
        while at < len(text):
            if self._paste is not None:
                end = text.find(_PASTE_END, at)
                if end < 0:
                    keep = max(at, len(text) - len(_PASTE_END))  # its end may be split between two reads
                    self._paste.append(text[at:keep])
                    self._held = text[keep:]
                    return
                yield _pasted([*self._paste, text[at:end]])
                self._paste = None
                at = end + len(_PASTE_END)
            elif text[at] != "\x1b":
                # A line feed after text was Enter, typed before raw mode; on its own it is Ctrl+J.
                if text[at] != "\n" or text[at - 1 : at] != "\r":
                    yield "key", "enter" if text[at] == "\n" and at else _plain(text[at])
                at += 1
            elif found := re.compile(_SEQUENCE).match(text, at):
                at = found.end()
                if found[0] == _PASTE_START:
                    self._paste = []
                else:
                    key = _named(found[0])
                    released = re.search(_RELEASE, found[0])
                    yield ("release" if released else "key", key) if key else ("report", found[0])
            elif re.compile(_UNFINISHED).match(text, at):
                self._held = text[at:]
                return
            elif text[at + 1] == "\x1b":
                yield "key", "escape"
                at += 1
            else:
                yield "key", _alt(text[at + 1])
                at += 2


def _pasted(pieces: list[str]) -> Input:
    return "paste", "".join(pieces).replace("\r\n", "\n").replace("\r", "\n")


def _plain(character: str) -> str:
    code = ord(character)
    if code != 32 and code in _CODES:
        return _CODES[code]
    return character if code >= 32 else "ctrl+space" if code == 0 else f"ctrl+{chr(code + 64).lower()}"


def _alt(character: str) -> str:
    key = "space" if character == " " else _plain(character)
    if key.startswith("ctrl+"):
        return key.replace("+", "+alt+", 1)
    return f"alt+shift+{key.lower()}" if key.isupper() else f"alt+{key}"


def _named(sequence: str) -> str | None:
    found = re.fullmatch(_KEY, sequence)
    if not found or (found["final"] == "R" and found["bits"]):  # that is the cursor's place, not F3
        return None
    number = int(found["number"] or 1)
    bits = int(found["bits"] or 1) - 1 | (_BITS["alt"] if found["alt"] else 0)
    held = [modifier for modifier in MODIFIERS if bits & _BITS[modifier]]
    is_text = held in ([], ["shift"])
    final = found["final"]
    if final == "Z":
        return "shift+tab"
    if final == "~" and number == 27 and found["code"]:  # xterm's form of what kitty sends with "u"
        name = _of_code(int(found["code"]))
    elif final == "u":
        # On a Cyrillic or Greek layout, a shortcut goes by where its key is on a Latin one.
        name = _of_code(int(found["latin"]) if found["latin"] and number > 127 and not is_text else number)
    else:
        name = _TILDES.get(number) if final == "~" else _LETTERS.get(final)
    if name and is_text and (len(name) == 1 or name == "space"):
        return " " if name == "space" else name.upper() if held else name
    return name and "+".join([*held, name.lower()])


def _of_code(code: int) -> str | None:
    is_character = 32 < code < 0xD800
    return _CODES.get(code) or _KEYPAD.get(code) or (chr(code) if is_character else None)
