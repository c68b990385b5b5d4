"""A minimal RPC client: python rpc_client.py PROMPT [TENON OPTIONS...]"""

import json
import subprocess
import sys

prompt, *options = sys.argv[1:]
command = [sys.executable, "-m", "tenon", "--mode", "rpc", *options]

with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as tenon:

    def send(**record):
        print(json.dumps(record), file=tenon.stdin, flush=True)

    send(type="prompt", id=1, message=prompt)
    for line in tenon.stdout:
        match json.loads(line):
            case {"type": "message_update", "delta": {"type": "text", "text": text}}:
                print(text, end="", flush=True)
            case {"type": "notice", "message": text} | {"type": "command_output", "text": text}:
                print(text)
            case {"type": "extension_ui_request", "method": "confirm" | "approve"} as asked:
                details = asked.get("detail") or asked.get("message")
                answer = input(f"{asked['title']}\n{details}\n[y/N] ")
                send(type="extension_ui_response", id=asked["id"], confirmed=answer == "y")
            case {"type": "extension_ui_request", "method": "select" | "input" | "editor"} as asked:
                answer = input(f"{asked['title']} {asked.get('options', '')} ")
                send(type="extension_ui_response", id=asked["id"], value=answer)
            case {"type": "response", "id": 1}:
                tenon.stdin.close()  # Tenon exits when its input ends
