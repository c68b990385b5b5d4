"""Glob patterns as in .gitignore, with `{a,b}` too."""

import re
from functools import lru_cache

from tenon.core.errors import TenonError

_TOKEN = r"(?<![^/{,])\*\*/|\*\*|\[[!^]?\]?[^\]]*\]|\\.|."
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_MOST_STARS = 12  # matching takes time to the power of their number


@lru_cache(maxsize=512)
def compile_glob(pattern: str, ignore_case: bool = False) -> re.Pattern[str]:
    """For `fullmatch` on a path with forward slashes. A pattern without a slash matches in any folder."""
    expression, depth = "" if "/" in pattern else _WILDCARDS["**/"], 0
    for token in re.findall(_TOKEN, re.sub(r"\*{3,}", "**", pattern.removeprefix("./"))):
        if token == "{" and "}" in pattern:
            expression, depth = expression + "(?:", depth + 1
        elif token in ",}" and depth:
            expression, depth = expression + ("|" if token == "," else ")"), depth - (token == "}")
        elif token[0] == "[" and len(token) > 2:
            negated = token[1] in "!^"
            members = re.escape(token[1 + negated : -1]).replace("\\-", "-")
            expression += f"[{'^/' * negated}{members}]"
        else:
            expression += _WILDCARDS.get(token) or re.escape(token[-1])
    if max(part.count("*") for part in pattern.split(",")) > _MOST_STARS:
        raise TenonError(f"The glob {pattern!r} has too many wildcards.")
    try:
        return re.compile(expression, re.DOTALL | (re.IGNORECASE if ignore_case else 0))
    except re.error as error:
        raise TenonError(f"{pattern!r} is not a valid glob: {error.msg}.") from error
