"""The end of an OAuth sign-in: the browser comes back to this machine, or the user pastes where it went."""

import asyncio
import os
import subprocess
import sys
from contextlib import closing, suppress
from http import HTTPStatus
from secrets import compare_digest
from threading import Thread
from typing import Protocol, Self
from urllib.parse import parse_qsl, urlsplit

from tenon.core.errors import TenonError
from tenon.core.text import clipboard_escape
from tenon.llm.model_errors import summarise

_PATIENCE_SECONDS = 900
_QUESTION = "Waiting for the browser. If it is on another machine, paste the address that it ends at"


class SignInUI(Protocol):
    """The part of `ctx.ui` that a sign-in needs."""

    def notify(self, message: str) -> None: ...

    def write_escape(self, sequence: str) -> None: ...

    async def input(self, title: str) -> str | None: ...


class LoopbackCallback:
    """Listens on 127.0.0.1 for an authorisation server's redirect.

    ```python
    async with LoopbackCallback() as callback:
        query = urlencode({"redirect_uri": callback.redirect_uri, "state": token_urlsafe(), ...})
        answer = await callback.authorize(f"https://auth.example.com/authorize?{query}", ui)
    code = answer["code"]
    ```
    """

    def __init__(self, path: str = "/auth/callback", port: int = 0) -> None:
        """Port 0 takes any that is free."""
        self._path = path
        self._port = port
        self._state = ""
        self._visitors: set[asyncio.StreamWriter] = set()

    async def __aenter__(self) -> Self:
        self._answer: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()
        try:
            self._server = await asyncio.start_server(self._serve, "127.0.0.1", self._port)
        except OSError as error:
            raise TenonError(
                f"Cannot listen on port {self._port} for the sign-in: {error.strerror}"
            ) from None
        self._port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._server.close()
        for writer in self._visitors:  # browsers open spare connections, and leave them idle
            writer.close()

    @property
    def redirect_uri(self) -> str:
        """The address to give to the authorisation server."""
        return f"http://127.0.0.1:{self._port}{self._path}"

    async def authorize(self, url: str, ui: SignInUI) -> dict[str, str]:
        """Send the user to `url`, and return the parameters of the redirect that bears its `state`.

        Raises a `TenonError` if the server refuses, the user cancels, or nothing comes in 15 minutes.
        """
        self._state = _parameters(url).get("state", "")
        if not self._state or not url.startswith(("https://", "http://")):
            raise TenonError("A sign-in needs an http or https address with a state parameter")
        if _has_browser():
            _open_browser(url)
            ui.notify(f"If no browser opens, sign in at this address:\n{url}")
        else:  # it takes several lines, which are awkward to select
            ui.write_escape(clipboard_escape(url))
            ui.notify(
                f"Sign in at this address. It is on your clipboard, if your terminal allows that:\n{url}"
            )
        asking = asyncio.create_task(self._ask(ui))
        try:
            ways: list[asyncio.Future[object]] = [asking, self._answer]  # type: ignore[list-item]
            await asyncio.wait(ways, timeout=_PATIENCE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()
            await asyncio.wait([asking])
        if not asking.cancelled():
            asking.result()
        if not self._answer.done():
            raise TenonError("The sign-in timed out" if asking.cancelled() else "The sign-in was cancelled")
        answer = self._answer.result()
        if "error" in answer:
            reason = summarise(answer.get("error_description") or answer["error"])
            raise TenonError(f"The sign-in was refused: {reason}")
        return answer

    async def _ask(self, ui: SignInUI) -> None:
        while (pasted := await ui.input(_QUESTION)) is not None:
            if self._accept("".join(pasted.split()).strip("'\"<>")):  # a terminal may have wrapped it
                return
            if pasted.strip():
                ui.notify(f"That is not this sign-in's address. Paste all of it: {self._expected()}")

    def _expected(self) -> str:
        return f"{self.redirect_uri}?code=…&state=…"

    def _accept(self, url: str) -> bool:
        """Only the right `state` ends the wait, so no other page or program can."""
        answer = _parameters(url)
        ours = bool(self._state) and compare_digest(ascii(answer.get("state")), ascii(self._state))
        place = url.partition("?")[0]  # its path may be what tells one issuer's answer from another's
        if place and not place.endswith(self._path):
            return False
        if not ours or not (answer.get("code") or answer.get("error")):
            return False
        if not self._answer.done():
            self._answer.set_result(answer)
        return True

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._visitors.add(writer)
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            head = await reader.readuntil(b"\r\n\r\n")
            _, target, _ = head.decode("latin-1").split(" ", 2)
            if target.partition("?")[0] != self._path:
                writer.write(_page(HTTPStatus.NOT_FOUND, "There is nothing here."))
            elif self._accept(target):
                writer.write(_page(HTTPStatus.OK, "You can close this page and go back to Tenon."))
            else:
                writer.write(_page(HTTPStatus.BAD_REQUEST, "This is not the sign-in that Tenon waits for."))
        self._visitors.discard(writer)


def _parameters(url: str) -> dict[str, str]:
    try:
        return dict(parse_qsl(urlsplit(url).query))
    except ValueError:
        return {}


def _page(status: HTTPStatus, text: str) -> bytes:
    fields = f"Content-Type: text/plain\r\nContent-Length: {len(text)}\r\nConnection: close"
    return f"HTTP/1.1 {status.value} {status.phrase}\r\n{fields}\r\n\r\n{text}".encode()


def _has_browser() -> bool:
    on_desktop = sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ
    return on_desktop or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))


def _open_browser(url: str) -> None:
    """In a process of its own, away from the terminal, which a browser may write to or take over."""
    nothing = subprocess.DEVNULL
    command = [sys.executable, "-I", "-m", "webbrowser", url]
    opener = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True)
    Thread(target=opener.wait, daemon=True).start()
