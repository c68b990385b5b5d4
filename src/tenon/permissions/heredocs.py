"""Lifting here-documents out of a command line: the grammar trips on many that models write every day."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node

_STAND_IN = b"</dev/stdin"
_OPERATOR = re.compile(rb"""(?<![<\d\\])<<(-?)[ \t]*(['"]?)([\w.-]+)\2(?=[ \t\n;&|>])([^\n]*\n)""")
_EXPANDS = re.compile(rb"`|\$[(\[]|\$\{(?!\w+\})|\\\n")
_HOLDS_LINES = {"program", "list", "pipeline", "subshell", "compound_statement", "command_substitution"}
_HOLDS_LINES |= {"do_group", "if_statement", "elif_clause", "else_clause"}


class Heredoc(Struct):
    body: str
    dynamic: bool  # it has variables in it
    line_end: int  # the newline after which it stood


def lifted(source: bytes) -> tuple[bytes, dict[int, Heredoc]]:
    """The source with a plain redirect in place of each document that runs nothing, and those by position."""
    result = bytearray()
    documents = {}
    done = 0
    while found := _OPERATOR.search(source, done):
        strips_tabs, quote, name, rest = found.groups()
        # Inside `$(`, bash also ends a document at the delimiter followed by a parenthesis.
        closing = re.compile(rb"(?m)^" + rb"\t*" * bool(strips_tabs) + re.escape(name) + rb"(.*\).*|$)\n?")
        end = closing.search(source, found.end())
        body = source[found.end() : end.start()] if end else b""
        if (
            not end
            or end[1]
            or b"<<" in rest
            or rest.endswith(b"\\\n")
            or (not quote and _EXPANDS.search(body))
        ):
            break
        result += source[done : found.start()]
        position = len(result)
        result += _STAND_IN + rest
        documents[position] = Heredoc(body.decode(), not quote and b"$" in body, len(result) - 1)
        done = end.end()
    return bytes(result + source[done:]), documents


def were_real(documents: dict[int, Heredoc], root: Node) -> bool:
    """Whether each operator was one, and not text in a string, and its line ended where we took it to."""
    for position, document in documents.items():
        redirect = root.descendant_for_byte_range(position, position + len(_STAND_IN))
        if not redirect or redirect.type != "file_redirect" or redirect.start_byte != position:
            return False
        around = root.descendant_for_byte_range(document.line_end, document.line_end + 1) or root
        if around.type not in _HOLDS_LINES or _substitution(around) != _substitution(redirect):
            return False
        if (inside := _substitution(redirect)) and inside.children[0].type == "`":
            return False
    return True


def _substitution(node: Node | None) -> Node | None:
    while node and not node.type.endswith("_substitution"):
        node = node.parent
    return node
