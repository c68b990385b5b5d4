"""Where each provider's key comes from, and keeping keys out of everything else."""

import asyncio
import os
import time
from collections.abc import Iterable
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.paths import tenon_home, write_private
from tenon.core.provider import Provider
from tenon.llm.directory.providers import CUSTOM
from tenon.llm.model_errors import summarise

_SHORTEST_SECRET = 8  # placeholders such as "none" are not worth mangling text for
_COMMAND_SECONDS = 60
_COMMAND_KEY_LIFETIME = 300  # such commands often print short-lived tokens


def _key_file(provider: str) -> Path:
    """A file for each provider, so that two instances never contend for one."""
    from urllib.parse import quote

    return tenon_home() / "keys" / f"{quote(provider, safe='')}.key"


def store_key(provider: str, key: str) -> Path:
    key = key.strip().strip("'\"")
    if not key or not key.isascii() or not key.isprintable() or " " in key:
        raise TenonError("That is not a key: it is empty, or holds spaces or unusual characters")
    write_private(path := _key_file(provider), key.encode() + b"\n")
    return path


def _read_key(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig").strip() or None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, UnicodeError) as error:
        raise TenonError(
            f"Cannot read the key in {path}: {getattr(error, 'strerror', 'not UTF-8')}"
        ) from None


def key_variable(provider: Provider) -> str | None:
    """The variable that holds this provider's key now, if any does."""
    return next((name for name in provider.key_variables if os.environ.get(name, "").strip()), None)


class Keys:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}  # by provider; these come before all others
        self._secrets: set[str] = set()
        self._printed: dict[str, tuple[str, float]] = {}  # by command: the key, and when it expires
        self._read_stored = False

    def has(self, name: str, provider: Provider) -> bool:
        return bool(provider.key_command or self._at_hand(name, provider))

    async def find(self, name: str, provider: Provider) -> str | None:
        if provider.key_command and name not in self.given:
            key: str | None = await self._from_command(name, provider.key_command)
        else:
            key = self._at_hand(name, provider)
        self.note([key])
        return key

    def _at_hand(self, name: str, provider: Provider) -> str | None:
        variable = key_variable(provider)
        key = self.given.get(name) or provider.api_key or (variable and os.environ[variable])
        if key:
            return key.strip()
        return None if name == CUSTOM else _read_key(_key_file(name))

    async def _from_command(self, name: str, command: str) -> str:
        key, expiry = self._printed.get(command, ("", 0))
        if time.monotonic() >= expiry:
            key = await _run_key_command(name, command)
            self._printed[command] = key, time.monotonic() + _COMMAND_KEY_LIFETIME
        return key

    def advice(self, name: str, provider: Provider) -> str:
        """What to do about a key that was refused."""
        if name in self.given or provider.api_key:
            return "Check the api_key that was given"
        if provider.key_command:
            self._printed.pop(provider.key_command, None)
            return "Check the key that key_command prints"
        if variable := key_variable(provider):
            return f"Check the key in {variable}"
        ways = [f"set {variable}" for variable in provider.key_variables[:1]]
        ways += [] if name == CUSTOM else [f"run /login {name}"]
        return f"To give it a key, {' or '.join(ways)}"

    def watch(self, providers: Iterable[Provider]) -> None:
        """Redact these providers' keys too, used or not."""
        for provider in providers:
            self.note([provider.api_key, *map(os.environ.get, provider.key_variables)])
            self.note(v.split()[-1] for name, v in provider.headers.items() if v.strip() and _is_secret(name))

    def note(self, keys: Iterable[str | None]) -> None:
        self._secrets.update(key.strip() for key in keys if key and len(key.strip()) >= _SHORTEST_SECRET)

    def redact(self, text: str) -> str:
        if not self._read_stored:
            self._read_stored = True
            self.note(_stored_keys())
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "[redacted key]")
        return text


def _stored_keys() -> list[str | None]:
    try:
        return [_read_key(path) for path in (tenon_home() / "keys").iterdir()]
    except (OSError, TenonError):
        return []


def _is_secret(header: str) -> bool:
    return any(word in header.lower() for word in ("auth", "key", "token", "secret"))


async def _run_key_command(name: str, command: str) -> str:
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    # Not in the project, whose files could otherwise stand in for the command's own.
    process = await asyncio.create_subprocess_shell(
        command, stdin=nothing, stdout=pipe, stderr=pipe, cwd=Path.home()
    )
    try:
        printed, complaint = await asyncio.wait_for(process.communicate(), _COMMAND_SECONDS)
    except TimeoutError:
        raise TenonError(f"The key_command of {name} did not finish in {_COMMAND_SECONDS} s") from None
    finally:
        if process.returncode is None:
            process.kill()
    lines = printed.decode("utf-8-sig", "replace").strip().splitlines()
    if process.returncode or not lines:
        problem = f"exited with {process.returncode}" if process.returncode else "printed nothing"
        detail = summarise(complaint.decode(errors="replace"))
        raise TenonError(f"The key_command of {name} {problem}{detail and ': '}{detail}")
    return lines[0].strip()
