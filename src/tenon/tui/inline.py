"""Markdown within a line: emphasis, code and links."""

import re
from functools import cache
from typing import TYPE_CHECKING

from tenon.extensions.components import Theme
from tenon.tui.cells import printable, unstyled

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("entity")


def styled(text: str, theme: Theme) -> str:
    """`text` has to be printable already."""
    if not re.search(r"[*_`\[\\]|~~", text):
        return text
    styles = {"strong": theme.bold, "em": theme.italic, "s": theme.strike}
    levels = [""]
    targets = []
    for token in _parser().parseInline(text)[0].children or ():
        if token.nesting > 0:
            levels.append("")
            targets.append(str(token.attrs.get("href", "")))
        elif token.nesting < 0:
            inner = levels.pop()
            target = targets.pop()
            if token.markup == "__" and inner.isidentifier():  # a name like __init__, not emphasis
                levels[-1] += f"__{inner}__"
            else:
                levels[-1] += styles[token.tag](inner) if token.tag in styles else _link(inner, target, theme)
        elif token.type == "image":
            levels[-1] += _link(token.content or "image", str(token.attrs["src"]), theme)
        else:
            levels[-1] += theme.fg("code", token.content) if token.type == "code_inline" else token.content
    return "".join(levels)


def _link(label: str, target: str, theme: Theme) -> str:
    """The address is always shown, so that a label cannot lie about it."""
    target = printable(_parser().normalizeLinkText(target)).replace("\n", " ")
    return theme.underline(label) + ("" if unstyled(label) == target else theme.fg("dim", f" ({target})"))
