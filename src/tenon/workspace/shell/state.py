"""The working directory and exported variables, which carry from one of the model's commands to the next."""

import codecs
import os
import re
from collections.abc import Mapping
from pathlib import Path

from tenon.workspace.shell.descendants import MARK_VARIABLE
from tenon.workspace.shell.streams import nameless_file

# Bash reads the command from a file, so it may be of any length, and `pkill -f` never matches the shell.
# At its exit it adds its state to that file. Scripts leave so high a descriptor alone.
_WRAPPER = (
    "exec 251<&{0}-; IFS= read -rd '' -u 251 _command; "
    """trap '{{ set +aeuvx; builtin printf "%s\\0" "$PWD"; builtin export -p; }} >&251 2>&-' EXIT; """
    'eval "$_command"'
)
_DECLARATION = (
    rb"(?ms)^(?:declare -\w+|export) (\w+)="
    rb"""(?:"([^"\\]*(?:\\.[^"\\]*)*)"|\$'((?:[^'\\]|\\.)*)')$"""
)
_ONE_PROGRAM = re.compile(r"([\w./-]+)( [^;&|()`$\n]{0,4096})?")
_STATEFUL = {
    *("cd", "pushd", "popd", "export", "unset", "declare", "typeset", "readonly", "read", "printf", "let"),
    *("source", ".", "eval", "command", "builtin", "time", "getopts"),
}
_NOT_CARRIED = {"PWD", "SHLVL", "_", "SHELLOPTS", "BASHOPTS", MARK_VARIABLE}
_LARGEST = 2**17  # Linux starts no program that has a longer variable


def may_change_state(command: str) -> bool:
    """False for one program with plain arguments, which bash then runs in its own place, and so sooner."""
    found = _ONE_PROGRAM.fullmatch(command)
    return not found or found[1] in _STATEFUL


class Script:
    """One command on its way to bash, and bash's state on its way back."""

    def __init__(self, command: str) -> None:
        text = os.fsencode(command) + b"\0"
        self._length = len(text)
        self.descriptor = nameless_file(text)
        self.wrapper = _WRAPPER.format(self.descriptor)

    def read_state(self) -> bytes:
        return os.pread(self.descriptor, 8 * _LARGEST, self._length)

    def close(self) -> None:
        os.close(self.descriptor)


class ShellState:
    def __init__(self, start: Path) -> None:
        self.start = start
        self.reset()

    def reset(self) -> None:
        self.cwd = self.start
        self.variables: dict[str, str | None] = {}  # how they differ from the user's; None: unset
        self.unvetted: set[str] = set()  # those of them that a command set which nobody approved

    def applied_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        merged = {**environment, **self.variables}
        return {name: value for name, value in merged.items() if value is not None}

    def leave_missing_folder(self) -> None:
        if not os.path.isdir(self.cwd):
            self.cwd = self.start

    def update(self, report: bytes, base: Mapping[str, str], *, vetted: bool, moves: bool) -> None:
        """Take in what bash reported at its exit. `base` is its environment before any command changed it."""
        folder, complete, declarations = report.partition(b"\0")
        if not complete:  # it was killed, replaced itself, or set a trap of its own
            return
        if moves and os.path.isabs(folder):
            self.cwd = Path(os.path.realpath(os.fsdecode(folder)))
        now = _exported(declarations)
        # Bash passes on, but does not list, a name that it could not have set.
        names = filter(str.isidentifier, (now.keys() | base.keys()) - _NOT_CARRIED)
        variables = {name: now.get(name) for name in names if now.get(name) != base.get(name)}
        changed = {name for name, _ in variables.items() - self.variables.items()} - {"OLDPWD"}
        self.unvetted = (self.unvetted - changed if vetted else self.unvetted | changed) & variables.keys()
        self.variables = variables


def _exported(declarations: bytes) -> dict[str, str]:
    found = {}
    for name, quoted, escaped in re.findall(_DECLARATION, declarations):
        if escaped:
            value = codecs.escape_decode(re.sub(rb"\\(.)", _as_python_escape, escaped))[0]
        else:
            value = re.sub(rb"\\(.)", rb"\1", quoted) if b"\\" in quoted else quoted
        if len(name) + len(value) < _LARGEST - 2 and b"\0" not in value:
            found[name.decode()] = os.fsdecode(value)
    return found


def _as_python_escape(found: re.Match[bytes]) -> bytes:
    return rb"\033" if found[1] == b"E" else found[0]
