"""Seeing through programs that run other programs, such as `sudo`, `xargs` and `sh -c`."""

import re
from collections.abc import Iterator

from tenon.permissions.command_line import CommandLine, SimpleCommand, Word, parse

UNKNOWN = Word("…", dynamic=True)

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}
_TAKE_SCRIPTS = {"eval", "watch", "trap", "su", "flock", "script", "parallel", "env", "alias"}
_TAKE_COMMANDS = {
    *("sudo", "doas", "env", "command", "builtin", "exec", "nohup", "nice", "ionice", "time", "timeout"),
    *("stdbuf", "setsid", "xargs", "busybox", "chroot", "chrt", "taskset", "flock", "strace", "unbuffer"),
    *("watch", "parallel", "coproc", "caffeinate", "npx", "uvx", "bunx"),
}
_RUNNERS = {"uv", "poetry", "pipenv", "pdm", "pipx", "conda", "bundle", "npm", "pnpm", "yarn", "direnv"}
_FIND_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
_DEEPEST = 8
_MOST_COMMANDS = 2_000


def is_wrapper(program: str) -> bool:
    return program in _SHELLS | _TAKE_SCRIPTS | _TAKE_COMMANDS | {"find", "source", "."}


def unwrapped(line: CommandLine) -> CommandLine:
    """The line with all that its wrappers may run added. What cannot be told becomes an unknown command."""
    whole = CommandLine([], list(line.redirects))
    pending = [(command, 0) for command in reversed(line.commands)]
    seen: set[SimpleCommand] = set()
    while pending:
        command, depth = pending.pop()
        if depth > _DEEPEST or len(seen) > _MOST_COMMANDS:
            command = SimpleCommand((UNKNOWN,))
        if command in seen and command.program != "cd":
            continue
        seen.add(command)
        whole.commands.append(command)
        inner = list(_inner_commands(command))
        for script in _inner_scripts(command):
            parsed = None if script.dynamic else parse(script.text)
            inner += parsed.commands if parsed else [SimpleCommand((UNKNOWN,))]
            whole.redirects.extend(parsed.redirects if parsed else ())
        pending += [(each, depth + 1) for each in reversed(inner)]
    return whole


def _inner_commands(command: SimpleCommand) -> Iterator[SimpleCommand]:
    program = command.program
    arguments = command.words[1:]
    texts = [word.text for word in arguments]
    if program == "find":
        for index in (index for index, text in enumerate(texts) if text in _FIND_ACTIONS):
            end = next((n for n in range(index, len(texts)) if texts[n] in (";", "+")), len(texts))
            yield SimpleCommand(
                tuple(UNKNOWN if "{}" in word.text else word for word in arguments[index + 1 : end])
            )
    elif program in _TAKE_COMMANDS and not (program == "command" and texts[:1] in (["-v"], ["-V"])):
        more = (UNKNOWN,) if program in ("xargs", "parallel") else ()
        yield from (SimpleCommand(words + more, script=command.script) for words in _after_options(arguments))
    elif program in _RUNNERS and texts[:1] in (["run"], ["exec"], ["dlx"]):
        yield from (SimpleCommand(words, script=command.script) for words in _after_options(arguments[1:]))


def _after_options(arguments: tuple[Word, ...]) -> Iterator[tuple[Word, ...]]:
    """Each place where the wrapped command may start. A word after an option may be its value, or not."""
    may_be_value = False
    for index, word in enumerate(arguments):
        if word.text.startswith("-") or re.match(r"\w+=|[\d.]+[smhd]?$|/.*\.lock$", word.text):
            may_be_value = word.text.startswith("-") and word.text != "--" and "=" not in word.text
            continue
        yield arguments[index:]
        if not may_be_value:
            return
        may_be_value = False


def _inner_scripts(command: SimpleCommand) -> Iterator[Word]:
    program = command.program
    arguments = command.words[1:]
    operands = [word for word in arguments if not word.text.startswith(("-", "+"))]
    if program in _SHELLS:
        options = [word.text for word in arguments if word not in operands]
        skipped = sum(option.lower().endswith("o") for option in options)  # as in `-o pipefail`
        script = operands[skipped:][:1]
        if any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", option) for option in options):
            yield from script or [UNKNOWN]
        elif not {"--version", "--help"} & set(options) and (
            not script or "-s" in options or _is_stream(script[0])
        ):
            yield command.script or UNKNOWN
    elif program == "eval":
        yield Word(" ".join(word.text for word in arguments), any(word.dynamic for word in arguments))
    elif program in ("source", "."):
        yield from (UNKNOWN for word in operands[:1] if _is_stream(word))
    elif program == "alias":
        yield from (Word(word.text.partition("=")[2], word.dynamic) for word in operands)
    elif program in _TAKE_SCRIPTS:
        yield from (word for word in operands if " " in word.text and not re.match(r"\w+=", word.text))


def _is_stream(word: Word) -> bool:
    return word.text.startswith(("<(", "/dev/", "/proc/"))
