"""A model that says what it is told to, over real HTTP on loopback."""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Self

from tenon.core.messages import Usage
from tenon.testing.replies import Call, Json, Reply, Scripted, call
from tenon.testing.reply_streams import chat_events

__all__ = ["Call", "Reply", "ScriptedModel", "call"]


class ScriptedModel:
    """Answers each request with the next reply. Use its `url` as the base URL.

    A reply is text, a `call(...)`, a list of those, a `Reply`, or a function from the request to any of
    them. It speaks Chat Completions; `Reply(raw=...)` carries any other protocol.
    """

    def __init__(self, *replies: Scripted) -> None:
        self.requests: list[Json] = []  # the body of each
        self.headers: list[dict[str, str]] = []  # of each request, with names in lower case
        self.paths: list[str] = []
        self.pages: dict[str, object] = {}  # JSON to serve at other paths, such as /v1/models
        self.connections = 0
        self._replies = deque(replies)
        self._lock = threading.Lock()
        self._server = _ModelServer(self)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}/v1"
        self._thread = threading.Thread(target=self._server.serve, daemon=True)
        self._thread.start()

    def add(self, *replies: Scripted) -> None:
        self._replies.extend(replies)

    def close(self) -> None:
        self._server.stop()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _answer(self, path: str, headers: dict[str, str], request: Json) -> tuple[Reply, int]:
        with self._lock:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(request)
            number = len(self.requests)
            spent = Reply(f"The scripted model has no reply for request {number}", status=400)
            reply = self._replies.popleft() if self._replies else spent
        try:
            while callable(reply):
                reply = reply(request)
        except Exception as error:  # shown by the client, where the test can see it
            reply = Reply(f"The scripted reply raised {error!r}", status=400)
        return reply if isinstance(reply, Reply) else Reply(reply), number


class _ModelServer(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _ModelHandler)
        self.model = model
        self.stopped = threading.Event()
        self.clients: set[socket.socket] = set()

    def serve(self) -> None:
        with self:
            while not self.stopped.is_set():
                self.handle_request()

    def stop(self) -> None:
        self.stopped.set()
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", self.server_address[1])).close()  # wakes `serve`
        for client in list(self.clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


class _ModelHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _ModelServer

    def handle(self) -> None:
        self.server.model.connections += 1
        self.server.clients.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.server.clients.discard(self.connection)

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        page = self.server.model.pages.get(self.path)
        self._send(
            Reply(status=404 if page is None else 200), "application/json", [json.dumps(page).encode()]
        )

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path in self.server.model.pages:
            return self.do_GET()
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply, number = self.server.model._answer(self.path, headers, json.loads(body))
        kind = "text/event-stream" if reply.status == 200 else "application/json"
        return self._send(reply, kind, _pieces(reply, len(body), number))

    def _send(self, reply: Reply, kind: str, pieces: list[bytes]) -> None:
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Transfer-Encoding": "chunked", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        chunks = [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces if piece]
        self.close_connection = reply.stall or reply.drop
        if not self.close_connection:
            chunks[-1:] = [b"".join([*chunks[-1:], b"0\r\n\r\n"])]
        for chunk in chunks if reply.delay or reply.split else [b"".join(chunks)]:
            if reply.delay and self.server.stopped.wait(reply.delay):
                return
            self.wfile.write(chunk)
        if reply.stall:
            self.rfile.read(1)  # until either side hangs up


def _pieces(reply: Reply, request_size: int, number: int) -> list[bytes]:
    if reply.raw is not None:
        pieces = [reply.raw.encode() if isinstance(reply.raw, str) else reply.raw]
    elif reply.status != 200:
        pieces = [json.dumps({"error": {"message": str(reply.content) or "Scripted failure"}}).encode()]
    else:
        size = sum(len(part.json if isinstance(part, Call) else part) for part in reply.parts)
        usage = reply.usage or Usage(input=request_size // 4, output=size // 4 + 1)
        content, ending = chat_events(reply, usage, number)
        pieces = content if reply.stall or reply.drop else content + ending
    if not reply.split:
        return pieces
    body = b"".join(pieces)
    return [body[start : start + reply.split] for start in range(0, len(body), reply.split)]
