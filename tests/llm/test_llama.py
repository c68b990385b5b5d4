"""`local/` models. The real llama-server is tried if it is on PATH and TENON_TEST_GGUF names a model."""

import os
import shutil
import sys

import pytest

from tenon.core.messages import UserMessage
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import ContextOverflow, ModelError, NoModel

STAND_IN = """
import os, sys, time
from http.server import BaseHTTPRequestHandler, HTTPServer

options = dict(zip(sys.argv, sys.argv[1:]))
open(sys.argv[0] + ".pid", "w").write(str(os.getpid()))
if options["--hf-repo"] == "no/such":
    sys.exit("error: failed to download model")
print("\\x1b[2KDownloading a.gguf 42%", end="\\r\\x1b[1A", flush=True)
time.sleep(0.3)

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b'HTTP/1.0 200 OK\\r\\n\\r\\n{"status": "ok"}')

HTTPServer((options["--host"], int(options["--port"])), Handler).serve_forever()
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    program = tmp_path / "llama-server"
    program.write_text(f"#!{sys.executable}{STAND_IN}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return program


async def test_the_server_shows_its_download_and_is_stopped_at_the_end(make_models, stand_in):
    models, notes = make_models(), []
    model = await models.open("local/some/repository:Q4_K_M", notes.append)
    assert notes[-1].endswith("42%") and model.base_url.startswith("http://127.0.0.1:")
    pid = int(stand_in.with_suffix(".pid").read_text())
    await models.aclose()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize(
    "name, message", [("no/such", "failed to download"), ("a.gguf", "no file"), ("--help", "neither a GGUF")]
)
async def test_a_model_that_cannot_run_says_why(make_models, stand_in, name, message):
    with pytest.raises((ModelError, NoModel), match=message):
        await make_models().open(f"local/{name}")


async def test_a_missing_program_comes_with_the_line_that_installs_it(make_models, stand_in):
    stand_in.unlink()
    with pytest.raises(NoModel, match=r"install llama\.cpp"):
        await make_models().open("local")


GGUF = os.environ.get("TENON_TEST_GGUF")


@pytest.mark.skipif(
    not (GGUF and shutil.which("llama-server")), reason="needs llama-server and TENON_TEST_GGUF"
)
@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
async def test_a_conversation_with_the_real_server(make_models, api):
    models = make_models(model=f"local/{GGUF}", api=api, context_window=1024)
    model, history, prompts = await models.open(), [], []
    for question in "Say hello.", "Say it again.":
        history.append(UserMessage(question))
        history.append(
            reply := await models.complete(model, ModelRequest("Be brief.", history, max_tokens=16))
        )
        assert reply.text and reply.api == api
        prompts.append(reply.usage.total - reply.usage.output)
    assert 0 < prompts[0] < prompts[1]
    with pytest.raises(ContextOverflow):
        await models.complete(model, ModelRequest("", [UserMessage("word " * 2000)]))
