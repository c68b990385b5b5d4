"""The code that a release's manual showed still runs, after only the steps that the changelog names."""

import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest

from tenon.testing import Harness, call

RELEASE = Path(__file__).parent / "4ad6618"
DOCS = RELEASE / "docs"
CHANGELOG = (Path(__file__).parents[2] / "CHANGELOG.md").read_text("utf-8")
UPGRADE_STEPS = {
    "from tenon.bundled.permissions.read_only import is_read_only": "from tenon import is_read_only"
}


@pytest.mark.parametrize("name", ["merging", "running", "mapper", "prompts", "safety"])
def test_programs(name, project, monkeypatch):
    """Each asserts its own results."""
    monkeypatch.chdir(project)
    code = (DOCS / f"{name}.py").read_text()
    for old, new in UPGRADE_STEPS.items():
        code = code.replace(old, new)
    exec(code, {})


def test_the_changelog_names_each_step():
    old_modules = [line.split()[1] for line in UPGRADE_STEPS]
    assert [module for module in old_modules if f"`{module}`" not in CHANGELOG] == []


def test_the_readmes_extension():
    replies = [[call("todos"), call("write", path="uv.lock", content="x")], "ok"]
    with Harness(DOCS / "readme.py", replies=replies, files={"a.py": "# TODO tidy\n"}) as tenon:
        tenon.prompt("go")
        assert "TODO tidy" in str(tenon.model.requests[1]["messages"])
        assert not (tenon.cwd / "uv.lock").exists()


def test_the_guides_extension_passes_the_guides_test(monkeypatch):
    monkeypatch.chdir(DOCS)
    runpy.run_path("deploy_check.py")["test_deploy"]()


def test_a_provider(run_tenon):
    result = run_tenon("-e", DOCS / "parrot.py", "--model", "parrot", "-p", "Hello", bare=True)
    assert (result.stdout, result.returncode) == ("You said: Hello\n", 0)


def test_a_transaction():
    with Harness(DOCS / "archive.py", files={"a.txt": "a\n"}) as tenon:
        tenon.prompt("/archive a.txt")
        assert (tenon.cwd / "archive/INDEX").read_text() == "a.txt\n"
        tenon.prompt("/undo")
        assert [path.name for path in tenon.cwd.iterdir()] == ["a.txt"]


def test_a_component():
    chosen = []
    with Harness() as tenon:
        counter = runpy.run_path(DOCS / "counter.py")["Counter"](
            None, tenon.ui.get_theme(), None, chosen.append
        )
    counter.handle_input("up")
    counter.handle_input("enter")
    assert (counter.render(40), chosen) == (["Count: 1"], [1])


async def test_names_that_the_prose_gave(start_agent, project):
    from tenon.core.provider import Quirk
    from tenon.workspace.search import search_code

    (project / "cart.py").write_text("def total_price():\n    return 1\n")
    [match] = await search_code((await start_agent()).workspace, "total price", limit=5)
    assert match.path.name == "cart.py" and match.score and match.ranges and match.symbols
    assert Quirk.__args__


def holds(whole, part):
    return all(holds(whole[key], part[key]) for key in part) if isinstance(part, dict) else whole == part


@pytest.mark.parametrize("file", sorted(RELEASE.glob("settings/*")), ids=lambda file: file.stem)
def test_settings(file, project):
    seen = []
    files = {".tenon/settings.toml": file.read_text()}
    with Harness(lambda ctx: seen.append(ctx.settings), files=files, trust=True, model=None, base_url=None):
        assert holds(msgspec.to_builtins(seen[0]), tomllib.loads(file.read_text()))


def test_the_rpc_client(project, model):
    model.add("Hello there")
    options = ["--model", "scripted", "--base-url", model.url, "--context-window", "200000"]
    command = [sys.executable, RELEASE / "examples/rpc_client.py", "Hi", *options]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=60)
    assert done.stdout.startswith("Hello there")


@pytest.mark.parametrize(
    "path", sorted(RELEASE.glob("examples/extensions/[!_]*")), ids=lambda path: path.stem
)
def test_each_example_loads_and_sits_through_a_request(path):
    with Harness(path, replies=["ok"]) as tenon:
        assert tenon.prompt("go").text == "ok"
        assert tenon.ui.errors == []
