"""Colouring code one line at a time, as it streams."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from tenon.tui.cells import Span

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_LONGEST = 1000  # characters; some lexers take quadratic time on minified code
_COLORS = {
    "Comment.Preproc": "keyword",
    "Comment": "comment",
    "Keyword.Type": "type",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "string",
    "Literal.Number": "number",
    "Name.Function": "function",
    "Name.Decorator": "function",
    "Name.Tag": "function",
    "Name.Class": "type",
    "Name.Builtin": "type",
    "Generic.Inserted": "added",
    "Generic.Deleted": "removed",
    "Generic.Subheading": "comment",
}


class Highlighter:
    def __init__(self, language: str) -> None:
        self._language = language.lower()
        self._opener = ""  # the line on which a string or comment began that has not ended

    def peek(self, line: str) -> list[Span]:
        """Colour a line that may still grow."""
        return self._lex(line)[0]

    def take(self, line: str) -> list[Span]:
        spans, unfinished = self._lex(line)
        self._opener = (self._opener or f"{line}\n") if unfinished else ""
        return spans

    def _lex(self, line: str) -> tuple[list[Span], bool]:
        lexer = _lexer(self._language) if len(line) <= _LONGEST else None
        if lexer is None:
            return [("", line)], False
        source = f"{self._opener}{line}\n"
        start = len(self._opener)
        end = len(source) - 1
        if source.rfind("/*") > source.rfind("*/") and _has_block_comments(self._language):
            source += "*/\n"  # most lexers know such a comment only by its end
        spans: list[Span] = []
        unfinished = False
        at = 0
        for kind, text in lexer.get_tokens(source):
            if at > end:
                break
            color = _color(kind)
            spans.append((color, text[max(start - at, 0) : end - at]))
            at += len(text)
            unfinished = color == "string" or kind[-1:] == ("Multiline",)
        if "".join(text for _, text in spans) != line:  # a few lexers drop what they do not know
            return [("", line)], False
        return spans, unfinished


@lru_cache(maxsize=64)
def _lexer(language: str) -> "Lexer | None":
    if not language:
        return None
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    known = list(get_all_lexers(plugins=False))
    by_name = (aliases for _, aliases, _, _ in known if language in aliases)
    by_suffix = (aliases for _, aliases, patterns, _ in known if f"*.{language}" in patterns)
    aliases = next(by_name, None) or next(by_suffix, None)
    return get_lexer_by_name(aliases[0], stripnl=False, startinline=True) if aliases else None


@lru_cache(maxsize=64)
def _has_block_comments(language: str) -> bool:
    lexer = _lexer(language)
    tokens = lexer.get_tokens("/* a */") if lexer else ()
    return any(_color(kind) == "comment" for kind, _ in tokens)


@cache
def _color(kind: Any) -> str:
    name = ".".join(kind)
    return next((color for prefix, color in _COLORS.items() if name.startswith(prefix)), "")
