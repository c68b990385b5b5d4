"""Keeps the file's own quotes, dashes and spacing where an edit only quoted them inexactly."""

import re
import unicodedata
from collections.abc import Sequence

from tenon.mapper.indent import indent_of

_TOKEN = re.compile(r"[\w\u0300-\u036f\u3099\u309a]+|[^\S\n]*\n|[^\S\n]+|.")
_KINDS = ("'‘’", '"“”', "-‐‑‒–—−")


def lookalike_pattern(word: str) -> str:
    """A regular expression for `word` in any typography."""
    forms = dict.fromkeys(unicodedata.normalize(form, word) for form in ("NFC", "NFD"))
    return f"(?:{'|'.join(''.join(map(_character_pattern, form)) for form in forms)})"


def _character_pattern(character: str) -> str:
    return next((f"[{kind}]" for kind in _KINDS if character in kind), re.escape(character))


def as_in_file(old: Sequence[str], actual: Sequence[str], new: Sequence[str]) -> list[str]:
    """The `new` lines, with all that they share with `old` spelt as in `actual`, which `old` quotes."""
    quoted, real, wanted = map(_tokens, (old, actual, new))
    if quoted == real or len(quoted) != len(real) or not new:
        return list(new)
    from rapidfuzz.distance import Indel

    result = list(wanted)
    for block in Indel.opcodes(quoted, wanted).as_matching_blocks():
        shared = real[block.a : block.a + block.size]
        is_at_edge = block.a == block.b == 0 or (block.a + block.size, block.b + block.size) == (
            len(quoted),
            len(wanted),
        )
        # A lone quotation mark amid new text is the edit's own, though it happens to match an old one.
        if is_at_edge or any(token[0].isalnum() for token in shared):
            result[block.b : block.b + block.size] = shared
    lines = "".join(result).split("\n")[:-1]
    return [indent_of(line) + text for line, text in zip(new, lines, strict=True)]


def _tokens(lines: Sequence[str]) -> list[str]:
    return _TOKEN.findall("".join(f"{line[len(indent_of(line)) :]}\n" for line in lines))
