"""Where each provider's key comes from, and keeping keys out of everything else."""

import asyncio
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tenon.core.credentials import Credentials
from tenon.core.errors import TenonError
from tenon.core.masks import without_keys
from tenon.core.paths import tenon_home, write_private
from tenon.core.provider import Provider
from tenon.llm.codec import decode_object
from tenon.llm.custom import call_extension
from tenon.llm.directory.providers import CUSTOM, is_redirected
from tenon.llm.model_errors import summarise

_SHORTEST_SECRET = 8  # placeholders such as "none" are not worth mangling text for
_COMMAND_SECONDS = 60
_COMMAND_KEY_LIFETIME = 300  # such commands often print short-lived tokens


def _key_file(account: str) -> Path:
    """A file for each, so that two instances never contend for one."""
    return tenon_home() / f"keys/{quote(account, safe='')}.key"


def account_of(name: str, provider: Provider) -> str:
    """What a key is stored under. Where one name serves many addresses, each has a key of its own."""
    if name == CUSTOM or is_redirected(name, provider):
        authority = re.split("[/?]", provider.base_url.strip().split("://")[-1])[0]
        return f"{name}@{authority.rpartition('@')[2].lower()}"
    return name


def store_key(account: str, key: str) -> Path:
    key = key.strip().strip("'\"")
    if not key or not key.isascii() or not key.isprintable() or " " in key:
        raise TenonError("That is not a key: it is empty, or holds spaces or unusual characters")
    path = _key_file(account)
    write_private(path, key.encode() + b"\n")
    return path


async def sign_in(name: str, provider: Provider, ui: object) -> Path | None:
    """Run the provider's own `login`, and store what it returns. None if the user gave up."""
    result = await call_extension(f"login of {name}", provider.login, ui)
    if result is None:
        return None
    if isinstance(result, str):
        return store_key(name, result)
    if not isinstance(result, Mapping):
        raise TenonError(
            f"The login of {name} must return a key, a dict or None, not {type(result).__name__}"
        )
    credentials = Credentials(name)
    async with credentials.locked():  # or a renewal that is under way could put the old ones back
        credentials.write(result)
    return credentials.path


async def sign_out(name: str, provider: Provider) -> bool:
    """Delete what /login stored. False if there was nothing."""
    credentials = Credentials(name)
    async with credentials.locked():
        stored = [path for path in (_key_file(account_of(name, provider)), credentials.path) if path.exists()]
        for path in stored:
            path.unlink()
    return bool(stored)


def _read_key(path: Path) -> str | None:
    try:
        return path.read_text("utf-8-sig").strip() or None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", "not UTF-8")
        raise TenonError(f"Cannot read the key in {path}: {reason}") from None


def key_variable(provider: Provider) -> str | None:
    """The variable that holds this provider's key now, if any does."""
    return next((name for name in provider.key_variables if os.environ.get(name, "").strip()), None)


class ApiKeys:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}  # by provider; these come before all others
        self._variables: set[str] = set()  # that may hold the key of a watched provider
        self._secrets: set[str] = set()
        self._printed: dict[str, tuple[str, float]] = {}  # by command: the key, and when it expires
        self._refused: dict[str, str | None] = {}  # by provider
        self._read_stored = False

    def has(self, name: str, provider: Provider) -> bool:
        """Whether a key can be had. Nothing is run to find out."""
        if provider.get_key and (not provider.login or Credentials(name).path.exists()):
            return True
        return bool(provider.key_command or self._at_hand(name, provider))

    async def find(self, name: str, provider: Provider) -> str | None:
        key: str | None
        if name in self.given:
            key = self.given[name].strip()
        elif provider.key_command:
            key = await self._from_command(name, provider.key_command)
        else:
            key = self._at_hand(name, provider)
            if provider.get_key and not key:
                key = await self._from_function(name, provider)
        self.note([key])
        return key

    def _at_hand(self, name: str, provider: Provider) -> str | None:
        variable = key_variable(provider)
        key = self.given.get(name) or provider.api_key or (variable and os.environ[variable])
        return key.strip() if key else _read_key(_key_file(account_of(name, provider)))

    async def _from_command(self, name: str, command: str) -> str:
        key, expiry = self._printed.get(command, ("", 0))
        if time.monotonic() >= expiry:
            key = await _run_key_command(name, command)
            self._printed[command] = key, time.monotonic() + _COMMAND_KEY_LIFETIME
        return key

    async def _from_function(self, name: str, provider: Provider) -> str:
        credentials = Credentials(name)
        credentials.refused_key = self._refused.get(name)
        key = await call_extension(f"get_key of {name}", provider.get_key, credentials)
        if not isinstance(key, str):
            raise TenonError(f"The get_key of {name} must return a string, not {type(key).__name__}")
        self.note(_secrets_in(credentials.read()))
        return key

    def refused(self, name: str, provider: Provider, key: str | None) -> None:
        """Get another key next time, if there is a way to."""
        self._refused[name] = key
        self._printed.pop(provider.key_command or "", None)

    def advice(self, name: str, provider: Provider) -> str:
        """What to do about a key that is missing or was refused."""
        if name in self.given or provider.api_key:
            return "Check the api_key that was given"
        if provider.key_command:
            return "Check the key that key_command prints"
        if variable := key_variable(provider):
            return f"Check the key in {variable}"
        if provider.login:
            return f"Sign in with /login {name}"
        if provider.get_key:
            return "Check the key that its extension gives"
        ways = [f"set {variable}" for variable in provider.key_variables[:1]]
        advice = f"To give it a key, {' or '.join([*ways, f'run /login {name}'])}"
        if name == "anthropic" and os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            advice += ". ANTHROPIC_AUTH_TOKEN is a gateway's key, so it is used only with ANTHROPIC_BASE_URL"
        return advice

    def watch(self, providers: Iterable[Provider]) -> None:
        """Redact these providers' keys too, used or not."""
        for provider in providers:
            self._variables.update(provider.key_variables)
            if provider.api_key or provider.headers:
                self.note([provider.api_key])
                self.note(value.split()[-1] for value in _secrets_in(provider.headers) if value.strip())

    def note(self, keys: Iterable[str | None]) -> None:
        self._secrets.update(key.strip() for key in keys if key and len(key.strip()) >= _SHORTEST_SECRET)

    def known(self) -> set[str]:
        if not self._read_stored:
            self._read_stored = True
            self.note(_stored_keys())
        self.note(map(os.environ.get, self._variables.intersection(os.environ)))
        return set(self._secrets)

    def redact(self, text: str) -> str:
        return without_keys(text, self.known())


def _stored_keys() -> Iterator[str | None]:
    for path in (tenon_home() / "keys").glob("*"):
        with suppress(TenonError):
            text = _read_key(path) or ""
            yield from _secrets_in(decode_object(text)) if path.suffix == ".json" else [text]


def _secrets_in(table: Mapping[str, Any] | None) -> Iterator[str]:
    """The values, at any depth, whose names mark them as secret."""
    for name, value in (table or {}).items():
        named = name.lower()
        if isinstance(value, dict):
            yield from _secrets_in(value)
        elif isinstance(value, str) and any(word in named for word in ("auth", "key", "token", "secret")):
            yield value


async def _run_key_command(name: str, command: str) -> str:
    pipe = asyncio.subprocess.PIPE
    # Not in the project, whose files could otherwise stand in for the command's own.
    process = await asyncio.create_subprocess_shell(
        command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, cwd=Path.home()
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
