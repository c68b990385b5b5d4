"""The one dialect of globs for paths: that of .gitignore, with `{a,b}` too."""

import re
from functools import lru_cache

from tenon.core.errors import TenonError

_BRACKETS = r"(?<!\\)\[+[^/\[\]{},\\]+\]+"
_MOST_DEEP_STARS = 4  # matching takes time to the power of their number


@lru_cache(maxsize=512)
def compile_glob(pattern: str, ignore_case: bool = False) -> re.Pattern[str]:
    """For `fullmatch` on a path with forward slashes. A pattern without a slash matches in any folder.

    Brackets also match themselves, since web frameworks name folders like `[slug]`.
    """
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    flags |= glob.IGNORECASE if ignore_case else glob.CASE
    if "/" not in pattern:
        flags |= glob.MATCHBASE
    spelled = re.sub(r"(?<![^/])\*{2,}(?=[^/*])", "**/*", pattern.removeprefix("./"))  # as in `src/**.py`
    spelled = re.sub(_BRACKETS, lambda found: f"{{{found[0]},{escape_glob(found[0])}}}", spelled)
    if max(part.count("**") for part in spelled.split(",")) > _MOST_DEEP_STARS:
        raise TenonError(f"The glob {pattern!r} has too many wildcards.")
    try:
        alternatives, _ = glob.translate(spelled, flags=flags)
    except Exception as error:  # wcmatch does not export the class of its error
        raise TenonError(f"{pattern!r} is not a valid glob: {error}.") from error
    return re.compile("|".join(alternatives))


def might_match(pattern: str, path: str) -> bool:
    """False if the path lacks some of the pattern's plain text. It spares compiling most patterns."""
    if _is_intricate(pattern):
        return True
    folded = path.casefold()
    return all(text in folded for text in re.split(r"[*?/]", pattern.removeprefix("./").casefold()))


def check_glob(pattern: str) -> None:
    """Raise if the pattern cannot be used. One of only stars and plain text needs no compiling for that."""
    if _is_intricate(pattern) or pattern.count("**") > _MOST_DEEP_STARS:
        compile_glob(pattern)


def _is_intricate(pattern: str) -> bool:
    return any(sign in pattern for sign in "[{\\")


def escape_glob(path: str) -> str:
    """A glob that matches only `path`."""
    return re.sub(r"[*?\[{\\]", r"\\\g<0>", path)
