"""Code and queries in one spelling, so that `parseHeader`, `parse_header` and "parsing headers" meet."""

import re
import string
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

_MOST_CHARACTERS = 20_000  # of a query; a pasted log says little more after that

_HUMP = re.compile(rb"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_LETTERS = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
_IDENTIFIERS = bytes(byte if byte in _LETTERS + b"_" else 32 for byte in range(256))
_WORDS = bytes(byte if byte in _LETTERS + b"\n" else 32 for byte in range(256)).lower()
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese, Korean
_ENDING = re.compile(r"(?:ations?|ions?|ing|ies|ied|ers?|ed|es|ly|e|y|(?<![su])s)$")
_FILLER = """
    a about after again all also an and any are as at be because been before being but by can codebase could
    did do does doesn don each for from had has have how i if in instead into is isn it its just let like
    make may me more must my no not now of on only or other our out please should so some such than that the
    their them then there these they this those to too up us use used using want was we were what when where
    which while who why will with without would you your add fix fixed fixes bug issue avoid ensure
"""
_STOP_WORDS = frozenset(_FILLER.split())


class Term(Struct, frozen=True):
    needle: bytes  # occurs in `spell(text)` wherever the text has the term
    weight: float

    @property
    def is_phrase(self) -> bool:
        return b" " in self.needle.strip()


def identifiers(data: bytes) -> set[bytes]:
    return set(data.translate(_IDENTIFIERS).split())


def spell(data: bytes) -> bytes:
    """UTF-8 text as lower-case words with a space on both sides, on the lines where they were."""
    cuts = [0, *map(re.Match.start, _HUMP.finditer(data)), len(data)]
    data = b" ".join([data[start:end] for start, end in pairwise(cuts)]).translate(_WORDS)
    if not data.isascii():
        data = re.sub(rb"[\x80-\xff]+", _spell_non_ascii, data)
    return b" %b " % data.replace(b"\n", b" \n ")


def _spell_non_ascii(run: re.Match[bytes]) -> bytes:
    text = re.sub(r"\W", " ", run[0].decode(errors="replace").lower())
    return (f" {text} " if re.search(f"[{_UNSPACED}]", text) else text).encode()


def lines_with(text: bytes, needle: bytes) -> Iterator[int]:
    """The numbers, from 0, of the lines that hold `needle`."""
    line = position = 0
    while (found := text.find(needle, position)) >= 0:
        line += text.count(b"\n", position, found)
        yield line
        if (position := text.find(b"\n", found)) < 0:
            return


def terms(query: str) -> list[Term]:
    """What to look for: identifiers of several words, single words, and pairs of neighbouring words."""
    query = query[:_MOST_CHARACTERS]
    names = []
    words = []
    pairs = []
    previous = ""
    for token in re.findall(rf"[{_UNSPACED}]+|[^\W{_UNSPACED}]+", query):
        if re.match(f"[{_UNSPACED}]", token):
            words += [token[start : start + 2] for start in range(max(len(token) - 1, 1))]
            continue
        parts = spell(token.encode(errors="replace")).decode().split()
        words += [_needle(part) for part in parts if len(part) > 1 and part not in _STOP_WORDS]
        word = parts[0] if len(parts) == 1 and parts[0] not in _STOP_WORDS else ""
        if len(parts) > 1:
            names.append(f" {' '.join(parts)} ")
        elif word and previous:
            pairs.append(f" {previous}{_needle(word)}")
        previous = word
    found: dict[str, Term] = {}
    for needles, weight, most in ((names, 1.5, 12), (words, 1.0, 28), (pairs, 0.4, 8)):
        for needle in list(dict.fromkeys(needles))[:most]:
            found.setdefault(needle, Term(needle.encode(), weight))
    return list(found.values())


def _needle(word: str) -> str:
    """A stem, which matches whatever starts with it; or a short word or a number, which must match whole."""
    stem = _ENDING.sub("", word)
    if len(stem) < 4:
        stem = word.removesuffix("s") if len(word) > 3 else word
    elif len(stem) > 4 and stem[-1] == stem[-2] and word.endswith(("ing", "ed")):
        stem = stem[:-1]
    return f" {stem} " if len(stem) < 3 or stem[-1].isdigit() else f" {stem}"
