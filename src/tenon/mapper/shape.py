"""What one line says about block structure, in any language. Each function takes a stripped line."""

import re
from functools import lru_cache
from os.path import commonprefix

from tenon.mapper.syntax import code_of, open_tags

WIDEST = 300  # characters of a line that are worth a look

_remembered = lru_cache(maxsize=1 << 14)

NAME = re.compile(r"[A-Za-z_$][\w$]*(?:-[A-Za-z]\w*)*")
_KEYWORDS = frozenset(
    NAME.findall(
        "if else elif for while in of do end then return const let var function def fn func new try catch "
        "except finally await async self this not and or is forEach map true false null nil None True False"
    )
)
_LUA_OPENERS = ("function", "do", "if", "repeat")
_IDENTIFIER = re.compile(r"[\w$]+")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\x00-\x7f]")
_COMMENT = re.compile(r"//|/\*(?!.*\*/ \w)|\*(?: |/|$)|#(?:[ !#]|$)|-- |<!--|\{/\*")
_TRAILING_COMMENT = re.compile(r"\s+(?:#|//|--) .*|\s*/\*.*\*/$")
_OPENER = re.compile(
    r"""(?:[{(\[:] | => | \b(?:then|do|else) | \bdo\ \|.*\| | :\ [|>]-?)$
      | ^(?:local\ )?function\b.*\)$ | \bfunction\ ?\([^()]*\)$                              # Lua
      | ^<(?!(?:br|hr|img|input|link|meta|source)\b.)(?:[A-Za-z][^<>]*(?:=>[^<>]*)*(?<!/)>?|>)$ | ^>$""",
    re.VERBOSE,
)
_CLOSER = re.compile(
    r"[})\]]|</|/?>|(?:end|fi|done|esac|else|elif|elseif|elsif|except|finally|rescue)\b(?! ?=| ->)"
)
_EXIT = re.compile(r"(?:return|raise|throw|break|continue|goto)\b")
_IMPORT = re.compile(
    r"import\b(?!\()|from \S+ import\b|#include\b|use [\w:]+.*;|using [\w.]+;|require[ _]|@(?:import|use)\b"
    r"|(?:const|let|var|local) [^=]+= ?require\b|\} from ['\"]"
)
_IMPORTED = re.compile(r"import (.+) from \S+|from \S+ import ([^(*]+)")
_TERM = re.compile(r"(?:[-*+|]|\d+\.) (`[^`]+`|\*\*[^*]+\*\*|\[[^\]]{2,}\])")
_DECLARATION = re.compile(r"(?:export )?(?:const|let) (?:mut )?([\w$]+)")
_RECEIVER = re.compile(r"func \((?:\w+ )?\*?(\w+)")
_MODIFIERS = r"""(?:(?:export|default|public|private|protected|internal|static|final|abstract|async|override
    |readonly|declare|pub(?:\(\w+\))?|local|unsafe|virtual|inline|suspend|data|open)\ )*"""
_NO_KEYWORD = r"""(?!(?:if|else|elif|for|foreach|while|switch|catch|with|return|await|new|throw|try|do
    |function|match|except|finally|default|yield|assert|raise|using|lock|defer|go|case|when|not|and|or|in|del
    |lambda|import|from|typeof|synchronized)\b)"""
_DEFINITION = re.compile(
    rf"""{_MODIFIERS} (?:
        (?:def|class|function\*?|fn|fun|interface|enum|struct|trait|module|namespace|type)\ ([\w.:$]*[\w$])
      | func\ (?:\([^)]*\)\ )?(\w+)
      | (?:const|let|var)\ ([\w$]+) (?::[^=]+)?\ ?=\ ?(?:async\ )?                # const f = () =>
        (?:function\b|(?:\(.*\)|\w+)(?::.+)?\ ?=>|\(\{{?$)
      | (?:[\w$]+\.)*([\w$]+)\ ?[:=]\ ?(?:async\ )?                               # a.f = function
        (?:function\b|\([^()]*\)\ ?=>\ ?\{{$)
      | (?:it|test|describe|context)\(['"`](.+?)['"`],
      | (?:app|router)\.(\w+\(['"`].+?['"`]),
      | {_NO_KEYWORD} (?:[\w<>\[\],.?*&:]+\ )*? [*&]?{_NO_KEYWORD}([\w$:~\#-]+)   # int f(a) {{
        \ ?(?:<.*>)? \((?:[^()'"]|\([^()]*\)|=\ ?['"][^'"]*['"])*\) (?:[\w\ ,]*|:.+?)\ ?\{{$
      | {_NO_KEYWORD} (?:[\w<>\[\],.*&:]*[\w>\]*&]\ )+ [*&]?([\w:~]+)             # the same, brace below
        \( (?:[^()'"]*[,)])?$
    )""",
    re.VERBOSE,
)
_LABEL = re.compile(
    rf"""{_MODIFIERS} (?:
        (?:import\ .*|\}}\ )from\ ['"](.+)['"] | from\ (\S+)\ import | (?:import|\#include)\ (\S+?);?$
      | (<[A-Za-z][\w.:-]*) | case\ (.+?): | -\ (?:name|id):\ (.+) | \[+([\w.\ "-]+)\]+$
      | "([^"]+)"\ ?: | '([^']+)'\ ?:
      | \#define\ (\w+) | (@media\ .*?)\ ?\{{$
      | (?:const|let|var|val)\ (?:mut\ )?[\[{{]?\ ?([\w$]+)
      | {_NO_KEYWORD} (?:[\w<>\[\],]+\ )?? ["']?([\w$@][\w$./-]*(?:\[[^\]]+\])?)  # key: or name =
        ["']?\??\ ?(?::(?![:/]|[\w-].*\{{$)|[:?]?=(?![=>]))
      | (@?[\w.]+\(['"`][^\s'"`]{{3,}})['"`]                                      # option("--name"
      | {_NO_KEYWORD} ([.\#&:@\w*][^(){{}}=;]*?)\ ?\{{$                           # a selector
    )""",
    re.VERBOSE,
)


@_remembered
def words(line: str) -> frozenset[str]:
    return frozenset(split_words(line[: 4 * WIDEST]))


def split_words(text: str) -> list[str]:
    """The words in lower case, with names split at underscores and capitals."""
    return " ".join(_WORD.findall(text)).lower().split()


def names(line: str) -> list[str]:
    return NAME.findall(line[:WIDEST])


@_remembered
def own_names(line: str) -> frozenset[str]:
    """The names and words in the line that are not any language's keywords."""
    return frozenset(names(uncommented(line))) - _KEYWORDS


def common_start(one: str, other: str) -> str:
    """What two lines begin with, up to the last whole word."""
    size = len(commonprefix([one[:WIDEST], other[:WIDEST]]))  # noqa: RUF071  (these are no paths)
    in_a_word = one[size : size + 1].isalnum() or other[size : size + 1].isalnum()
    return re.sub(r"\w+$", "", one[:size]) if in_a_word else one[:size]


def extends(new: str, old: str) -> bool:
    """Whether `new` is `old` with something put in."""
    rest = iter(_TOKEN.findall(uncommented(new)[:WIDEST]))
    return len(words(old)) > 1 and all(token in rest for token in _TOKEN.findall(uncommented(old)[:WIDEST]))


def uses(name: str, text: str) -> int:
    """How often `text` has this whole name."""
    return _IDENTIFIER.findall(text).count(name) if name in text else 0


@_remembered
def uncommented(line: str) -> str:
    """The line without the comment at its end."""
    match = None if is_comment(line) else _TRAILING_COMMENT.search(line[:WIDEST])
    if match is None or any(line.count(mark, 0, match.start()) % 2 for mark in "\"'`"):
        return line
    return line[: match.start()] or line


@_remembered
def gist(line: str) -> str:
    """The line without what models misremember: quotes, spacing and the comment at its end."""
    return re.sub(r"[\s\"'`]", "", uncommented(line)).rstrip(";,")


def is_directive(line: str) -> bool:
    """The C preprocessor's conditions stand outside the indentation."""
    return line.startswith(("#if", "#el", "#endif"))


@_remembered
def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


@_remembered
def code(line: str) -> str:
    """The line without its strings and comments."""
    return "" if is_comment(line) else code_of(line[:WIDEST] + line[WIDEST:][-WIDEST:]).strip()


@_remembered
def balance(line: str) -> int:
    """Brackets opened less brackets closed."""
    if line.startswith(("#if", "#endif")):
        return 1 if line[1] == "i" else -1
    return sum(map(code(line).count, "{[(")) - sum(map(code(line).count, "}])")) + _template_balance(line)


def _template_balance(line: str) -> int:
    """A long template literal mostly begins at the end of a line, and ends at the start of one."""
    if line.count("`") != 1 or line == "`" or is_comment(line):
        return 0
    return line.endswith("`") - line.startswith("`")


@_remembered
def markup_balance(line: str) -> int:
    """Brackets and tags opened less those closed."""
    return balance(line) + open_tags(code(line))


@_remembered
def lua_balance(line: str) -> int:
    """Brackets and Lua's blocks opened less those closed."""
    found = NAME.findall(code(line).partition("--")[0])
    return balance(line) + sum((word in _LUA_OPENERS) - (word in ("end", "until")) for word in found)


@_remembered
def opens(line: str) -> bool:
    """Whether deeper lines should follow."""
    text = code(line)
    return (bool(_OPENER.search(text)) or _template_balance(line) > 0) and (
        text[-1] != ":" or line.partition(" #")[0].partition(" //")[0][-1] == ":"
    )


@_remembered
def closes(line: str) -> bool:
    """Whether the line ends a block, or a part of one as `else` does."""
    return bool(_CLOSER.match(line)) or _template_balance(line) < 0


def continues(line: str) -> bool:
    """Whether the line carries on the construct above it, at the same depth."""
    return line == "{" or (closes(line) and opens(line))


def exits(line: str) -> bool:
    return bool(_EXIT.match(line))


def is_import(line: str) -> bool:
    return bool(_IMPORT.match(line[:WIDEST]))


def imported(line: str) -> str:
    """What a one-line import brings in, wherever from."""
    match = _IMPORTED.fullmatch(line[:WIDEST])
    return match[match.lastindex or 0] if match else ""


def item_term(line: str) -> str:
    """The term that a document's list item or table row is about, if it leads with one."""
    match = _TERM.match(line)
    return match[1] if match else ""


def is_preamble(line: str) -> bool:
    """Whether the line belongs to what follows it: a comment, decorator or attribute."""
    return is_comment(line) or is_decorator(line)


def is_decorator(line: str) -> bool:
    return line.startswith(("@", "#[")) and not line.endswith((" {", ";"))


@_remembered
def defined_name(line: str) -> str:
    """The function, type, test or route that the line begins."""
    match = _DEFINITION.match(line[:WIDEST].partition(" //")[0])
    return match[match.lastindex or 0] if match else ""


@_remembered
def name(line: str) -> str:
    """What tells the line from its siblings: the thing that it defines, assigns, imports or labels."""
    if defined := defined_name(line):
        return defined
    match = _LABEL.match(line[:WIDEST])
    return match[match.lastindex or 0] if match else ""


def receiver(line: str) -> str:
    """The type that a Go method belongs to. Methods of two types are not namesakes."""
    match = _RECEIVER.match(line)
    return match[1] if match else ""


def declared_name(line: str) -> str:
    """What the line defines, or declares as a constant or variable."""
    match = _DECLARATION.match(line)
    return match[1] if match else defined_name(line)
