"""A small model that copies a file out also rewords and "improves" code that it was not asked about."""

import re

from tenon.mapper import shape
from tenon.mapper.checks import check_merge
from tenon.mapper.diff import Difference, differences, split_lines
from tenon.mapper.languages import language_of
from tenon.mapper.outline import Symbol, outline
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.reply.wishes import asks_for_removal, reaches_all_code, without_prohibitions

_ABOUT_FORM = r"(?i)\b(?:comment|doc|style|reformat|quote|typo|spell|licen[sc]e|todo|tidy|clean|translat)"
_DOCSTRING = r'(?ms)^[ \t]*("""|\'\'\').*?\1[ \t]*$'


def within_request(old: str, new: str, path: str, request: str) -> tuple[str, list[int]]:
    """`new` without the changes that have nothing to do with the request, and the lines of `old` so kept."""
    if language_of(path) in ("", "prose"):
        return new, []
    scope = _Relevance(old, new, path, without_prohibitions(request))
    changes = differences(scope.before, scope.after)
    asked_for = [each for each in changes if scope.is_in_named_code(each)]
    scope.words.update(*map(scope.changed_names, asked_for))
    strays = [each for each in changes if each not in asked_for and scope.is_stray(each)]
    if not strays or len(strays) == len(changes):  # then they may well be the fix
        return new, []
    lines = list(scope.after)
    for each in reversed(strays):
        lines[each.new_start : each.new_end] = scope.before[each.old_start : each.old_end]
    try:
        check_merge(new, "".join(lines), path)
    except MergeRefused:  # as when code was only moved
        return new, []
    return "".join(lines), [each.old_start + 1 for each in strays if scope.is_more_than_spacing(each)]


class _Relevance:
    def __init__(self, old: str, new: str, path: str, request: str) -> None:
        self.before = split_lines(old)
        self.after = split_lines(new)
        self.words = {word.lower() for word in re.findall(r"\w+", request)}
        self._request = request
        self._symbols = outline(old, path)
        self._named = _innermost([each for each in self._symbols if shape.uses(each.name, request)])
        known = {each.name for each in self._symbols}
        self._added = [each for each in outline(new, path) if each.name not in known]
        self._names = {each.name for each in self._named + self._added if shape.uses(each.name, request)}
        self._named_code = "".join(map(self._text_of, self._named))

    def is_in_named_code(self, change: Difference) -> bool:
        """Or in a new definition. No request to change a function asks for its docstring to be lost."""
        old, new = self._sides(change)
        if not new and re.fullmatch(_DOCSTRING, "".join(old).rstrip()):
            return False
        is_new = any(change.new_start < each.line <= change.new_end for each in self._added)
        return is_new or any(_touches(change, each) for each in self._named)

    def changed_names(self, change: Difference) -> set[str]:
        old, new = ({name for line in side for name in shape.own_names(line)} for side in self._sides(change))
        return {name.lower() for name in old ^ new}

    def is_more_than_spacing(self, change: Difference) -> bool:
        old, new = ("".join(side).split() for side in self._sides(change))
        return old != new

    def is_stray(self, change: Difference) -> bool:
        old, new = self._sides(change)
        homes = _innermost([each for each in self._symbols if _touches(change, each)])
        if not (old or homes):  # an import, say, or the space before a new function
            return False
        is_about_names = any(shape.uses(name, "".join(new)) for name in self._names)
        if _gist(old) == _gist(new):
            return not (is_about_names or re.search(_ABOUT_FORM, self._request))
        if self._names and not (homes or "".join(new).strip()):  # forgotten imports, or a main block
            return not (asks_for_removal(self._request) or set(old) <= set(self.after))
        if is_about_names or not (self._names and homes) or reaches_all_code(self._request):
            return False
        # What the named code calls may hold the fault, and what calls it may have to follow.
        is_callee = any(shape.uses(each.name, self._named_code) for each in homes)
        is_caller = any(shape.uses(name, self._text_of(each)) for name in self._names for each in homes)
        return not (is_callee or is_caller or self.changed_names(change) & self.words)

    def _text_of(self, symbol: Symbol) -> str:
        return "".join(self.before[symbol.line - 1 : symbol.end_line])

    def _sides(self, change: Difference) -> tuple[list[str], list[str]]:
        return self.before[change.old_start : change.old_end], self.after[change.new_start : change.new_end]


def _touches(change: Difference, symbol: Symbol) -> bool:
    """An insertion just after its last line may continue it."""
    if change.old_start == change.old_end:
        return symbol.line <= change.old_start <= symbol.end_line
    return change.old_start < symbol.end_line and change.old_end >= symbol.line


def _innermost(symbols: list[Symbol]) -> list[Symbol]:
    return [one for one in symbols if not any(one.line < other.line <= one.end_line for other in symbols)]


def _gist(lines: list[str]) -> list[str]:
    """The code, without its comments, docstrings and blank lines, and with one kind of quote."""
    code = re.sub(_DOCSTRING, "", "".join(lines)).splitlines()
    kept = (line for line in code if line.strip() and not shape.is_comment(line.strip()))
    return [shape.uncommented(line).rstrip().replace("'", '"') for line in kept]
