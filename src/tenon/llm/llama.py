"""A llama.cpp server of Tenon's own, on loopback, for `local/` models."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from tenon.core.provider import Provider
from tenon.core.text import as_displayed
from tenon.llm.directory.providers import LOCAL
from tenon.llm.directory.servers import ServerProbe
from tenon.llm.model_errors import ModelError, NoModel, summarise
from tenon.llm.transport.http import HttpClient

PROGRAM = "llama-server"
DEFAULT_WINDOW = 32_768  # a model's whole window can take more memory than its weights
# Ends the server once our end of its stdin closes, which happens however Tenon dies.
_WATCHDOG = 'exec 3<&0; (read _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'


def llama_program() -> str:
    if program := shutil.which(PROGRAM):
        return program
    line = "winget install llama.cpp" if sys.platform == "win32" else "brew install llama.cpp"
    raise NoModel(
        f"{PROGRAM} is not on PATH. Install it with: {line}  (or: conda install -c conda-forge llama.cpp)"
    )


def source_options(name: str) -> list[str]:
    for path in os.path.expanduser(name), f"/{name}":  # in local/home/me/a.gguf, one slash serves twice
        if os.path.isfile(path):
            return ["--model", os.path.abspath(path)]
    if name.lower().endswith(".gguf"):
        raise NoModel(f"There is no file {os.path.abspath(os.path.expanduser(name))}")
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?", name):
        raise NoModel(f"{name!r} is neither a GGUF file nor a Hugging Face repository (OWNER/NAME[:QUANT])")
    return ["--hf-repo", name]


class LlamaServer:
    def __init__(self, name: str, window: int | None) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.name = name
        self.url = f"http://127.0.0.1:{port}/v1"
        self.key = os.urandom(16).hex()  # keeps out other users, and web pages
        self._lines: deque[str] = deque(maxlen=40)
        source = source_options(name)
        options = f"--host 127.0.0.1 --port {port} --jinja --parallel 1 --ctx-size {window or DEFAULT_WINDOW}"
        self._start([llama_program(), *source, *options.split()])

    def _start(self, command: list[str]) -> None:
        if sys.platform == "win32":
            reading, writing = os.pipe()
        else:
            reading, writing = os.openpty()  # it shows a download's progress only to a terminal
            command = ["/bin/sh", "-c", _WATCHDOG, "sh", *command]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=writing,
            stderr=writing,
            env=os.environ | {"LLAMA_API_KEY": self.key},
            start_new_session=True,  # Ctrl+C is for the request, not the server
        )
        os.close(writing)
        self._reader = threading.Thread(target=self._read_output, args=[reading], daemon=True)
        self._reader.start()

    def _read_output(self, descriptor: int) -> None:
        with suppress(OSError), open(descriptor, encoding="utf-8", errors="replace") as output:
            for line in output:  # a carriage return ends one too
                if text := as_displayed(line).strip():
                    self._lines.append(text)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    async def wait_until_ready(self, http: HttpClient, progress: Callable[[str], None]) -> None:
        shown = f"Starting {PROGRAM} with {self.name}"
        progress(shown)
        server = ServerProbe(http, LOCAL, Provider(base_url=self.url), self.key)
        while not await server.is_ready():
            if not self.is_running:
                await asyncio.to_thread(self._reader.join, 1)
                raise ModelError(f"{PROGRAM} could not run {self.name}: {self._complaint()}")
            percent = re.search(r"(\d+)%", self._lines[-1]) if self._lines else None
            text = f"Downloading {self.name}: {percent[1]}%" if percent else shown
            if text != shown:
                progress(text)
                shown = text
            await asyncio.sleep(0.1)

    def _complaint(self) -> str:
        errors = [line for line in self._lines if re.search(r"error|fail", line, re.IGNORECASE)]
        return (
            summarise(" ".join(errors[:2] or list(self._lines)[-2:]))
            or f"exit status {self._process.returncode}"
        )

    def stop(self) -> None:
        self._process.kill()  # it has nothing to save, and a polite stop can take seconds
        self._process.communicate()
