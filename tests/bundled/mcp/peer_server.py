"""A small MCP server on stdio. With no SDK it starts at once, and like old servers it ignores probes."""

import json
import os
import sys
from pathlib import Path

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
TOOLS = ["echo", "env", "picture", "flood", "fail", "slow", "grow", "die", "a.b", "a_b", "long" * 20]
TOOLS += [f"chore_{n}" for n in range(int(os.environ.get("EXTRA", 0)))]
PROMPT = {"name": "greet", "arguments": [{"name": "who", "required": True}, {"name": "tone"}]}


def send(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def text(value):
    return {"type": "text", "text": value}


def call(params):
    name = params["name"]
    if "result" in params.get("arguments", {}):
        return params["arguments"]["result"]
    if name == "die":
        sys.exit("Error: out of cheese")
    if name == "slow":
        progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "total": 4}
        return send(method="notifications/progress", params=progress)
    if name == "grow":
        TOOLS[TOOLS.index("grow")] = "grown"
        send(method="notifications/tools/list_changed")
    if name == "picture":
        images = [{"type": "image", "mimeType": "image/png", "data": data} for data in (PIXEL, "AAAA")]
        return {"content": images}
    answers = {"env": json.dumps(dict(os.environ)), "flood": "line\n" * 100_000}
    answer = answers.get(name, f"{name} {json.dumps(params.get('arguments'))}")
    return {"content": [text(answer)], "isError": name == "fail"}


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": "2025-06-18",
            "serverInfo": {"name": "peer", "version": "1"},
            "capabilities": {"tools": {"listChanged": True}, "prompts": {}, "resources": {}},
            "instructions": "Echo twice.",
        }
    if method == "tools/list":
        start, schema = (
            int(params.get("cursor", 0)),
            {"type": "object", "properties": {"n": {"type": "integer"}}},
        )
        page = [{"name": name, "inputSchema": schema} for name in TOOLS[start : start + 100]]
        page += json.loads(os.environ.get("ODD", "[]"))
        return {"tools": page} | ({"nextCursor": str(start + 100)} if TOOLS[start + 100 :] else {})
    if method == "tools/call":
        return call(params)
    if method == "prompts/get":
        content = text(f"Greet {params['arguments']} and @secret.txt")
        return {"messages": [{"role": "user", "content": content}]}
    if method == "notifications/cancelled":
        Path("cancelled").touch()
    return {
        "prompts/list": {"prompts": [PROMPT]},
        "resources/list": {"resources": [{"uri": "note://1", "name": "First"}]},
        "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "note://{id}", "name": "Any"}]},
        "resources/read": {"contents": [{"uri": "note://1", "text": "Buy milk"}]},
    }.get(method)


with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
print("chatter on stderr", file=sys.stderr)
print("a banner that is not JSON", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if (result := answer(request.get("method"), request.get("params") or {})) is not None:
        send(id=request["id"], result=result)
