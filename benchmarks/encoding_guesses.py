"""How often new text is saved right, refused or saved wrong in a file whose legacy encoding is not declared.

    python benchmarks/encoding_guesses.py [SEED]

The files are made of the translations that are installed under /usr/share/locale. Seed 1 chose the two
thresholds in `tenon.workspace.encoding`, so quote another.
"""

import gettext
import random
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.workspace.document import decode

ENCODINGS = {
    "de": "cp1252 latin-1 cp850 mac-roman",
    "fr": "cp1252 iso8859-15",
    "es": "cp1252",
    "pt_BR": "latin-1",
    "sv": "latin-1",
    "pl": "cp1250 iso8859-2",
    "cs": "cp1250 iso8859-2",
    "hu": "iso8859-2",
    "tr": "cp1254",
    "ru": "cp1251 koi8-r cp866",
    "uk": "cp1251",
    "el": "cp1253 iso8859-7",
    "ja": "cp932 euc-jp",
    "zh_CN": "gbk",
    "zh_TW": "big5",
    "ko": "euc-kr",
    "lt": "cp1257",
    "he": "cp1255",
}
LINES = (1, 2, 4, 10, 40)
FILES_OF_EACH = 8


def sentences(language: str) -> list[str]:
    found = []
    for path in sorted(Path("/usr/share/locale", language).glob("LC_MESSAGES/*.mo")):
        with path.open("rb") as file, suppress(OSError, ValueError, LookupError):
            found += gettext.GNUTranslations(file)._catalog.values()
    return [text for text in found if not text.isascii() and "\n" not in text and 15 < len(text) < 90]


def outcome(old: list[str], new: str, encoding: str) -> str:
    data = "".join(f"value_{n} = compute({n})  # {text}\n" for n, text in enumerate(old)).encode(encoding)
    try:
        document = decode(data, "a.py")
        saved = document.rewritten(f"{document.text}# {new}\n", "a.py").data
    except TenonError:
        return "refused"
    return "right" if saved == data + f"# {new}\n".encode(encoding) else "wrong"


def main() -> None:
    chance = random.Random(int(sys.argv[1]) if sys.argv[1:] else 2)
    counts: dict[int, Counter[str]] = {lines: Counter() for lines in LINES}
    for language, encodings in ENCODINGS.items():
        texts = sentences(language)
        for encoding in encodings.split():
            usable = [text for text in texts if text.encode(encoding, "replace").decode(encoding) == text]
            for lines in LINES * FILES_OF_EACH if len(usable) > max(LINES) else ():
                new, *old = chance.sample(usable, lines + 1)
                counts[lines][outcome(old, new, encoding)] += 1
    for lines, count in counts.items():
        print(f"{lines:>3} lines: {count['right']} right, {count['refused']} refused, {count['wrong']} wrong")


if __name__ == "__main__":
    main()
