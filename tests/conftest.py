"""Every test gets a home folder and a project of its own, and no provider's key."""

import os
import signal
import subprocess
import sys
from contextlib import AsyncExitStack
from itertools import chain
from pathlib import Path

import pytest

import tenon
from tenon.llm.directory.providers import ADDRESS_VARIABLES
from tenon.testing.scripted_model import ScriptedModel

TENON = str(Path(sys.executable).with_name("tenon"))
TESTS = Path(__file__).parent


def pytest_generate_tests(metafunc):
    """With `@pytest.mark.example(NAME)`, `example` is the path of that extension in `examples/`. The test
    runs again for each release whose copy differs, since users have made their own from it."""
    if marker := metafunc.definition.get_closest_marker("example"):
        name = f"examples/extensions/{marker.args[0]}"
        copies = {"today": TESTS.parent / name}
        for path in sorted(TESTS.glob(f"released/*/{name}")):
            if _code_of(path) not in map(_code_of, copies.values()):
                copies[path.parents[2].name] = path
        metafunc.parametrize("example", copies.values(), ids=copies)


def _code_of(example):
    files = [each for each in (example, *sorted(example.rglob("*"))) if "__pycache__" not in each.parts]
    return [each.read_bytes() for each in files if each.is_file()]


# A run in the background ignores Ctrl+C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """$TENON_HOME, inside an empty $HOME."""
    user = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("TENON_HOME", str(user / ".tenon"))
    for name in [
        name for name in os.environ if name.endswith(("_API_KEY", "CLAUDE_CONFIG_DIR", "CODEX_HOME"))
    ]:
        monkeypatch.delenv(name)
    for name in "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", *chain(*ADDRESS_VARIABLES.values()):
        monkeypatch.delenv(name, raising=False)
    (user / ".tenon").mkdir()
    return user / ".tenon"


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    return folder


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
async def start_agent(project, model):
    """`await start_agent(*replies, **options)`: a started agent in `project`, closed after the test."""
    async with AsyncExitStack() as stack:

        async def start(*replies, **options):
            model.add(*replies)
            defaults = {"cwd": project, "model": "scripted", "base_url": model.url, "context_window": 200_000}
            return await stack.enter_async_context(tenon.Agent(**defaults | options))

        yield start


@pytest.fixture
def run_tenon(project, model):
    """`run_tenon(*arguments)`: the installed command, run in `project` against `model` unless `bare`."""

    def run(*arguments, stdin="", bare=False, cwd=project):
        endpoint = (
            [] if bare else ["--model", "scripted", "--base-url", model.url, "--context-window", "200000"]
        )
        command = [TENON, *endpoint, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=60)

    return run
