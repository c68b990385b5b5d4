"""Taking a shell line apart into every command that it runs and every file that it redirects."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct

from tenon.permissions.heredocs import Heredoc, lifted, were_real

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_LONGEST = 2**20
# These only arrange commands. Any other construct can set variables or evaluate text, and counts as a part.
_STRUCTURE = {
    *("program", "list", "pipeline", "subshell", "negated_command", "redirected_statement", "comment"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group", "command_name"),
    *("command_substitution", "process_substitution", "simple_expansion", "concatenation", "string"),
    *("string_content", "raw_string", "ansi_c_string", "word", "number", "brace_expression"),
    *("variable_name", "special_variable_name", "file_descriptor", "herestring_redirect"),
    *("heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end", "variable_assignments"),
}
_UNQUOTED_TEXT = {"word", "string_content", "heredoc_content", "heredoc_body", "regex", "extglob_pattern"}
_SPELLINGS = {
    "file_descriptor": r"\d+",
    "ansi_c_string": r"(?s)\$'([^'\\]|\\.)*'",
    "simple_expansion": r"\s*\$\S+",
}
_HARMLESS_TARGETS = {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin"}


class Word(Struct, frozen=True):
    text: str  # without its quotes; as typed if it is `dynamic`
    dynamic: bool = False  # its value is known only when it runs
    globbed: bool = False


class SimpleCommand(Struct, frozen=True):
    words: tuple[Word, ...]
    assignments: tuple[Word, ...] = ()
    construct: bool = False  # no command but a loop, a definition or an evaluation, in one word
    script: Word | None = None  # a here-document or here-string on its input

    @property
    def program(self) -> str:
        return self.words[0].text.rpartition("/")[2] if self.words and not self.construct else ""


class Redirect(Struct, frozen=True):
    target: Word
    writes: bool


class CommandLine(Struct, frozen=True):
    commands: list[SimpleCommand] = []
    redirects: list[Redirect] = []


class _Unsure(Exception):
    """The grammar and bash might read this differently."""


@lru_cache(maxsize=32)
def parse(text: str) -> CommandLine | None:
    """None if it cannot be read with certainty."""
    if len(text) > _LONGEST or "\0" in text:
        return None
    source = text.encode(errors="replace")
    without, documents = lifted(source)
    return (_read(without, documents) if documents else None) or _read(source, {})


def _read(source: bytes, documents: dict[int, Heredoc]) -> CommandLine | None:
    root = _parser().parse(source).root_node
    outside = source[: root.start_byte] + source[root.end_byte :]
    if root.has_error or outside.strip(b" \t\n") or not were_real(documents, root):
        return None
    line = CommandLine()
    try:
        for node in _nodes(root):
            _check(node, source)
            _collect(node, line, documents)
    except _Unsure:
        return None
    return line


@cache
def _parser() -> Parser:
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _nodes(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


def _collect(node: Node, line: CommandLine, documents: dict[int, Heredoc]) -> None:
    kind = node.type
    if kind == "command":
        line.commands.append(_command(node, documents))
    elif kind == "file_redirect":
        line.redirects.extend(_redirect(node))
    elif kind == "variable_assignment":
        if not node.parent or node.parent.type != "command":
            line.commands.append(SimpleCommand((), (_assignment(node),)))
    elif not (kind in _STRUCTURE or kind == "heredoc_redirect" or _is_plain(node)):
        line.commands.append(SimpleCommand((Word(_text(node)[:200], dynamic=True),), construct=True))


def _is_plain(node: Node) -> bool:
    if node.type == "compound_statement":
        return node.children[0].type == "{" and bool(node.named_children)
    return node.type == "expansion" and bool(re.fullmatch(r"\s*\$\{\w+\}", _text(node)))


def _command(node: Node, documents: dict[int, Heredoc]) -> SimpleCommand:
    words = node.children_by_field_name("name") + node.children_by_field_name("argument")
    script = None
    for redirect in _redirects_of(node):
        # The grammar files the arguments that follow a redirect under it.
        words += redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name(
            "argument"
        )
        if document := documents.get(redirect.start_byte):
            script = Word(document.body, document.dynamic)
        for child in redirect.named_children:
            if child.type == "heredoc_body":
                script = Word(_text(child), dynamic=bool(child.children))
            elif redirect.type == "herestring_redirect":
                script = _word(child)
    words.sort(key=lambda word: word.start_byte)
    if any(first.end_byte == second.start_byte for first, second in pairwise(words)):
        raise _Unsure
    assignments = [_assignment(child) for child in node.named_children if child.type == "variable_assignment"]
    return SimpleCommand(tuple(map(_word, words)), tuple(assignments), script=script)


def _redirects_of(command: Node) -> list[Node]:
    """The grammar hangs a redirect on the whole list or pipeline that ends with the command."""
    found, node = list(command.named_children), command
    while (parent := node.parent) and parent.type in (
        "list",
        "pipeline",
        "negated_command",
        "redirected_statement",
    ):
        if parent.type == "redirected_statement":
            found += parent.named_children[1:]
        elif parent.named_children[-1] != node:
            break
        node = parent
    found += [child for each in found if each.type == "heredoc_redirect" for child in each.named_children]
    return [each for each in found if each.type.endswith("_redirect")]


def _assignment(node: Node) -> Word:
    name = node.children[0]
    value = node.child_by_field_name("value")
    word = _word(value) if value else Word("")
    return Word(f"{_text(name)}={word.text}", word.dynamic)


def _redirect(node: Node) -> list[Redirect]:
    operator = next(child.type for child in node.children if not child.is_named)
    targets = node.children_by_field_name("destination")
    if operator in (">&-", "<&-"):
        if targets:
            raise _Unsure
        return []
    if not targets:
        raise _Unsure
    target = _word(targets[0])
    duplicates = operator in (">&", "<&") and re.fullmatch(r"\d+-?|-", target.text)
    return [] if duplicates or target.text in _HARMLESS_TARGETS else [Redirect(target, ">" in operator)]


def _word(node: Node) -> Word:
    text = _text(node)
    if node.type == "raw_string":
        return Word(text[1:-1])
    if node.type == "string" and all(child.type == "string_content" for child in node.named_children):
        return Word(re.sub(r'\\\n|\\([$`"\\])', lambda found: found[1] or "", text[1:-1]))
    if node.type in ("word", "number") and not node.named_children:
        bare = re.sub(r"(?s)\\.", "", text)
        return Word(re.sub(r"(?s)\\(.)", r"\1", text), "$" in bare, bool(re.search(r"[*?\[]", bare)))
    if node.type in ("concatenation", "command_name"):
        pieces = [_word(child) for child in node.children]
        unquoted = "".join(_text(child) for child in node.children if child.type == "word")
        if not any(piece.dynamic for piece in pieces) and not re.search(r"\{.*(,|\.\.).*\}", unquoted):
            return Word(
                "".join(piece.text for piece in pieces), globbed=any(piece.globbed for piece in pieces)
            )
    return Word(text, dynamic=True)


def _check(node: Node, source: bytes) -> None:
    """Refuse the spots where the grammar is known to be more lenient than bash."""
    kind = node.type
    if kind == "comment" and source[max(0, node.start_byte - 1) : node.start_byte] not in b" \t\n;&|(":
        raise _Unsure
    if (
        kind == "command_substitution"
        and node.children[0].type == "`"
        and re.search(r"\\|`.*`.*`", _text(node))
    ):
        raise _Unsure  # backticks are unescaped, then parsed again
    if kind in _SPELLINGS and not re.fullmatch(_SPELLINGS[kind], _text(node)):
        raise _Unsure
    if kind == "concatenation" and any(_gaps(node, source)) and not _in_expansion(node):
        raise _Unsure
    if kind == "heredoc_redirect":
        _check_heredoc(node)
    if kind in _UNQUOTED_TEXT and not _in_quoted_heredoc(node):
        own = b" ".join(_gaps(node, source))
        if re.search(rb"`|\$[(\[{]", re.sub(rb"(?s)\\.", b"", own)):
            raise _Unsure
        if (
            kind == "word"
            and re.search(rb"\\\n|[\s;&|<>]", re.sub(rb"\\.", b"", own))
            and not _in_expansion(node)
        ):
            raise _Unsure
    elif node.children and kind not in ("string", "heredoc_body"):
        simple = kind in ("command", "file_redirect", "herestring_redirect", "variable_assignment")
        for gap in _gaps(node, source):
            spacing = gap.replace(b"\\\n", b"")
            if (gap and not spacing) or spacing.strip(b" \t" if simple else b" \t\n"):
                raise _Unsure


def _check_heredoc(node: Node) -> None:
    """Bash ends it at the first line that is exactly the delimiter, and at no other."""
    parts = {child.type: child for child in node.children}
    if "heredoc_end" not in parts or "heredoc_start" not in parts:
        raise _Unsure
    start = _text(parts["heredoc_start"])
    delimiter = re.fullmatch(r"""\\?([\w.-]+)|'([\w. -]+)'|"([\w. -]+)\"""", start)
    lines = _text(node).split("\n")[1:]
    lines = [line.lstrip("\t") for line in lines] if "<<-" in parts else lines
    name = delimiter[delimiter.lastindex or 0] if delimiter else None
    if not lines or lines[-1] != name or name in lines[:-1]:
        raise _Unsure
    if name == start and any(line.endswith("\\") for line in lines):
        raise _Unsure  # unquoted, a continued line can hide or form the delimiter


def _in_quoted_heredoc(node: Node) -> bool:
    siblings = node.parent.children if node.parent and node.type == "heredoc_body" else []
    return any(each.type == "heredoc_start" and _text(each)[0] in "'\"\\" for each in siblings)


def _in_expansion(node: Node) -> bool:
    parent = node.parent
    return bool(
        parent and (parent.type == "expansion" or (parent.type == "concatenation" and _in_expansion(parent)))
    )


def _gaps(node: Node, source: bytes) -> list[bytes]:
    """The node's text that belongs to none of its children."""
    edges = [node.start_byte, *(edge for child in node.children for edge in child.byte_range), node.end_byte]
    return [source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
