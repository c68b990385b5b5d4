"""The file that a code block is evidently for, when no `filepath:` comment or heading says so."""

import re
from collections.abc import Mapping

from tenon.mapper import shape
from tenon.mapper.languages import JAVASCRIPT, language_of
from tenon.mapper.markers import is_marker
from tenon.mapper.outline import outline
from tenon.mapper.reply.blocks import CodeBlock
from tenon.mapper.reply.leads import announces_old, offers_example
from tenon.mapper.reply.naming import SHELLS, quotes_its_place
from tenon.mapper.reply.titles import introduced_path

_FAMILIES = (JAVASCRIPT, ("c", "cpp"))


def evident_file(block: CodeBlock, files: Mapping[str, str]) -> str | None:
    """One of `files`, which are the texts that the model was shown, by their names."""
    sentence = re.split(r"[.!?] +", block.lead)[-1]
    if offers_example(sentence) or announces_old(block.lead):
        return None
    fitting = {name: text for name, text in files.items() if _is_in_language_of(block, name)}
    meant = introduced_path(sentence, lambda word: any(_ends_in(name, word) for name in files))
    if meant:
        fitting = {name: text for name, text in fitting.items() if _ends_in(name, meant)}
    edited = [name for name, text in fitting.items() if _edits(block, name, text)]
    if len(edited) == 1:
        return edited[0]
    is_placed = meant or (len(files) == 1 and any(map(is_marker, block.code.splitlines())))
    if is_placed and len(fitting) == 1 and outline(block.code, next(iter(fitting))):
        return next(iter(fitting))
    return None


def _edits(block: CodeBlock, name: str, text: str) -> bool:
    """Whether it defines again what the file defines, or is largely the file's lines and settings."""
    if {symbol.name for symbol in outline(block.code, name)} & {
        symbol.name for symbol in outline(text, name)
    }:
        return True
    lines = block.code.splitlines()
    known = _telling_lines(text.splitlines())
    if quotes_its_place(lines) or block.language == "diff":
        return not known.isdisjoint(_telling_lines([line.lstrip("-") for line in lines]))
    written = _telling_lines(lines)
    settings = {shape.name(line) for line in text.splitlines() if line[:1].strip()} - {""}
    shared = sum(line in known or (line in lines and shape.name(line) in settings) for line in written)
    return shared > 0 and (any(map(is_marker, lines)) or 2 * shared >= len(written))


def _telling_lines(lines: list[str]) -> set[str]:
    stripped = (line.strip() for line in lines)
    return {line for line in stripped if re.search(r"\w.*\w", line) and not shape.is_import(line)}


def _is_in_language_of(block: CodeBlock, name: str) -> bool:
    language = language_of(name)
    if block.language in SHELLS:
        return language == "bash"
    stated = language_of(block.language) or block.language
    is_related = any(stated in family and language in family for family in _FAMILIES)
    return stated in ("", language) or block.language == "diff" or not language or is_related


def _ends_in(name: str, word: str) -> bool:
    return f"/{name}".endswith(f"/{word.removeprefix('./')}")
