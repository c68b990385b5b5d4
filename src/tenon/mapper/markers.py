"""Recognises the comments that stand for code left out, and those that say code was removed."""

import re

LONGEST_MARKER = 200

_COMMENT = re.compile(
    r"""(?: \{\s*/\*+ (.*?) \*+/\s*\} | /\*+ (.*?) \*+/ | <!-- (.*?) --> | \{\# (.*?) \#\} | \(\* (.*?) \*\)
          | \"\"\" (.+) \"\"\" | (?://+ | \#+ | --+ | ;+ | %+) (.*) ) (?:[,;]|\s*\\)?""",
    re.VERBOSE,
)
_TRAILING_COMMENT = re.compile(r"(?:\{\s*)?/\*.*?\*/(?:\s*\})?|<!--.*?-->|(?<=\s)(?://|#|--) .*")
_SAID_TO_BE_NEW = re.compile(
    r"(?i)\S\s+(?://|#|--|/\*) ?(?:<-+ ?|← ?)?(?:new|add(?:ed)?)(?: this.*| line|[:!].*| ?\*/)?$"
)

_DOTS = r"(?:\.{3,}|…)"
_FILLER = r"(?:(?:all|any|your|the|keep|keeping)\ )*"
_OLD = r"(?:existing|remaining|previous|original|other|unchanged|rest\ of|the\ rest|everything\ else)"
_PART = r"""(?:code|file|content|implementation|logic|body|import|method|function|class|component|field
    |propert(?:y|ie)|prop|style|test|case|route|rule|setting|option|config|configuration|state|jsx|html|markup
    |line|handler|section|entrie|member|variable|definition|declaration|docstring|script|module|hook|type
    |constant)(?:e?s)?"""
_STAYS = r"""(?:(?:remains?|stays?|is|are|kept|left)\ (?:exactly\ )?
    (?:the\ same|unchanged|as[ -](?:it\ )?is|as\ they\ are)
    |unchanged|(?:same\ )?as\ before|omitted)"""

# These stay strings until first use, since most merges need only some and compiling them all is slow.
_MARKER = rf"""
      {_DOTS} (?: .*{_DOTS} | \ *[(\[].*[)\]] | (?:\ +[^\s.]+(?:\.\w+)*){{0,6}} )    # ... any few words
    | {_DOTS}\ * {_FILLER} (?:{_OLD}|same|more|rest)\b.*                             # ...existing code
    | {_DOTS}\ .* \b{_STAYS}\b.*
    | {_FILLER} (?:{_OLD}|same\ as|more\ {_PART})\b .* {_DOTS}                       # other methods...
    | .* \b(?:{_STAYS}|existing\ code) \ *{_DOTS}
    | (?: {_FILLER}{_OLD}(?:\ \S+){{0,6}} | (?:\S+\ ){{0,3}}{_PART} )                # imports unchanged
      \ \(?{_STAYS} (?:\ for\ brevity|\ below|\ above|\ here)? [.)]?
    | {_FILLER} (?:rest\ of\ {_FILLER}(?:\w+\ ){{0,2}} | (?:existing|unchanged)\ (?:\w+\ )? )
      {_PART} (?:\ (?:goes\ |go\ )?here|\ continues|\ below|\ above)? \.?            # rest of the file
    | (?:remaining|previous|other)\ code (?:\ (?:goes\ )?here)? | unchanged | same\ as\ before
    | no\ changes(?:\ here|\ below|\ above)?
"""
_BARE_MARKER = rf"[(\[{{]?{_DOTS}\ *\(?{_FILLER}{_OLD}\ [\w ,/'()-]*{_DOTS}?[)\]}}]?"
_TERSE_MARKER = rf"""
      {_FILLER} (?:existing|rest\ of)                                                # existing toast list
      (?:\ (?!(?:is|are|has|have|can|must|should|will|if|to|gets?)\b)[\w/,-]+){{1,4}}
    | (?:(?:later|then|somewhere)\ )? (?:in|inside|within|at\ the\ (?:top|bottom|end)\ of)
      \ (?:the|your)\ (?:\S+\ ){{0,3}}                                               # in the render method:
      (?:function|method|component|class|file|section|statement|jsx|block) (?::|{_DOTS})?
"""
_ASIDE = rf"""
      \(?{_FILLER} (?:existing|unchanged|rest\ of|the\ rest|everything\ else|same\ as|no\ changes?)\b .*
    | .* \b(?:(?:remains?|stays?)\ (?:the\ same|unchanged|as[ -]is) | brevity)\b .*
    | (?:\S+\ ){{1,8}} \(?(?:{_STAYS}|untouched|not\ changed) (?:\ \w+){{0,2}} [.)]?
    | {_DOTS}\ .*
"""
_HINT = rf".* (?: {_DOTS} | \b(?:{_OLD}|{_STAYS}|same|keep|etc|go(?:es)?\ here)\b.* )"
_ABBREVIATION = rf"""
      ^(?:\"\"\"|\*\ ) .* {_DOTS}                                  # in a docstring or doc comment
    | ^[^"'`]* (?<![\w.>]) (?<!\w\ ) {_DOTS} (?:$|\ ?[,)\]}}>])   # in place of code
    | (?:\ (?:\#|//)|/\*|^\(|^\*\ ) [^"'`]* \b(?:unchanged|as\ before|the\ same)\W*$
    | /\*\ ?(?:{_DOTS}|existing|other)\b
"""
_REMOVAL = rf"""(?:{_DOTS}\ *)? \(? (?:
      (?:remove|delete)d?\b:? (?P<after>.*)
    | (?P<before>(?:\S+\ ){{1,6}}?) \(?(?:removed|deleted)
      (?: [).]* | \ *[-–—:,;(].* | \ (?:as|since|because)\ .* | \ (?:from\ )?here | \ *{_DOTS} )
)"""
_ABOUT_THE_EDIT = r"""
      .* \b(?: removed | deleted | (?:remove|delete)\ (?:this|these|the\ following) )\b .*
    | .* \b(?:function|method|import|line)s?:?
"""


def _says(pattern: str, text: str | None) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.VERBOSE | re.IGNORECASE) if text else None


def comment_text(line: str) -> str | None:
    """What a line says, if the whole of it is a comment in some language."""
    match = _COMMENT.fullmatch(line.strip()) if len(line) < LONGEST_MARKER else None
    return match[match.lastindex or 0].strip() if match else None


def is_marker(line: str) -> bool:
    """Whether a line stands for code left out, as `# ... existing code ...` does."""
    text = comment_text(line)
    if text is None:
        return _has_dots(line) and bool(_says(_BARE_MARKER, line.strip()))
    if text.startswith(("(", "[")) and text.endswith((")", "]")):
        text = text[1:-1].strip()
    return bool(_says(_MARKER, text))


def is_terse_marker(line: str) -> bool:
    """Whether a comment such as `// existing toast list` is a marker, given that it is in a snippet."""
    return bool(_says(_TERSE_MARKER, (comment_text(line) or "").strip("()[] ")))


def is_aside(line: str) -> bool:
    """Whether a comment, such as `# no changes to the rest`, tells the reader that code stays."""
    return bool(_says(_ASIDE, comment_text(line)))


def hints_at_elision(line: str) -> bool:
    """Whether a comment may be a marker in other words, if it is all that stands where lines are missing."""
    return is_aside(line) or bool(_says(_HINT, comment_text(line)))


def abbreviates(line: str) -> bool:
    """Whether a line may be short for old text, like `pass  # unchanged` or a docstring cut off with dots."""
    return len(line) < LONGEST_MARKER and bool(re.search(_ABBREVIATION, line, re.VERBOSE | re.IGNORECASE))


def removal_subject(line: str) -> str | None:
    """What a comment such as `# removed the old parser` says is gone."""
    match = _says(_REMOVAL, comment_text(line))
    return match[match.lastgroup or 0].strip() if match else None


def reports_removal(line: str) -> bool:
    """Whether a comment is about the edit, as `# remove this line` is, and not about what the code does."""
    return removal_subject(line) is not None and bool(_says(_ABOUT_THE_EDIT, comment_text(line)))


def speaks_of_replacing(line: str) -> bool:
    """Whether a comment, such as `# replaces load`, may say that new code takes the place of old."""
    return bool(_says(r".*\b(?:replac|renam|supersed)(?:e[sd]?|ing)\b.*", comment_text(line)))


def is_said_to_be_new(line: str) -> bool:
    """Whether the line ends in a remark such as `// <-- added`."""
    return bool(_SAID_TO_BE_NEW.search(line[-LONGEST_MARKER:]))


def embedded_marker(line: str) -> tuple[str, str] | None:
    """The code before and after a marker that shares its line, as in `f() { /* ... */ }`."""
    for match in _TRAILING_COMMENT.finditer(line) if _has_dots(line) else ():
        before = line[: match.start()]
        in_text = any(before.count(mark) % 2 for mark in "\"'`") or comment_text(before) is not None
        if before.strip() and not in_text and is_marker(match[0]):
            return before.rstrip(), line[match.end() :].strip()
    return None


def _has_dots(line: str) -> bool:
    return len(line) < LONGEST_MARKER and ("..." in line or "…" in line)
