"""Rules such as `bash:pytest *` and `edit:docs/**`, from settings and remembered answers."""

import asyncio
import os
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.globs import compile_glob
from tenon.core.paths import project_state, write_private
from tenon.core.settings import Settings
from tenon.core.spelling import did_you_mean

Effect = Literal["allow", "ask", "deny"]

_COMMAND_KINDS = ("bash", "network", "git")
_PATH_KINDS = {"read": "read", "grep": "read", "find": "read", "ls": "read"}
_PATH_KINDS |= {"edit": "edit", "write": "edit", "apply_patch": "edit"}


class Rule(Struct, frozen=True):
    text: str
    kind: str  # a glob for tool names, or one of the kinds that take a pattern
    pattern: str = ""  # none covers all

    def covers_path(self, path: Path, root: Path, *, ignore_case: bool = False) -> bool:
        """Whether the pattern matches the path or a folder above it. A relative one starts at `root`."""
        if not self.pattern:
            return True
        anywhere_inside = "/" not in self.pattern.rstrip("/") and not self.pattern.startswith(("~", ".."))
        if anywhere_inside and self.pattern.rstrip("/") != ".":
            if not path.is_relative_to(root):
                return False
            glob, name = self.pattern.rstrip("/"), path.relative_to(root).as_posix()
        else:
            glob, name = self.anchored(root), path.as_posix()
        matches = compile_glob(glob, ignore_case).fullmatch
        ends = [found.start() for found in re.finditer("/", name)]
        return any(matches(name[:end] or "/") for end in (len(name), *ends))

    def anchored(self, root: Path) -> str:
        return _anchored(self.pattern.removesuffix("/**") or "/", root)


@lru_cache(maxsize=1024)
def _anchored(pattern: str, root: Path) -> str:
    """An absolute glob whose literal start has its links resolved, like the paths that it is held against."""
    parts = pattern.split("/")
    literal = next((n for n, part in enumerate(parts) if re.search(r"[*?\[{\\]", part)), len(parts))
    start = "/".join(parts[:literal]) or ("/" if pattern.startswith("/") else ".")
    folder = Path(os.path.realpath(root / os.path.expanduser(start))).as_posix()
    return "/".join([escape_path(folder).rstrip("/"), *filter(None, parts[literal:])]) or "/"


def escape_path(path: str) -> str:
    return re.sub(r"[*?\[{\\]", r"\\\g<0>", path)


@lru_cache(maxsize=1024)
def parse_rule(text: str) -> Rule:
    kind, colon, pattern = (part.strip() for part in text.partition(":"))
    if not re.fullmatch(r"[\w*?-]+", kind) or (colon and not pattern):
        raise TenonError(f"The rule {text!r} is not TOOL or KIND:PATTERN, like 'bash:pytest *'.")
    kind, kinds = kind.lower(), [*_COMMAND_KINDS, *_PATH_KINDS]
    if pattern and kind not in kinds:
        hint = did_you_mean(kind, kinds)
        raise TenonError(
            f"In the rule {text!r}, only bash, network, git, read and edit take a pattern.{hint}"
        )
    if pattern and kind in _PATH_KINDS:
        compile_glob(pattern)
        return Rule(text, _PATH_KINDS[kind], pattern)
    return Rule(text, kind, "" if pattern == "*" else pattern)


class _Remembered(Struct):
    version: int = 1
    allow: list[str] = []


class Rules:
    def __init__(self, settings: Settings, root: Path) -> None:
        self._settings = settings
        self._file = project_state(root) / "permissions.json"
        self._remembered: list[str] | None = None
        self.one_question = asyncio.Lock()

    def of(self, effect: Effect, kind: str) -> list[Rule]:
        """The rules for a tool, or for one of the kinds that take a pattern."""
        if effect == "ask" and self._settings.yes:
            return []
        texts = getattr(self._settings.permissions, effect) + (self.remembered if effect == "allow" else [])
        return [rule for rule in map(parse_rule, texts) if fnmatchcase(kind.lower(), rule.kind)]

    @property
    def remembered(self) -> list[str]:
        if self._remembered is None:
            self._remembered = self._load()
        return self._remembered

    def remember(self, rules: tuple[str, ...]) -> None:
        self._save(list(dict.fromkeys([*self._load(), *rules])))

    def forget(self, rules: list[str]) -> None:
        self._save([rule for rule in self._load() if rule not in rules])

    def _load(self) -> list[str]:
        try:
            return msgspec.json.decode(self._file.read_text("utf-8-sig"), type=_Remembered).allow
        except FileNotFoundError:
            return []
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise TenonError(f"Cannot read the remembered answers in {self._file}: {error}") from None

    def _save(self, rules: list[str]) -> None:
        try:
            write_private(self._file, msgspec.json.format(msgspec.json.encode(_Remembered(allow=rules))))
        except OSError as error:
            raise TenonError(f"Cannot save the answer in {self._file}: {error.strerror}.") from None
        self._remembered = rules
