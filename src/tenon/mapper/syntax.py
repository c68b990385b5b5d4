"""Parses files, to tell whether an edit broke one."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tenon.mapper.languages import BRACED, language_of
from tenon.mapper.matcher import common_runs
from tenon.mapper.source import BOM, split_lines

if TYPE_CHECKING:
    import tree_sitter

Fault = tuple[int, str]  # a line number and a message

LARGEST_PARSED = 400_000  # characters; parsing more would take longer than the merge is allowed

_OUTLINED = ("python", "javascript", "typescript", "tsx", "go", "rust", "java", "c", "cpp", "bash")
_IN_THE_EXTRA = {"c_sharp": "C#", "kotlin": "Kotlin", "scala": "Scala", "swift": "Swift", "dart": "Dart"}
_GRAMMARS = (*_OUTLINED, "lua", "ruby", "php", "css", *_IN_THE_EXTRA)
_EMBEDDED_LANGUAGES = {
    **dict.fromkeys(("js", "jsx", "javascript", "module"), "javascript"),
    "ts": "typescript",
    "tsx": "tsx",
    "css": "css",
}
_JSX = ("javascript", "tsx")
_NOT_CODE = re.compile(
    r"""\"(?:[^"\\\n]|\\.)*" | (?<!\w)'(?:[^'\\\n]|\\.)*' | `[^`\n]*` | \\.
        | /\*.*?\*/ | (?<![:\w/])//.* | (?<!\S)(?:\#|--)\ .* | ^[ \t]*(?:/\*|\*\ ).*""",
    re.VERBOSE | re.MULTILINE,
)
_BODY = re.compile(r"^(([ \t]*+)\S.*\{\r?\n)(?:\2[ \t].*+\n|\r?\n)++(?=\2\})", re.MULTILINE)
_EMBEDDED = re.compile(
    r"^[ \t]*<(script|style)\b([^>]*)>(.*?)</\1>", re.DOTALL | re.MULTILINE | re.IGNORECASE
)
_DIALECT = re.compile(r"""\b(?:lang|type)=["']?(?:text/|application/)?([\w+-]+)""")
_AT_RULE = re.compile(r"@[\w-]+(?:[^{};\"']|\"[^\"]*\"|'[^']*')*([{;])")
_VOID = "area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr"
_TAG_START = re.compile(
    rf"""(?<![\w)\]]) <
         (?! (?:{_VOID})\b (?![^<]*/>) [^<]*> )    # an HTML element that has no end
         (?! \w+ (?:\ extends\ |\ =|,|>\() )       # a type parameter
         [A-Za-z>]
       | (?<=[\w)\]]) < (?=(\w+)[ >].*</\1>)       # straight after text""",
    re.VERBOSE,
)
_TAG_END = re.compile(r"</|/>")


def parse(text: str, path: str) -> "tree_sitter.Tree | None":
    """The syntax tree of `text` in UTF-8, or None if its language is not one that `outline` can walk."""
    language = language_of(path, text)
    return _parse(text, language) if language in _OUTLINED else None


def missing_grammar(path: str) -> str:
    """A sentence for the user, if this file's grammar is in the extra and that is not installed."""
    language = language_of(path)
    if language not in _IN_THE_EXTRA or _has_parser(language):
        return ""
    return (
        f"Edits to {_IN_THE_EXTRA[language]} files are checked only for balanced brackets. "
        "For a full syntax check, run `uv tool install '.[grammars]'` in a clone of Tenon."
    )


def new_syntax_errors(before: str, after: str, path: str) -> list[str]:
    """The errors that `after` has and `before` had not, each as "line N: message"."""
    before = before.removeprefix(BOM)
    after = after.removeprefix(BOM)
    language = language_of(path, after)
    if language in ("prose", "ini"):
        return []
    is_dialect = path.lower().endswith((".scss", ".less"))
    if _has_parser(language) and not is_dialect and len(after) <= LARGEST_PARSED:
        if language in BRACED and not _faults(_folded(before, after), language):
            return []
        faults = _faults(after, language)
        is_judged = not before.strip() or not _faults(before, language) if faults else language != "markup"
        if is_judged:
            return [f"line {line}: {message}" for line, message in faults]
    # A parser that failed on the old text too (macros, a dialect, a broken file) cannot judge the new.
    return _unbalanced(before, after, has_tags=language == "markup")


def _folded(before: str, after: str) -> str:
    """`after` without the bodies of the blocks that did not change, which is much quicker to parse."""
    lines = after.split("\n")
    parts = []
    done = 0
    for _, start, size in common_runs(before.split("\n"), lines):
        parts += [*lines[done:start], _BODY.sub(r"\1", "\n".join(lines[start : start + size]))]
        done = start + size
    return "\n".join(parts + lines[done:])


def open_tags(text: str) -> int:
    """HTML or JSX elements begun less those ended."""
    text = text.replace("=>", "")
    return len(_TAG_START.findall(text)) - len(_TAG_END.findall(text))


def code_of(text: str) -> str:
    """`text` without one-line strings and comments, as far as that can be told in any language."""
    return _NOT_CODE.sub("", text)


@cache
def _has_parser(language: str) -> bool:
    if language in _IN_THE_EXTRA:
        return find_spec(f"tree_sitter_{language}") is not None
    return language in _GRAMMARS or language in _PARSERS


@lru_cache(maxsize=4)  # the readings of one snippet share the old text
def _faults(text: str, language: str) -> list[Fault]:
    return _PARSERS[language](text) if language in _PARSERS else _tree_faults(text, language)


@cache
def _grammar(language: str) -> "tree_sitter.Language":
    import tree_sitter

    package = import_module(f"tree_sitter_{'typescript' if language == 'tsx' else language}")
    load = getattr(package, f"language_{language}", None) or package.language
    return tree_sitter.Language(load())


def _parse(text: str, language: str) -> "tree_sitter.Tree":
    import tree_sitter

    return tree_sitter.Parser(_grammar(language)).parse(text.encode(errors="replace"))


def _tree_faults(text: str, language: str) -> list[Fault]:
    if language in _JSX:
        # These grammars reject a bare ampersand in JSX text, which compilers accept. A bar parses alike.
        text = text.replace("&", "|")
    faults = []
    root = _parse(text, language).root_node
    if language in _JSX and "</" in text and not root.has_error:
        return _mismatched_tags(root, language)
    if language == "ruby" and not root.has_error:
        return _stray_ends(root, text)
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_missing:
            faults.append((node.start_point[0] + 1, f"missing {node.type}"))
        elif node.is_error:
            found = (node.text or b"").decode(errors="replace").strip().partition("\n")[0][:60]
            faults.append((node.start_point[0] + 1, f"cannot parse {found!r}"))
        elif node.has_error:
            pending += reversed(node.children)
    return faults


def _stray_ends(root: "tree_sitter.Node", text: str) -> list[Fault]:
    """Ruby's grammar takes an `end` that closes nothing for a name."""
    ends = [(row, line.index("end")) for row, line in enumerate(text.split("\n")) if line.strip() == "end"]
    nodes = ((row, root.descendant_for_point_range((row, column), (row, column + 3))) for row, column in ends)
    return [(row + 1, "`end` closes nothing") for row, node in nodes if node and node.type == "identifier"]


@cache
def _elements(language: str) -> "tree_sitter.Query":
    import tree_sitter

    return tree_sitter.Query(_grammar(language), "(jsx_element) @element")


def _mismatched_tags(root: "tree_sitter.Node", language: str) -> list[Fault]:
    """The grammars let any tag end any element."""
    import tree_sitter

    faults = []
    for element in tree_sitter.QueryCursor(_elements(language)).captures(root).get("element", []):
        tags = element.children[0], element.children[-1]
        start, end = (getattr(tag.child_by_field_name("name"), "text", b"").decode() for tag in tags)
        if start != end:
            faults.append((element.end_point[0] + 1, f"<{start}> is ended by </{end}>"))
    return sorted(faults)


def _python_faults(text: str) -> list[Fault]:
    import symtable
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(text, "<edit>", "exec")  # the cheapest way into Python's own parser
    except SyntaxError as error:
        # The file may be written for a newer Python than this one, which the grammar knows.
        newer = re.search(
            r"f-string|\btype \w|(?:def|class) \w+\[|\b[ft][\"']|except", f"{error.msg} {error.text}"
        )
        if isinstance(error, IndentationError) or not newer or _tree_faults(text, "python"):
            return [(error.lineno or 1, error.msg)]
    except (ValueError, RecursionError, MemoryError) as error:
        return [(1, str(error))]
    return []


def _json_faults(text: str) -> list[Fault]:
    import json

    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        return [(getattr(error, "lineno", 1), getattr(error, "msg", str(error)))]
    return []


def _toml_faults(text: str) -> list[Fault]:
    import tomllib

    try:
        tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        return [(int(line[1]) if line else text.count("\n") + 1, str(error).partition(" (at ")[0])]
    return []


def _yaml_faults(text: str) -> list[Fault]:
    import yaml

    try:
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        return [(mark.line + 1 if mark else 1, getattr(error, "problem", None) or "not valid YAML")]
    return []


def _css_faults(text: str) -> list[Fault]:
    """The grammar lags behind CSS in at-rules, keyframes, URLs and empty values, so those are masked."""
    text = re.sub(r"(?s)/\*.*?\*/", lambda comment: "\n" * comment[0].count("\n"), text)
    text = _AT_RULE.sub(lambda rule: "\n" * rule[0].count("\n") + ("a{" if rule[1] == "{" else ""), text)
    return _tree_faults(re.sub(r"\d[\d.]*%|url\([^()\n]*\)|(?<=:)[ \t]*(?=;)", "a", text), "css")


def _embedded_faults(text: str) -> list[Fault]:
    """The faults in the scripts and styles of an HTML, Vue or Svelte file."""
    faults = []
    for element in _EMBEDDED.finditer(text):
        dialect = _DIALECT.search(element[2])
        name = dialect[1].lower() if dialect else "js" if element[1].lower() == "script" else "css"
        is_template = "{{" in element[3] or "{%" in element[3] or "<%" in element[3] or "<?" in element[3]
        if name in _EMBEDDED_LANGUAGES and not is_template:
            above = text.count("\n", 0, element.start(3))
            faults += [
                (above + line, fault) for line, fault in _faults(element[3], _EMBEDDED_LANGUAGES[name])
            ]
    return faults


_PARSERS: dict[str, Callable[[str], list[Fault]]] = {
    "python": _python_faults,
    "json": _json_faults,
    "toml": _toml_faults,
    "yaml": _yaml_faults,
    "css": _css_faults,
    "markup": _embedded_faults,
}


def _unbalanced(before: str, after: str, has_tags: bool) -> list[str]:
    """Brackets or tags that the changed lines leave further from balance than they were."""
    old = split_lines(before)
    new = split_lines(after)
    old_counts = Counter(old)
    new_counts = Counter(new)
    removed, added = (
        "\n".join(lines.elements()) for lines in (old_counts - new_counts, new_counts - old_counts)
    )
    measures = {repr(pair): partial(_excess, pair) for pair in ("{}", "[]", "()")}
    for what, excess in (measures | {"tags": open_tags} if has_tags else measures).items():
        if excess(added) != excess(removed) and abs(excess(after)) > abs(excess(before)):
            line = next((n for n, (a, b) in enumerate(zip(old, new, strict=False), 1) if a != b), len(new))
            return [f"line {line}: unbalanced {what} in the changes from here on"]
    return []


def _excess(pair: str, text: str) -> int:
    code = code_of(text) if len(text) <= LARGEST_PARSED else text
    return code.count(pair[0]) - code.count(pair[1])
