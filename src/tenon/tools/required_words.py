"""Plain text that every match of a regular expression must hold, which is far quicker to look for."""

import re

ATOM = r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]"  # an escape or a class, whose brackets are not a group's
_SHORTEST = 3
# Flags, counts and the other escapes change how the characters after them are read.
_UNCLEAR = r"\(\?[^:=!<]|\(\*|\{"
_CLEAR_ESCAPES = "bBsSwWdDntAZ"


def required_words(pattern: str) -> list[str] | None:
    """One ASCII text for each alternative of a valid pattern. None if any has none that is certain."""
    if re.search(_UNCLEAR, re.sub(ATOM, "x", pattern)):
        return None
    alternatives = [[""]]  # the runs of plain characters in each
    depth = 0
    for token in re.findall(f"(?s){ATOM}|.", pattern):
        runs = alternatives[-1]
        character = token.removeprefix("\\")
        is_escaped = character != token
        if is_escaped and character.isalnum() and character not in _CLEAR_ESCAPES:
            return None
        is_special = character.isalnum() if is_escaped else token[0] in ".^$*+?|()["
        depth += (token == "(") - (token == ")")
        if depth == 0 and token == "|":
            alternatives.append([""])
        elif depth == 0 and not is_special and " " <= character <= "~":
            runs[-1] += character
        else:
            runs[-1] = runs[-1][:-1] if token in ("*", "?") else runs[-1]
            runs.append("")
    words = [max(runs, key=len) for runs in alternatives]
    return words if min(map(len, words)) >= _SHORTEST else None


def as_byte_pattern(word: str, ignore_case: bool) -> str:
    """For ripgrep: the word in ASCII, or in EBCDIC, whose code pages agree on letters and digits."""
    in_ascii = "".join(f"\\x{ord(character):02x}" for character in word)
    in_ebcdic = ""
    for character in re.sub(r"^\W+|\W+$", "", word):  # a wildcard at the start would slow it
        spellings = (character + character.swapcase() * ignore_case).encode("cp500")
        choices = "".join(f"\\x{byte:02x}" for byte in spellings)
        in_ebcdic += f"[{choices}]" if character.isalnum() or character in " _" else "."
    return f"(?{'i' * ignore_case}:{in_ascii})|(?s-u:{in_ebcdic})"
