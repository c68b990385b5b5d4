"""Holding commands against rules: strictly to allow, and loosely to ask or deny."""

import re
import shlex
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from tenon.core.errors import TenonError
from tenon.core.rules import Rule
from tenon.permissions.command_line import SimpleCommand, Word
from tenon.permissions.wrappers import is_wrapper

Likelihood = Literal["no", "maybe", "yes"]

# With any arguments these destroy or run anything, so only the exact command is ever remembered.
_EXACT_ONLY = re.compile(
    r"rm|rmdir|mv|cp|dd|ln|tee|chmod|chown|kill|pkill|killall|shred|truncate|curl|wget|ssh|scp|rsync|sed|awk"
    r"|tar|python[\d.]*|node|deno|bun|ruby|perl|php|docker|podman|kubectl|git|make"
)
_WITH_SUBCOMMANDS = re.compile(
    r"git|npm|pnpm|yarn|cargo|go|uv|pip[\d.]*|poetry|gh|make|dotnet|mvn|gradle|bundle"
)
_EXACT_SUBCOMMANDS = {"push", "reset", "clean", "checkout", "restore", "config", "rm", "api", "publish"}
_RUNS_NEXT_WORD = {"run", "exec", "dlx", "x", "tool"}
_SAME_OPTION = {"--force": "-f", "--recursive": "-r", "-R": "-r"}


def allows(rule: Rule, command: SimpleCommand) -> bool:
    """Word for word. A lone `*` stands for any words, even those known only at run time, or for none."""
    if not rule.pattern or command.construct:
        return not rule.pattern
    words = command.assignments + command.words
    reachable = {0}
    for part in _parts(rule.pattern):
        if part == "*":
            reachable = set(range(min(reachable), len(words) + 1))
        else:
            reachable = {n + 1 for n in reachable if n < len(words) and _is(words[n], part)}
        if not reachable:
            return False
    # `git diff*` reads as a prefix of the whole command.
    return len(words) in reachable or rule.pattern.endswith("*")


def _is(word: Word, part: str) -> bool:
    climbs = ".." in word.text.split("/") and ".." not in part
    return not word.dynamic and not climbs and fnmatchcase(word.text, part)


def catches(rule: Rule, command: SimpleCommand) -> Likelihood:
    """Whatever the program's path, the order and grouping of options, and any further arguments."""
    if not rule.pattern:
        return "yes"
    if not command.words or command.construct:
        return "no"
    program, *rest = _parts(rule.pattern)
    name = command.words[0]
    arguments = command.words[1:]
    if fnmatchcase(" ".join([command.program, *(word.text for word in arguments)]), rule.pattern):
        return "yes"
    if (name.dynamic and not re.search(r'/[\w.-]+"?$', name.text)) or (name.globbed and name.text != "["):
        return "maybe"
    if not fnmatchcase(command.program.rstrip('"').lower(), program.rpartition("/")[2].lower()):
        return "no"
    wanted_options = _options([part for part in rest if part.startswith("-")])
    given_options = _options([word.text for word in arguments if word.text.startswith("-")])
    options: Likelihood = "yes"
    if not all(any(fnmatchcase(given, wanted) for given in given_options) for wanted in wanted_options):
        options = (
            "maybe"
            if any(word.dynamic and not re.match(r'"?[\w./]', word.text) for word in arguments)
            else "no"
        )
    operands = _operands_match([part for part in rest if not part.startswith("-")], arguments)
    return min(options, operands, key=("no", "maybe", "yes").index)


def _options(words: list[str]) -> set[str]:
    split = (
        [f"-{letter}" for letter in word[1:]]
        if re.fullmatch(r"-[a-zA-Z]+", word)
        else [word.partition("=")[0]]
        for word in words
    )
    return {_SAME_OPTION.get(option, option) for options in split for option in options}


def _operands_match(parts: list[str], arguments: tuple[Word, ...]) -> Likelihood:
    """In order from the first operand, passing over words that may be the value of an option."""
    remaining = list(parts)
    anywhere = False
    after_option = False
    for word in arguments:
        while remaining[:1] == ["*"]:
            remaining = remaining[1:]
            anywhere = True
        if not remaining:
            return "yes"
        if word.text.startswith("-"):
            after_option = "=" not in word.text
            continue
        if fnmatchcase(word.text, remaining[0]):
            remaining = remaining[1:]
            anywhere = False
        elif word.dynamic:
            return "maybe"
        elif not (anywhere or after_option):
            return "no"
        after_option = False
    return "yes" if set(remaining) <= {"*"} else "no"


def narrow_pattern(command: SimpleCommand) -> str | None:
    """What "always" remembers for a command, or None if no rule short of `bash` would match it."""
    words = command.assignments + command.words
    texts = [word.text for word in command.words]
    kept = len(words)
    if texts[1:] and _WITH_SUBCOMMANDS.fullmatch(command.program):
        length = 3 if texts[1] in _RUNS_NEXT_WORD or command.program == "gh" or texts[1] == "pip" else 2
        named = all(re.fullmatch(r"\w[\w:.-]*", text) for text in texts[1:length])
        open_ended = length == 3 and texts[2:] and (is_wrapper(texts[2]) or _EXACT_ONLY.fullmatch(texts[2]))
        if named and not open_ended and texts[1] not in _EXACT_SUBCOMMANDS and len(texts) >= length:
            kept = len(command.assignments) + length
            return _pattern(words[:kept], " *")
    elif texts[1:2] == ["-m"] and texts[2:] and command.program.startswith("python"):
        return _pattern(words[: len(command.assignments) + 3], " *")
    elif texts and not (_EXACT_ONLY.fullmatch(command.program) or is_wrapper(command.program)):
        return _pattern(words[: len(command.assignments) + 1], " *")
    return None if command.script else _pattern(words, "")


def _pattern(words: tuple[Word, ...], ending: str) -> str | None:
    if any(word.dynamic or "\n" in word.text for word in words):
        return None
    escaped = (re.sub(r"[*?\[]", r"[\g<0>]", word.text) for word in words)
    return (
        " ".join(text if re.fullmatch(r"""[^\s'"\\]+""", text) else shlex.quote(text) for text in escaped)
        + ending
    )


@lru_cache(maxsize=1024)
def _parts(pattern: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(pattern))
    except ValueError as error:
        raise TenonError(f"The command pattern {pattern!r} cannot be read: {error}.") from None
