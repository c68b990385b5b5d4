"""What a file defines, and on which lines."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from tenon.mapper.languages import language_of
from tenon.mapper.source import BOM, split_lines
from tenon.mapper.syntax import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_LARGEST_PARSED = 1_500_000  # characters
_LONGEST_SIGNATURE = 160
_LONG_FUNCTION = 100  # lines; what a shorter one defines inside itself is left out

_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function", "class")
_HOLDERS = ("statement", "declaration", "block", "definition", "body", "list")  # searched even on one line
_FUNCTIONS = re.compile(
    r"(?:generator_)?(?:function|method|constructor)_(?:definition|declaration|item|signature(?:_item)?)"
    r"|macro_definition|preproc_function_def"
)
_CONTAINERS = re.compile(
    r"(?:abstract_)?(?:class|interface|enum|record|struct|union|trait|impl|mod|namespace|type|type_alias)"
    r"_(?:definition|declaration|item|specifier|spec)|internal_module"
)
_KEYWORD = re.compile(
    r"\s*(?:(?:export|default|pub|public|private|protected|internal|static|final|abstract|async|override|open"
    r"|data|sealed|partial|local|suspend) ){0,5}"
    r"(?:defp?|defmodule|class|module|fn|fun|func|function|sub|struct|enum|interface|trait|object|protocol"
    r"|extension|namespace|message|service) +(?:\([^)]*\) *)?([\w.:$?!]*[\w?!])"
)
_CALLABLE = re.compile(
    r"(?:\s+(?:public|private|protected|internal) |(?=\w))[\w <>,.*&?\[\]:]*?([\w~]+) ?\([^;]*$"
)
_SECTION = re.compile(r"\[+([^\]]+)\]+\s*$")
_KEY = re.compile(r" {0,4}\"?([\w.$/@-]+)\"?:(?!=)\s*[\[{]?\s*$")


class Symbol(Struct):
    name: str
    line: int  # from 1
    end_line: int
    signature: str  # its first line
    depth: int  # how many symbols it is inside


def outline(text: str, path: str) -> list[Symbol]:
    """Classes, functions, headings and the like, in the order of their lines."""
    lines = split_lines(text.removeprefix(BOM))
    language = language_of(path, text)
    if language == "prose":
        spans = _headings(lines)
    elif len(text) <= _LARGEST_PARSED and (tree := parse("\n".join(lines), path)):
        spans = list(_definitions(tree.root_node))
    else:
        spans = _blocks(lines, language)
    symbols: list[Symbol] = []
    around: list[int] = []
    for name, first, last in spans:
        while around and around[-1] < last:
            around.pop()
        signature = lines[first].strip()[:_LONGEST_SIGNATURE]
        symbols.append(Symbol(name[:_LONGEST_SIGNATURE], first + 1, last + 1, signature, len(around)))
        around.append(last)
    return symbols


def _definitions(root: "Node") -> Iterator[tuple[str, int, int]]:
    pending = root.named_children[::-1]
    while pending:
        node = pending.pop()
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        is_function = _FUNCTIONS.fullmatch(node.type) or (value and value.type in _FUNCTION_VALUES)
        last = node.end_point[0] - (node.end_point[1] == 0)
        mention = node.type.endswith("_specifier") and not node.child_by_field_name("body")
        if (is_function or _CONTAINERS.fullmatch(node.type)) and not mention and (name := _name(node)):
            first = name.start_point[0]  # annotations and C's return types may come on lines before it
            yield (name.text or b"").decode(errors="replace"), first, max(first, last)
        height = last - node.start_point[0]
        if is_function and height <= _LONG_FUNCTION:
            continue
        if height or node.type.endswith(_HOLDERS):
            pending += reversed(node.named_children)


def _name(node: "Node") -> "Node | None":
    declarator = node
    while inner := declarator.child_by_field_name("declarator"):  # C wraps the name in its type
        declarator = inner
    if declarator != node:
        return declarator
    fields = ("name", "left", "key", "property", *(["type"] if node.type == "impl_item" else []))
    return next(filter(None, map(node.child_by_field_name, fields)), None)


def _headings(lines: list[str]) -> list[tuple[str, int, int]]:
    starts: list[tuple[str, int, int]] = []
    underlines: dict[str, int] = {}
    fenced = False
    for row, line in enumerate(lines):
        if line.startswith("```"):
            fenced = not fenced
        elif fenced:
            continue
        elif marked := re.match(r"(#{1,6}|={1,6}) +(\S.*)", line):
            starts.append((marked[2].rstrip("# "), row, len(marked[1])))
        elif (
            row and re.fullmatch(r"([=~^*-])\1{2,}\s*", line) and 0 < len(lines[row - 1].strip()) <= len(line)
        ):
            starts.append(
                (lines[row - 1].strip(), row - 1, underlines.setdefault(line[0], len(underlines) + 1))
            )
    return _until_next(starts, len(lines))


def _until_next(starts: list[tuple[str, int, int]], length: int) -> list[tuple[str, int, int]]:
    """Turn (name, row, level) into spans that each end where the next one of their level or above starts."""
    spans = []
    following: list[tuple[int, int]] = []
    for name, row, level in reversed(starts):
        while following and following[-1][1] > level:
            following.pop()
        spans.append((name, row, following[-1][0] - 1 if following else length - 1))
        following.append((row, level))
    return spans[::-1]


def _blocks(lines: list[str], language: str) -> list[tuple[str, int, int]]:
    """Definitions by their look, each running for as long as the lines are indented further."""
    if language in ("toml", "ini"):
        sections = [(found[1], row, 0) for row, line in enumerate(lines) if (found := _SECTION.match(line))]
        return _until_next(sections, len(lines))
    patterns = (_KEY,) if language in ("json", "yaml") else (_KEYWORD, _CALLABLE)
    starts: list[tuple[str, int]] = []
    ends: dict[int, int] = {}
    unclosed: list[tuple[int, int]] = []
    previous = 0
    for row, line in enumerate(lines):
        if not (code := line.lstrip()) or code.startswith(("{", ")")):
            continue
        indent = len(line) - len(code)
        while unclosed and unclosed[-1][1] >= indent:
            start, level = unclosed.pop()
            ends[start] = row if level == indent and re.match(r"[]}]|end\b", code) else previous
        if found := next(filter(None, (each.match(line[:_LONGEST_SIGNATURE]) for each in patterns)), None):
            starts.append((found[1], row))
            unclosed.append((row, indent))
        previous = row
    return [(name, row, ends.get(row, previous)) for name, row in starts]
