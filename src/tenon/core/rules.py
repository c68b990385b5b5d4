"""Rules such as `bash:pytest *` and `edit:docs/**`, from settings and remembered answers."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from tenon.core.added_folders import added_folders
from tenon.core.catalog import Catalog
from tenon.core.errors import TenonError
from tenon.core.globs import check_glob, compile_glob, escape_glob, might_match
from tenon.core.paths import project_state, write_private
from tenon.core.settings import Permissions, Settings
from tenon.core.spelling import did_you_mean

Effect = Literal["allow", "ask", "deny"]

_COMMAND_KINDS = ("bash", "network", "git")
_PATH_KINDS = {"read": "read", "grep": "read", "find": "read", "ls": "read"}
_PATH_KINDS |= {"edit": "edit", "write": "edit", "apply_patch": "edit", "unsaved": "unsaved"}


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
            glob = self.pattern.rstrip("/")
            name = path.relative_to(root).as_posix()
        else:
            glob = self.anchored(root)
            name = path.as_posix()
        if not might_match(glob, name):
            return False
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
    return "/".join([escape_glob(folder).rstrip("/"), *filter(None, parts[literal:])]) or "/"


@lru_cache(maxsize=1024)
def parse_rule(text: str, name_kinds: tuple[str, ...] = ()) -> Rule:
    """`name_kinds` are those that extensions have added, like `fetch`."""
    kind, colon, pattern = (part.strip() for part in text.partition(":"))
    if not re.fullmatch(r"[\w*?-]+", kind) or (colon and not pattern):
        raise TenonError(f"The rule {text!r} is not TOOL or KIND:PATTERN, like 'bash:pytest *'.")
    kind = kind.lower()
    kinds = [*_COMMAND_KINDS, *_PATH_KINDS, *name_kinds]
    if pattern and kind not in kinds:
        named = ", ".join(dict.fromkeys(_PATH_KINDS.get(each, each) for each in kinds))
        raise TenonError(
            f"In the rule {text!r}, only these take a pattern: {named}.{did_you_mean(kind, kinds)}"
        )
    if pattern and kind in _PATH_KINDS:
        check_glob(pattern)
        return Rule(text, _PATH_KINDS[kind], pattern)
    return Rule(text, kind, "" if pattern == "*" else pattern)


class _Remembered(Struct):
    version: int = 1
    allow: list[str] = []


class Rules:
    """All that are in force, from the settings, the user's answers and extensions."""

    def __init__(self, settings: Settings, root: Path) -> None:
        self.for_session: list[str] = []  # allowed until Tenon exits
        self.registered: list[tuple[str, Permissions]] = []  # each with its extension's name
        self.name_kinds: Catalog[None] = Catalog()
        self.worktrees: list[Path] = []  # of child agents: ask and deny rules hold there as in the project
        self.one_question = asyncio.Lock()
        self._settings = settings
        self._root = root
        self._remembered: list[str] | None = None

    def of(self, effect: Effect, kind: str, *, users_own: bool = False) -> list[Rule]:
        """The rules for a tool, or for a kind that takes a pattern. `users_own` leaves out extensions'."""
        if effect == "ask" and self._settings.yes:
            return []
        tables = [self._settings.permissions] if users_own else self._tables
        texts = [text for table in tables for text in getattr(table, effect)]
        if effect == "allow":
            texts += self.remembered + self.for_session
        return [rule for rule in map(self.parse, texts) if fnmatchcase(kind.lower(), rule.kind)]

    def register(self, owner: str, table: Permissions) -> Callable[[], None]:
        self.registered.append((owner, table))
        return lambda: self.registered.remove((owner, table))

    @property
    def _tables(self) -> list[Permissions]:
        return [self._settings.permissions, *(table for _, table in self.registered)]

    def parse(self, text: str) -> Rule:
        return parse_rule(text, tuple(self.name_kinds))

    @property
    def denies_anything(self) -> bool:
        return any(table.deny for table in self._tables)

    def against(self, effect: Effect, kind: str, path: Path) -> Rule | None:
        """The first ask or deny rule that covers the path."""
        # Whatever the case, because the file system may not tell `.ENV` from `.env`.
        rules = self.of(effect, kind)
        for root in (self._root, *self._added_folders, *self.worktrees):
            for rule in rules:
                if rule.covers_path(path, root, ignore_case=True):
                    return rule
        return None

    @cached_property
    def _added_folders(self) -> list[Path]:
        return added_folders(self._root, self._settings)

    @cached_property
    def _file(self) -> Path:
        return project_state(self._root) / "permissions.json"

    @property
    def remembered(self) -> list[str]:
        if self._remembered is None:
            self._remembered = self._load()
        return self._remembered

    def allow_for_session(self, rules: Iterable[str]) -> None:
        self.for_session = list(dict.fromkeys([*self.for_session, *rules]))

    def remember(self, rules: tuple[str, ...]) -> None:
        self._save(list(dict.fromkeys([*self._load(), *rules])))

    def forget(self, rules: list[str]) -> None:
        self.for_session = [rule for rule in self.for_session if rule not in rules]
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
