"""How jobs.py sets up and calls Tenon and other agents, and a scripted model that all of them can talk to.

The peers are in one folder: `pi/` and `codex/` from `npm install --prefix`, and `tau/` a virtual environment.
"""

import json
import shlex
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from socketserver import ThreadingMixIn
from time import perf_counter, sleep

from harness import command

WINDOW = 2_000_000
Call = tuple[str, dict]


def _bash(line: str) -> Call:
    return "bash", {"command": line}


def _edit_as_pi(path: str, old: str, new: str) -> Call:
    return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}


@dataclass
class Contender:
    """Each step of a job is made with the tool that the agent offers for it."""

    start: list[str]
    resume: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    shell: Callable[[str], Call] = _bash
    search: Callable[[str], Call] = lambda word: _bash(f"rg -n {word} .")
    read: Callable[[str], Call] = lambda path: ("read", {"path": path})
    edit: Callable[[str, str, str], Call] = _edit_as_pi


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def tenon(peers: Path, home: Path, url: str) -> Contender:
    return Contender(
        [*command(url), "-p"],
        [*command(url), "-c", "-p"],
        search=lambda word: ("grep", {"pattern": word}),
        edit=lambda path, old, new: ("edit", {"path": path, "edits": [{"old": old, "new": new}]}),
    )


def pi(peers: Path, home: Path, url: str) -> Contender:
    models = [{"id": "scripted", "contextWindow": WINDOW}]
    provider = {"api": "openai-completions", "baseUrl": url, "apiKey": "none", "models": models}
    _write(home / ".pi/agent/models.json", json.dumps({"providers": {"script": provider}}))
    _write(home / ".pi/agent/settings.json", json.dumps({"enableAnalytics": False}))
    program = [f"{peers}/pi/node_modules/.bin/pi", "--provider", "script", "--model", "scripted"]
    offline = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
    return Contender([*program, "-p"], [*program, "-c", "-p"], offline)


def tau(peers: Path, home: Path, url: str) -> Contender:
    provider = dict.fromkeys(("name", "display_name"), "script") | dict.fromkeys(
        ("base_url", "docs_url"), url
    )
    provider |= {"kind": "openai-compatible", "api": "openai-completions", "api_key_env": "SCRIPT_KEY"}
    provider |= {"models": ["scripted"], "default_model": "scripted", "context_windows.scripted": WINDOW}
    _write(home / ".tau/catalog.toml", "schema_version = 1\n[[providers]]\n" + _toml(provider))
    program = [f"{peers}/tau/bin/tau", "--provider", "script", "--model", "scripted"]
    offline = {"TAU_OFFLINE": "1", "TAU_NO_UPDATE_CHECK": "1", "SCRIPT_KEY": "none"}
    return Contender([*program, "--session-id", "job", "-p"], [*program, "--session", "job", "-p"], offline)


def codex(peers: Path, home: Path, url: str) -> Contender:
    def shell(line: str) -> Call:
        return "exec_command", {"cmd": line}

    def edit(path: str, old: str, new: str) -> Call:
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
        return shell(f"apply_patch <<'END'\n{patch}\nEND")

    features = (f"features.{name}" for name in ("daemon_auto_start", "daemon_updates", "plugins", "apps"))
    off = ("check_for_update_on_startup", "analytics.enabled", "feedback.enabled", *features)
    settings = {"model": "scripted", "model_context_window": WINDOW, "model_provider": "script"}
    settings |= {"approval_policy": "never", "sandbox_mode": "danger-full-access"}
    settings |= {"otel.metrics_exporter": "none", **dict.fromkeys(off, False)}
    provider = {"name": "script", "base_url": url, "wire_api": "responses"}
    _write(home / ".codex/config.toml", f"{_toml(settings)}[model_providers.script]\n{_toml(provider)}")
    program = str(next(peers.glob("codex/node_modules/@openai/codex-*/vendor/*/bin/codex")))
    return Contender(
        [program, "exec"],
        [program, "exec", "resume", "--last"],
        shell=shell,
        search=lambda word: shell(f"rg -n {word} ."),
        read=lambda path: shell(f"cat {shlex.quote(path)}"),
        edit=edit,
    )


def _toml(table: dict) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())


CONTENDERS = {"Tenon": tenon, "pi": pi, "tau": tau, "Codex": codex}


class SharedModel(ThreadingMixIn, HTTPServer):
    """Plays `script` through Chat Completions or Responses, taking `thinking` seconds over each reply."""

    daemon_threads = True

    def __init__(self, thinking: float = 0, keeps_bodies: bool = True) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.thinking = thinking
        self.script: list[Call | str] = []
        self.bodies: list[bytes] = []
        self.keeps_bodies = keeps_bodies  # or only the last
        self.asked: list[float] = []  # when each request had arrived
        self.answered: list[float] = []
        self.numbers = count()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, address: object) -> None:
        """An agent that exits drops its connection."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        model = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        reply = "A title"
        if b'"tools"' in body:
            model.asked.append(perf_counter())
            model.bodies = [*model.bodies, body] if model.keeps_bodies else [body]
            reply = model.script.pop(0)
            sleep(model.thinking)
            model.answered.append(perf_counter())
        encode = _as_responses if self.path.endswith("/responses") else _as_chat
        data = "".join(f"data: {event}\n\n" for event in encode(reply, f"n{next(model.numbers)}")).encode()
        head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: %d\r\n\r\n" % len(data)
        self.wfile.write(head + data)

    def log_message(self, *_: object) -> None:
        pass


def _as_chat(reply: Call | str, name: str) -> list[str]:
    delta = {"role": "assistant", "content": reply}
    if not isinstance(reply, str):
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"index": 0, "id": name, "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    choice = {"index": 0, "delta": delta, "finish_reason": "stop" if "content" in delta else "tool_calls"}
    return [json.dumps({"id": name, "model": "scripted", "choices": [choice]}), "[DONE]"]


def _as_responses(reply: Call | str, name: str) -> list[str]:
    if isinstance(reply, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply}]}
    else:
        item = {"type": "function_call", "call_id": name, "name": reply[0], "arguments": json.dumps(reply[1])}
    done = {"type": "response.output_item.done", "item": item}
    return [json.dumps(done), json.dumps({"type": "response.completed", "response": {"id": name}})]
