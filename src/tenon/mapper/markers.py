"""Recognises the comments that stand for code left out, and those that say code was removed."""

import re

LONGEST_MARKER = 200

_COMMENT = re.compile(
    r"""(?: \{\s*/\*+ (.*?) \*+/\s*\} | /\*+ (.*?) \*+/ | <!-- (.*?) --> | \{\# (.*?) \#\} | \(\* (.*?) \*\)
          | \"\"\" (.+) \"\"\" | (?://+ | \#+ | --+ | ;+ | %+) (.*) ) [,;]?""",
    re.VERBOSE,
)
_DOTS = r"(?:\.{3,}|…)"
_OLD = r"(?:existing|remaining|previous|original|other|unchanged|rest\ of|the\ rest|everything\ else)"
_PART = (
    r"(?:code|file|content|implementation|logic|body|import|method|function|class|component|field|propert(?:y|ie)"
    r"|prop|style|test|case|route|rule|setting|option|config|configuration|state|jsx|html|markup|line|handler"
    r"|section|entrie|member|variable|definition|declaration|docstring|script|module|hook|type|constant)(?:e?s)?"
)
_STAYS = (
    r"(?:(?:remains?|stays?|is|are|kept|left)\ (?:exactly\ )?(?:the\ same|unchanged|as[ -]is)"
    r"|unchanged|(?:same\ )?as\ before|omitted)"
)
_FILLER = r"(?:(?:all|any|your|the|keep|keeping)\ )*"
_IN_COMMENT = re.compile(
    rf"""  {_DOTS} (?: .*{_DOTS} | \ *[(\[].*[)\]] | (?:\ +[^\s.]+(?:\.\w+)*){{0,6}} )
         | {_DOTS}\ * {_FILLER} (?:{_OLD}|same|more|rest)\b.*
         | {_DOTS}\ .* \b{_STAYS}\b.*
         | {_FILLER} (?:{_OLD}|same\ as|more\ {_PART})\b .* {_DOTS}
         | .* \b(?:{_STAYS}|existing\ code) \ *{_DOTS}
         | {_FILLER} {_OLD} (?:\ \S+){{0,6}} \ \(?{_STAYS} (?:\ for\ brevity|\ below|\ above|\ here)? [.)]?
         | (?:\S+\ ){{0,3}} {_PART} \ \(?{_STAYS} (?:\ for\ brevity)? [.)]?
         | {_FILLER} (?:rest\ of\ {_FILLER}(?:\w+\ ){{0,2}} | (?:existing|unchanged)\ (?:\w+\ )? ) {_PART}
           (?:\ (?:goes\ |go\ )?here|\ continues|\ below|\ above)? \.?
         | (?:remaining|previous|other)\ code | unchanged | same\ as\ before | no\ changes(?:\ here|\ below|\ above)?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BARE = re.compile(
    rf"[(\[{{]?{_DOTS}\ *\(?{_FILLER}{_OLD}\ [\w ,/'()-]*{_DOTS}?[)\]}}]?", re.VERBOSE | re.IGNORECASE
)
_TERSE = re.compile(
    rf"{_FILLER}(?:existing|rest\ of)(?:\ (?!(?:is|are|has|have|can|must|should|will|if|to|gets?)\b)[\w/,-]+){{1,4}}"
    r"| (?:(?:later|then|somewhere)\ )?(?:in|inside|within|at\ the\ (?:top|bottom|end)\ of)\ (?:the|your)\ (?:\S+\ ){0,3}"
    r"(?:function|method|component|class|file|section|statement|jsx|block)(?::|\.{3})?",
    re.VERBOSE | re.IGNORECASE,
)
_ASIDE = re.compile(
    rf"""^\(?{_FILLER} (?:existing|unchanged|rest\ of|the\ rest|everything\ else|same\ as|no\ changes?)\b
         | \b(?:remains?|stays?)\ (?:the\ same|unchanged|as[ -]is)\b | \bbrevity\b | ^{_DOTS}\ """,
    re.VERBOSE | re.IGNORECASE,
)
_HINT = re.compile(
    rf"{_DOTS}$ | \b(?:{_OLD}|{_STAYS}|same|keep|etc|go(?:es)?\ here)\b", re.VERBOSE | re.IGNORECASE
)
_REMOVAL = re.compile(
    r"""(?:\.{3}\ *)?\(? (?: (?:remove|delete)d?\b:? (?P<after>.*)
        | (?P<before>(?:\S+\ ){1,6}?) \(?(?:removed|deleted) (?:[).]* | \ *[-–—:,;(].* | \ (?:as|since|because)\ .*
                                                             | \ (?:from\ )?here | \ *\.{3}) )""",
    re.VERBOSE | re.IGNORECASE,
)


def comment_text(line: str) -> str | None:
    """What a line says, if the whole of it is a comment in some language."""
    match = _COMMENT.fullmatch(line.strip()) if len(line) < LONGEST_MARKER else None
    return match[match.lastindex or 0].strip() if match else None


def is_marker(line: str) -> bool:
    """Whether a line stands for code left out, as `# ... existing code ...` does."""
    text = comment_text(line)
    if text is None:
        return len(line) < LONGEST_MARKER and bool(_BARE.fullmatch(line.strip()))
    if text.startswith(("(", "[")) and text.endswith((")", "]")):
        text = text[1:-1].strip()
    return bool(_IN_COMMENT.fullmatch(text))


def is_terse_marker(line: str) -> bool:
    """Whether a comment such as `// existing toast list` is a marker, given that it is in a snippet."""
    return bool(_TERSE.fullmatch((comment_text(line) or "").strip("()[] ")))


def is_aside(line: str) -> bool:
    """Whether a comment, such as `# no changes to the rest`, tells the reader that code stays."""
    return bool(_ASIDE.search(comment_text(line) or ""))


def hints_at_elision(line: str) -> bool:
    """Whether a comment may be a marker in other words, should it be all that stands where lines are missing."""
    return is_aside(line) or bool(_HINT.search(comment_text(line) or ""))


def removal_subject(line: str) -> str | None:
    """What a comment such as `# removed the old parser` says is gone."""
    match = _REMOVAL.fullmatch(comment_text(line) or "")
    return match[match.lastgroup or 0].strip() if match else None


def reports_removal(line: str) -> bool:
    """Whether a comment is about the edit, as `# remove this line` is, and not about what the code does."""
    return removal_subject(line) is not None and bool(_ABOUT_THE_EDIT.search(comment_text(line) or ""))


_ABOUT_THE_EDIT = re.compile(
    r"\b(?:removed|deleted)\b|\b(?:remove|delete) (?:this|these|the following)\b|\b(?:function|method|import|line)s?:?$",
    re.IGNORECASE,
)
_TRAILING_COMMENT = re.compile(r"(?:\{\s*)?/\*.*?\*/(?:\s*\})?|<!--.*?-->|(?<=\s)(?://|#|--) .*")


def embedded_marker(line: str) -> tuple[str, str] | None:
    """The code before and after a marker that shares its line, as in `f() { /* ... */ }`."""
    if len(line) < LONGEST_MARKER and ("..." in line or "…" in line):
        for match in _TRAILING_COMMENT.finditer(line):
            before = line[: match.start()]
            in_text = any(before.count(mark) % 2 for mark in "\"'`") or comment_text(before) is not None
            if before.strip() and not in_text and is_marker(match[0]):
                return before.rstrip(), line[match.end() :].strip()
    return None
