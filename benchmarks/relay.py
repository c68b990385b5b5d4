"""A Chat Completions server whose model is whoever reads and writes a folder.

    python benchmarks/relay.py FOLDER [--port 8765]
    tenon --model relay --base-url http://127.0.0.1:8765/v1 --context-window 200000

Request N appears as FOLDER/N.request, with only what is new since the request before it. The server then
waits for FOLDER/N.reply and streams it back. A reply is text, in which each line of the form
`@call NAME {"argument": ...}` is a tool call. Write it under another name and rename it, so that it is
never read half written.
"""

import argparse
import itertools
import json
import re
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

CALL = re.compile(r"^@call (\S+) (.*)\n?", re.MULTILINE)
POLL_SECONDS = 0.2

Json = dict[str, Any]


def shown(message: Json) -> str:
    """A message as a person would read it."""
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "\n".join(part.get("text", f"[{part['type']}]") for part in content)
    calls = [f"@call {call['function']['name']}" for call in message.get("tool_calls", [])]
    return "\n".join([f"--- {message['role']}", content, *calls])


def news(request: Json, previous: Json) -> str:
    """What `request` holds that `previous` did not. A rewritten history is pointed out."""
    parts = []
    tools = request.get("tools", [])
    if tools != previous.get("tools", []):
        parts += ["--- tools", *(json.dumps(tool["function"]) for tool in tools)]
    messages = request["messages"]
    before = previous.get("messages", [])
    same = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(messages, before, strict=False))
    kept = len(list(same))
    if kept < len(before):
        parts.append(f"--- only {kept} of the last request's {len(before)} messages are unchanged")
    return "\n".join([*parts, *map(shown, messages[kept:])]) + "\n"


def choices(reply: str, number: int) -> Iterator[Json]:
    """The streamed pieces of a reply."""
    for line in CALL.sub("", reply).strip().splitlines(keepends=True):
        yield {"delta": {"content": line}}
    calls = CALL.findall(reply)
    for index, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": arguments}
        call = {"index": index, "id": f"call_{number}_{index}", "type": "function", "function": function}
        yield {"delta": {"tool_calls": [call]}}
    yield {"delta": {}, "finish_reason": "tool_calls" if calls else "stop"}


class Relay(ThreadingHTTPServer):
    def __init__(self, folder: Path, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.folder = folder
        self.previous: Json = {}
        self.numbers = itertools.count(len(list(folder.glob("*.request"))) + 1)
        self.lock = threading.Lock()

    def publish(self, request: Json) -> int:
        """Write the request to the folder and return its number."""
        with self.lock:
            number = next(self.numbers)
            draft = self.folder / "draft"
            draft.write_text(news(request, self.previous), encoding="utf-8")
            draft.replace(self.folder / f"{number}.request")
            self.previous = request
        return number

    def reply_to(self, number: int) -> str:
        path = self.folder / f"{number}.reply"
        while not path.exists():
            time.sleep(POLL_SECONDS)
        return path.read_text(encoding="utf-8")


class Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        number = self.server.publish(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in choices(self.server.reply_to(number), number):
            self.wfile.write(f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=8765)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    Relay(options.folder, options.port).serve_forever()


if __name__ == "__main__":
    main()
