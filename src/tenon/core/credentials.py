"""The private store for whatever a sign-in yields."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import msgspec

from tenon.core.errors import TenonError
from tenon.core.locks import lock_descriptor
from tenon.core.paths import make_private, private_opener, tenon_home, write_private

_LOCK_SECONDS = 90


class Credentials:
    """A JSON object under a name, in a file of `~/.tenon/keys` that only its owner can read.

    Values whose names hold "token", "secret" or "key" are redacted from errors. Renew a token inside
    `locked()`, and read it again there: another process may have renewed it already.
    """

    def __init__(self, name: str) -> None:
        self.path = tenon_home() / "keys" / f"{quote(name, safe='')}.json"
        self.refused_key: str | None = None
        """The last key that the provider refused. It needs renewing, even if it has not expired."""

    def read(self) -> dict[str, Any] | None:
        """None if nothing is stored."""
        try:
            return msgspec.json.decode(self.path.read_text("utf-8-sig"), type=dict[str, Any])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise TenonError(f"Cannot read {self.path}: {error.strerror}") from None
        except (ValueError, RecursionError):
            raise TenonError(f"{self.path} is damaged. Sign in again to replace it") from None

    def write(self, values: Mapping[str, Any]) -> None:
        """Replace what is stored, in one step."""
        write_private(self.path, msgspec.json.encode(values))

    def delete(self) -> None:
        """Forget what is stored."""
        self.path.unlink(missing_ok=True)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Keep out every other task and process that asks for this lock."""
        make_private(self.path.parent)
        descriptor = private_opener(self.path.with_suffix(".lock"), os.O_RDWR | os.O_CREAT)
        try:
            deadline = time.monotonic() + _LOCK_SECONDS
            while not lock_descriptor(descriptor):
                if time.monotonic() > deadline:
                    raise TenonError(f"Another process has held {self.path} for {_LOCK_SECONDS} s")
                await asyncio.sleep(0.05)
            yield
        finally:
            os.close(descriptor)
