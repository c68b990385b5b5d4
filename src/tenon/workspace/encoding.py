"""Which encoding a file has, and whether that is sure enough to save new text in it."""

import codecs
import re

from msgspec import Struct

from tenon.core.errors import TenonError

# benchmarks/encoding_guesses.py measures what these two let through.
_NEARLY_AS_LIKELY = 0.9
_LEAST_EVIDENCE = 10  # bytes outside ASCII

_PAGES = (".html", ".htm", ".xhtml", ".shtml", ".php", ".jsp", ".asp", ".aspx", ".cfm")
_SCRIPTS = (".py", ".pyw", ".pyi", ".pyx", ".rb", ".rake")  # whose interpreters obey a comment
_DECLARATION = (
    rb"\A(?:.*\n)?[ \t]*#.*(?:-\*-.*coding:|fileencoding=).*|\A(?:<\?xml [^>]*encoding|@charset ).*"
)
_SCRIPT_DECLARATION = rb"\A(?:.*\n)?[ \t]*#.*coding[:=].*"
_PAGE_DECLARATION = rb"(?i)<meta[^>]*charset[^>]*>"
_TERMINAL_CODE = rb"\x1b(?:\(B(?=\x1b\[)|[][\\])|[\x07\x08]"
_FOREIGN_WORD = r"\w*[^\x00-\x7f]\w*"


class Encoding(Struct, frozen=True):
    name: str = "utf-8"  # of a Python codec
    rivals: tuple[str, ...] = ()  # codecs that fit the file nearly as well
    is_doubtful: bool = False  # the file shows too little to go by, or is damaged UTF-8

    def check_new_text(self, old: str, new: str, path: str) -> None:
        """Raise unless the words that `new` adds to `old` have the same bytes in every likely encoding."""
        if not (self.rivals or self.is_doubtful):
            return
        words = set(re.findall(_FOREIGN_WORD, new)) - set(re.findall(_FOREIGN_WORD, old))
        for word in sorted(words):
            spellings = {word.encode(name, "replace") for name in (self.name, *self.rivals)}
            if self.is_doubtful or len(spellings) > 1:
                raise TenonError(
                    f"{path} is not valid UTF-8, and its encoding is not certain enough to save "
                    f"{word[:40]!r} in it. Use only ASCII there, mend any stray bytes, or state the encoding "
                    f'in settings.toml, such as: encodings = {{ "{path}" = "{self.name}" }}'
                )


def stated_encoding(name: str) -> Encoding:
    try:
        "a".encode(name)
    except LookupError:
        raise TenonError(f"The encodings setting names {name!r}, which is not an encoding.") from None
    return Encoding(codecs.lookup(name).name)


def encoding_of(data: bytes, path: str) -> Encoding | None:
    """None if `data` is not text."""
    evidence = _evidence(data, path)
    if not evidence:
        return Encoding()
    import chardet

    best, *others = chardet.detect_all(
        evidence,
        ignore_threshold=True,
        max_bytes=len(evidence),
        compat_names=False,
        exclude_encodings=("utf-7", "hz"),  # source code spells these by accident, as in `a+b-c` and `~{`
    )
    if not best["encoding"]:
        return None
    name = codecs.lookup(best["encoding"]).name.replace("ascii", "utf-8")
    only_quotes_a_page = best["mime_type"] == "text/html" and not path.lower().endswith(_PAGES)
    is_declared = best["mime_type"] != "text/plain" and not only_quotes_a_page
    if name.startswith(("utf", "iso2022")) or is_declared:
        return Encoding(name)
    close = _NEARLY_AS_LIKELY * best["confidence"]
    rivals = tuple(each["encoding"] for each in others if each["encoding"] and each["confidence"] >= close)
    ascii_bytes = len(data.decode("ascii", "ignore"))
    foreign_bytes = len(data) - ascii_bytes
    utf8_bytes = len(data.decode(errors="ignore").encode()) - ascii_bytes
    is_damaged_utf8 = utf8_bytes > 0.6 * foreign_bytes
    return Encoding(name, rivals, foreign_bytes < _LEAST_EVIDENCE or is_damaged_utf8 or only_quotes_a_page)


def _evidence(data: bytes, path: str) -> bytes:
    """What in a file bears on its encoding. Colour codes do not, and of ASCII only a declaration does."""
    if not data.isascii() or b"\0" in data or b"\x1b$" in data:
        return re.sub(_TERMINAL_CODE, b" ", data) if b"\x1b" in data and b"\0" not in data else data
    pattern = _DECLARATION
    if path.lower().endswith(_PAGES):
        pattern = _PAGE_DECLARATION
    elif path.lower().endswith(_SCRIPTS) or re.match(rb"#!.*(python|ruby)", data):
        pattern = _SCRIPT_DECLARATION
    declaration = re.search(pattern, data[:4096])
    return declaration[0] if declaration else b""
